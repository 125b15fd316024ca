#include "formats/cpuprofile.h"

#include "formats/format.h"
#include "formats/json_walk.h"
#include "formats/reading.h"
#include "formats/samples.h"
#include "spill/sorter.h"

enum {
    SORT_MEMORY = 16 << 20
};

/* Nodes are numbered from 1. */
struct profile_node {
    uint32_t name, url; /* in `strings`; 0 if the node was only referred to */
    uint32_t parent, first_child, next_sibling;
    uint32_t function; /* 0 if its way to the root is broken, or goes round in a circle */
    int64_t line, hits, bytes;
};

static struct profile_node *node_at(const struct cpuprofile *profile, uint32_t number)
{
    return &profile->nodes.items[number - 1];
}

static uint32_t node_number(struct cpuprofile *profile, struct text id)
{
    int64_t *number = map_at(&profile->node_by_id, json_integer(id, -1));
    if (!*number) {
        *ARRAY_ADD(profile->nodes) = (struct profile_node){0};
        *number = (int64_t)profile->nodes.count;
    }
    return (uint32_t)*number;
}

static void read_call_frame(struct cpuprofile *profile, struct text frame,
                            struct profile_node *node)
{
    static const char *const names[] = {"functionName", "url", "lineNumber"};
    struct text values[COUNT_OF(names)];
    json_fields(frame, names, values, COUNT_OF(names));
    node->name = intern_add(&profile->strings, json_string(values[0], &profile->scratch));
    struct text url = json_string(values[1], &profile->scratch);
    if (text_starts(url, TEXT("file:///")))
        url = text_after(url, strlen("file://"));
    node->url = intern_add(&profile->strings, url);
    node->line = url.size ? add_clamped(json_integer(values[2], -1), 1) : 0;
}

static void read_node(void *context, struct text text)
{
    static const char *const names[] = {"id", "callFrame", "hitCount", "parent", "children"};
    struct cpuprofile *profile = context;
    struct text values[COUNT_OF(names)], child;
    if (json_fields(text, names, values, COUNT_OF(names)).status)
        return;
    uint32_t number = node_number(profile, values[0]);
    uint32_t parent = values[3].size ? node_number(profile, values[3]) : 0;
    struct profile_node *node = node_at(profile, number);
    read_call_frame(profile, values[1], node);
    node->hits = json_integer(values[2], 0);
    node->parent = parent ? parent : node->parent;
    for (struct json list = json_list(values[4]); json_list_next(&list, &child);)
        node_at(profile, node_number(profile, child))->parent = number;
}

/* A heap profile nests its nodes, and gives each the bytes that it allocated. */
static void read_heap_node(struct cpuprofile *profile, struct json_walk *walk, uint32_t parent)
{
    *ARRAY_ADD(profile->nodes) = (struct profile_node){.parent = parent};
    uint32_t number = (uint32_t)profile->nodes.count;
    for (bool is_open = json_walk_open(walk, '{'); is_open && json_walk_key(walk);) {
        if (json_walk_is(walk, "callFrame"))
            read_call_frame(profile, json_walk_take(walk), node_at(profile, number));
        else if (json_walk_is(walk, "selfSize"))
            node_at(profile, number)->bytes = json_integer(json_walk_take(walk), 0);
        else if (json_walk_is(walk, "children"))
            for (bool is_list = json_walk_open(walk, '['); is_list && json_walk_element(walk);)
                read_heap_node(profile, walk, number);
        else
            json_walk_skip(walk);
    }
}

static void read_sample(void *context, struct text id)
{
    struct cpuprofile *profile = context;
    /* Those of a heap profile are objects, and its nodes have their sums. */
    if (!json_is(id, '{'))
        spool_add(&profile->samples, trace_scratch(profile->trace),
                  &(int64_t){json_integer(id, -1)}, 1);
}

static void read_delta(void *context, struct text delta)
{
    struct cpuprofile *profile = context;
    spool_add(&profile->deltas, trace_scratch(profile->trace), &(int64_t){json_microseconds(delta)},
              1);
}

