#include "base/json.h"

#include "base/memory.h"
#include "base/unicode.h"
#include "base/units.h"
#include "base/word.h"

#include <math.h>
#include <stdlib.h>

static bool fault(struct json *json, enum json_status status)
{
    if (!json->status)
        json->status = status;
    return false;
}

static inline bool skip_string(struct json *json)
{
    const char *past = past_quoted(json->at, json->end);
    if (!past)
        return fault(json, JSON_CUT);
    json->at = past;
    return true;
}

static inline const char *skip_digits(const char *at, const char *end)
{
    while (at < end && is_digit(*at))
        at++;
    return at;
}

/* The end of the longest JSON number at `at`, which is `at` itself if there is none. */
static inline const char *number_end(const char *at, const char *end)
{
    const char *whole = at + (at < end && *at == '-'), *past = skip_digits(whole, end);
    if (past == whole)
        return at;
    if (*whole == '0')
        past = whole + 1;
    if (end - past > 1 && *past == '.' && is_digit(past[1]))
        past = skip_digits(past + 1, end);
    if (end - past > 1 && (*past | 0x20) == 'e') {
        const char *digits = past + 1 + (past[1] == '-' || past[1] == '+');
        if (digits < end && is_digit(*digits))
            past = skip_digits(digits, end);
    }
    return past;
}

bool json_is_number(struct text text)
{
    return text.size && number_end(text.data, text.data + text.size) == text.data + text.size;
}

static bool is_word_byte(char c)
{
    return is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '-' || c == '+' ||
           c == '.';
}

static bool is_literal(struct text word)
{
    return text_equal(word, TEXT("null")) || text_equal(word, TEXT("true")) ||
           text_equal(word, TEXT("false"));
}

static bool is_non_finite(struct text word)
{
    word = text_after(word, json_is(word, '-'));
    return text_equal(word, TEXT("NaN")) || text_equal(word, TEXT("Infinity")) ||
           text_equal(word, TEXT("nan")) || text_equal(word, TEXT("inf"));
}

static inline bool skip_word(struct json *json)
{
    const char *number = number_end(json->at, json->end), *past = number;
    while (past < json->end && is_word_byte(*past))
        past++;
    struct text word = text_between(json->at, past);
    if (!(word.size && past == number) && !is_literal(word) && !is_non_finite(word))
        return fault(json, past == json->end ? JSON_CUT : JSON_BAD);
    json->at = past;
    return true;
}

bool json_open(struct json *json, char bracket)
{
    if (json_peek(json) != bracket)
        return fault(json, JSON_BAD);
    json->at++;
    return true;
}

static inline bool next_item(struct json *json, char opening, char closing)
{
    bool first = !json->status && json->at[-1] == opening;
    char next = json_peek(json);
    if (next == ',' && !first) {
        json->at++;
        next = json_peek(json);
    } else if (next != closing && !first) {
        return fault(json, JSON_BAD);
    }
    if (next != closing)
        return !json->status;
    json->at++;
    return false;
}

bool json_next_element(struct json *json)
{
    return next_item(json, '[', ']');
}

static bool next_key_slowly(struct json *json, struct text *key)
{
    if (!next_item(json, '{', '}'))
        return false;
    const char *quote = json->at;
    if (*quote != '"' || !skip_string(json))
        return fault(json, JSON_BAD);
    *key = text_between(quote + 1, json->at - 1);
    return json_open(json, ':');
}

static inline bool next_key(struct json *json, struct text *key)
{
    /* Most producers put no space around a key but perhaps one ahead of it. */
    const char *at = json->at, *end = json->end, *past;
    if (json->status || end - at < 3)
        return next_key_slowly(json, key);
    bool is_first = at[-1] == '{';
    if (*at == '}') {
        json->at++;
        return false;
    }
    if (!is_first && *at++ != ',')
        return next_key_slowly(json, key);
    at += *at == ' ';
    if (*at != '"' || !(past = past_quoted(at, end)) || past == end || *past != ':')
        return next_key_slowly(json, key);
    *key = text_between(at + 1, past - 1);
    json->at = past + 1;
    return true;
}

