#include "native/template.h"

#include "base/memory.h"
#include "base/unicode.h"
#include "values/bounds.h"
#include "values/scalars.h"
#include "values/stored.h"

enum {
    MOST_DEPTH = 32 /* of fields in fields, which only a damaged template reaches */
};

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
        format_quoted(filling->value, text, size, '"');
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

static void add_wide_character(struct buffer *value, uint32_t character)
{
    struct buffer text = {0};
    utf8_add(&text, character);
    format_quoted(value, (const unsigned char *)text.data, text.size, '\'');
    buffer_free(&text);
}

/* Half of a C program's values are pointers, and printf is slow. */
static void add_address(struct buffer *value, uint64_t address)
{
    char digits[2 * sizeof address], *end = digits + sizeof digits, *at = end;
    for (; address; address >>= 4)
        *--at = "0123456789abcdef"[address & 15];
    buffer_add(value, TEXT("0x"));
    buffer_add(value, text_between(at, end));
}

static void add_scalar(struct filling *filling, char kind, const char *at)
{
    union {
        uint128 number;
        float single;
        double twice;
        long double extended;
    } raw = {0};
    size_t size = next_number(&at), shift = next_number(&at) % 8, bits = next_number(&at);
    if (!take(filling, &raw, size = MIN(size, sizeof raw)))
        return;
    uint128 sign = (uint128)1 << ((bits - 1) % 128),
            number = raw.number >> shift & (sign - 1 + sign);
    if (kind == 'f' || kind == 'x')
        format_real(filling->value,
                    kind == 'x' ? raw.extended
                    : size == 4 ? raw.single
                                : raw.twice,
                    size);
    else if (kind == 'b')
        buffer_add(filling->value, number ? TEXT("true") : TEXT("false"));
    else if (kind == 'c' && size > 1)
        add_wide_character(filling->value, (uint32_t)number);
    else if (kind == 'c')
        format_quoted(filling->value, &(unsigned char){(unsigned char)number}, 1, '\'');
    else if (kind == 'p' && number)
        add_address(filling->value, (uint64_t)number);
    else if (kind == 'p')
        buffer_add(filling->value, TEXT("NULL"));
    else if (!add_enumerator(filling->value, at, (uint64_t)number))
        format_integer(filling->value, kind == 'i' ? (number ^ sign) - sign : number, kind == 'i');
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
    if (outcome == FOLLOWED_OTHER_CASE)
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
            struct text plain = text_between(at, strchrnul(at, *TEMPLATE_OPEN));
            buffer_add(filling->value, plain);
            at += plain.size;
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
