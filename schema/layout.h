/* What the store and the queries must agree on, beyond trace.sql. */
#pragma once

#include "trace/model.h"

#include <stddef.h>

enum {
    APPLICATION_ID = 0x54525455 /* "TRTU" */,
    FORMAT_VERSION = 1
};

extern const unsigned char trace_schema[];

enum function_kind {
    FUNCTION_RAN,
    FUNCTION_GAP,
    FUNCTION_ONLY_NAMED
};

/* The columns of `call`, in the order they are worked with. From CALL_MEASURES on, each measure
 * after wall time has two. */
enum {
    CALL_ID,
    CALL_FUNCTION,
    CALL_DEPTH,
    CALL_UP,
    CALL_DESCENDANTS,
    CALL_START,
    CALL_DURATION,
    CALL_BELOW,
    CALL_FLAGS,
    CALL_MEASURES,
    CALL_COLUMNS = CALL_MEASURES + 2 * (MEASURE_COUNT - 1)
};

/* The column with a measure's total; the next one has what lies below. */
static inline int call_column(int measure)
{
    return measure ? CALL_MEASURES + 2 * (measure - 1) : CALL_DURATION;
}

static inline const char *measure_column(int measure)
{
    static const char *const names[MEASURE_COUNT] = {"duration",    "compensated", "cpu",
                                                     "allocations", "gc_count",    "gc_time",
                                                     "samples",     "weight"};
    return names[measure];
}

/* A tile of level 0 covers TILE_CALLS calls, counted from its lane's first, and lasts until the
 * next tile starts. One of a higher level covers TILE_FANOUT of the level below. The top level is
 * the first at which one tile covers the lane. */
enum {
    TILE_CALLS = 32,
    TILE_FANOUT = 8,
    TILE_LEVELS = 16
};

static inline int64_t tile_calls(int level)
{
    return (int64_t)TILE_CALLS << 3 * level;
}

static inline int64_t tile_id(int64_t last_call, int level)
{
    return last_call * TILE_LEVELS + level;
}

/* A slice's nodes come parent first. Each is varints: depth, function, and a mask of what follows.
 * That is `calls` with SLICE_HAS_CALLS, then for each 1 << measure: total, self (zigzag) and the
 * most of any one call. Wall time adds which call that was, counted from 1 in the slice (0 if it
 * has no row), and the next most. A call counts in the slice where it starts, and takes its total
 * off its parent's self in that slice, so self may be negative until the slices are added up. */
enum {
    SLICE_HAS_CALLS = 1 << MEASURE_COUNT
};

/* Shorter runs are found by looking. */
enum {
    SHORTEST_STORED_REPEAT = 32
};
