/* The exact minimum, median, 95th percentile and maximum of each function's calls. */
#pragma once

#include "base/map.h"
#include "spill/sorter.h"

/* Percentiles are by nearest rank, so each is the figure of a real call. */
struct spread {
    int64_t min, median, p95, max;
};

struct spreads {
    struct map repeats; /* (function, amount) to count: short calls take few distinct times */
    struct sorter sorter;
    ARRAY(int64_t) counts; /* by function */
};

void spreads_open(struct spreads *spreads, struct scratch *scratch);
void spreads_add(struct spreads *spreads, uint32_t function, int64_t amount);
/* Gives each function that has calls once, in order; 0 after the last. */
uint32_t spreads_next(struct spreads *spreads, struct spread *spread);
void spreads_close(struct spreads *spreads);
