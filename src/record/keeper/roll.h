/* Which processes still run. One that is killed leaves its chunks open, and no event to say how
 * long it had waited; only its parent is told. */
#pragma once

#include "record/keeper/archive.h"

struct roll_entry {
    uint32_t number;
    pid_t pid;
    enum raw_life life;
    uint64_t seen_at; /* or 0 */
    bool is_sampled;  /* see idle.h */
};

struct roll {
    struct archive *archive;
    uint64_t called_at;
    ARRAY(struct roll_entry) present;
    ARRAY(bool) has_gone; /* by number */
};

/* Takes a NOTE_PROCESS. */
void roll_add(struct roll *roll, const struct raw_note *note);
/* Notes when each process that has gone was last seen. Unless it is urgent, it does nothing soon
 * after the last call. */
void roll_call(struct roll *roll, bool is_urgent);

static inline bool roll_has_gone(const struct roll *roll, uint32_t process)
{
    return process < roll->has_gone.capacity && roll->has_gone.items[process];
}
