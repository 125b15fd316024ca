/* Adds calls up as they start: by function for the whole trace, and by path for each slice. */
#pragma once

#include "base/map.h"
#include "store/pages.h"
#include "trace/model.h"

struct function_tally {
    int64_t calls, total, self, first_start; /* UNKNOWN until one is seen */
    int64_t open;
    bool used, has_totals;
};

struct tally {
    struct bulk_table table;
    int64_t slices;
    struct function_tally *functions; /* by id */
    int measures;                     /* one more than the last that is in use */
    unsigned measured;

    ARRAY(struct tally_frame) stack;
    ARRAY(struct tally_node) nodes;
    ARRAY(struct tally_amount) amounts; /* `measures` for each node */
    struct map children;
    int64_t first_call, added;
    struct buffer encoded;
};

struct tallied {
    size_t depth;
    uint32_t function;
    int64_t start, calls; /* either may be UNKNOWN */
    const int64_t *total; /* by measure */
    int64_t covered_elsewhere;
    int64_t id; /* 0 if it may get no row */
};

void tally_open(struct tally *tally, size_t function_count, int measures);
void tally_add(struct tally *tally, const struct tallied *call);
/* Whether the slice is long enough. */
bool tally_is_ripe(const struct tally *tally);
/* Ends the slice before the call with that id, which will be at that depth. */
void tally_cut(struct tally *tally, int64_t next_call, size_t depth);
void tally_free(struct tally *tally);
