/* Adds calls up by path as they start, a slice of a lane at a time. */
#pragma once

#include "store/pages.h"
#include "store/time_buckets.h"

struct aggregator {
    struct bulk_table table;
    struct time_buckets *buckets;
    int64_t grain, slices;
    unsigned measured;

    /* The slice being made. */
    struct paths paths;
    ARRAY(struct aggregator_frame) stack;
    int64_t first_call, added;
    size_t bucket;
    int64_t bucket_end;
    bool rows_lack_something;
    struct buffer encoded;
};

struct aggregated_call {
    size_t depth;
    uint32_t function;
    int64_t calls;        /* or UNKNOWN */
    const int64_t *total; /* by measure */
    int64_t covered_elsewhere;
};

void aggregator_open(struct aggregator *aggregator, struct time_buckets *buckets, int64_t grain,
                     int measures);
/* Whether the slice should end before a call that starts then, or UNKNOWN for a total. */
bool aggregator_should_cut(const struct aggregator *aggregator, int64_t start);
/* Ends the slice before the call with that id, which will be at that depth. */
void aggregator_cut(struct aggregator *aggregator, int64_t next_call, size_t depth);
void aggregator_add(struct aggregator *aggregator, int64_t start,
                    const struct aggregated_call *call);
/* Says that the call last added at that depth has a row. */
void aggregator_name(struct aggregator *aggregator, size_t depth, int64_t id, const int64_t *total);
void aggregator_free(struct aggregator *aggregator);
