#include "record/keeper/drain.h"

#include "probes/abi/kernel.h"
#include "record/keeper/budget.h"
#include "record/keeper/roll.h"

#include <fcntl.h>

enum {
    SPARE_CHUNKS = 2 * POOL_SEGMENT_CHUNKS,
};

/* What is known of a slot of the pool. */
struct slot {
    struct stored *stored; /* or NULL */
    bool is_open;          /* it was at the last pass */
    bool is_closed;        /* it has been taken as that, and waits to be unpinned */
};

struct closed {
    uint32_t slot;
    int64_t order;
};

struct drain {
    struct recording *recording;
    struct archive archive;
    struct budget budget;
    struct roll roll;
    ARRAY(struct slot) slots;
    ARRAY(struct closed) closed;
    struct map notes; /* those that are not whole yet, by number */
    bool has_ended;
};

struct drain *drain_new(struct recording *recording)
{
    struct drain *drain = xcalloc(1, sizeof *drain);
    struct raw_control *control = recording->control;
    drain->recording = drain->archive.recording = recording;
    drain->budget.archive = drain->budget.fold.extracts.archive = &drain->archive;
    drain->roll.archive = &drain->archive;
    drain->budget.fold.control = control;
    control->dropped.is_last = control->keeper.last != 0;
    ARRAY_RESERVE(drain->slots, POOL_SEGMENT_CHUNKS);
    drain->slots.count = POOL_SEGMENT_CHUNKS;
    budget_review(&drain->budget);
    return drain;
}

struct roll *drain_roll(struct drain *drain)
{
    return &drain->roll;
}

static struct raw_chunk *chunk_at(const struct drain *drain, uint32_t slot)
{
    return pool_chunk(drain->recording->pool, slot);
}

static void free_chunk(struct raw_chunk *chunk)
{
    size_t size = chunk->kind == CHUNK_NOTE ? MIN(chunk->time, POOL_CHUNK_ROOM) : POOL_CHUNK_ROOM;
    chunk->magic = 0;
    memset(chunk + 1, 0, size);
    memset(chunk, 0, offsetof(struct raw_chunk, owner));
    chunk->closing = 0;
    chunk->time = 0;
    chunk->owner = 0;
}

static void take_note(struct drain *drain, struct text text)
{
    struct raw_note note = PAYLOAD_AS(struct raw_note, text);
    struct fold *fold = &drain->budget.fold;
    archive_add_note(&drain->archive, text);
    if (note.kind == NOTE_PROCESS)
        roll_add(&drain->roll, &note);
    if (note.kind == (fold->pauses.count % 2 ? NOTE_RESUME : NOTE_PAUSE))
        *ARRAY_ADD(fold->pauses) = note;
}

static bool is_whole_note(struct text text)
{
    return text.size >= sizeof(struct raw_note) &&
           text.size == sizeof(struct raw_note) + PAYLOAD_AS(struct raw_note, text).size;
}

static void take_part_of_note(struct drain *drain, const struct raw_chunk *chunk)
{
    struct text part = {(const char *)(chunk + 1), MIN(chunk->time, POOL_CHUNK_ROOM)};
    if (!chunk->index && is_whole_note(part)) {
        take_note(drain, part);
        return;
    }
    uint32_t number = chunk->thread;
    int64_t *entry = map_at(&drain->notes, number);
    *entry = *entry ? *entry : (int64_t)(intptr_t)xcalloc(1, sizeof(struct buffer));
    struct buffer *note = (struct buffer *)(intptr_t)*entry;
    buffer_add(note, part);
    if (!is_whole_note(buffer_text(note)))
        return;
    take_note(drain, buffer_text(note));
    map_remove(&drain->notes, number);
    buffer_free(note);
    free(note);
}

static struct stored *stored_at(struct drain *drain, uint32_t slot)
{
    struct stored **stored = &drain->slots.items[slot].stored;
    if (!*stored) {
        *stored = xcalloc(1, sizeof **stored);
        (*stored)->pinned = chunk_at(drain, slot);
    }
    return *stored;
}

/* After the last pass a process that lives on may still be writing, so nothing is freed. */
static void release(struct drain *drain, uint32_t slot, bool is_last)
{
    if (drain->slots.items[slot].stored)
        budget_release(drain->slots.items[slot].stored);
    drain->slots.items[slot] = (struct slot){0};
    if (!is_last)
        free_chunk(chunk_at(drain, slot));
}

static void take_closed(struct drain *drain, uint32_t slot, bool is_last)
{
    struct raw_chunk *chunk = chunk_at(drain, slot);
    bool has_gone = roll_has_gone(&drain->roll, chunk->owner);
    bool is_final = !chunk->pins || has_gone || is_last || chunk->kind == CHUNK_NOTE;
    if (chunk->magic == RAW_CHUNK_MAGIC && chunk->kind == CHUNK_NOTE) {
        take_part_of_note(drain, chunk);
    } else if (chunk->magic == RAW_CHUNK_MAGIC) {
        stored_at(drain, slot)->ends_thread = has_gone && !chunk->closing && !is_last;
        budget_store_closed(&drain->budget, stored_at(drain, slot));
    }
    drain->slots.items[slot].is_closed = true;
    if (is_final)
        release(drain, slot, is_last);
}

