/* A thread's events, in chunks of the pool, so that they outlive any crash. */
#include "probes/core/internal.h"

#include <string.h>

struct raw_chunk *chunk_take(const struct probe_thread *thread, enum raw_chunk_kind kind,
                             uint32_t index)
{
    if (thread->is_rehearsal || probe.control->state & RAW_STOPPED)
        return NULL;
    struct probe_shelter shelter;
    probe_shelter(&shelter);
    struct raw_chunk model = {.kind = kind,
                              .process = probe.number,
                              .thread = thread->number,
                              .pid = probe.pid,
                              .tid = thread->tid,
                              .index = index,
                              .fiber = thread->stack.fiber,
                              .time = thread->time};
    struct raw_chunk *chunk = pool_take(&probe_pool, probe.number, &model);
    /* Faults taken here are measured; taken later they would fall on the program's calls. */
    for (uint32_t offset = RAW_PAGE; chunk && index && offset < RAW_CHUNK_SIZE; offset += RAW_PAGE)
        ((volatile char *)chunk)[offset] = 0;
    probe_unshelter(&shelter);
    return chunk;
}

void chunk_finish(struct raw_chunk *chunk)
{
    pool_close(&probe_pool, chunk);
}

void log_close(struct probe_thread *thread)
{
    struct raw_chunk *chunk = thread->chunk;
    thread->chunk = NULL;
    thread->at = thread->end = NULL;
    if (chunk && chunk != thread->scratch)
        chunk_finish(chunk);
}

/* Lets a reader start at this chunk. Of a very deep stack the innermost calls are kept. */
static void restate(struct probe_thread *thread)
{
    size_t room = RAW_CHUNK_SIZE / 2 / (sizeof(struct raw_open) + 4);
    const struct probe_frame *frame = thread->stack.top;
    while (frame > thread->stack.frames && room)
        room -= (frame--->state & FRAME_RECORDED) != 0;
    while (!(thread->detours & DETOUR_TOTALS) && ++frame <= thread->stack.top) {
        struct raw_open open = {(uint64_t)frame->readings[MEASURE_WALL],
                                frame->function >> FUNCTION_SHIFT, frame->from};
        if (frame->state & FRAME_RECORDED)
            probe_record(thread, RAW_OPEN, &open, sizeof open);
    }
    for (uint32_t measure = 0; measure < RAW_MEASURES; measure++) {
        struct raw_counter counter = {thread->counters[measure], measure};
        if (thread->counted & 1U << measure)
            probe_record(thread, RAW_COUNTER, &counter, sizeof counter);
    }
}

static void next_chunk(struct probe_thread *thread)
{
    struct probe_shelter shelter;
    probe_shelter(&shelter);
    uint64_t began = probe_fine_time();
    bool after_loss = thread->chunk == thread->scratch;
    log_close(thread);
    uint32_t index = thread->chunk_count++;
    struct raw_chunk *chunk = chunk_take(thread, CHUNK_EVENTS, index);
    if (!chunk) {
        chunk = thread->scratch;
        chunk->size = RAW_CHUNK_SIZE;
        chunk->pins = 1;
    }
    thread->chunk = chunk;
    thread->at = (uint32_t *)(chunk + 1);
    thread->end = (uint32_t *)chunk + RAW_CHUNK_SIZE / 4;
    if (chunk != thread->scratch && (after_loss || index % RAW_RESTATING_STEP == 0)) {
        if (index)
            restate(thread);
        thread_find_name(thread);
    }
    uint64_t now = probe_fine_time();
    if (!thread->charged_since)
        probe_spent(thread, now - began);
    /* The coarse clock then moves even if the recorder is gone. */
    if (probe.options & RAW_OPTION_COARSE)
        raw_advance_coarse_time(probe.control, now);
    probe_unshelter(&shelter);
}

void *probe_reserve(struct probe_thread *thread, size_t size)
{
    if ((uintptr_t)thread->end - (uintptr_t)thread->at < size + 4)
        next_chunk(thread);
    return thread->at + 1;
}

void probe_commit(struct probe_thread *thread, enum raw_record type, size_t size)
{
    atomic_thread_fence(memory_order_release);
    *thread->at = (uint32_t)size << 8 | (uint32_t)type << 2 | WORD_RECORD;
    atomic_signal_fence(memory_order_seq_cst);
    thread->at += 1 + (size + 3) / 4;
}

void probe_record(struct probe_thread *thread, enum raw_record type, const void *payload,
                  size_t size)
{
    size = size < RAW_MOST_PAYLOAD ? size : RAW_MOST_PAYLOAD;
    void *room = probe_reserve(thread, size);
    if (size)
        probe_copy(room, payload, size);
    probe_commit(thread, type, size);
}

void log_time(struct probe_thread *thread, uint64_t now)
{
    if (now > thread->time) {
        memcpy(probe_reserve(thread, sizeof now), &now, sizeof now);
        probe_commit(thread, RAW_TIME, sizeof now);
        thread->time = now;
    }
}
