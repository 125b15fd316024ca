/* Where two calls' events have parted, works out how they come together again. It looks only so far
 * ahead, so that time and memory do not depend on how many events there are. */
#pragma once

#include "analysis/diff/threads.h"

/* Pass over so many events of each side, which have no counterpart; the next two are a pair. */
struct move {
    int64_t skipped[SIDES];
};

/* The next move is the last. */
struct plan {
    struct move *items;
    size_t count, capacity;
};

/* Fills an empty plan with one move or more. */
void align(struct diff_input *inputs, const struct matching *matching, const struct cursor *cursors,
           struct plan *plan);
