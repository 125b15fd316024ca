#include "analysis/words.h"

#include <float.h>
#include <stdlib.h>
#include <strings.h>

struct text leading_word(struct text text)
{
    size_t size = 0;
    while (size < text.size && is_word_byte(text.data[size]))
        size++;
    return (struct text){text.data, size};
}

struct text leading_digits(struct text text)
{
    size_t size = 0;
    while (size < text.size && is_digit(text.data[size]))
        size++;
    return (struct text){text.data, size};
}

struct text leading_number(struct text text)
{
    size_t size = leading_digits(text).size;
    if (size && has_shape(text_after(text, size), ".9"))
        size += 1 + leading_digits(text_after(text, size + 1)).size;
    if (size && size + 1 < text.size && (text.data[size] | 0x20) == 'e') {
        size_t mark = text.data[size + 1] == '-' || text.data[size + 1] == '+' ? 2 : 1;
        size_t digits = leading_digits(text_after(text, size + mark)).size;
        size += digits ? mark + digits : 0;
    }
    return (struct text){text.data, size};
}

bool has_shape(struct text text, const char *shape)
{
    for (size_t i = 0; shape[i]; i++)
        if (i == text.size || !(shape[i] == '9'   ? is_digit(text.data[i])
                                : shape[i] == 'x' ? hex_digit(text.data[i]) >= 0
                                                  : shape[i] == text.data[i]))
            return false;
    return true;
}

bool is_listed(struct text word, const char *list)
{
    while (word.size && *list) {
        const char *end = strchrnul(list, ' ');
        if ((size_t)(end - list) == word.size && !strncasecmp(list, word.data, word.size))
            return true;
        list = end + (*end == ' ');
    }
    return false;
}

const char *find_word(struct text text, struct text word)
{
    const char *end = text.data + text.size;
    for (const char *at = text.data; word.size && (at = text_find(text_between(at, end), word));
         at++)
        if ((at == text.data || !is_word_byte(at[-1])) &&
            (at + word.size == end || !is_word_byte(at[word.size])))
            return at;
    return NULL;
}

struct text short_name(const char *name)
{
    const char *start = name, *at = name;
    for (int angles = 0; *at && (angles || *at != '(' || at == start); at++) {
        angles += *at == '<' ? 1 : *at == '>' && angles ? -1 : 0;
        if (!angles && strchr(".:#/", *at) && at[1])
            start = at + 1;
    }
    /* Without the types of a generic. */
    const char *types =
        at > start && at[-1] == '>' ? memchr(start, '<', (size_t)(at - start)) : NULL;
    return text_trim(
        text_between(start, types && types > start && is_word_byte(types[-1]) ? types : at));
}

/* Far quicker than strtold, and the same, since both parts of the fraction are exact. */
static bool read_short_decimal(struct text text, long double *value)
{
    uint64_t digits = 0, scale = 0;
    if (text.size > DBL_DIG)
        return false;
    for (size_t i = 0; i < text.size; i++) {
        if (!is_digit(text.data[i]) && (text.data[i] != '.' || scale))
            return false;
        scale = text.data[i] == '.' ? 1 : scale * 10;
        digits = text.data[i] == '.' ? digits : digits * 10 + (uint64_t)(text.data[i] - '0');
    }
    *value = (long double)digits / (long double)(scale ? scale : 1);
    return true;
}

bool read_number(struct text text, long double *value)
{
    char digits[64], *end;
    struct text bare = text_after(text, has_shape(text, "-") || has_shape(text, "+"));
    if (text.size >= sizeof digits || !(has_shape(bare, "9") || has_shape(bare, ".9")))
        return false;
    if (read_short_decimal(bare, value)) {
        *value = *text.data == '-' ? -*value : *value;
        return true;
    }
    memcpy(digits, text.data, text.size);
    digits[text.size] = '\0';
    *value = strtold(digits, &end);
    return end == digits + text.size;
}

static bool differ_by(struct text a, struct text b, int edits)
{
    while (a.size && b.size && !strncasecmp(a.data, b.data, 1)) {
        a = text_after(a, 1);
        b = text_after(b, 1);
    }
    if (!a.size || !b.size || !edits)
        return a.size + b.size <= (size_t)edits;
    bool is_swap = a.size > 1 && b.size > 1 && a.data[0] == b.data[1] && a.data[1] == b.data[0];
    return differ_by(text_after(a, 1), b, edits - 1) || differ_by(a, text_after(b, 1), edits - 1) ||
           differ_by(text_after(a, 1 + is_swap), text_after(b, 1 + is_swap), edits - 1);
}

bool is_near(struct text a, struct text b)
{
    return differ_by(a, b, a.size < 3 ? 0 : a.size < 8 ? 1 : 2);
}

struct text path_name(struct text path)
{
    const char *slash = path.size ? memrchr(path.data, '/', path.size) : NULL;
    return slash ? text_between(slash + 1, path.data + path.size) : path;
}