static int compare_closed(const void *left, const void *right)
{
    const struct closed *a = left, *b = right;
    return COMPARE(a->order, b->order);
}

static void grow(struct drain *drain, size_t segments)
{
    struct raw_pool *shared = &drain->recording->control->pool;
    size_t had = drain->slots.count / POOL_SEGMENT_CHUNKS;
    segments = MIN(segments, POOL_MOST_SEGMENTS);
    if (segments <= had)
        return;
    shared->is_full = posix_fallocate(drain->recording->pool_file,
                                      (off_t)(shared->offset + had * POOL_SEGMENT_SIZE),
                                      (off_t)((segments - had) * POOL_SEGMENT_SIZE)) ||
                      !chunk_at(drain, (uint32_t)segments * POOL_SEGMENT_CHUNKS - 1);
    if (shared->is_full)
        return;
    ARRAY_RESERVE(drain->slots, segments * POOL_SEGMENT_CHUNKS);
    drain->slots.count = segments * POOL_SEGMENT_CHUNKS;
    shared->segments = (uint32_t)segments;
}

/* Gives how many chunks are taken. Of those that close while it looks it might see a later one and
 * miss an earlier, so they are all left for the next pass. */
static size_t find_closed(struct drain *drain, bool is_last)
{
    uint32_t latest = drain->recording->control->pool.closings;
    size_t taken = 0;
    drain->closed.count = 0;
    for (uint32_t slot = 0; slot < drain->slots.count; slot++) {
        const struct raw_chunk *chunk = chunk_at(drain, slot);
        uint32_t owner = chunk->owner, closing = chunk->closing;
        if (!owner)
            continue;
        taken++;
        bool is_over = is_last || roll_has_gone(&drain->roll, owner);
        int64_t order = closing ? (int32_t)(closing - latest) : INT64_MAX;
        drain->slots.items[slot].is_open = order > 0 && !is_over;
        if (!drain->slots.items[slot].is_closed && (order <= 0 || is_over)) {
            *ARRAY_ADD(drain->closed) = (struct closed){slot, order};
        } else if (drain->slots.items[slot].is_closed && (!chunk->pins || is_over)) {
            if (drain->slots.items[slot].stored)
                budget_amend(&drain->budget, drain->slots.items[slot].stored);
            release(drain, slot, is_last);
        }
    }
    sort_items(drain->closed.items, drain->closed.count, sizeof *drain->closed.items,
               compare_closed);
    return taken;
}

/* What is still in the pool is written again. Anything else past the cut is lost. */
static void mend(struct drain *drain)
{
    struct archive *archive = &drain->archive;
    if (!archive_was_cut(archive))
        return;
    size_t lost = 0;
    for (size_t i = (size_t)(archive->sizes[RECORDING_EVENTS] / RAW_CHUNK_SIZE);
         i < archive->slots.count; i++)
        lost += archive->slots.items[i] != NULL;
    for (size_t i = 0; i < drain->slots.count; i++) {
        struct stored *stored = drain->slots.items[i].stored;
        if (!stored)
            continue;
        lost -= (int64_t)stored->page.slot * RAW_CHUNK_SIZE > archive->sizes[RECORDING_EVENTS];
        stored->hash = 1;
    }
    drain->recording->control->dropped.was_cut |= lost > 0;
    drain->budget.fold.has_changed = drain->budget.fold.extracts.has_changed = true;
}

void drain_pass(struct drain *drain, bool is_last)
{
    struct raw_pool *shared = &drain->recording->control->pool;
    mend(drain);
    roll_call(&drain->roll, false);
    size_t taken = find_closed(drain, is_last), count = drain->slots.count;
    size_t segments = count / POOL_SEGMENT_CHUNKS, held = taken - drain->closed.count;
    if (shared->wants_backlog)
        grow(drain, POOL_BACKLOG_SEGMENTS);
    if (!is_last && taken > count / 2)
        grow(drain, MAX(MIN(2 * segments, POOL_BACKLOG_SEGMENTS),
                        (held + held / 2 + SPARE_CHUNKS) / POOL_SEGMENT_CHUNKS));
    for (size_t i = 0; i < drain->closed.count; i++)
        take_closed(drain, drain->closed.items[i].slot, is_last);
    if ((drain->has_ended = is_last))
        roll_call(&drain->roll, true);
    archive_write_notes(&drain->archive);
    shared->passes++;
    if (taken > count / 2)
        kernel_wake(&shared->passes);
}

void drain_save(struct drain *drain)
{
    /* Those taken since the pass may be many, and will soon be closed. */
    for (uint32_t slot = 0; !drain->has_ended && slot < drain->slots.count; slot++) {
        const struct raw_chunk *chunk = chunk_at(drain, slot);
        if (chunk->magic != RAW_CHUNK_MAGIC || chunk->kind == CHUNK_NOTE)
            continue;
        if (drain->slots.items[slot].is_closed)
            budget_amend(&drain->budget, stored_at(drain, slot));
        else if (drain->slots.items[slot].is_open)
            budget_store_open(&drain->budget, stored_at(drain, slot));
    }
    budget_save(&drain->budget);
}
