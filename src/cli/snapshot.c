/* Prints where the threads of a running process are. */
#include "base/intern.h"
#include "base/unicode.h"
#include "base/units.h"
#include "cli/process.h"
#include "probes/abi/filter.h"
#include "query/states.h"

enum {
    NAMES_MOST = 3,
    REPEATS_MOST = 3 /* of one frame, before they are only counted */
};

struct listed {
    const struct snapshot_thread *thread;
    uint32_t stack, wait; /* equal for threads that are shown together */
};

static void cell_number(struct table *table, int64_t number)
{
    cell_amount(table, number ? number : -1, NULL);
}

static void print_row(struct table *table, const struct target *target,
                      const struct snapshot_thread *thread, size_t depth)
{
    static const struct snapshot_frame none;
    size_t count = thread->frames.count;
    const struct snapshot_frame *frame = count ? &thread->frames.items[count - 1 - depth] : &none;
    char *name = thread->tid ? xformat("%s %d", thread->name ? thread->name : "", thread->tid) : 0;
    for (int i = 0; i < 5; i++)
        cell_null(table);
    cell_string(table, name ? name : thread->name);
    cell_integer(table, (int64_t)depth);
    cell_string(table, frame->function);
    cell_string(table, frame->file);
    cell_number(table, frame->line);
    cell_json(table, TEXT("{}"));
    cell_null(table);
    cell_null(table);
    cell_bool(table, true);
    cell_string(table, frame->at_file);
    cell_number(table, frame->at_line);
    cell_null(table);
    cell_null(table);
    cell_string(table, frame->module);
    cell_integer(table, target->pid);
    cell_number(table, thread->tid);
    cell_string(table, snapshot_state_name(thread->state));
    cell_string(table, thread->wait.call);
    cell_string(table, thread->wait.what);
    cell_number(table, thread->wait.holder);
    cell_number(table, thread->deadlock);
    cell_string(table, thread->cut);
    free(name);
}

static void print_rows(const struct target *target, const struct listed *list, size_t count,
                       enum table_format format)
{
    static const char *const keys[] = {
        "call_id",   "parent_id",  "start_ns", "duration_ns", "self_ns",     "thread",
        "depth",     "function",   "file",     "line",        "args",        "return",
        "exception", "unfinished", "at_file",  "at_line",     "signal",      "variables",
        "module",    "pid",        "tid",      "state",       "system_call", "waits_for",
        "holder",    "deadlock",   "cut"};
    struct column columns[COUNT_OF(keys)];
    struct table table;
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        columns[i] = (struct column){.key = keys[i]};
    table_open(&table, format, columns, COUNT_OF(columns));
    for (size_t i = 0; i < count; i++)
        for (size_t depth = 0; depth < MAX(list[i].thread->frames.count, 1); depth++)
            print_row(&table, target, list[i].thread, depth);
    table_close(&table);
}

static void print_line(struct buffer *line)
{
    struct buffer safe = {0};
    add_printable(&safe, buffer_text(line));
    puts(buffer_string(&safe));
    buffer_free(&safe);
    line->size = 0;
}

static void add_ids(struct buffer *line, const struct listed *list, size_t count)
{
    for (size_t i = 0, end; i < count && list[i].thread->tid; i = end) {
        for (end = i + 1; end < count && list[end].thread->tid == list[end - 1].thread->tid + 1;)
            end++;
        end = end - i > 2 ? end : i + 1;
        buffer_printf(line, "%s %d", i ? "," : "", list[i].thread->tid);
        if (end - i > 1)
            buffer_printf(line, "-%d", list[end - 1].thread->tid);
    }
}

static void add_names(struct buffer *line, const struct listed *list, size_t count)
{
    struct intern names = {0};
    for (size_t i = 0; i < count; i++)
        if (list[i].thread->name)
            intern_add(&names, text_of(list[i].thread->name));
    for (uint32_t id = 1; id <= MIN(names.ends.count, NAMES_MOST); id++)
        buffer_printf(line, "%s%s", id > 1 ? ", " : " (", intern_text(&names, id).data);
    if (names.ends.count)
        buffer_add(line, names.ends.count > NAMES_MOST ? TEXT(", ...)") : TEXT(")"));
    intern_free(&names);
}

static void add_wait(struct buffer *line, const struct snapshot_thread *thread)
{
    add_thread_state(line, &(struct thread_state){.state = snapshot_state_name(thread->state),
                                                  .system_call = thread->wait.call,
                                                  .waits_for = thread->wait.what,
                                                  .deadlock = thread->deadlock});
}

static void add_frame(struct buffer *line, const struct snapshot_frame *frame)
{
    const char *file = frame->at_file ? frame->at_file : frame->file;
    uint32_t number = frame->at_file ? frame->at_line : 0;
    buffer_printf(line, "  %s", frame->function);
    if (file && number)
        buffer_printf(line, "  (%s:%u)", basename(file), number);
    else if (file)
        buffer_printf(line, "  (%s)", basename(file));
    else if (frame->module && !strstr(frame->function, "+0x"))
        buffer_printf(line, "  (%s)", frame->module);
}

