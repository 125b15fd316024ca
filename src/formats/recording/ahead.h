/* Reads a recording's calls while its program runs, so that less is left for the end.
 *
 * Only what can no longer change is read: the older chunks of the busiest threads. Output and
 * system events are amended later, and depend on notes that are yet to come, so they only have
 * their places held (see held.c), and threads get their names at the end. The usual reading then
 * goes through the threads in its usual order, and takes each up where it was left. Whatever else
 * was relied on is checked first; if it has changed, all is thrown away. So the trace is the same
 * either way, but for the numbers that the store gives to functions and positions. */
#pragma once

#include "formats/recording/reader.h"

enum ahead_state {
    AHEAD_BUSY,
    AHEAD_WAITING,  /* for more chunks */
    AHEAD_STALE,    /* something that it relied on has changed, and a new one would do better */
    AHEAD_HOPELESS, /* for the rest of this run */
};

/* False if the run's options rule it out. */
bool ahead_is_possible(const struct raw_control *control);
/* For a recording that this process created. The symbols must be used by no other thread. */
struct ahead *ahead_new(const struct recording *recording, struct trace *trace,
                        struct symbols *symbols);
/* Does a few milliseconds of work at most. */
enum ahead_state ahead_step(struct ahead *ahead);
/* Once the keeper has ended: whether what was read still stands. */
bool ahead_stands(struct ahead *ahead);
/* Then takes the place of recording_read. */
void ahead_read_rest(struct ahead *ahead, struct reading *reading, struct error *error);
/* Before its trace is finished. */
void ahead_free(struct ahead *ahead);
