/* Which thread a line belongs to, and whose child it is. */
#include "formats/strace/reader.h"

#include <stdio.h>

static struct label id_text(int64_t id)
{
    return id ? id_label(id) : (struct label){""};
}

struct task *task_new(struct strace *strace, int64_t id)
{
    struct task *task = xcalloc(1, sizeof *task), *old = task_find(strace, id);
    if (old)
        old->is_exiting = old->is_dead = true;
    *task = (struct task){.id = id, .process_id = id, .descriptors = descriptors_new()};
    *ARRAY_ADD(strace->tasks) = task;
    *map_at(&strace->task_by_id, id) = (int64_t)strace->tasks.count;
    return task;
}

struct task *task_find(const struct strace *strace, int64_t id)
{
    int64_t number = map_get(&strace->task_by_id, id);
    return number ? strace->tasks.items[number - 1] : NULL;
}

static void send_name(struct strace *strace, const struct task *task)
{
    if (!task->thread || !task->name.size)
        return;
    trace_name_thread(strace->trace, task->thread, buffer_text(&task->name));
    if (task->id == task->process_id)
        trace_name_process(strace->trace, text_of(id_text(task->id).text),
                           buffer_text(&task->name));
}

uint32_t task_thread(struct strace *strace, struct task *task)
{
    if (!task->thread) {
        task->thread = trace_new_thread(strace->trace, text_of(id_text(task->process_id).text),
                                        text_of(id_text(task->id).text));
        send_name(strace, task);
    }
    return task->thread;
}

static void send_ids(struct strace *strace, struct task *task)
{
    if (task->thread)
        trace_identify_thread(strace->trace, task->thread, text_of(id_text(task->process_id).text),
                              text_of(id_text(task->id).text));
    send_name(strace, task);
}

void task_identify(struct strace *strace, struct task *task, int64_t id)
{
    int64_t number = map_get(&strace->task_by_id, 0);
    if (task->id || id <= 0 || !number || task != strace->tasks.items[number - 1])
        return;
    map_remove(&strace->task_by_id, 0);
    *map_at(&strace->task_by_id, id) = number;
    task->id = task->process_id = id;
    send_ids(strace, task);
    /* Its threads so far had no process id either. */
    for (size_t i = number; i < strace->tasks.count; i++) {
        if (!strace->tasks.items[i]->process_id) {
            strace->tasks.items[i]->process_id = id;
            send_ids(strace, strace->tasks.items[i]);
        }
    }
}

void task_name(struct strace *strace, struct task *task, struct text name)
{
    if (!text_equal(name, buffer_text(&task->name))) {
        buffer_set(&task->name, name);
        send_name(strace, task);
    }
}

void task_end(struct task *task)
{
    task->is_exiting = task->is_dead = true;
    buffer_free(&task->unfinished.text);
}

bool is_clone(struct text call)
{
    return text_starts(call, TEXT("clone")) || text_ends(call, TEXT("fork"));
}

static struct task *new_child(struct strace *strace, struct task *parent, struct text arguments,
                              int64_t id)
{
    struct task *child = task_new(strace, id);
    const char *at = text_find(arguments, TEXT("flags="));
    struct text flags = at ? text_from(arguments, at + strlen("flags=")) : NO_TEXT;
    /* With a file for each, threads are not read in step, so they cannot share. */
    bool shares = strace_has_flag(flags, "CLONE_FILES", RAW_CLONE_FILES);
    descriptors_release(child->descriptors);
    child->descriptors =
        descriptors_inherit(parent->descriptors, shares && !strace->has_file_per_task);
    if (strace_has_flag(flags, "CLONE_THREAD", RAW_CLONE_THREAD))
        child->process_id = parent->process_id;
    else
        strace_inherit_process(strace, child, parent);
    buffer_set(&child->name, buffer_text(&parent->name));
    return child;
}

void task_cloned(struct strace *strace, struct task *parent, struct text arguments, int64_t id)
{
    struct task *known = task_find(strace, id);
    if (known && known->spoke_early)
        known->spoke_early = false;
    else if (known != parent)
        strace->last_child = new_child(strace, parent, arguments, id);
}

static bool is_cloning(const struct task *task)
{
    return task && task->unfinished.text.size && is_clone(call_name(&task->unfinished));
}

/* Looks for the line, still to come, on which a clone returns this id. */
static bool find_birth(const struct strace *strace, int64_t id, struct strace_line *line)
{
    char result[32];
    struct text ahead = input_window(strace->input);
    struct text wanted = {result, snprintf(result, sizeof result, " = %lld", (long long)id)};
    ahead.size = MIN(ahead.size, LOOKAHEAD);
    for (const char *at; (at = text_find(ahead, wanted));) {
        const char *start = find_last(text_between(ahead.data, at), '\n');
        bool is_whole = !is_digit(first_character(text_from(ahead, at + wanted.size)));
        ahead = start ? text_from(ahead, start + 1) : ahead;
        if (strace_parse_line(take_until(&ahead, '\n'), line) && is_whole && is_clone(line->name))
            return true;
    }
    return false;
}

static struct task *early_child(struct strace *strace, int64_t id)
{
    struct strace_line birth;
    struct task *parent = is_cloning(strace->last_cloner) ? strace->last_cloner : NULL;
    struct text arguments = NO_TEXT;
    if (find_birth(strace, id, &birth)) {
        struct task *named = task_find(strace, birth.pid);
        parent = named ? named : task_find(strace, 0) ? task_find(strace, 0) : parent;
        arguments = birth.rest;
    }
    if (!parent)
        return NULL;
    if (is_cloning(parent))
        arguments = call_rest(&parent->unfinished);
    struct task *child = new_child(strace, parent, arguments, id);
    child->spoke_early = true;
    return child;
}

/* On stderr, lines have a pid only while there is more than one thread. */
static struct task *only_task(struct strace *strace, const struct strace_line *line)
{
    size_t count = strace->tasks.count;
    while (strace->first_alive < count && strace->tasks.items[strace->first_alive]->is_dead)
        strace->first_alive++;
    while (strace->first_running < count && strace->tasks.items[strace->first_running]->is_exiting)
        strace->first_running++;
    size_t index = line->kind == LINE_EXIT ? strace->first_alive : strace->first_running;
    return index < count ? strace->tasks.items[index] : task_new(strace, 0);
}

struct task *task_of_line(struct strace *strace, const struct strace_line *line)
{
    if (!line->pid)
        return strace->file_task ? strace->file_task : only_task(strace, line);
    struct task *task = task_find(strace, line->pid);
    /* After its exit call, a thread has only the line that says it is gone. */
    if (task && !task->is_dead &&
        (!task->is_exiting || task->id == task->process_id || line->kind != LINE_CALL))
        return task;
    struct task *unnamed = task_find(strace, 0);
    bool may_be_unnamed = unnamed && !task && !map_get(&strace->announced, line->pid);
    bool is_new = line->kind != LINE_RESUMED;
    if ((is_new || !may_be_unnamed) && (task = early_child(strace, line->pid)))
        return task;
    if (!may_be_unnamed)
        return task_new(strace, line->pid);
    task_identify(strace, unnamed, line->pid);
    return unnamed;
}
