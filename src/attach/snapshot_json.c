#include "attach/snapshot_json.h"

#include "base/json_tree.h"
#include "probes/abi/system_record.h"

static void add_string(cJSON *object, const char *key, const char *string)
{
    if (string && *string)
        cJSON_AddStringToObject(object, key, string);
}

static void add_number(cJSON *object, const char *key, int64_t number)
{
    if (number)
        json_add_integer(object, key, number);
}

static void add_frames(cJSON *list, const struct snapshot_thread *thread)
{
    for (size_t i = thread->frames.count; i--;) {
        const struct snapshot_frame *frame = &thread->frames.items[i];
        if (frame_is_probes(frame))
            continue;
        cJSON *object = json_new_object();
        add_string(object, "function", frame->function);
        add_string(object, "file", frame->file);
        add_number(object, "line", frame->line);
        add_string(object, "at_file", frame->at_file);
        add_number(object, "at_line", frame->at_line);
        cJSON_AddItemToArray(list, object);
    }
}

static cJSON *thread_object(const struct snapshot *snapshot, const struct snapshot_thread *thread)
{
    cJSON *object = json_new_object();
    add_number(object, "tid", thread->tid);
    add_string(object, "name", thread->name);
    add_string(object, "state", snapshot_state_name(thread->state));
    add_string(object, "system_call", thread->wait.call);
    add_string(object, "waits_for", thread->wait.what);
    add_number(object, "holder", thread->wait.holder);
    add_number(object, "deadlock", thread->deadlock);
    if (thread->deadlock)
        add_string(object, "cycle", snapshot->deadlocks.items[thread->deadlock - 1]);
    add_string(object, "cut", thread->cut);
    add_frames(cJSON_AddArrayToObject(object, "frames"), thread);
    return object;
}

void snapshot_add_json(struct buffer *out, const struct target *target,
                       const struct snapshot *snapshot, int signal)
{
    char name[SYSTEM_WORD_MOST];
    cJSON *object = json_new_object();
    add_number(object, "pid", target->pid);
    add_string(object, "signal", signal ? signal_name(signal, name) : NULL);
    if (target->refusal)
        add_string(object, "refusal", snapshot->refusal.message);
    cJSON *threads = cJSON_AddArrayToObject(object, "threads");
    for (size_t i = 0; i < snapshot->threads.count; i++)
        cJSON_AddItemToArray(threads, thread_object(snapshot, &snapshot->threads.items[i]));
    json_add_line(out, object);
}

void snapshot_note(struct pool *pool, const struct target *target, const struct snapshot *snapshot,
                   uint64_t time, int signal)
{
    struct buffer text = {0};
    snapshot_add_json(&text, target, snapshot, signal);
    recorder_note(pool, (struct raw_note){NOTE_SNAPSHOT, .a = (uint64_t)target->pid, .b = time},
                  buffer_string(&text), NULL);
    buffer_free(&text);
}
