/* Tracks: threads, processes, counters, and lanes for what belongs to no thread. */
#include "formats/perfetto/reader.h"
#include "formats/scan.h"

#include <stdio.h>

enum {
    TRACK_UUID = 1,
    TRACK_NAME = 2,
    TRACK_PROCESS = 3,
    TRACK_THREAD = 4,
    TRACK_PARENT = 5,
    TRACK_CHROME_PROCESS = 6,
    TRACK_COUNTER = 8,
    TRACK_STATIC_NAME = 10,
    TRACK_ATRACE_NAME = 13,
    PID = 1,
    THREAD_TID = 2,
    THREAD_NAME = 5,
    PROCESS_COMMAND_LINE = 2,
    PROCESS_NAME = 6,
    COUNTER_TYPE = 1,
    COUNTER_UNIT = 4,
    COUNTER_IS_INCREMENTAL = 5,
    INNER_FIELDS = 7,
    COUNTER_TYPE_THREAD_TIME = 1,

    MAX_ANCESTORS = 32,
    /* Past so many, named tracks share lanes as unnamed ones do. */
    MAX_OWN_LANES = 64
};

static struct label process_label(const struct perfetto *perfetto, int64_t pid)
{
    struct label label = id_label(pid);
    if (perfetto->machine)
        snprintf(label.text, sizeof label.text, "%d@%u", (int)pid, perfetto->machine);
    return label;
}

uint32_t perfetto_thread(struct perfetto *perfetto, int64_t pid, int64_t tid)
{
    int64_t ids[] = {perfetto->machine, pid, tid};
    int64_t *thread =
        map_at(&perfetto->threads, text_hash((struct text){(const char *)ids, sizeof ids}));
    if (!*thread)
        *thread = trace_thread(perfetto->trace, text_of(process_label(perfetto, pid).text),
                               text_of(id_label(tid).text));
    return (uint32_t)*thread;
}

struct track *perfetto_track(struct perfetto *perfetto, uint64_t uuid)
{
    int64_t *number = map_at(&perfetto->track_by_uuid, key_in_group(uuid, perfetto->machine));
    if (!*number) {
        *ARRAY_ADD(perfetto->tracks) = (struct track){.uuid = uuid, .unit = 1};
        *number = (int64_t)perfetto->tracks.count;
    }
    return &perfetto->tracks.items[*number - 1];
}

uint32_t perfetto_read_thread(struct perfetto *perfetto, struct text descriptor, int64_t *pid)
{
    struct field fields[INNER_FIELDS];
    message_fields(descriptor, fields, INNER_FIELDS);
    *pid = (int64_t)fields[PID].value;
    uint32_t thread = perfetto_thread(perfetto, *pid, (int64_t)fields[THREAD_TID].value);
    if (fields[THREAD_NAME].bytes.size)
        trace_name_thread(perfetto->trace, thread,
                          mask_name(perfetto->masks, fields[THREAD_NAME].bytes));
    return thread;
}

int64_t perfetto_read_process(struct perfetto *perfetto, struct text descriptor)
{
    struct field fields[INNER_FIELDS];
    message_fields(descriptor, fields, INNER_FIELDS);
    struct text name = fields[PROCESS_NAME].bytes;
    for (struct field field; !name.size && field_take(&descriptor, &field);)
        name = field.number == PROCESS_COMMAND_LINE ? field.bytes : name;
    const char *options = text_find(name, TEXT(" --"));
    name = options ? base_name(text_between(name.data, options)) : name;
    int64_t pid = (int64_t)fields[PID].value;
    if (name.size)
        trace_name_process(perfetto->trace, text_of(process_label(perfetto, pid).text),
                           mask_name(perfetto->masks, name));
    return pid;
}

static void read_counter(struct track *track, struct text descriptor)
{
    struct field fields[INNER_FIELDS];
    message_fields(descriptor, fields, INNER_FIELDS);
    track->is_counter = true;
    track->is_thread_time = fields[COUNTER_TYPE].value == COUNTER_TYPE_THREAD_TIME;
    track->is_incremental = fields[COUNTER_IS_INCREMENTAL].value;
    track->unit = fields[COUNTER_UNIT].value ? (double)(int64_t)fields[COUNTER_UNIT].value : 1;
}

