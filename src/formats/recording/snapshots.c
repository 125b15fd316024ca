/* Where the threads of a process were when it was last looked at; see attach/snapshot_json.h. Each
 * stack goes on a lane beside its thread's, with an event that says what the thread waited for. */
#include "attach/proc.h"
#include "base/json_tree.h"
#include "base/units.h"
#include "formats/recording/reader.h"
#include "probes/abi/looks.h"

/* A process that goes on for longer after a signal was not ended by it. */
#define LONGEST_ENDING (10 * SECOND)

static struct text text_in(const cJSON *object, const char *key)
{
    return text_of(cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(object, key)));
}

static int32_t number_in(const cJSON *object, const char *key)
{
    const cJSON *item = cJSON_GetObjectItemCaseSensitive(object, key);
    return cJSON_IsNumber(item) ? MAX(item->valueint, 0) : 0;
}

static struct process *process_with_id(struct reader *reader, int32_t pid)
{
    size_t i = reader->processes.count;
    while (--i && reader->processes.items[i].pid != pid)
        continue;
    return &reader->processes.items[i];
}

/* A thread may have had no event, and one that only its language knows has no id. */
static uint32_t thread_of(struct reader *reader, int32_t pid, const cJSON *thread)
{
    int32_t tid = number_in(thread, "tid");
    uint32_t known = tid ? (uint32_t)map_get(&reader->threads_by_id, (uint64_t)tid) : 0;
    if (known)
        return known;
    struct lane lane = {.origin = {.pid = pid, .tid = tid},
                        .process = process_with_id(reader, pid)};
    struct text name = text_in(thread, "name");
    lane_thread(reader, &lane);
    map_free(&reader->threads);
    if (name.size && tid != pid &&
        !(lane.process->name && text_equal(name, intern_text(&reader->names, lane.process->name))))
        trace_name_thread(reader->trace, lane.thread, name);
    return lane.thread;
}

static size_t enter_frames(struct trace *trace, uint32_t lane, int64_t time, const cJSON *frames)
{
    size_t depth = 0;
    for (const cJSON *frame = frames ? frames->child : NULL; frame && depth < MAX_DEPTH;
         frame = frame->next, depth++) {
        struct details details = {.flags = CALL_UNCOUNTED | CALL_UNTIMED,
                                  .frame.at = trace_position(trace, text_in(frame, "at_file"),
                                                             number_in(frame, "at_line"))};
        trace_enter(trace, lane, time,
                    trace_function(trace, text_in(frame, "function"), text_in(frame, "file"),
                                   number_in(frame, "line")),
                    &details);
    }
    return depth;
}

static void add_thread(struct reader *reader, const cJSON *snapshot, cJSON *thread, int64_t time)
{
    struct trace *trace = reader->trace;
    struct buffer fields = {0};
    uint32_t lane = trace_side_lane(trace, thread_of(reader, number_in(snapshot, "pid"), thread));
    cJSON *frames = cJSON_DetachItemFromObjectCaseSensitive(thread, "frames");
    size_t depth = enter_frames(trace, lane, time, frames);
    if (text_in(snapshot, "signal").size)
        cJSON_AddStringToObject(thread, "signal", text_in(snapshot, "signal").data);
    json_add_line(&fields, cJSON_Duplicate(thread, true));
    trace_event(trace, lane, time, THREAD_EVENT, text_in(thread, "state"),
                text_trim(buffer_text(&fields)));
    while (depth--)
        trace_leave(trace, lane, time, 0, NULL);
    cJSON_Delete(frames);
    buffer_free(&fields);
}

static void add_snapshot(struct reader *reader, struct text json, uint64_t ticks)
{
    cJSON *snapshot = cJSON_ParseWithLength(json.data, json.size), *thread;
    const cJSON *threads = cJSON_GetObjectItemCaseSensitive(snapshot, "threads");
    if (!cJSON_IsArray(threads))
        trace_notice(reader->trace, "damaged notes skipped", NULL, 1);
    if (text_in(snapshot, "refusal").size)
        trace_notice(reader->trace, "processes whose stacks could not be read",
                     text_in(snapshot, "refusal").data, 1);
    cJSON_ArrayForEach(thread, threads)
    {
        if (cJSON_IsObject(thread))
            add_thread(reader, snapshot, thread, nanoseconds(reader, ticks));
    }
    cJSON_Delete(snapshot);
}

void snapshots_ask(const char *path, struct buffer *answer)
{
    struct recording recording = {0};
    struct raw_look *look =
        recording_join(&recording, path) ? look_at_all(recording.control) : NULL;
    if (look) {
        struct buffer name = {0};
        pid_t looker = look->looker;
        int file = look->file;
        if (proc_link(&name, looker, "fd/%d", file) &&
            text_find(buffer_text(&name), TEXT("memfd:tracetui-look")))
            proc_read(answer, looker, "fd/%d", file);
        buffer_free(&name);
        look_end(look);
    }
    recording_close(&recording);
}

void snapshots_read(struct reader *reader, bool is_live)
{
    uint64_t end = since_start(reader, reader->control->end_time);
    struct text rest = is_live ? reader->reading->snapshots : NO_TEXT;
    bool has_newer = rest.size;
    for (const char *stop; (stop = text_find(rest, TEXT("\n")));
         rest = text_after(rest, (size_t)(stop + 1 - rest.data)))
        add_snapshot(reader, text_between(rest.data, stop), end);
    for (size_t i = 0; i < reader->snapshots.slot_count; i++) {
        struct note note;
        if (!reader->snapshots.slots[i].value ||
            !note_read(reader, reader->snapshots.slots[i].value - 1, &note))
            continue;
        const struct process *process = process_with_id(reader, (int32_t)note.raw.a);
        uint64_t time = MIN(since_start(reader, note.raw.b), end);
        uint64_t last = MAX(process_end(reader, process), time);
        if (nanoseconds(reader, last - time) < LONGEST_ENDING && (process->has_ended || !has_newer))
            add_snapshot(reader, text_of(note.first), time);
    }
}
