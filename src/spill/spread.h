/* The exact minimum, median, 95th percentile and maximum of each function's calls, and which are
 * its greatest, in time that grows with the calls and memory that does not. */
#pragma once

#include "base/heap.h"
#include "spill/spool.h"

enum {
    SPREAD_GROUPS = 256,
    GREATEST_KEPT = 60 /* a screenful */
};

/* Percentiles are by nearest rank, so each is the figure of a real call. */
struct spread {
    int64_t count, min, max, median, p95;
    uint64_t floor, next_floor, cleared; /* while calls are added */
};

struct spreads {
    struct scratch *scratch;
    size_t functions;
    int group_bits;
    struct spread *of; /* by function; whole after spreads_finish */
    struct spread_repeat *repeats;
    struct spool groups[SPREAD_GROUPS];
};

void spreads_open(struct spreads *spreads, struct scratch *scratch, size_t functions);
/* Starts to fetch what adding one of its calls will need. */
static inline void spreads_expect(const struct spreads *spreads, uint32_t function)
{
    __builtin_prefetch(&spreads->of[function].count);
    __builtin_prefetch(&spreads->of[function].floor);
}

/* Only a call that is counted, and has no negative amount, is part of the percentiles. Only one
 * with an id can be among the greatest; ids must rise. */
void spreads_add(struct spreads *spreads, uint32_t function, int64_t amount, bool is_counted,
                 int64_t id);
/* Gives every function in turn to `visit`, if there is one, with amounts and minus their ids. */
void spreads_finish(struct spreads *spreads,
                    void (*visit)(void *context, uint32_t function, struct heap *greatest),
                    void *context);
void spreads_close(struct spreads *spreads);