bool json_next_key(struct json *json, struct text *key)
{
    return next_key(json, key);
}

static void skip_group(struct json *json, int depth);

static inline void skip_value(struct json *json, char first, int depth)
{
    if (first == '"')
        skip_string(json);
    else if (first == '{' || first == '[')
        skip_group(json, depth);
    else if (!json->status)
        skip_word(json);
}

static void skip_group(struct json *json, int depth)
{
    if (depth == JSON_MAX_NESTING) {
        fault(json, JSON_TOO_DEEP);
        return;
    }
    struct text key;
    bool is_object = *json->at++ == '{';
    while (is_object ? next_key(json, &key) : next_item(json, '[', ']'))
        skip_value(json, json_peek(json), depth + 1);
}

struct text json_take(struct json *json)
{
    char first = json_peek(json);
    const char *start = json->at;
    skip_value(json, first, 0);
    return json->status ? NO_TEXT : text_between(start, json->at);
}

struct text json_member(struct text object, struct text key)
{
    struct json json = json_over(object);
    json_open(&json, '{');
    for (struct text name; json_next_key(&json, &name);) {
        struct text value = json_take(&json);
        if (text_equal(name, key))
            return value;
    }
    return NO_TEXT;
}

/* Like json_take, but after a fault gives the start of an object or array. */
static struct text take_partly(struct json *json)
{
    char first = json_peek(json);
    const char *start = json->at;
    struct text value = json_take(json);
    if (json->status && (first == '{' || first == '['))
        return text_between(start, json->status == JSON_CUT ? json->end : json->at);
    /* More digits may have followed. */
    return json->at == json->end && (is_digit(first) || first == '-') ? NO_TEXT : value;
}

bool json_is_named_so(struct text key, const char *name)
{
    for (size_t i = 0; i < key.size; i++)
        if (key.data[i] != '_' && (!*name || (key.data[i] | 0x20) != (*name++ | 0x20)))
            return false;
    return !*name;
}

struct json json_fields(struct text object, const char *const *names, struct text *values,
                        size_t count)
{
    struct json json = json_over(object);
    memset(values, 0, count * sizeof *values);
    json_open(&json, '{');
    for (struct text key; json_next_key(&json, &key);) {
        struct text value = take_partly(&json);
        for (size_t i = 0; i < count; i++)
            if (json_is_named(key, names[i]))
                values[i] = value;
    }
    return json;
}

struct text json_field(struct text object, const char *name)
{
    struct text value;
    json_fields(object, &name, &value, 1);
    return value;
}

struct json json_list(struct text array)
{
    struct json list = json_over(array);
    json_open(&list, '[');
    return list;
}

bool json_list_next(struct json *list, struct text *element)
{
    *element = json_next_element(list) ? take_partly(list) : NO_TEXT;
    return element->size;
}

bool json_decimal(struct text value, int scale, int64_t *number)
{
    if (json_is(value, '"'))
        value = (struct text){value.data + 1, value.size - 2};
    return value.size && parse_decimal(value, scale, number);
}

int64_t json_integer(struct text value, int64_t otherwise)
{
    int64_t number;
    return json_decimal(value, 0, &number) ? number : otherwise;
}

struct text json_string(struct text value, struct buffer *scratch)
{
    return json_is(value, '"') ? json_unquote(value, scratch) : NO_TEXT;
}

/* Takes \uXXXX off the text, if it starts with that. */
static bool take_code_unit(struct text *text, uint32_t *unit)
{
    if (text->size < 6 || !text_starts(*text, TEXT("\\u")))
        return false;
    *unit = 0;
    for (int i = 2; i < 6; i++) {
        int digit = hex_digit(text->data[i]);
        if (digit < 0)
            return false;
        *unit = *unit << 4 | (uint32_t)digit;
    }
    *text = text_after(*text, 6);
    return true;
}

