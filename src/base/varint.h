/* Integers in seven-bit groups, the low group first. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    VARINT_MAX = 10
};

/* Its place, from 0; and 0 if there is none. Compilers make this one instruction. */
static inline unsigned top_bit(uint64_t value)
{
    return 63 ^ (unsigned)__builtin_clzll(value | 1);
}

static inline unsigned char *varint_put(unsigned char *at, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *at++ = (unsigned char)(value | 0x80);
    *at++ = (unsigned char)value;
    return at;
}

/* False if the bytes end inside the number, or it is too long. */
static inline bool varint_get(const unsigned char **at, const unsigned char *end, uint64_t *value)
{
    *value = 0;
    for (int shift = 0; *at < end && shift < 64; shift += 7) {
        unsigned char byte = *(*at)++;
        *value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

/* Moves the sign to the low bit, so that small negative numbers stay short. */
static inline uint64_t zigzag(uint64_t value)
{
    return value << 1 ^ (0 - (value >> 63));
}

static inline uint64_t unzigzag(uint64_t value)
{
    return value >> 1 ^ (0 - (value & 1));
}