static bool is_same_frame(const struct snapshot_frame *a, const struct snapshot_frame *b)
{
    return a->function == b->function && a->at_file == b->at_file && a->at_line == b->at_line;
}

static void print_frames(struct buffer *line, const struct snapshot_thread *thread)
{
    if (thread->cut) {
        buffer_printf(line, "  [%s: %s]",
                      thread->frames.count ? "outer frames are missing" : "no frames", thread->cut);
        print_line(line);
    }
    for (size_t end = thread->frames.count, first; end; end = first) {
        const struct snapshot_frame *frame = &thread->frames.items[end - 1];
        for (first = end - 1; first && is_same_frame(&thread->frames.items[first - 1], frame);)
            first--;
        add_frame(line, frame);
        if (end - first > REPEATS_MOST)
            buffer_printf(line, "  [%zu times]", end - first);
        else
            first = end - 1;
        print_line(line);
    }
}

static int compare_listed(const void *left, const void *right)
{
    const struct listed *a = left, *b = right;
    return a->stack != b->stack ? COMPARE(a->stack, b->stack)
           : a->wait != b->wait ? COMPARE(a->wait, b->wait)
                                : COMPARE(a->thread, b->thread);
}

static void group(struct listed *list, size_t count)
{
    struct intern seen = {0};
    struct buffer key = {0};
    for (size_t i = 0; i < count; i++) {
        const struct snapshot_thread *thread = list[i].thread;
        buffer_set(&key, text_of(thread->cut));
        for (size_t j = 0; j < thread->frames.count; j++)
            add_frame(&key, &thread->frames.items[j]);
        list[i].stack = intern_add(&seen, buffer_text(&key));
        buffer_set(&key, thread->tid ? TEXT("") : TEXT("?"));
        add_wait(&key, thread);
        list[i].wait = intern_add(&seen, buffer_text(&key));
    }
    sort_items(list, count, sizeof *list, compare_listed);
    intern_free(&seen);
    buffer_free(&key);
}

static void print_groups(const struct snapshot *snapshot, struct listed *list, size_t count)
{
    struct buffer line = {0};
    for (size_t i = 0; i < snapshot->deadlocks.count; i++) {
        buffer_printf(&line, "deadlock: %s", snapshot->deadlocks.items[i]);
        print_line(&line);
        print_line(&line);
    }
    group(list, count);
    for (size_t i = 0, end; i < count; i = end) {
        for (end = i + 1;
             end < count && list[end].stack == list[i].stack && list[end].wait == list[i].wait;)
            end++;
        if (i && list[i - 1].stack != list[i].stack)
            print_line(&line);
        if (end - i > 1)
            buffer_printf(&line, "%zu threads%s", end - i, list[i].thread->tid ? "," : "");
        else
            buffer_add(&line, TEXT("thread"));
        add_ids(&line, list + i, end - i);
        add_names(&line, list + i, end - i);
        buffer_add(&line, TEXT(": "));
        add_wait(&line, list[i].thread);
        print_line(&line);
        if (end == count || list[end].stack != list[i].stack)
            print_frames(&line, list[i].thread);
    }
    buffer_free(&line);
}

static void print_background(const struct listed *list, size_t count)
{
    struct buffer line = {0};
    print_line(&line);
    buffer_printf(&line, "%s of the runtime", count_of((int64_t)count, "idle thread").text);
    add_names(&line, list, count);
    buffer_add(&line, TEXT("; --thread '*' shows all"));
    print_line(&line);
    buffer_free(&line);
}

size_t print_snapshot(const struct target *target, const struct snapshot *snapshot,
                      const char *glob, enum table_format format)
{
    ARRAY(struct listed) list = {0}, background = {0};
    for (size_t i = 0; i < snapshot->threads.count; i++) {
        const struct snapshot_thread *thread = &snapshot->threads.items[i];
        char id[16];
        snprintf(id, sizeof id, "%d", thread->tid);
        if (!glob && format == FORMAT_TABLE && thread->is_background)
            *ARRAY_ADD(background) = (struct listed){.thread = thread};
        else if (!glob || glob_matches(glob, id) ||
                 (thread->name && glob_matches(glob, thread->name)))
            *ARRAY_ADD(list) = (struct listed){.thread = thread};
    }
    for (size_t i = 0; format != FORMAT_TABLE && i < snapshot->deadlocks.count; i++)
        tell("deadlock: %s", snapshot->deadlocks.items[i]);
    if (format == FORMAT_TABLE)
        print_groups(snapshot, list.items, list.count);
    else
        print_rows(target, list.items, list.count, format);
    if (background.count)
        print_background(background.items, background.count);
    free(list.items);
    free(background.items);
    return list.count;
}