/* Takes the escape that starts the text. One that JSON does not define stands for itself. */
static uint32_t take_escape(struct text *text)
{
    static const char names[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    uint32_t high, low;
    if (!take_code_unit(text, &high)) {
        const char *name = text->size > 1 ? memchr(names, text->data[1], sizeof names - 1) : NULL;
        *text = text_after(*text, name ? 2 : 1);
        return name ? (uint32_t)meanings[name - names] : '\\';
    }
    if (high < 0xd800 || high > 0xdfff)
        return high;
    struct text rest = *text;
    if (high > 0xdbff || !take_code_unit(&rest, &low) || low < 0xdc00 || low > 0xdfff)
        return REPLACEMENT_CHARACTER;
    *text = rest;
    return 0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00);
}

struct text json_unescape(struct text escaped, struct buffer *scratch)
{
    const char *slash = escaped.size ? memchr(escaped.data, '\\', escaped.size) : NULL;
    if (!slash)
        return escaped;
    /* No escape is shorter than what it stands for. */
    scratch->size = 0;
    buffer_room(scratch, escaped.size);
    for (const char *at = escaped.data, *end = at + escaped.size; at < end;) {
        scratch->size += copy_up_to_backslash(scratch->data + scratch->size, &at, end);
        if (end - at > 1 && (at[1] == '"' || at[1] == '\\')) {
            scratch->data[scratch->size++] = at[1];
            at += 2;
        } else if (at < end) {
            escaped = text_between(at, end);
            utf8_add(scratch, take_escape(&escaped));
            at = end - escaped.size;
        }
    }
    return buffer_text(scratch);
}

struct text json_unquote(struct text value, struct buffer *scratch)
{
    if (value.size < 2 || value.data[0] != '"')
        return value;
    return json_unescape((struct text){value.data + 1, value.size - 2}, scratch);
}

#define IS_UNPLAIN(c) (((c) < ' ') | ((c) == 0x7f) | ((c) == '"') | ((c) == '\\'))

/* Inside a JSON string, the end of what we would write just so. */
static inline const char *find_unplain(const char *at, const char *end)
{
    for (;; at += 2) {
        SKIP_UNTIL(at, end, c, IS_UNPLAIN(c));
        if (end - at < 2 || *at != '\\' || (at[1] != '\\' && at[1] != '"' && at[1] != 'n'))
            return at;
    }
}

/* Takes the start of the text that is plain, or has only the quotes, backslashes and ellipses that
 * the spellings of values are full of. */
static struct text add_ordinary(struct buffer *out, struct text text)
{
    const char *at = text.data, *end = at + MIN(text.size, 4096);
    char *to = buffer_room(out, 2 * (size_t)(end - at));
    while (at < end) {
        if (end - at >= TEXT_BLOCK_SIZE) {
            text_block block = block_at(at);
            unsigned hits = block_bits(IS_UNPLAIN(block));
            memcpy(to, &block, sizeof block);
            if (!hits) {
                at += TEXT_BLOCK_SIZE, to += TEXT_BLOCK_SIZE;
                continue;
            }
            at += __builtin_ctz(hits), to += __builtin_ctz(hits);
        }
        if (*at >= ' ' && *at < 0x7f) {
            *to = '\\';
            to += (*at == '"') | (*at == '\\');
            *to++ = *at++;
        } else if (end - at >= 3 && !memcmp(at, "…", 3)) {
            to = mempcpy(to, at, 3);
            at += 3;
        } else {
            break;
        }
    }
    out->size = (size_t)(to - out->data);
    return text_after(text, (size_t)(at - text.data));
}

static struct text add_unchanged(struct buffer *out, struct text escaped)
{
    const char *end = escaped.data + escaped.size, *past = find_unplain(escaped.data, end);
    buffer_add(out, text_between(escaped.data, past));
    return text_between(past, end);
}

