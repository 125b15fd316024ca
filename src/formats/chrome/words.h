/* Reading text a word or a vector at a time. Each may look that far past what it takes. */
#pragma once

#include "base/word.h"

/* Up to eight. */
static inline int count_digits(const char *at)
{
    uint64_t digits = word_at(at) ^ EACH_BYTE('0');
    uint64_t others = ((digits + EACH_BYTE(0x76)) | digits) & EACH_BYTE(0x80);
    return others ? __builtin_ctzll(others) / 8 : 8;
}

/* Puts from one to eight digits after those of `value`. */
static inline uint64_t add_digits(uint64_t value, const char *at, int count)
{
    static const uint32_t powers[] = {1,      10,      100,      1000,     10000,
                                      100000, 1000000, 10000000, 100000000};
    uint64_t digits = (word_at(at) ^ EACH_BYTE('0')) << (64 - 8 * count);
    digits = (digits * 10 + (digits >> 8)) & 0x00ff00ff00ff00ffU;
    digits = (digits * 100 + (digits >> 16)) & 0x0000ffff0000ffffU;
    return value * powers[count] + (uint32_t)(digits * 10000 + (digits >> 32));
}

/* From the digits of microseconds, of which up to three were decimals. */
static inline int64_t as_nanoseconds(uint64_t digits, int decimals)
{
    static const uint32_t scales[] = {1000, 100, 10, 1};
    return (int64_t)(digits * scales[decimals]);
}

/* From inside a string, its closing quote; NULL if an escape or `limit` comes first. */
static inline const char *plain_string_end(const char *at, const char *limit)
{
    for (; at < limit; at += TEXT_BLOCK_SIZE) {
        text_block bytes = block_at(at);
        unsigned hits = block_bits((bytes == '"') | (bytes == '\\'));
        if (hits) {
            at += __builtin_ctz(hits);
            break;
        }
    }
    return at < limit && *at == '"' ? at : NULL;
}
