#include "analysis/words.h"

#include <float.h>
#include <stdlib.h>
#include <strings.h>

struct text next_word_or_number(struct text line, size_t from)
{
    while (from < line.size && !is_word_byte(line.data[from]))
        from++;
    struct text rest = text_after(line, from), word = leading_number(rest);
    if (!word.size)
        return rest.size ? leading_word(rest) : NO_TEXT;
    bool has_sign =
        from && line.data[from - 1] == '-' && (from < 2 || !is_word_byte(line.data[from - 2]));
    word = has_shape(rest, "0x") ? leading_word(rest) : word;
    return (struct text){word.data - has_sign, word.size + has_sign};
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
