/* Which of the trace's threads wrote a line. */
#include "formats/log/reader.h"

enum {
    SEARCHED_BYTES = 128,
    SHORTEST_ID = 3 /* digits: less is likelier a count than a thread */
};

struct labelled {
    uint32_t thread; /* 0 if several have the label */
    bool is_main;
};

uint32_t log_own_thread(struct log *log)
{
    return trace_thread(log->trace, NO_TEXT, TEXT("log"));
}

uint32_t log_level_thread(struct log *log)
{
    uint32_t *thread = &log->level_threads[log->level];
    if (!*thread) {
        struct text file = base_name(text_of(log->input->name));
        *thread = trace_thread(log->trace, file, level_name(log->level));
        trace_name_thread(log->trace, *thread, level_name(log->level));
        trace_rank_thread(log->trace, *thread, -(int64_t)log->level);
    }
    return *thread;
}

static void add_label(struct log *log, struct text label, const struct surveyed_thread *thread)
{
    uint32_t id = intern_add(&log->labels, label);
    if (id > log->labelled.count)
        *ARRAY_ADD(log->labelled) =
            (struct labelled){thread->thread, text_equal(thread->pid, thread->tid)};
    else if (log->labelled.items[id - 1].thread != thread->thread)
        log->labelled.items[id - 1].thread = 0;
}

void log_list_threads(struct log *log)
{
    const struct surveyed_thread *best = NULL;
    bool best_is_main = false;
    for (size_t i = 0; i < log->survey->threads.count; i++) {
        const struct surveyed_thread *thread = &log->survey->threads.items[i];
        bool is_main = thread->events && text_equal(thread->pid, thread->tid);
        if (!best || is_main > best_is_main ||
            (is_main == best_is_main && thread->events > best->events)) {
            best = thread;
            best_is_main = is_main;
        }
        if (thread->events)
            *map_at(&log->events_by_thread, thread->thread) = thread->events;
        if (thread->tid.size)
            add_label(log, thread->tid, thread);
        if (thread->name.size)
            add_label(log, thread->name, thread);
    }
    log->thread = log->main_thread = best ? best->thread : log_own_thread(log);
}

bool log_consider_label(struct log *log, struct text label)
{
    uint32_t id = label.size ? intern_find(&log->labels, label) : 0;
    if (!id || !log->labelled.items[id - 1].thread)
        return false;
    log->thread = log->labelled.items[id - 1].thread;
    return !log->labelled.items[id - 1].is_main;
}

static bool is_label_character(char c)
{
    return is_name_character(c) || c == '-';
}

/* An id or name counts in brackets or after "=", as in [worker-1], app[4711] or tid=4711. */
void log_find_thread(struct log *log, struct text line)
{
    struct text rest = take_bytes(&line, SEARCHED_BYTES);
    while (rest.size) {
        char before = *take_bytes(&rest, 1).data;
        if (before != '[' && before != '(' && before != '=')
            continue;
        struct text inside = rest, word = take_while(&rest, is_label_character);
        if (word.size >= SHORTEST_ID &&
            (log_consider_label(log, word) ||
             log_consider_label(log, take_until(&inside, before == '(' ? ')' : ']'))))
            return;
    }
}
