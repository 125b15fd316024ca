/* V8's sampled profile: a .cpuprofile or .heapprofile file, or pieces inside a Chrome trace. */
#pragma once

#include "base/intern.h"
#include "base/map.h"
#include "formats/masks.h"
#include "spill/spool.h"

/* All zero is an empty one. */
struct cpuprofile {
    struct trace *trace;
    struct masks *masks;
    struct map node_by_id; /* index + 1 */
    ARRAY(struct profile_node) nodes;
    struct intern strings;
    struct spool samples, deltas; /* ids of nodes, and the time from each sample to the next */
    int64_t start, end;
    struct buffer scratch;
};

/* Takes what a JSON object has of nodes, samples, timeDeltas, startTime and endTime. */
void cpuprofile_add(struct cpuprofile *profile, struct trace *trace, struct text object);
/* Hands the samples to the trace, and frees the profile. */
void cpuprofile_finish(struct cpuprofile *profile, struct trace *trace, struct masks *masks,
                       uint32_t thread);
