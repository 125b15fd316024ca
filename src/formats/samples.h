/* Sampled stacks to events, in the same way for every profiler. */
#pragma once

#include "base/map.h"
#include "base/memory.h"
#include "formats/input.h"
#include "trace/trace.h"

/* Functions, outermost first. Free `items` when done. */
typedef ARRAY(uint32_t) frame_list;

/* Refuses the file instead if the stack would be deeper than MAX_DEPTH. */
bool frames_add(frame_list *frames, uint32_t function, struct input *input);
void frames_reverse(frame_list *frames);

struct sample {
    const frame_list *frames;
    int64_t count;  /* or UNKNOWN */
    int64_t weight; /* or UNKNOWN */
};

/* Names the unit of all weights; "ns" if they are time. */
void samples_weigh_in(struct trace *trace, struct text unit);

/* Reads a decimal number times 10^scale, which must not be negative. What rounding takes off or
 * adds is kept in `fractions`, which starts empty, and goes to the next weight of the same stack.
 */
bool parse_weight(struct map *fractions, const frame_list *frames, struct text number, int scale,
                  int64_t *weight);

/* A sample with no time. */
void sample_total(struct trace *trace, uint32_t thread, struct sample sample);

/* Samples with times. Frames that consecutive stacks share become one bar on the timeline, unless
 * their caller has moved on to another line. */
struct sampler {
    struct trace *trace;
    ARRAY(struct sampled_thread) threads;
};

/* It is drawn up to the thread's next sample if that comes within twice `interval`, and otherwise
 * for `interval`. An UNKNOWN interval is estimated. */
void sample_at(struct sampler *sampler, uint32_t thread, int64_t time, int64_t interval,
               struct sample sample);
/* The same, with each frame's position or 0. */
void sample_standing_at(struct sampler *sampler, uint32_t thread, int64_t time, int64_t interval,
                        struct sample sample, const uint32_t *positions);
void sampler_finish(struct sampler *sampler);
