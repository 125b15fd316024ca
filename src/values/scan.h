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

static inline uint64_t hash_bytes_at(const char *at, size_t size)
{
    uint64_t word = 0;
    __builtin_memcpy(&word, at, size);
    return word;
}

static inline uint64_t hash_fold(uint64_t hash, uint64_t first, uint64_t second)
{
    __extension__ unsigned __int128 product =
        (unsigned __int128)(first ^ 0xc3a5c85c97cb3127U) * (second ^ hash);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* The last bytes are read in two parts, which may overlap. */
static inline uint64_t name_hash(const char *name, size_t size)
{
    const uint64_t odd = 0x9e3779b97f4a7c15U;
    uint64_t hash = (size + 1) * odd, first = 0, second = 0;
    const char *end = name + size;
    for (; end - name > 16; name += 16)
        hash = hash_fold(hash, hash_bytes_at(name, 8), hash_bytes_at(name + 8, 8));
    if (size >= 8) {
        first = hash_bytes_at(end - (size < 16 ? size : 16), 8);
        second = hash_bytes_at(end - 8, 8);
    } else if (size >= 4) {
        first = hash_bytes_at(name, 4) << 32 | hash_bytes_at(end - 4, 4);
    } else if (size) {
        first = hash_bytes_at(name, 1) << 16 | hash_bytes_at(name + size / 2, 1) << 8 |
                hash_bytes_at(end - 1, 1);
    }
    return hash_fold(odd, hash_fold(hash, first, second), 0);
}
