#include "formats/recording/ahead.h"

#include "base/files.h"
#include "formats/recording/replay.h"

enum {
    LAG = 3,          /* chunks of a thread, in which it may yet erase a value */
    LEAST_CHUNKS = 8, /* of a thread that is worth reading ahead */
    TRIAL_CHUNKS = 256,
    MOST_THREADS = 128,
    MOST_CANDIDATES = 1 << 16,
    CHUNKS_A_STEP = 16,
    SLOTS_A_STEP = 4096,
    /* The keeper's first may have been half done. After its second, the notes are there too. */
    PASSES_TO_SETTLE = 2,
};

/* A thread that has chunks of events. */
struct candidate {
    ARRAY(uint32_t) slots; /* by index, up to the first that is missing */
    size_t settled;        /* how many of those are surely whole */
    struct raw_chunk origin;
    struct process process; /* as it was when the reading began */
    struct thread *thread;  /* once it has */
};

/* A chunk that was read while the probe could still amend it. */
struct pinned {
    int64_t offset;
    uint64_t hash;
};

struct ahead {
    const struct recording *recording;
    struct reader reader;
    struct reading reading;
    struct map candidates; /* by thread_key */
    ARRAY(struct candidate *) chosen;
    ARRAY(struct pinned) pinned;
    uint32_t slots_seen, seen_at; /* the second is the keeper's pass by then */
    size_t turn;
};

bool ahead_is_possible(const struct raw_control *control)
{
    return !(control->options & (RAW_OPTION_NO_TIMELINE | RAW_OPTION_ATTACHED)) &&
           !control->sample_hz && !control->keeper.last;
}

struct ahead *ahead_new(const struct recording *recording, struct trace *trace,
                        struct symbols *symbols)
{
    struct ahead *ahead = xcalloc(1, sizeof *ahead);
    ahead->recording = recording;
    ahead->reading.symbols = symbols;
    ahead->reader = reader_of(recording, trace, &ahead->reading);
    ahead->reader.is_ahead = true;
    return ahead;
}

/* Chunks move once any is given up. */
static bool is_hopeless(const struct ahead *ahead)
{
    const struct reader *reader = &ahead->reader;
    const struct raw_control *control = reader->control;
    return control->dropped.bound || control->dropped.was_cut || control->keeper.is_in_memory ||
           control->loss_errno || reader->pauses.count || reader->is_hopeless ||
           trace_failed(reader->trace);
}

static bool is_stale(const struct ahead *ahead)
{
    return ahead->reader.is_stale || ahead->reader.scale != ahead->reader.control->scale;
}

/* The list of processes moves as it grows. */
static void find_process(struct reader *reader, const struct candidate *candidate)
{
    struct process *process = process_numbered(reader, candidate->origin.process);
    const struct process *known = &candidate->process;
    const struct map *lanes = &candidate->thread->lanes;
    reader->is_stale |= process->call_cost != known->call_cost ||
                        process->inside_cost != known->inside_cost ||
                        process->hit_cost != known->hit_cost;
    for (size_t i = 0; i < lanes->slot_count; i++)
        if (lanes->slots[i].value)
            ((struct lane *)(intptr_t)lanes->slots[i].value)->process = process;
}

static void take_notes(struct ahead *ahead)
{
    struct reader *reader = &ahead->reader;
    int64_t before = reader->notes_end;
    reader->is_hopeless |=
        !notes_read_new(reader, ahead->recording->files[RECORDING_NOTES], &(struct error){0});
    for (size_t i = 0; reader->notes_end != before && i < ahead->chosen.count; i++)
        if (ahead->chosen.items[i]->thread)
            find_process(reader, ahead->chosen.items[i]);
}

static void add_chunk(struct ahead *ahead, const struct raw_chunk *header, uint32_t slot)
{
    bool has_room = ahead->chosen.count < MOST_THREADS;
    struct candidate *candidate =
        (struct candidate *)(intptr_t)map_get(&ahead->candidates, thread_key(header));
    if (!candidate && !header->index && has_room && ahead->candidates.count < MOST_CANDIDATES) {
        candidate = xcalloc(1, sizeof *candidate);
        candidate->origin = *header;
        *map_at(&ahead->candidates, thread_key(header)) = (int64_t)(intptr_t)candidate;
    }
    if (!candidate || header->index != candidate->slots.count ||
        (!has_room && candidate->slots.count < LEAST_CHUNKS))
        return;
    *ARRAY_ADD(candidate->slots) = slot;
    if (candidate->slots.count == LEAST_CHUNKS)
        *ARRAY_ADD(ahead->chosen) = candidate;
}

/* What was found the time before has settled by now. */
static void find_chunks(struct ahead *ahead)
{
    const struct reader *reader = &ahead->reader;
    for (size_t i = 0; i < ahead->chosen.count; i++)
        ahead->chosen.items[i]->settled = ahead->chosen.items[i]->slots.count;
    struct raw_chunk header;
    for (size_t i = 0; i < SLOTS_A_STEP && read_at(reader->events, &header, sizeof header,
                                                   (int64_t)ahead->slots_seen * RAW_CHUNK_SIZE);
         i++, ahead->slots_seen++)
        if (header.magic == RAW_CHUNK_MAGIC && header.kind == CHUNK_EVENTS)
            add_chunk(ahead, &header, ahead->slots_seen);
    ahead->seen_at = reader->control->pool.passes;
}