static void add_string(struct buffer *out, struct text text, bool escaped)
{
    buffer_add_char(out, '"');
    while (text.size) {
        text = escaped ? add_unchanged(out, text) : add_ordinary(out, text);
        if (!text.size)
            break;
        uint32_t character = escaped && *text.data == '\\' ? take_escape(&text) : utf8_take(&text);
        if (character == '"' || character == '\\' || character == '\n') {
            buffer_add_char(out, '\\');
            buffer_add_char(out, character == '\n' ? 'n' : (char)character);
        } else if (is_unprintable(character)) {
            buffer_printf(out, "\\u%04x", character);
        } else {
            utf8_add(out, character);
        }
    }
    buffer_add_char(out, '"');
}

/* Most names and many values are shorter than a block, but their two ends together fill one. False
 * unless the text is plain. */
static inline bool add_by_its_ends(struct buffer *out, struct text text, size_t end_size)
{
    const char *last = text.data + text.size - end_size;
    uint64_t ends[2] = {EACH_BYTE(' '), EACH_BYTE(' ')};
    memcpy(&ends[0], text.data, end_size);
    memcpy(&ends[1], last, end_size);
    text_block block = block_at((const char *)ends);
    if (block_bits(IS_UNPLAIN(block)))
        return false;
    char *to = buffer_room(out, text.size + 2);
    memcpy(to + 1, &ends[0], end_size);
    memcpy(to + 1 + text.size - end_size, &ends[1], end_size);
    to[0] = to[text.size + 1] = '"';
    out->size += text.size + 2;
    return true;
}

void json_add_string(struct buffer *out, struct text text)
{
    bool is_short = text.size >= 4 && text.size <= TEXT_BLOCK_SIZE;
    if (!is_short ||
        !(text.size >= 8 ? add_by_its_ends(out, text, 8) : add_by_its_ends(out, text, 4)))
        add_string(out, text, false);
}

static void copy_strictly(struct buffer *out, struct json *json)
{
    char first = json_peek(json);
    struct text key;
    if (first != '{' && first != '[') {
        struct text value = json_take(json);
        if (json_is(value, '"'))
            add_string(out, (struct text){value.data + 1, value.size - 2}, true);
        else if (is_non_finite(value))
            add_string(out, value, false);
        else
            buffer_add(out, value);
        return;
    }
    buffer_add_char(out, *json->at++);
    for (int i = 0; first == '{' ? json_next_key(json, &key) : json_next_element(json); i = 1) {
        if (i)
            buffer_add_char(out, ',');
        if (first == '{') {
            add_string(out, key, true);
            buffer_add_char(out, ':');
        }
        copy_strictly(out, json);
    }
    buffer_add_char(out, first == '{' ? '}' : ']');
}

/* Copies valid JSON without the space between its tokens, if that is all it needs. */
static bool copy_compactly(struct buffer *out, struct text value)
{
    char *start = buffer_room(out, value.size), *to = start, last = 0;
    for (const char *at = value.data, *end = at + value.size; at < end;) {
        char c = *at;
        if (c == '"') {
            const char *past = find_unplain(at + 1, end);
            if (past == end || *past++ != '"')
                return false;
            to = mempcpy(to, at, (size_t)(past - at));
            at = past;
        } else if ((unsigned char)c <= ' ') {
            at++;
            continue;
        } else if ((c == 'a' && last != 'f') || c == 'i' || (last == ',' && (c | 0x20) == '}')) {
            return false; /* NaN, Infinity, or a comma before either closing bracket */
        } else {
            *to++ = *at++;
        }
        last = c;
    }
    out->size += (size_t)(to - start);
    return true;
}

void json_add_double(struct buffer *out, double value)
{
    size_t start = out->size;
    buffer_printf(out, isfinite(value) ? "%.15g" : "\"%g\"", value);
    if (isfinite(value) && strtod(buffer_string(out) + start, NULL) != value) {
        out->size = start;
        buffer_printf(out, "%.17g", value);
    }
}

void json_add_strict(struct buffer *out, struct text value)
{
    struct json json = json_over(value);
    if (!copy_compactly(out, value))
        copy_strictly(out, &json);
}
