/* Taking a line of text apart from the left. Each function moves `rest` past what it takes. */
#pragma once

#include "base/text.h"

static inline bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

static inline bool is_name_character(char c)
{
    return is_digit(c) || c == '_' || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

static inline bool is_decimal_character(char c)
{
    return is_digit(c) || c == '.';
}

/* 0 for an empty text. */
static inline char first_character(struct text text)
{
    return text.size ? text.data[0] : '\0';
}

static inline struct text take_bytes(struct text *rest, size_t size)
{
    struct text taken = {rest->data, size < rest->size ? size : rest->size};
    if (taken.size)
        *rest = (struct text){rest->data + taken.size, rest->size - taken.size};
    return taken;
}

static inline bool take_prefix(struct text *rest, struct text prefix)
{
    return text_starts(*rest, prefix) && take_bytes(rest, prefix.size).size;
}

static inline bool take_suffix(struct text *rest, struct text suffix)
{
    bool found = text_ends(*rest, suffix);
    rest->size -= found ? suffix.size : 0;
    return found;
}

static inline struct text take_while(struct text *rest, bool (*fits)(char))
{
    size_t size = 0;
    while (size < rest->size && fits(rest->data[size]))
        size++;
    return take_bytes(rest, size);
}

/* What comes before the separator, which is taken too; everything if there is none. */
static inline struct text take_until(struct text *rest, char separator)
{
    const char *found = rest->size ? memchr(rest->data, separator, rest->size) : NULL;
    struct text taken = take_bytes(rest, found ? (size_t)(found - rest->data) : rest->size);
    take_bytes(rest, 1);
    return taken;
}

/* Skips blanks, and takes up to the next one. */
static inline struct text take_word(struct text *rest)
{
    take_while(rest, is_blank);
    size_t size = 0;
    while (size < rest->size && !is_blank(rest->data[size]))
        size++;
    return take_bytes(rest, size);
}

/* -1 if there are no digits, or more than 18. */
static inline int64_t take_number(struct text *rest)
{
    struct text digits = take_while(rest, is_digit);
    int64_t value = 0;
    if (!digits.size || digits.size > 18)
        return -1;
    for (size_t i = 0; i < digits.size; i++)
        value = value * 10 + (digits.data[i] - '0');
    return value;
}

static inline uint64_t take_hex(struct text *rest)
{
    uint64_t value = 0;
    take_prefix(rest, TEXT("0x"));
    for (; hex_digit(first_character(*rest)) >= 0; take_bytes(rest, 1))
        value = value << 4 | (uint64_t)hex_digit(rest->data[0]);
    return value;
}

/* The last place of a character, or NULL. */
static inline const char *find_last(struct text text, char c)
{
    return text.size ? memrchr(text.data, c, text.size) : NULL;
}

static inline struct text text_from(struct text text, const char *place)
{
    return text_between(place, text.data + text.size);
}

static inline struct text base_name(struct text path)
{
    const char *slash = find_last(path, '/');
    return slash ? text_from(path, slash + 1) : path;
}
