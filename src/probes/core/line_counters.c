/* With no timeline, each thread adds up its statements' hits and times in the recording. The times
 * mean what trace/line_times.h says. */
#include "probes/core/internal.h"

enum {
    MOST_CHUNKS = 16384
};

struct probe_line_counters {
    struct raw_line_counter **by_statement, *running, *at, *end;
    size_t room;
    uint32_t chunk_count;
    struct raw_chunk *chunks[MOST_CHUNKS];
};

static bool make_room(struct probe_line_counters *line_counters, uint32_t statement)
{
    size_t room = 2 * (size_t)statement + 512, each = sizeof *line_counters->by_statement;
    struct raw_line_counter **grown = probe_map(room * each);
    if (!grown)
        return false;
    if (line_counters->room)
        memcpy(grown, line_counters->by_statement, line_counters->room * each);
    probe_unmap(line_counters->by_statement, line_counters->room * each);
    line_counters->by_statement = grown;
    line_counters->room = room;
    return true;
}

static struct raw_line_counter *line_counter_of(struct probe_thread *thread, uint32_t statement)
{
    if (!thread->line_counters &&
        !(thread->line_counters = probe_map(sizeof *thread->line_counters)))
        return NULL;
    struct probe_line_counters *line_counters = thread->line_counters;
    if (statement >= line_counters->room && !make_room(line_counters, statement))
        return NULL;
    if (LIKELY(line_counters->by_statement[statement]))
        return line_counters->by_statement[statement];
    if (line_counters->at == line_counters->end) {
        uint32_t index = line_counters->chunk_count;
        struct raw_chunk *chunk =
            index < MOST_CHUNKS ? chunk_take(thread, CHUNK_LINE_COUNTERS, index) : NULL;
        if (!chunk)
            return NULL;
        line_counters->chunks[line_counters->chunk_count++] = chunk;
        line_counters->at = (struct raw_line_counter *)(chunk + 1);
        line_counters->end =
            line_counters->at + (RAW_CHUNK_SIZE - sizeof *chunk) / sizeof *line_counters->at;
    }
    line_counters->at->statement = statement;
    return line_counters->by_statement[statement] = line_counters->at++;
}

void line_counters_hit(struct probe_thread *thread, uint32_t statement, uint64_t now)
{
    struct raw_line_counter *line_counter = line_counter_of(thread, statement);
    if (!line_counter)
        return;
    now = totals_clock(thread, now);
    struct probe_frame *frame = thread->stack.top;
    while (frame > thread->stack.frames && !(frame->state & FRAME_RECORDED))
        frame--;
    raw_line_counter_hit(&thread->line_counters->running, &frame->line, line_counter, now);
}

void line_counters_leave(struct probe_thread *thread, struct probe_frame *frame, uint64_t now)
{
    if (frame->line.own && thread->line_counters)
        raw_line_counter_leave(&thread->line_counters->running, &frame->line,
                               totals_clock(thread, now));
}

void line_counters_close(struct probe_thread *thread)
{
    struct probe_line_counters *line_counters = thread->line_counters;
    if (!line_counters)
        return;
    line_counters_leave(thread, thread->stack.frames, probe_time());
    for (uint32_t i = 0; i < line_counters->chunk_count; i++)
        chunk_finish(line_counters->chunks[i]);
    probe_unmap(line_counters->by_statement,
                line_counters->room * sizeof *line_counters->by_statement);
    probe_unmap(line_counters, sizeof *line_counters);
    thread->line_counters = NULL;
}
