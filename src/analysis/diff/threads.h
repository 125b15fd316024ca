/* Which thread of one run stands for which of the other, whatever their ids and their order. */
#pragma once

#include "analysis/diff/events.h"

struct lane_pair {
    uint32_t lanes[SIDES]; /* one is 0 if the other has no counterpart */
};

struct matching {
    ARRAY(struct lane_pair) pairs;
    /* A pool hands its jobs to whichever worker is free. These map a job's call id to that of the
     * same job in the other run. */
    struct map twins[SIDES];
};

void match_threads(struct diff_input *inputs, struct matching *matching);
void matching_free(struct matching *matching);

/* The same job in the other run, if it ran on another lane than `other_lane` there. */
bool moved_job(struct diff_input *inputs, const struct matching *matching, int side,
               const struct diff_event *event, uint32_t other_lane, struct call *twin);
