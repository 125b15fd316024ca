#include "formats/cpuprofile.h"

#include "formats/document.h"
#include "formats/format.h"
#include "formats/samples.h"

struct profile_node {
    uint32_t function; /* 0 if the node was only referred to */
    uint64_t name;     /* a hash; 0 for none */
    bool is_root;
    size_t parent; /* index + 1 */
    int64_t hits;
};

struct profile_sample {
    int64_t time; /* since the start */
    size_t node, order;
};

static size_t node_index(struct cpuprofile *profile, struct text id)
{
    int64_t *number = map_at(&profile->node_by_id, document_integer(id, -1));
    if (!*number) {
        *ARRAY_ADD(profile->nodes) = (struct profile_node){0};
        *number = (int64_t)profile->nodes.count;
    }
    return *number - 1;
}

static void read_call_frame(struct cpuprofile *profile, struct trace *trace, struct text frame,
                            struct profile_node *node)
{
    static const char *const names[] = {"functionName", "url", "lineNumber"};
    struct text values[COUNT_OF(names)];
    document_fields(frame, names, values, COUNT_OF(names));
    struct text name = document_string(values[0], &profile->name);
    struct text url = document_string(values[1], &profile->url);
    if (text_starts(url, TEXT("file:///")))
        url = text_after(url, strlen("file://"));
    int64_t line = add_clamped(document_integer(values[2], -1), 1);
    node->name = name.size ? text_hash(name) : 0;
    node->is_root = text_equal(name, TEXT("(root)"));
    node->function = trace_function(trace, name.size ? name : TEXT("(anonymous)"), url,
                                    url.size ? MAX(line, 0) : 0);
}

static void read_node(struct cpuprofile *profile, struct trace *trace, struct text text)
{
    static const char *const names[] = {"id", "callFrame", "hitCount", "parent", "children"};
    struct text values[COUNT_OF(names)], child;
    if (document_fields(text, names, values, COUNT_OF(names)).status)
        return;
    size_t index = node_index(profile, values[0]);
    size_t parent = values[3].size ? node_index(profile, values[3]) + 1 : 0;
    struct profile_node *node = &profile->nodes.items[index];
    read_call_frame(profile, trace, values[1], node);
    node->hits = document_integer(values[2], 0);
    node->parent = parent ? parent : node->parent;
    for (struct json list = document_list(values[4]); document_next(&list, &child);) {
        size_t child_index = node_index(profile, child);
        profile->nodes.items[child_index].parent = index + 1;
    }
}

static void read_time(struct text value, int64_t *time)
{
    int64_t read;
    if (document_decimal(value, 3, &read) && is_time(read))
        *time = read;
}

struct json cpuprofile_add(struct cpuprofile *profile, struct trace *trace, struct text object)
{
    static const char *const names[] = {"nodes", "samples", "timeDeltas", "startTime", "endTime"};
    struct text values[COUNT_OF(names)], element;
    struct json json = document_fields(object, names, values, COUNT_OF(names));
    for (struct json list = document_list(values[0]); document_next(&list, &element);)
        read_node(profile, trace, element);
    for (struct json list = document_list(values[1]); document_next(&list, &element);) {
        struct profile_sample sample = {0, node_index(profile, element), profile->samples.count};
        *ARRAY_ADD(profile->samples) = sample;
    }
    for (struct json list = document_list(values[2]);
         profile->timed_count < profile->samples.count && document_next(&list, &element);) {
        int64_t delta = 0;
        read_time(element, &delta);
        profile->elapsed += is_time(profile->elapsed + delta) ? delta : 0;
        profile->samples.items[profile->timed_count++].time = profile->elapsed;
    }
    read_time(values[3], &profile->start);
    read_time(values[4], &profile->end);
    return json;
}

static uint32_t merged_function(struct map *merged, uint32_t function)
{
    uint32_t last = function;
    while (map_get(merged, last))
        last = (uint32_t)map_get(merged, last);
    if (last != function)
        *map_at(merged, function) = last;
    return last;
}

/* V8 names a method without its class, so one that calls the method it overrides has its name twice
 * in a stack. The two count as one function, or a sum by name would count those samples twice. */
static void merge_overrides(struct cpuprofile *profile, struct trace *trace)
{
    enum {
        CALLERS_SEARCHED = 256
    };
    struct profile_node *nodes = profile->nodes.items;
    struct map merged = {0};
    for (size_t i = 0; i < profile->nodes.count; i++) {
        size_t caller = nodes[i].name ? nodes[i].parent : 0;
        for (int left = CALLERS_SEARCHED; caller && nodes[caller - 1].name != nodes[i].name; left--)
            caller = left ? nodes[caller - 1].parent : 0;
        uint32_t inner = merged_function(&merged, nodes[i].function);
        uint32_t outer = caller ? merged_function(&merged, nodes[caller - 1].function) : inner;
        if (inner != outer && outer)
            *map_at(&merged, inner) = outer;
    }
    for (size_t i = 0; i < profile->nodes.count; i++)
        nodes[i].function = merged_function(&merged, nodes[i].function);
    if (merged.count)
        trace_notice(trace, "functions merged with a caller of the same name", NULL,
                     (int64_t)merged.count);
    map_free(&merged);
}

