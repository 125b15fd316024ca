/* Steps through text, for the files of this folder. */
#pragma once

#include "base/hash.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* With a constant set, this compiles to a few comparisons. */
static inline __attribute__((always_inline)) bool is_among(char c, const char *set)
{
    if (!__builtin_constant_p(strlen(set)))
        return c && strchr(set, c);
    bool is_found = false;
#pragma GCC unroll 16
    for (size_t i = 0; i < strlen(set); i++)
        is_found |= c == set[i];
    return is_found;
}

static inline bool is_quote(char c)
{
    return c == '"' || c == '\'';
}

/* A letter, a digit, an underscore or a hyphen. */
static inline bool is_word(char c)
{
    __extension__ static const bool table[256] = {['0' ... '9'] = true,
                                                  ['A' ... 'Z'] = true,
                                                  ['a' ... 'z'] = true,
                                                  ['_'] = true,
                                                  ['-'] = true};
    return table[(unsigned char)c];
}

static inline __attribute__((always_inline)) const char *past(const char *at, const char *end,
                                                              const char *set)
{
    while (at < end && is_among(*at, set))
        at++;
    return at;
}

static inline __attribute__((always_inline)) const char *up_to(const char *at, const char *end,
                                                               const char *set)
{
    while (at < end && !is_among(*at, set))
        at++;
    return at;
}

static inline const char *past_word(const char *at, const char *end)
{
    while (at < end && is_word(*at))
        at++;
    return at;
}

static inline bool is_exactly(const char *word, const char *end, const char *string)
{
    return (size_t)(end - word) == strlen(string) && !memcmp(word, string, strlen(string));
}
