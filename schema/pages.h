/* Facts of SQLite's file format, for the store that writes its pages and the queries that read
 * them. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    LEAF_PAGE = 0x0d,
    INTERIOR_PAGE = 0x05,
    INDEX_LEAF_PAGE = 0x0a,
    INDEX_INTERIOR_PAGE = 0x02,
    LEAF_HEADER = 8,
    INTERIOR_HEADER = 12,
    LONGEST_VARINT = 9
};

/* Serial types from 1 to SERIAL_WIDEST are integers; the two from SERIAL_ZERO are 0 and 1. */
enum {
    SERIAL_WIDEST = 6,
    SERIAL_REAL = 7,
    SERIAL_ZERO = 8
};

/* Ours stay below it, so that they take eight bytes at most. */
#define MOST_KEY (INT64_C(1) << 56)

/* For a type that is no text or blob. */
static inline size_t serial_size(uint64_t type)
{
    return UINT64_C(0x88643210) >> 4 * type & 0xf;
}

/* How much of a row stays in its leaf. The rest goes to a chain of overflow pages. */
static inline size_t local_size(uint64_t size, size_t usable)
{
    size_t most = usable - 35;
    if (size <= most)
        return size;
    size_t least = (usable - 12) * 32 / 255 - 23, local = least + (size - least) % (usable - 4);
    return local <= most ? local : least;
}