/* False if the way to the root is broken, or goes round in a circle. */
static bool find_stack(struct cpuprofile *profile, size_t index, frame_list *frames)
{
    frames->count = 0;
    for (size_t number = index + 1; number;) {
        struct profile_node *node = &profile->nodes.items[number - 1];
        if (!node->function || frames->count > profile->nodes.count) {
            node->function = 0; /* so that no later sample goes round again */
            return false;
        }
        if (node->is_root && frames->count)
            break;
        *ARRAY_ADD(*frames) = node->function;
        number = node->parent;
    }
    frames_reverse(frames);
    return true;
}

static int compare_samples(const void *left, const void *right)
{
    const struct profile_sample *a = left, *b = right;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->order, b->order);
}

/* A sample stands for the time up to the next. */
static int64_t sample_interval(const struct cpuprofile *profile, size_t i)
{
    const struct profile_sample *samples = profile->samples.items;
    if (i + 1 < profile->samples.count)
        return samples[i + 1].time - samples[i].time;
    int64_t left = add_clamped(profile->end - profile->start, -samples[i].time);
    return profile->end && left >= 0 ? left : 0;
}

static int64_t send_samples(struct cpuprofile *profile, struct trace *trace, uint32_t thread,
                            frame_list *frames)
{
    struct sampler sampler = {.trace = trace};
    bool is_timed = profile->timed_count == profile->samples.count;
    int64_t lost = 0;
    if (is_timed) {
        sort_items(profile->samples.items, profile->samples.count, sizeof *profile->samples.items,
                   compare_samples);
        samples_weigh_in(trace, TEXT("ns"));
    } else {
        trace_notice(trace, "profiles read without times, which some samples lack", NULL, 1);
    }
    for (size_t i = 0; i < profile->samples.count && !trace_failed(trace); i++) {
        int64_t time = profile->start + profile->samples.items[i].time;
        int64_t interval = is_timed ? sample_interval(profile, i) : UNKNOWN;
        if (!find_stack(profile, profile->samples.items[i].node, frames) || !is_time(time))
            lost++;
        else if (is_timed)
            sample_at(&sampler, thread, time, interval, (struct sample){frames, 1, interval});
        else
            sample_total(trace, thread, (struct sample){frames, 1, UNKNOWN});
    }
    sampler_finish(&sampler);
    return lost;
}

void cpuprofile_finish(struct cpuprofile *profile, struct trace *trace, uint32_t thread)
{
    frame_list frames = {0};
    merge_overrides(profile, trace);
    int64_t lost = profile->samples.count ? send_samples(profile, trace, thread, &frames) : 0;
    for (size_t i = 0; !profile->samples.count && i < profile->nodes.count; i++) {
        int64_t hits = profile->nodes.items[i].hits;
        if (hits > 0 && find_stack(profile, i, &frames))
            sample_total(trace, thread, (struct sample){&frames, hits, UNKNOWN});
        else if (hits > 0)
            lost = add_clamped(lost, hits);
    }
    if (lost)
        trace_notice(trace, "samples with a broken stack skipped", NULL, lost);
    free(frames.items);
    free(profile->nodes.items);
    free(profile->samples.items);
    map_free(&profile->node_by_id);
    buffer_free(&profile->name);
    buffer_free(&profile->url);
}

static bool recognise(struct text head)
{
    static const char *const names[] = {"nodes", "timeDeltas"};
    struct text values[COUNT_OF(names)];
    document_fields(head, names, values, COUNT_OF(names));
    return text_find(values[0], TEXT("\"callFrame\"")) || values[1].size;
}

static void read_cpuprofile(struct input *input, struct trace *trace)
{
    struct cpuprofile profile = {0};
    struct buffer document = {0};
    if (document_read(input, &document)) {
        struct json json = cpuprofile_add(&profile, trace, buffer_text(&document));
        document_notice(trace, buffer_text(&document), &json);
    }
    buffer_free(&document);
    cpuprofile_finish(&profile, trace, trace_thread(trace, NO_TEXT, NO_TEXT));
}

const struct format format_cpuprofile = {
    .name = "cpuprofile", .recognise = recognise, .read = read_cpuprofile};
