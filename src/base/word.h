/* Looking at eight or sixteen bytes of text at once. The first is the lowest, on any machine. */
#pragma once

#include <endian.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

static inline uint64_t word_at(const char *at)
{
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return le64toh(word);
}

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

/* Comparing these gives -1 in each byte where it holds. Those past ASCII are negative. */
typedef signed char text_block __attribute__((vector_size(16)));

enum {
    TEXT_BLOCK_SIZE = sizeof(text_block)
};

static inline text_block block_at(const char *at)
{
    text_block block;
    memcpy(&block, at, sizeof block);
    return block;
}

/* A bit for each byte that is negative. */
static inline unsigned block_bits(text_block block)
{
#ifdef __SSE2__
    return (unsigned)_mm_movemask_epi8((__m128i)block); // NOLINT(portability-simd-intrinsics)
#else
    const uint64_t gather = 0x02040810204081U;
    const char *bytes = (const char *)&block;
    return (unsigned)((word_at(bytes) & EACH_BYTE(0x80)) * gather >> 56 |
                      (word_at(bytes + 8) & EACH_BYTE(0x80)) * gather >> 56 << 8);
#endif
}

/* Sets `at` to the first place before `end` whose byte `c` passes the test, or to `end`. The test
 * joins comparisons with | and &, so that it also works on a block. */
#define SKIP_UNTIL(at, end, c, test)                                                      \
    do {                                                                                  \
        unsigned hits_ = 0;                                                               \
        for (; (end) - (at) >= TEXT_BLOCK_SIZE; (at) += TEXT_BLOCK_SIZE) {                \
            text_block c = block_at(at);                                                  \
            if ((hits_ = block_bits(test))) {                                             \
                (at) += __builtin_ctz(hits_);                                             \
                break;                                                                    \
            }                                                                             \
        }                                                                                 \
        for (signed char c; !hits_ && (at) < (end) && (c = (signed char)*(at), !(test));) \
            (at)++;                                                                       \
    } while (0)

/* Copies up to a backslash or the end, moves `from` there, and gives the size. `to` needs room for
 * all up to the end. */
static inline size_t copy_up_to_backslash(char *to, const char **from, const char *end)
{
    const char *start = *from, *at = start;
    for (; end - at >= TEXT_BLOCK_SIZE; at += TEXT_BLOCK_SIZE) {
        text_block block = block_at(at);
        unsigned hits = block_bits(block == '\\');
        memcpy(to + (at - start), &block, sizeof block);
        if (hits) {
            at += __builtin_ctz(hits);
            break;
        }
    }
    for (; at < end && *at != '\\'; at++)
        to[at - start] = *at;
    *from = at;
    return (size_t)(at - start);
}

/* Whether an odd number of backslashes comes before. There is a quote somewhere ahead of them. */
static inline bool follows_escape(const char *at)
{
    const char *first = at;
    while (first[-1] == '\\')
        first--;
    return (at - first) & 1;
}

/* Past the string whose quote is at `at`; NULL if it is cut. */
static inline const char *past_quoted(const char *at, const char *end)
{
    do {
        at++;
        SKIP_UNTIL(at, end, c, c == '"');
    } while (at < end && follows_escape(at));
    return at < end ? at + 1 : NULL;
}
