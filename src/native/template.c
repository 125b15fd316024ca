#include "native/template.h"

#include "base/memory.h"
#include "base/unicode.h"
#include "values/stored.h"
#include "values/bounds.h"

#include <math.h>
#include <stdio.h>

enum {
    MOST_DEPTH = 32 /* of fields in fields, which only a damaged template reaches */
};

typedef unsigned __int128 wide;

struct filling {
    struct text bytes;
    struct buffer *value;
    bool has_run_out;
};

static bool take(struct filling *filling, void *to, size_t size)
{
    filling->has_run_out |= size > filling->bytes.size;
    if (filling->has_run_out)
        return false;
    memcpy(to, filling->bytes.data, size);
    filling->bytes = text_after(filling->bytes, size);
    return true;
}

static void add_integer(struct buffer *value, wide number, bool is_signed)
{
    char digits[48], *end = digits + sizeof digits, *at = end;
    bool is_negative = is_signed && number >> 127;
    for (number = is_negative ? -number : number; number > UINT64_MAX; number /= 10)
        *--at = (char)('0' + number % 10);
    for (uint64_t rest = (uint64_t)number; rest || at == end; rest /= 10)
        *--at = (char)('0' + rest % 10);
    if (is_negative)
        *--at = '-';
    buffer_add(value, text_between(at, end));
}

static long double read_back(const char *digits, size_t size)
{
    return size == sizeof(float)    ? strtof(digits, NULL)
           : size == sizeof(double) ? strtod(digits, NULL)
                                    : strtold(digits, NULL);
}

/* In few digits, but enough to give the same number again. */
static void add_real(struct buffer *value, long double number, size_t size)
{
    char digits[48];
    if (fabsl(number) < 1e15L && number == (int64_t)number && (number || !signbit(number))) {
        add_integer(value, (wide)(int64_t)number, true);
        buffer_add(value, TEXT(".0"));
        return;
    }
    for (int count = size == sizeof(float) ? 6 : size == sizeof(double) ? 15 : 18;; count++) {
        snprintf(digits, sizeof digits, "%.*Lg", count, number);
        if (count == 21 || read_back(digits, size) == number)
            break;
    }
    buffer_add(value, text_of(digits));
}

static void add_escaped(struct buffer *value, unsigned char byte, char quote, bool is_text)
{
    const char *escape = byte == '\n' ? "\\n" : byte == '\t' ? "\\t" : byte == '\r' ? "\\r" : NULL;
    if (escape)
        buffer_add(value, text_of(escape));
    else if (byte < ' ' || byte == 0x7f || (byte > 0x7f && !is_text))
        buffer_printf(value, "\\x%02x", byte);
    else if (byte == '\\' || byte == (unsigned char)quote)
        buffer_printf(value, "\\%c", byte);
    else
        buffer_add_char(value, (char)byte);
}

static void add_quoted(struct buffer *value, const unsigned char *text, size_t size, char quote)
{
    size_t shown = MIN(size, STRING_MOST);
    while (shown && shown < size && (text[shown] & 0xc0) == 0x80)
        shown--;
    bool is_text = utf8_is_valid((struct text){(const char *)text, shown});
    buffer_add_char(value, quote);
    for (size_t i = 0; i < shown; i++)
        add_escaped(value, text[i], quote, is_text);
    buffer_add(value, shown < size ? TEXT(ELLIPSIS) : TEXT(""));
    buffer_add_char(value, quote);
}

/* A string that was later found to hold a secret is all zeros. */
static bool was_erased(const unsigned char *text, size_t size)
{
    return size > 1 && !*text && !memcmp(text, text + 1, size - 1);
}

static void add_string(struct filling *filling)
{
    unsigned char size, text[UINT8_MAX];
    if (!take(filling, &size, 1))
        return;
    if (size >= STRING_NULL)
        buffer_add(filling->value, text_of(size == STRING_NULL     ? "NULL"
                                           : size == STRING_MASKED ? MASKED
                                                                   : UNREADABLE));
    else if (take(filling, text, size) && was_erased(text, size))
        buffer_add(filling->value, TEXT(MASKED));
    else if (!filling->has_run_out)
        add_quoted(filling->value, text, size, '"');
}

static size_t next_number(const char **at)
{
    size_t number = 0;
    for (*at += **at == ' '; is_digit(**at); ++*at)
        number = number * 10 + (size_t)(**at - '0');
    return number;
}

