#include "formats/samples.h"

#include "base/units.h"

struct sampled_frame {
    uint32_t function;
    uint32_t called_from, at; /* the second is from when it was last the innermost */
};

struct sampled_thread {
    ARRAY(struct sampled_frame) open;
    struct details readings;
    int64_t time, interval; /* of the last sample */
};

bool frames_add(frame_list *frames, uint32_t function, struct input *input)
{
    if (frames->count < MAX_DEPTH) {
        *ARRAY_ADD(*frames) = function;
        return true;
    }
    if (input->line)
        error_set(input->error, "line %lld: a stack is deeper than the limit of %d frames",
                  (long long)input->line, MAX_DEPTH);
    return FAIL(input->error, "a stack is deeper than the limit of %d frames", MAX_DEPTH);
}

void frames_reverse(frame_list *frames)
{
    for (size_t i = 0; i < frames->count / 2; i++) {
        uint32_t kept = frames->items[i];
        frames->items[i] = frames->items[frames->count - 1 - i];
        frames->items[frames->count - 1 - i] = kept;
    }
}

void samples_weigh_in(struct trace *trace, struct text unit)
{
    trace_property(trace, "weight_unit", unit);
}

static void add_amounts(struct details *details, int64_t count, int64_t weight)
{
    if (count != UNKNOWN)
        details_measure(details, MEASURE_SAMPLES,
                        add_clamped(details->measure[MEASURE_SAMPLES], count));
    if (weight != UNKNOWN)
        details_measure(details, MEASURE_WEIGHT,
                        add_clamped(details->measure[MEASURE_WEIGHT], weight));
}

bool parse_weight(struct map *fractions, const frame_list *frames, struct text number, int scale,
                  int64_t *weight)
{
    enum {
        PLACES = 6,
        UNIT = 1000000
    };
    int64_t parts;
    if (!parse_decimal(number, scale, weight) || *weight < 0)
        return false;
    /* A weight in a unit of time is exact to the nanosecond already. */
    if (scale || *weight > UNIT * (int64_t)UNIT || !parse_decimal(number, PLACES, &parts) ||
        parts == *weight * UNIT)
        return true;
    /* It is kept with a unit added, since a map holds no zeros. */
    int64_t *kept =
        map_at(fractions, text_hash((struct text){(const char *)frames->items,
                                                  frames->count * sizeof *frames->items}));
    parts += *kept ? *kept - UNIT : 0;
    *weight = MAX(parts + UNIT / 2, 0) / UNIT;
    *kept = MAX(parts - *weight * UNIT + UNIT, 1);
    return true;
}

/* A sample with no frames still counts towards the whole. */
static const uint32_t *frames_of(struct trace *trace, struct sample sample, uint32_t *stand_in,
                                 size_t *depth)
{
    *depth = MAX(sample.frames->count, 1);
    if (sample.frames->count)
        return sample.frames->items;
    *stand_in = trace_function(trace, TEXT("[no stack]"), NO_TEXT, 0);
    return stand_in;
}

void sample_total(struct trace *trace, uint32_t thread, struct sample sample)
{
    struct details amounts = {.flags = CALL_UNCOUNTED};
    uint32_t stand_in;
    size_t depth;
    const uint32_t *frames = frames_of(trace, sample, &stand_in, &depth);
    add_amounts(&amounts, sample.count, sample.weight);
    for (size_t i = 0; i < depth; i++)
        trace_total(trace, thread, (uint32_t)i, frames[i], UNKNOWN, &amounts);
}

static void close_down_to(struct sampler *sampler, uint32_t thread, size_t depth, int64_t time)
{
    struct sampled_thread *state = &sampler->threads.items[thread];
    while (state->open.count > depth) {
        const struct sampled_frame *frame = &state->open.items[--state->open.count];
        state->readings.frame = (struct frame_facts){.at = frame->at};
        trace_leave(sampler->trace, thread, time, frame->function, &state->readings);
    }
}

static void close_all(struct sampler *sampler, uint32_t thread)
{
    const struct sampled_thread *state = &sampler->threads.items[thread];
    close_down_to(sampler, thread, 0, MIN(state->time + state->interval, MAX_TIME));
}

/* Follows the pace of the samples, but is not stretched much by one pause. */
static int64_t estimate_interval(const struct sampled_thread *state, int64_t time)
{
    if (!state->open.count)
        return MILLISECOND;
    return MIN(MAX(time - state->time, 100 * MICROSECOND), state->interval + state->interval / 2);
}

static uint32_t called_from(const uint32_t *positions, size_t depth)
{
    return depth && positions ? positions[depth - 1] : 0;
}

void sample_standing_at(struct sampler *sampler, uint32_t thread, int64_t time, int64_t interval,
                        struct sample sample, const uint32_t *positions)
{
    ARRAY_RESERVE(sampler->threads, (size_t)thread + 1);
    sampler->threads.count = MAX(sampler->threads.count, (size_t)thread + 1);
    struct sampled_thread *state = &sampler->threads.items[thread];
    if (state->open.count)
        time = MAX(time, state->time);
    interval = MIN(interval == UNKNOWN ? estimate_interval(state, time) : interval, MAX_TIME / 2);
    if (state->open.count && (time - state->time) / 2 > state->interval)
        close_all(sampler, thread);

    uint32_t stand_in;
    size_t depth, shared = 0;
    const uint32_t *frames = frames_of(sampler->trace, sample, &stand_in, &depth);
    while (shared < MIN(depth, state->open.count) &&
           frames[shared] == state->open.items[shared].function &&
           called_from(positions, shared) == state->open.items[shared].called_from)
        shared++;
    close_down_to(sampler, thread, shared, time);
    state->readings.flags = CALL_UNCOUNTED | CALL_UNTIMED;
    add_amounts(&state->readings, MIN(sample.count, 0), MIN(sample.weight, 0));
    for (; shared < depth; shared++) {
        uint32_t from = called_from(positions, shared);
        state->readings.frame = (struct frame_facts){.called_from = from};
        trace_enter(sampler->trace, thread, time, frames[shared], &state->readings);
        *ARRAY_ADD(state->open) = (struct sampled_frame){frames[shared], from, 0};
    }
    ARRAY_LAST(state->open)->at = called_from(positions, sample.frames->count);
    add_amounts(&state->readings, sample.count, sample.weight);
    state->time = time;
    state->interval = interval;
}

void sample_at(struct sampler *sampler, uint32_t thread, int64_t time, int64_t interval,
               struct sample sample)
{
    sample_standing_at(sampler, thread, time, interval, sample, NULL);
}

void sampler_finish(struct sampler *sampler)
{
    for (uint32_t thread = 0; thread < sampler->threads.count; thread++) {
        close_all(sampler, thread);
        free(sampler->threads.items[thread].open.items);
    }
    free(sampler->threads.items);
}
