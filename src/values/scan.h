/* Steps through text, for the files of this folder. */
#pragma once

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

static inline uint64_t name_hash(const char *name, size_t size)
{
    const uint64_t odd = 0x9e3779b97f4a7c15U;
    uint64_t hash = size * odd, word = 0;
    for (size_t i = 0; i + sizeof word < size; i += sizeof word) {
        __builtin_memcpy(&word, name + i, sizeof word);
        hash = (hash ^ word) * odd;
        hash ^= hash >> 32;
    }
    if (size >= sizeof word)
        __builtin_memcpy(&word, name + size - sizeof word, sizeof word);
    else
        for (size_t i = 0; i < size; i++)
            word = word << 8 | (unsigned char)name[i];
    hash = (hash ^ word) * odd;
    hash = (hash ^ hash >> 32) * odd;
    return hash ^ hash >> 32;
}
