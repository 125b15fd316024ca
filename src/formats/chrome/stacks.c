/* The samples that the Trace Event format has itself: the members "stackFrames" and "samples". */
#include "formats/chrome/reader.h"
#include "formats/reading.h"
#include "formats/samples.h"

struct stack_frame {
    uint32_t function, parent;
};

struct stack_sample {
    int64_t time, count;
    uint32_t thread, frame;
    size_t order;
};

struct stacks {
    struct chrome *chrome;
    struct intern ids;
    ARRAY(struct stack_frame) frames; /* by id */
    ARRAY(struct stack_sample) samples;
    int64_t lost;
};

static uint32_t frame_id(struct stacks *stacks, struct text id)
{
    uint32_t number = id.size ? intern_add(&stacks->ids, id) : 0;
    ARRAY_RESERVE(stacks->frames, (size_t)number + 1);
    return number;
}

static void read_frames(struct stacks *stacks, struct text object)
{
    struct chrome *chrome = stacks->chrome;
    struct json json = json_over(object);
    json_open(&json, '{');
    for (struct text key; json_next_key(&json, &key);) {
        struct text frame = json_take(&json);
        struct text name = json_string(json_member(frame, TEXT("name")), &chrome->name);
        uint32_t id = frame_id(stacks, key);
        uint32_t parent =
            frame_id(stacks, json_unquote(json_member(frame, TEXT("parent")), &chrome->scratch));
        if (id)
            stacks->frames.items[id] = (struct stack_frame){
                trace_located_function(chrome->trace, name.size ? mask_name(chrome->masks, name)
                                                                : TEXT("(no name)")),
                parent};
    }
}

static void read_sample(struct stacks *stacks, struct text text)
{
    static const char *const names[] = {"ts", "sf", "weight", "pid", "tid"};
    struct chrome *chrome = stacks->chrome;
    struct text values[COUNT_OF(names)];
    json_fields(text, names, values, COUNT_OF(names));
    struct stack_sample sample = {.frame =
                                      frame_id(stacks, json_unquote(values[1], &chrome->scratch)),
                                  .count = json_integer(values[2], 1),
                                  .order = stacks->samples.count};
    if (!json_decimal(values[0], 3, &sample.time) || !is_time(sample.time) || sample.count < 0) {
        stacks->lost++;
        return;
    }
    buffer_set(&chrome->name, json_unquote(values[4], &chrome->scratch));
    buffer_add(&chrome->name, TEXT(" samples"));
    sample.thread = trace_thread(chrome->trace, json_unquote(values[3], &chrome->scratch),
                                 buffer_text(&chrome->name));
    *ARRAY_ADD(stacks->samples) = sample;
}

static int compare_samples(const void *left, const void *right)
{
    const struct stack_sample *a = left, *b = right;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->order, b->order);
}

static bool find_stack(struct stacks *stacks, uint32_t id, frame_list *frames)
{
    for (frames->count = 0; id; id = stacks->frames.items[id].parent) {
        struct stack_frame *frame = &stacks->frames.items[id];
        if (frames->count > stacks->ids.ends.count)
            frame->function = 0; /* it is its own ancestor */
        if (!frame->function)
            return false;
        *ARRAY_ADD(*frames) = frame->function;
    }
    frames_reverse(frames);
    return true;
}

void chrome_finish_stacks(struct chrome *chrome)
{
    struct stacks stacks = {.chrome = chrome};
    struct sampler sampler = {.trace = chrome->trace};
    frame_list frames = {0};
    struct text text;
    if (chrome->samples.size)
        read_frames(&stacks, buffer_text(&chrome->stack_frames));
    for (struct json list = json_list(buffer_text(&chrome->samples)); json_list_next(&list, &text);)
        read_sample(&stacks, text);
    sort_items(stacks.samples.items, stacks.samples.count, sizeof *stacks.samples.items,
               compare_samples);
    for (size_t i = 0; i < stacks.samples.count && !trace_failed(chrome->trace); i++) {
        const struct stack_sample *sample = &stacks.samples.items[i];
        if (find_stack(&stacks, sample->frame, &frames))
            sample_at(&sampler, sample->thread, sample->time, UNKNOWN,
                      (struct sample){&frames, sample->count, UNKNOWN});
        else
            stacks.lost++;
    }
    chrome->events += (int64_t)stacks.samples.count;
    trace_notice(chrome->trace, "damaged samples skipped", NULL, stacks.lost);
    sampler_finish(&sampler);
    free(frames.items);
    free(stacks.frames.items);
    free(stacks.samples.items);
    intern_free(&stacks.ids);
    buffer_free(&chrome->stack_frames);
    buffer_free(&chrome->samples);
}
