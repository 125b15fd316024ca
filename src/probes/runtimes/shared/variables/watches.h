/* The fields, items and globals that a statement may change, as they were when it began. */
#pragma once

#include "probes/runtimes/shared/variables/following.h"

/* How far a statement has got. */
struct progress {
    const struct statement *statement; /* NULL if it is not known */
    bool is_over;                      /* it ran to its end, so its certain stores were made */
    uint32_t recorded;                 /* 1 << i, for each mention that has a change already */
};

/* Adds the watches to the top of the stack's room for shadows, which may move. */
void watches_begin(const struct look *look, const struct statement *statement);
/* Records what has changed since. `start` is where they are in that room. Gives whether they are
 * out of date now. */
bool watches_settle(const struct look *look, size_t start, struct progress *progress);
/* Whether a call that has just returned may have put them out of date. */
bool watches_are_stale(const struct look *look, size_t start);
