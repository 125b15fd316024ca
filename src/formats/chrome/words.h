/* Reading text a word or a vector at a time. Each may look that far past what it takes. */
#pragma once

#include "base/word.h"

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
