/* What each thread was doing when its process was last looked at. */
#pragma once

#include "base/buffer.h"
#include "query/db.h"

/* Strings are NULL, and numbers 0, where nothing is known. */
struct thread_state {
    uint32_t lane, thread;
    int64_t time, call; /* the second is the innermost frame of its stack */
    const char *state;  /* such as "running" or "waiting" */
    const char *system_call, *waits_for;
    int64_t holder, deadlock;
    const char *cycle;  /* that deadlock, in words */
    const char *cut;    /* why its frames are not all there */
    const char *signal; /* that was about to reach the process */
};

/* By lane. They live until db_close. */
const struct thread_state *query_thread_states(struct db *db, size_t *count);
/* NULL if it has none. */
const struct thread_state *query_thread_state(struct db *db, uint32_t thread);
/* Such as "waiting in futex for mutex a  [deadlock]". */
void add_thread_state(struct buffer *words, const struct thread_state *state);
