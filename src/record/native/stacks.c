#include "record/native/stacks.h"

#include "base/units.h"
#include "formats/samples.h"

struct stacks {
    struct sampler sampler;
    struct map lanes; /* the store's, by process and thread */
    frame_list frames;
};

static uint32_t sample_lane(struct reader *reader, const struct raw_chunk *origin,
                            const struct raw_sample *sample)
{
    uint32_t thread = sample->thread ? sample->thread : (uint32_t)sample->tid | 1U << 31;
    int64_t *known = map_at(&reader->stacks->lanes, (uint64_t)origin->process << 32 | thread);
    if (!*known) {
        struct lane lane = {.origin = {.pid = origin->pid, .tid = sample->tid, .thread = thread},
                            .process = process_numbered(reader, origin->process)};
        *known = trace_side_lane(reader->trace, lane_thread(reader, &lane));
    }
    return (uint32_t)*known;
}

void stacks_sample(struct reader *reader, const struct raw_chunk *origin, uint64_t time,
                   struct text payload)
{
    if (!reader->stacks) {
        reader->stacks = xcalloc(1, sizeof *reader->stacks);
        reader->stacks->sampler.trace = reader->trace;
    }
    struct stacks *stacks = reader->stacks;
    const struct raw_sample *sample = (const void *)payload.data;
    stacks->frames.count = 0;
    for (size_t i = (payload.size - sizeof *sample) / sizeof *sample->functions; i--;)
        *ARRAY_ADD(stacks->frames) = function_numbered(reader, sample->functions[i]);
    int64_t interval = sample->periods * (SECOND / MAX(reader->control->sample_hz, 1));
    sample_at(&stacks->sampler, sample_lane(reader, origin, sample), nanoseconds(reader, time),
              interval, (struct sample){&stacks->frames, sample->periods, UNKNOWN});
}

void stacks_finish(struct reader *reader)
{
    struct stacks *stacks = reader->stacks;
    if (!stacks)
        return;
    sampler_finish(&stacks->sampler);
    map_free(&stacks->lanes);
    free(stacks->frames.items);
    free(stacks);
}
