/* V8's sampled profile, which is a .cpuprofile file or comes in pieces inside a Chrome trace. */
#pragma once

#include "base/json.h"
#include "base/map.h"
#include "base/memory.h"
#include "trace/trace.h"

/* All zero is an empty one. */
struct cpuprofile {
    struct map node_by_id; /* index + 1 */
    ARRAY(struct profile_node) nodes;
    ARRAY(struct profile_sample) samples;
    int64_t start, end, elapsed;
    size_t timed_count;
    struct buffer name, url;
};

/* Takes what a JSON object has of nodes, samples, timeDeltas, startTime and endTime. Gives the
 * scanner as it stopped. */
struct json cpuprofile_add(struct cpuprofile *profile, struct trace *trace, struct text object);
/* Hands the samples to the trace, and frees the profile. */
void cpuprofile_finish(struct cpuprofile *profile, struct trace *trace, uint32_t thread);