/* Of all but what is held. 0 if it cannot be read. */
static uint64_t hash_of(struct text words)
{
    const uint32_t *at = (const uint32_t *)words.data, *end = at + words.size / 4, *from = at;
    uint64_t hash = 0;
    for (struct record record; at < end && *at;) {
        const uint32_t *start = at;
        if (word_tag(*at) != WORD_RECORD) {
            at++;
        } else if (!(at = record_at(at, end, &record))) {
            return 0;
        } else if (is_held(record.type)) {
            hash =
                hash * 31 + text_hash(text_between((const char *)from, (const char *)(start + 1)));
            from = at;
        }
    }
    return (hash * 31 + text_hash(text_between((const char *)from, (const char *)at))) | 1;
}

static void begin_thread(struct reader *reader, struct candidate *candidate)
{
    candidate->thread = xmalloc(sizeof *candidate->thread);
    *candidate->thread = thread_new(reader, &candidate->origin);
    candidate->process = *process_numbered(reader, candidate->origin.process);
    *map_at(&reader->begun, thread_key(&candidate->origin)) = (int64_t)(intptr_t)candidate->thread;
}

/* What is held is read twice, so a thread that does little but print is better left for the end. */
static bool is_mostly_held(const struct thread *thread)
{
    uint64_t chunks = thread->resume.next_index;
    return chunks >= TRIAL_CHUNKS && thread->held_size > chunks * RAW_CHUNK_SIZE * 7 / 8;
}

/* False if it has none that is ready. */
static bool read_chunk(struct ahead *ahead, struct candidate *candidate)
{
    struct reader *reader = &ahead->reader;
    uint32_t index = candidate->thread ? candidate->thread->resume.next_index : 0;
    if (index + LAG >= candidate->settled || (index && is_mostly_held(candidate->thread)))
        return false;
    struct chunk_entry entry = {.offset = (int64_t)candidate->slots.items[index] * RAW_CHUNK_SIZE};
    struct text words = chunk_load_at(reader, &entry);
    if (!words.data || !entry.header.closing || entry.header.index != index ||
        thread_key(&entry.header) != thread_key(&candidate->origin))
        return false;
    if (entry.header.pins)
        *ARRAY_ADD(ahead->pinned) = (struct pinned){entry.offset, hash_of(words)};
    if (!candidate->thread)
        begin_thread(reader, candidate);
    replay_ahead(candidate->thread, &entry, words);
    return true;
}

/* Each thread is read as far as it goes, which keeps its state in the cache. */
static bool read_chunks(struct ahead *ahead)
{
    size_t read = 0;
    for (size_t idle = 0; read < CHUNKS_A_STEP && idle < ahead->chosen.count;) {
        if (read_chunk(ahead, ahead->chosen.items[ahead->turn])) {
            read++;
        } else {
            idle++;
            ahead->turn = (ahead->turn + 1) % ahead->chosen.count;
        }
    }
    return read;
}

enum ahead_state ahead_step(struct ahead *ahead)
{
    bool is_busy = false;
    if (ahead->reader.control->pool.passes - ahead->seen_at >= PASSES_TO_SETTLE) {
        take_notes(ahead);
        find_chunks(ahead);
    }
    if (!is_hopeless(ahead) && !is_stale(ahead))
        is_busy = read_chunks(ahead);
    return is_hopeless(ahead) ? AHEAD_HOPELESS
           : is_stale(ahead)  ? AHEAD_STALE
           : is_busy          ? AHEAD_BUSY
                              : AHEAD_WAITING;
}

bool ahead_stands(struct ahead *ahead)
{
    if (is_hopeless(ahead) || is_stale(ahead))
        return false;
    take_notes(ahead);
    for (size_t i = 0; i < ahead->pinned.count; i++) {
        const struct pinned *pinned = &ahead->pinned.items[i];
        struct text words =
            chunk_load_at(&ahead->reader, &(struct chunk_entry){.offset = pinned->offset});
        if (!words.data || !pinned->hash || hash_of(words) != pinned->hash)
            return false;
    }
    return !is_hopeless(ahead) && !is_stale(ahead);
}

void ahead_read_rest(struct ahead *ahead, struct reading *reading, struct error *error)
{
    symbols_take_from(reading->symbols, ahead->reading.symbols);
    ahead->reader.reading = reading;
    ahead->reader.is_ahead = false;
    reader_read(&ahead->reader, ahead->recording, error);
}

void ahead_free(struct ahead *ahead)
{
    struct reader *reader = &ahead->reader;
    for (size_t i = 0; i < ahead->candidates.slot_count; i++) {
        struct candidate *candidate =
            (struct candidate *)(intptr_t)ahead->candidates.slots[i].value;
        if (!candidate)
            continue;
        if (map_get(&reader->begun, thread_key(&candidate->origin)))
            thread_finish(candidate->thread);
        free(candidate->thread);
        free(candidate->slots.items);
        free(candidate);
    }
    for (size_t i = 0; i < reader->unfinished.count; i++)
        lane_close(reader, reader->unfinished.items[i]);
    reader_free(reader);
    map_free(&ahead->candidates);
    free(ahead->chosen.items);
    free(ahead->pinned.items);
    free(ahead);
}