/* `names` is a list of " VALUE=NAME". */
static bool add_enumerator(struct buffer *value, const char *names, uint64_t number)
{
    while (*names == ' ') {
        bool matches = next_number(&names) == number;
        names += *names == '=';
        size_t size = strcspn(names, " " TEMPLATE_CLOSE);
        if (matches) {
            buffer_add(value, (struct text){names, size});
            return true;
        }
        names += size;
    }
    return false;
}

static void add_scalar(struct filling *filling, char kind, const char *at)
{
    union {
        wide number;
        float single;
        double twice;
        long double extended;
    } raw = {0};
    size_t size = next_number(&at), shift = next_number(&at) % 8, bits = next_number(&at);
    if (!take(filling, &raw, size = MIN(size, sizeof raw)))
        return;
    wide sign = (wide)1 << ((bits - 1) % 128), number = raw.number >> shift & (sign - 1 + sign);
    if (kind == 'f' || kind == 'x')
        add_real(filling->value,
                 kind == 'x' ? raw.extended
                 : size == 4 ? raw.single
                             : raw.twice,
                 size);
    else if (kind == 'b')
        buffer_add(filling->value, number ? TEXT("true") : TEXT("false"));
    else if (kind == 'c')
        add_quoted(filling->value, &(unsigned char){(unsigned char)number}, 1, '\'');
    else if (kind == 'p' && number)
        buffer_printf(filling->value, "0x%llx", (unsigned long long)number);
    else if (kind == 'p')
        buffer_add(filling->value, TEXT("NULL"));
    else if (!add_enumerator(filling->value, at, (uint64_t)number))
        add_integer(filling->value, kind == 'i' ? (number ^ sign) - sign : number, kind == 'i');
}

static const char *after_field(const char *field)
{
    while (*field && *field != *TEMPLATE_CLOSE)
        field++;
    return field + (*field != '\0');
}

/* `at` is just inside a field that opens. */
static const char *after_closer(const char *at)
{
    for (int depth = 1; depth && *(at = strchrnul(at, *TEMPLATE_OPEN)); at = after_field(at))
        depth += (at[1] == '(' || at[1] == '[') - (at[1] == ')');
    return at;
}

static const char *fill(struct filling *filling, const char *at, int depth);

static void fill_inside(struct filling *filling, const char *inside, bool is_list, int depth)
{
    unsigned char outcome, count = 1;
    if (!take(filling, &outcome, 1) || (is_list && !take(filling, &count, 1)))
        return;
    if (depth > MOST_DEPTH || (outcome != FOLLOWED && outcome != FOLLOWED_IN_PART)) {
        buffer_add(filling->value, text_of(outcome == FOLLOWED_NULL    ? "NULL"
                                           : outcome == FOLLOWED_EMPTY ? "nullopt"
                                                                       : UNREADABLE));
        return;
    }
    buffer_add(filling->value, is_list ? TEXT("[") : TEXT(""));
    for (size_t i = 0; i < MIN(count, ITEMS_MOST) && !filling->has_run_out; i++) {
        buffer_add(filling->value, i ? TEXT(", ") : TEXT(""));
        fill(filling, inside, depth + 1);
    }
    buffer_add(filling->value, outcome == FOLLOWED_IN_PART ? TEXT(", " ELLIPSIS) : TEXT(""));
    buffer_add(filling->value, is_list ? TEXT("]") : TEXT(""));
}

/* Gives where it stopped: at the next value, or inside another field, at its closer. */
static const char *fill(struct filling *filling, const char *at, int depth)
{
    while (*at) {
        if (*at != *TEMPLATE_OPEN) {
            buffer_add_char(filling->value, *at++);
            continue;
        }
        const char *field = at + 1;
        if (*field == 'A' || (*field == ')' && depth))
            break;
        at = after_field(field);
        if (*field == '(' || *field == '[') {
            fill_inside(filling, at, *field == '[', depth);
            at = after_closer(at);
        } else if (*field == 's') {
            add_string(filling);
        } else if (*field && *field != ')') {
            add_scalar(filling, *field, field + 1);
        }
    }
    return at;
}

void template_fill(const char *template, struct text bytes, const char *lacking, bool is_result,
                   struct buffer *json, struct buffer *scratch)
{
    struct filling filling = {bytes, scratch, false};
    for (const char *at = template; at[0] && at[1];) {
        const char *start = after_field(at + 2);
        struct text name = text_between(at + 2, MAX(start - 1, at + 2));
        scratch->size = 0;
        at = fill(&filling, start, 0);
        struct text value = filling.has_run_out ? text_of(lacking) : buffer_text(scratch);
        if (!is_result) {
            argument_add(json, name, value);
        } else {
            json->size = 0;
            value_add(json, value);
        }
    }
}
