/* A snapshot as a recording holds it: one line of JSON, which formats/recording/snapshots.c reads.
 */
#pragma once

#include "attach/snapshot.h"
#include "probes/abi/pool.h"

/* `signal` is the one that was about to reach the process, or 0. */
void snapshot_add_json(struct buffer *out, const struct target *target,
                       const struct snapshot *snapshot, int signal);
/* Keeps it in a recording, as where the process was when it was last seen. `time` is in ticks. */
void snapshot_note(struct pool *pool, const struct target *target, const struct snapshot *snapshot,
                   uint64_t time, int signal);
