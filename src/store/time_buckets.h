/* Adds the slices of all lanes up for each time bucket, a stretch of time with a set part of the
 * calls, and then for the whole trace. */
#pragma once

#include "store/pages.h"
#include "store/paths.h"
#include "store/state.h"

enum {
    WHOLE_TRACE
};

struct time_buckets {
    struct trace *trace;
    struct bulk_table table;
    ARRAY(struct time_bucket) all; /* WHOLE_TRACE, then the others in order */
};

/* The files must have their shifts. */
void buckets_open(struct time_buckets *buckets, struct trace *trace, int64_t duration);
/* The time bucket in which a call starts, and when that ends. For UNKNOWN, WHOLE_TRACE. */
size_t bucket_at(const struct time_buckets *buckets, int64_t start, int64_t *end);
void buckets_add(struct time_buckets *buckets, size_t id, struct text subtotals, int64_t base,
                 int64_t calls);
/* Leaves the whole trace's figures in `functions`, a subtotal for each. */
void buckets_write(struct time_buckets *buckets, int measures, struct buffer *functions);
void buckets_close(struct time_buckets *buckets);
