/* --sample-waiting. A signal would cut a wait short, so the threads that wait are sampled from
 * outside, by a child of the keeper that only reads /proc and their memory. */
#pragma once

#include "record/keeper/roll.h"

/* All zero to begin with. */
struct idle_sampler {
    pid_t pid;
    int pipe; /* on which it is told of each process */
    bool has_started;
};

void idle_sampler_mind(struct idle_sampler *sampler, const struct recording *recording,
                       struct roll *roll);
/* Tells it to end. True until it has written all that it holds. */
bool idle_sampler_is_awaited(struct idle_sampler *sampler);
