#include "query/spelled.h"

#include "base/unicode.h"

static bool is_among(char c, const char *set)
{
    return c && strchr(set, c);
}

static bool is_word(char c)
{
    return is_digit(c) || c == '_' || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

/* Just past the closing quote, or the end. */
static const char *past_string(const char *at, const char *end)
{
    for (char quote = *at++; at < end; at++) {
        if (*at == quote)
            return at + 1;
        at += *at == '\\' && at + 1 < end;
    }
    return end;
}

/* The first of `stops` outside any string or bracket, or the bracket that closes this level. */
static const char *find_outside(struct text text, const char *stops)
{
    const char *at = text.data, *end = at + text.size;
    for (int depth = 0; at < end;) {
        if (is_among(*at, "'\"")) {
            at = past_string(at, end);
            continue;
        }
        bool closes = is_among(*at, ")]}") || (*at == '>' && !(at > text.data && at[-1] == '='));
        if (!depth && (closes || is_among(*at, stops)))
            break;
        depth += is_among(*at++, "([{<") - closes;
    }
    return at;
}

/* What lies after the opening bracket. */
static struct text inside(struct text value)
{
    const char *open = value.size ? find_outside(value, "([{<") : NULL;
    if (!open || open == value.data + value.size)
        return TEXT("");
    struct text rest = text_between(open + 1, value.data + value.size);
    /* In angle brackets, the type's name comes first. */
    while (*open == '<' && rest.size && is_word(*rest.data) + is_among(*rest.data, ":."))
        rest = text_after(rest, 1);
    return rest;
}

static bool next_item(struct text *rest, struct text *item)
{
    const char *end = rest->data + rest->size, *stop = find_outside(*rest, ",");
    *item = text_trim(text_between(rest->data, stop));
    *rest = stop < end && *stop == ',' ? text_between(stop + 1, end) : TEXT("");
    return item->size && !text_starts(*item, TEXT("…"));
}

/* The key is left without its quotes, @ or colon. NO_TEXT if the item has no key. */
static struct text take_key(struct text *item)
{
    struct text rest = text_after(*item, is_among(*item->data, ":@"));
    const char *end = rest.data + rest.size, *stop = find_outside(rest, ":=");
    if (stop == end || !is_among(*stop, ":="))
        return NO_TEXT;
    struct text key = text_trim(text_between(rest.data, stop));
    *item = text_trim(text_between(stop + 1 + (stop + 1 < end && stop[1] == '>'), end));
    key = text_after(key, text_starts(key, TEXT("b'")));
    return key.size > 1 && is_among(*key.data, "'\"") ? (struct text){key.data + 1, key.size - 2}
                                                      : key;
}

struct text spelled_field(struct text value, struct text name)
{
    for (struct text rest = inside(value), item; next_item(&rest, &item);) {
        struct text key = take_key(&item);
        if (key.data && text_equal(key, name))
            return item;
    }
    return NO_TEXT;
}

struct text spelled_item(struct text value, int64_t position)
{
    for (struct text rest = inside(value), item; position > 0 && next_item(&rest, &item);)
        if (!--position)
            return item;
    return NO_TEXT;
}

static struct text add_escape(struct text rest, struct buffer *out)
{
    static const char letters[] = "ntre0", meanings[] = "\n\t\r\033";
    char letter = *rest.data;
    size_t digits = letter == 'x' ? 2 : letter == 'u' ? 4 : 0, size = 1;
    uint32_t code = 0;
    for (; size <= digits && size < rest.size && hex_digit(rest.data[size]) >= 0; size++)
        code = code << 4 | (uint32_t)hex_digit(rest.data[size]);
    if (size > 1 && letter == 'u')
        utf8_add(out, code);
    else if (size > 1)
        buffer_add_char(out, (char)code);
    else if (is_among(letter, letters))
        buffer_add_char(out, meanings[strchr(letters, letter) - letters]);
    else
        buffer_add_char(out, letter);
    return text_after(rest, size);
}

bool spelled_string(struct text value, struct buffer *out)
{
    value = text_after(value, text_starts(value, TEXT("b'")));
    const char *end = value.data + value.size;
    if (value.size < 2 || !is_among(*value.data, "'\"") || past_string(value.data, end) != end)
        return false;
    struct text rest = text_between(value.data + 1, end - (end[-1] == *value.data));
    while (rest.size) {
        if (*rest.data == '\\' && rest.size > 1) {
            rest = add_escape(text_after(rest, 1), out);
        } else {
            buffer_add_char(out, *rest.data);
            rest = text_after(rest, 1);
        }
    }
    return true;
}

bool spelled_is_nothing(struct text value)
{
    return text_equal(value, TEXT("None")) || text_equal(value, TEXT("nil")) ||
           text_equal(value, TEXT("null"));
}