static void read_members(struct cpuprofile *profile, struct json_walk *walk)
{
    for (bool is_open = json_walk_open(walk, '{'); is_open && json_walk_key(walk);) {
        if (json_walk_is(walk, "nodes"))
            json_walk_each(walk, read_node, profile);
        else if (json_walk_is(walk, "head"))
            read_heap_node(profile, walk, 0);
        else if (json_walk_is(walk, "samples"))
            json_walk_each(walk, read_sample, profile);
        else if (json_walk_is(walk, "timeDeltas"))
            json_walk_each(walk, read_delta, profile);
        else if (json_walk_is(walk, "startTime"))
            profile->start = json_microseconds(json_walk_take(walk));
        else if (json_walk_is(walk, "endTime"))
            profile->end = json_microseconds(json_walk_take(walk));
        else
            json_walk_skip(walk);
    }
    json_walk_free(walk);
}

void cpuprofile_add(struct cpuprofile *profile, struct trace *trace, struct text object)
{
    profile->trace = trace;
    if (object.size)
        read_members(profile,
                     &(struct json_walk){.input = &(struct input){.at = object.data,
                                                                  .end = object.data + object.size,
                                                                  .ended = true}});
}

/* V8 names a method without its class, so one that calls the method it overrides has its name twice
 * in a stack. The second is marked there, or a sum by name would count those samples twice.
 * `outermost` has, by name, the first node with that name on the way to this one. */
static void name_node(struct cpuprofile *profile, uint32_t number, uint32_t *outermost)
{
    struct profile_node *node = node_at(profile, number);
    struct text name = intern_text(&profile->strings, node->name);
    if (!outermost[node->name])
        outermost[node->name] = number;
    const struct profile_node *outer = node_at(profile, outermost[node->name]);
    buffer_set(&profile->scratch, name.size ? name : TEXT("(anonymous)"));
    if (name.size && (outer->url != node->url || outer->line != node->line))
        buffer_add(&profile->scratch, TEXT(" (inner)"));
    node->function = trace_function(
        profile->trace, buffer_text(&profile->scratch),
        mask_name(profile->masks, intern_text(&profile->strings, node->url)), node->line);
}

static void name_tree(struct cpuprofile *profile, uint32_t root, uint32_t *outermost)
{
    for (uint32_t number = root;;) {
        name_node(profile, number, outermost);
        const struct profile_node *node = node_at(profile, number);
        uint32_t next = node->first_child;
        for (; !next; number = node->parent) {
            node = node_at(profile, number);
            if (outermost[node->name] == number)
                outermost[node->name] = 0;
            if (number == root)
                return;
            next = node->next_sibling;
        }
        number = next;
    }
}

static void name_nodes(struct cpuprofile *profile)
{
    uint32_t *outermost = xcalloc(profile->strings.ends.count + 1, sizeof *outermost);
    for (uint32_t number = (uint32_t)profile->nodes.count; number; number--) {
        struct profile_node *node = node_at(profile, number);
        if (node->name && node->parent) {
            node->next_sibling = node_at(profile, node->parent)->first_child;
            node_at(profile, node->parent)->first_child = number;
        }
    }
    for (uint32_t number = 1; number <= profile->nodes.count; number++)
        if (node_at(profile, number)->name && !node_at(profile, number)->parent)
            name_tree(profile, number, outermost);
    free(outermost);
}

struct sending {
    struct cpuprofile *profile;
    uint32_t thread, root_name;
    frame_list frames;
    int64_t lost;
};

/* Counts the samples as lost if the stack is broken. */
static bool find_stack(struct sending *sending, uint32_t number, int64_t samples)
{
    frame_list *frames = &sending->frames;
    if (!number || !node_at(sending->profile, number)->function) {
        sending->lost = add_clamped(sending->lost, samples);
        return false;
    }
    for (frames->count = 0; number;) {
        const struct profile_node *node = node_at(sending->profile, number);
        if (node->name == sending->root_name && frames->count)
            break;
        *ARRAY_ADD(*frames) = node->function;
        number = node->parent;
    }
    frames_reverse(frames);
    return true;
}

static void send_total(struct sending *sending, uint32_t node, int64_t count)
{
    if (count > 0 && find_stack(sending, node, count))
        sample_total(sending->profile->trace, sending->thread,
                     (struct sample){&sending->frames, count, UNKNOWN});
}

static void send_node(struct sending *sending, uint32_t number)
{
    const struct profile_node *node = node_at(sending->profile, number);
    send_total(sending, number, node->hits);
    if (node->bytes > 0 && find_stack(sending, number, 1)) {
        samples_weigh_in(sending->profile->trace, TEXT("bytes"));
        sample_total(sending->profile->trace, sending->thread,
                     (struct sample){&sending->frames, UNKNOWN, node->bytes});
    }
}

