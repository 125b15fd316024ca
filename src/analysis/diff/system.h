/* Compares what two runs asked of the system. The order of those events says little, since caches
 * and the scheduler change it, so they are matched by what they asked for. */
#pragma once

#include "analysis/diff/diff.h"

struct difference_list {
    struct difference *items; /* the earliest first */
    size_t count, capacity;
};

struct system_differences {
    struct difference_list outcomes;  /* both asked for a thing, and got different answers */
    struct difference_list one_sided; /* only one asked */
};

/* `calls` are as in diff_options. */
void compare_system_events(struct diff_input inputs[SIDES], const int64_t calls[SIDES],
                           struct system_differences *found);