static int64_t track_pid(const struct perfetto *perfetto, const struct track *track)
{
    for (int i = 0; i < MAX_ANCESTORS && !track->pid; i++) {
        int64_t number = track->parent ? map_get(&perfetto->track_by_uuid,
                                                 key_in_group(track->parent, perfetto->machine))
                                       : 0;
        if (!number)
            break;
        track = &perfetto->tracks.items[number - 1];
    }
    return track->pid;
}

static void name_own_lane(struct perfetto *perfetto, const struct track *track)
{
    if (track->name)
        trace_name_thread(
            perfetto->trace, track->thread,
            mask_name(perfetto->masks, intern_text(&perfetto->track_names, track->name)));
    trace_rank_thread(perfetto->trace, track->thread, 1);
}

/* Writers' buffers are saved in any order, so a descriptor may come after its track's events. */
static void identify_lane(struct perfetto *perfetto, const struct track *track, struct text thread)
{
    struct field fields[INNER_FIELDS];
    message_fields(thread, fields, INNER_FIELDS);
    int64_t pid = thread.size ? (int64_t)fields[PID].value : track_pid(perfetto, track);
    perfetto->scratch.size = 0;
    if (thread.size) {
        buffer_add(&perfetto->scratch, text_of(id_label((int64_t)fields[THREAD_TID].value).text));
    } else {
        buffer_printf(&perfetto->scratch, "track %llx", (unsigned long long)track->uuid);
        name_own_lane(perfetto, track);
    }
    map_clear(&perfetto->threads);
    trace_identify_thread(perfetto->trace, track->thread,
                          text_of(process_label(perfetto, pid).text),
                          buffer_text(&perfetto->scratch));
}

void perfetto_read_track(struct perfetto *perfetto, struct text descriptor)
{
    static const int name_fields[] = {TRACK_NAME, TRACK_STATIC_NAME, TRACK_ATRACE_NAME};
    struct field fields[TRACK_ATRACE_NAME + 1];
    message_fields(descriptor, fields, COUNT_OF(fields));
    struct track *track = perfetto_track(perfetto, fields[TRACK_UUID].value);
    if (fields[TRACK_PARENT].value)
        track->parent = fields[TRACK_PARENT].value;
    for (size_t i = 0; i < COUNT_OF(name_fields); i++)
        if (fields[name_fields[i]].bytes.size)
            track->name = intern_add(&perfetto->track_names, fields[name_fields[i]].bytes);
    /* Chrome makes a named track for every request and animation. */
    if (fields[TRACK_CHROME_PROCESS].number)
        perfetto->own_lanes = MAX_OWN_LANES;
    if (fields[TRACK_COUNTER].number)
        read_counter(track, fields[TRACK_COUNTER].bytes);
    if (fields[TRACK_PROCESS].number) {
        track->pid = perfetto_read_process(perfetto, fields[TRACK_PROCESS].bytes);
        track->is_process = true;
    }
    if (track->thread && !track->is_described)
        identify_lane(perfetto, track, fields[TRACK_THREAD].bytes);
    track->is_described = true;
    if (fields[TRACK_THREAD].number)
        track->thread = perfetto_read_thread(perfetto, fields[TRACK_THREAD].bytes, &track->pid);
}

static void add_own_lane(struct perfetto *perfetto, struct track *track, int64_t pid)
{
    perfetto->scratch.size = 0;
    buffer_printf(&perfetto->scratch, "track %zu", ++perfetto->own_lanes);
    track->thread = trace_thread(perfetto->trace, text_of(process_label(perfetto, pid).text),
                                 buffer_text(&perfetto->scratch));
}

void perfetto_await_descriptor(struct perfetto *perfetto, struct track *track)
{
    if (track->uuid && !track->is_described && !track->thread &&
        perfetto->own_lanes < MAX_OWN_LANES)
        add_own_lane(perfetto, track, 0);
}

uint32_t perfetto_track_thread(struct perfetto *perfetto, struct track *track)
{
    if (track->thread)
        return track->thread;
    int64_t pid = track_pid(perfetto, track);
    if (!track->name || track->is_counter || track->is_process ||
        perfetto->own_lanes == MAX_OWN_LANES)
        return perfetto_thread(perfetto, pid, pid);
    add_own_lane(perfetto, track, pid);
    name_own_lane(perfetto, track);
    return track->thread;
}