/* A sample stands for the time up to the next. */
static void send_in_order(struct sending *sending, struct sorter *samples)
{
    const struct cpuprofile *profile = sending->profile;
    struct sampler sampler = {.trace = profile->trace};
    samples_weigh_in(profile->trace, TEXT("ns"));
    for (const int64_t *next = sorter_next(samples); next && !trace_failed(profile->trace);) {
        int64_t time = next[0];
        uint32_t node = (uint32_t)next[1];
        next = sorter_next(samples);
        int64_t interval = MAX((next ? next[0] : profile->end ? profile->end : time) - time, 0);
        if (find_stack(sending, node, 1))
            sample_at(&sampler, sending->thread, time, interval,
                      (struct sample){&sending->frames, 1, interval});
    }
    sampler_finish(&sampler);
}

static void send_samples(struct sending *sending)
{
    struct cpuprofile *profile = sending->profile;
    struct scratch *disk = trace_scratch(profile->trace);
    struct spool_reader samples, deltas;
    struct sorter by_time;
    bool is_timed = profile->deltas.count >= profile->samples.count;
    int64_t time = profile->start;
    spool_reader_open(&samples, &profile->samples, disk);
    spool_reader_open(&deltas, &profile->deltas, disk);
    sorter_open(&by_time, disk, 2, 1, SORT_MEMORY);
    for (const int64_t *id, *delta; (id = spool_next(&samples));) {
        uint32_t node = (uint32_t)map_get(&profile->node_by_id, *id);
        if (is_timed && (delta = spool_next(&deltas))) {
            time += is_time(time + *delta) ? *delta : 0;
            sorter_add(&by_time, (int64_t[]){time, node});
        } else {
            send_total(sending, node, 1);
        }
    }
    if (is_timed)
        send_in_order(sending, &by_time);
    else
        trace_notice(profile->trace, "profiles read without times, which some samples lack", NULL,
                     1);
    sorter_close(&by_time);
    spool_reader_close(&samples);
    spool_reader_close(&deltas);
}

/* Where a cut took some of the samples, and so all their times, the nodes still count them all. */
static bool has_usable_samples(const struct cpuprofile *profile)
{
    int64_t hits = 0;
    for (size_t i = 0; i < profile->nodes.count; i++)
        hits = add_clamped(hits, profile->nodes.items[i].hits);
    return profile->samples.count &&
           (profile->deltas.count || hits <= (int64_t)profile->samples.count);
}

void cpuprofile_finish(struct cpuprofile *profile, struct trace *trace, struct masks *masks,
                       uint32_t thread)
{
    profile->masks = masks;
    struct sending sending = {profile, thread,
                              .root_name = intern_find(&profile->strings, TEXT("(root)"))};
    profile->trace = trace;
    name_nodes(profile);
    if (has_usable_samples(profile))
        send_samples(&sending);
    else
        for (uint32_t number = 1; number <= profile->nodes.count; number++)
            send_node(&sending, number);
    trace_notice(trace, "samples with a broken stack skipped", NULL, sending.lost);
    free(sending.frames.items);
    free(profile->nodes.items);
    spool_free(&profile->samples, trace_scratch(trace));
    spool_free(&profile->deltas, trace_scratch(trace));
    map_free(&profile->node_by_id);
    intern_free(&profile->strings);
    buffer_free(&profile->scratch);
}

static bool recognise(struct text head)
{
    static const char *const names[] = {"nodes", "timeDeltas", "head"};
    struct text values[COUNT_OF(names)];
    json_fields(head, names, values, COUNT_OF(names));
    return text_find(values[0], TEXT("\"callFrame\"")) || values[1].size ||
           text_find(values[2], TEXT("\"selfSize\""));
}

static void read_cpuprofile(struct input *input, struct trace *trace)
{
    struct cpuprofile profile = {.trace = trace};
    struct json_walk walk = {.input = input};
    read_members(&profile, &walk);
    json_walk_report(&walk, trace);
    cpuprofile_finish(&profile, trace, input->masks, trace_thread(trace, NO_TEXT, NO_TEXT));
}

const struct format format_cpuprofile = {
    .name = "cpuprofile", .recognise = recognise, .read = read_cpuprofile};
