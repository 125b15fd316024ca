/* The program's console output. Lines are numbered from 1. */
#pragma once

#include "base/buffer.h"
#include "base/map.h"
#include "base/pattern.h"
#include "console/console.h"
#include "query/call.h"
#include "query/streams.h"

/* A stretch of a line in one style. */
struct output_segment {
    size_t offset, size;
    struct style style;
    size_t fragment; /* its index */
};

/* A stretch of a line that one call wrote. */
struct output_fragment {
    size_t offset, size;
    int64_t time, call; /* `call` is 0 outside any call */
    uint32_t lane;
};

/* All zero to begin with, and good for many queries. */
struct output_line {
    int64_t number;
    uint32_t stream;
    struct buffer text; /* valid UTF-8 with no control code but tab; tab stops are 8 apart */
    ARRAY(struct output_segment) segments;
    ARRAY(struct output_fragment) fragments; /* at least one */
};

bool query_line(struct db *db, int64_t number, struct output_line *line);
void output_line_free(struct output_line *line);

struct output_filter {
    struct scope scope;               /* its function matches any call on a fragment's stack */
    const struct stream_set *streams; /* NULL for all */
    const struct regex *pattern;      /* NULL for all */
};

/* The nearest line after (or before) `number` that passes. Start from 0 (or INT64_MAX). */
bool query_next_line(struct db *db, const struct output_filter *filter, int64_t number,
                     bool backwards, struct output_line *line);
/* The number of the last line begun at or before that time; 0 if there is none. */
int64_t query_line_at(struct db *db, int64_t time);
/* The first line written by the call or one below it; 0 if there is none. */
int64_t query_line_of_call(struct db *db, const struct call *call);

/* Output in its place among calls: the nearest line after (or before) `number` that `call` itself
 * wrote while `after_call` was the last call to have started; 0 if there is none. That is the call
 * itself before its first child, and child.id + child.descendants after a child. Between outermost
 * calls, `call` is 0; before the first of them, `after_call` is minus the lane's id. */
int64_t query_line_in_place(struct db *db, int64_t call, int64_t after_call, int64_t number,
                            bool backwards);

enum unflushed {
    UNFLUSHED_LINE = 1,
    UNFLUSHED_AFTER_PART, /* it is its stream's first, and what was written does not end a line */
};

/* Fills a map from the numbers of the lines that were never flushed to an enum unflushed. */
void query_unflushed_lines(struct db *db, struct map *lines);

/* The bytes as they were written, in order. `visit` gives false to stop. The pattern is not used.
 */
void query_raw_output(struct db *db, const struct output_filter *filter,
                      bool (*visit)(void *context, struct text bytes), void *context);
