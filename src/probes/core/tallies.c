/* With no timeline, each thread adds up its statements' hits and times in the recording. The times
 * mean what trace/line_times.h says. */
#include "probes/core/internal.h"

enum {
    MOST_CHUNKS = 16384
};

struct probe_tallies {
    struct raw_tally **by_statement, *running, *at, *end;
    size_t room;
    uint32_t chunk_count;
    struct raw_chunk *chunks[MOST_CHUNKS];
};

static bool make_room(struct probe_tallies *tallies, uint32_t statement)
{
    size_t room = 2 * (size_t)statement + 512, each = sizeof *tallies->by_statement;
    struct raw_tally **grown = probe_map(room * each);
    if (!grown)
        return false;
    if (tallies->room)
        memcpy(grown, tallies->by_statement, tallies->room * each);
    probe_unmap(tallies->by_statement, tallies->room * each);
    tallies->by_statement = grown;
    tallies->room = room;
    return true;
}

static struct raw_tally *tally_of(struct probe_thread *thread, uint32_t statement)
{
    if (!thread->tallies && !(thread->tallies = probe_map(sizeof *thread->tallies)))
        return NULL;
    struct probe_tallies *tallies = thread->tallies;
    if (statement >= tallies->room && !make_room(tallies, statement))
        return NULL;
    if (LIKELY(tallies->by_statement[statement]))
        return tallies->by_statement[statement];
    if (tallies->at == tallies->end) {
        uint32_t index = tallies->chunk_count;
        struct raw_chunk *chunk =
            index < MOST_CHUNKS ? chunk_take(thread, CHUNK_TALLIES, index) : NULL;
        if (!chunk)
            return NULL;
        tallies->chunks[tallies->chunk_count++] = chunk;
        tallies->at = (struct raw_tally *)(chunk + 1);
        tallies->end = tallies->at + (RAW_CHUNK_SIZE - sizeof *chunk) / sizeof *tallies->at;
    }
    tallies->at->statement = statement;
    return tallies->by_statement[statement] = tallies->at++;
}

void tallies_hit(struct probe_thread *thread, uint32_t statement, uint64_t now)
{
    struct raw_tally *tally = tally_of(thread, statement);
    if (!tally)
        return;
    now = totals_clock(thread, now);
    struct probe_frame *frame = thread->stack.top;
    while (frame > thread->stack.frames && !(frame->state & FRAME_RECORDED))
        frame--;
    raw_tally_hit(&thread->tallies->running, &frame->line, tally, now);
}

void tallies_leave(struct probe_thread *thread, struct probe_frame *frame, uint64_t now)
{
    if (frame->line.own && thread->tallies)
        raw_tally_leave(&thread->tallies->running, &frame->line, totals_clock(thread, now));
}

void tallies_close(struct probe_thread *thread)
{
    struct probe_tallies *tallies = thread->tallies;
    if (!tallies)
        return;
    tallies_leave(thread, thread->stack.frames, probe_time());
    for (uint32_t i = 0; i < tallies->chunk_count; i++)
        chunk_finish(tallies->chunks[i]);
    probe_unmap(tallies->by_statement, tallies->room * sizeof *tallies->by_statement);
    probe_unmap(tallies, sizeof *tallies);
    thread->tallies = NULL;
}
