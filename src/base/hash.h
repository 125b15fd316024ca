/* The quickest hash, for tables in memory. It may change, so no file holds one. */
#pragma once

#include <stddef.h>
#include <stdint.h>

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
    const char *end = size ? name + size : name; /* an empty name may be NULL */
    if (size > 48) {
        /* Two chains of multiplications take no longer than one. */
        uint64_t other = ~hash;
        for (; end - name > 32; name += 32) {
            hash = hash_fold(hash, hash_bytes_at(name, 8), hash_bytes_at(name + 8, 8));
            other = hash_fold(other, hash_bytes_at(name + 16, 8), hash_bytes_at(name + 24, 8));
        }
        hash = hash_fold(odd, hash, other);
    }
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
