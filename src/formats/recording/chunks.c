/* Finds the chunks of a recording, and reads them process by process and thread by thread. */
#include "base/heap.h"
#include "formats/recording/lane.h"
#include "spill/sorter.h"

#include <unistd.h>

enum {
    SORT_MEMORY = 8 << 20,
    UNTHINNED_CHUNKS = 128,
    MOST_CHUNK_SIZE = 1 << 20, /* in the file of events */
};

/* Offsets from here are in the file of totals. */
#define IN_TOTALS (INT64_C(1) << 60)

/* Where a chunk is, after the keys that it is sorted by. */
enum {
    BY_PROCESS,
    BY_THREAD,
    BY_KIND,
    BY_STAGE,
    BY_INDEX,
    CHUNK_OFFSET,
    CHUNK_FIELDS
};

/* What is left of a thread's folded events is read before the rest, as part of them. */
static int64_t kind_of(const struct raw_chunk *header)
{
    return header->kind == CHUNK_OUTPUT || header->kind == CHUNK_RESUME ? CHUNK_EVENTS
                                                                        : header->kind;
}

static int64_t stage_of(const struct raw_chunk *header)
{
    return header->kind == CHUNK_OUTPUT ? 0 : header->kind == CHUNK_RESUME ? 1 : 2;
}

static size_t read_bytes(const struct reader *reader, void *to, size_t size, int64_t offset)
{
    if (offset < IN_TOTALS) {
        ssize_t got = pread(reader->events, to, size, offset);
        return (size_t)MAX(got, 0);
    }
    struct text rest = text_after(buffer_text(&reader->totals), (size_t)(offset - IN_TOTALS));
    memcpy(to, rest.data, MIN(size, rest.size));
    return MIN(size, rest.size);
}

static bool is_chunk(const struct reader *reader, const struct chunk_entry *entry)
{
    const struct raw_chunk *header = &entry->header;
    return header->magic == RAW_CHUNK_MAGIC && header->size >= sizeof *header &&
           header->size <= (entry->offset < IN_TOTALS ? MOST_CHUNK_SIZE : reader->totals.size) &&
           header->size % _Alignof(struct raw_chunk) == 0;
}

static bool read_header(const struct reader *reader, struct chunk_entry *entry)
{
    return read_bytes(reader, &entry->header, sizeof entry->header, entry->offset) ==
           sizeof entry->header;
}

/* A slot may have room to spare, or have lost its header. `latest` gets the times of the last. */
static void find_chunks(struct reader *reader, struct sorter *sorter, struct heap *latest,
                        int64_t offset)
{
    struct chunk_entry entry = {.offset = offset};
    for (const struct raw_chunk *header = &entry.header; read_header(reader, &entry);) {
        if (!is_chunk(reader, &entry)) {
            entry.offset += RAW_CHUNK_SIZE - entry.offset % RAW_CHUNK_SIZE;
            continue;
        }
        sorter_add(sorter, (int64_t[CHUNK_FIELDS]){header->process, header->thread, kind_of(header),
                                                   stage_of(header), header->index, entry.offset});
        if (header->kind == CHUNK_EVENTS)
            heap_keep_best(latest, UNTHINNED_CHUNKS, (int64_t)header->time, 0);
        reader->chunk_count++;
        entry.offset += header->size;
    }
}

static bool is_same_chunk(const struct raw_chunk *a, const struct raw_chunk *b)
{
    return a->magic == b->magic && a->thread == b->thread && a->kind == b->kind &&
           a->index == b->index;
}

/* In a recording that is still being written, another chunk may have taken its place. */
static bool read_again(const struct reader *reader, const int64_t *found, struct chunk_entry *entry)
{
    const struct raw_chunk *header = &entry->header;
    entry->offset = found[CHUNK_OFFSET];
    return read_header(reader, entry) && is_chunk(reader, entry) &&
           header->thread == found[BY_THREAD] && kind_of(header) == found[BY_KIND] &&
           stage_of(header) == found[BY_STAGE] && header->index == found[BY_INDEX];
}

struct text chunk_load(struct reader *reader, const struct chunk_entry *entry)
{
    size_t size = entry->header.size;
    size_t got = read_bytes(reader, buffer_room(&reader->chunk, size), size, entry->offset);
    if (got != size)
        trace_notice(reader->trace, "chunks cut short", NULL, 1);
    if (reader->reading->progress)
        reader->reading->progress(NULL, "reading the recording", ++reader->chunks_read,
                                  reader->chunk_count);
    if (got < sizeof entry->header ||
        !is_same_chunk(&entry->header, (const struct raw_chunk *)reader->chunk.data))
        return NO_TEXT;
    return text_after((struct text){reader->chunk.data, got}, sizeof entry->header);
}

struct text chunk_load_at(struct reader *reader, struct chunk_entry *entry)
{
    char *bytes = buffer_room(&reader->chunk, RAW_CHUNK_SIZE);
    if (read_bytes(reader, bytes, RAW_CHUNK_SIZE, entry->offset) < RAW_CHUNK_SIZE)
        return NO_TEXT;
    memcpy(&entry->header, bytes, sizeof entry->header);
    return is_chunk(reader, entry) && entry->header.size == RAW_CHUNK_SIZE
               ? text_after((struct text){bytes, RAW_CHUNK_SIZE}, sizeof entry->header)
               : NO_TEXT;
}

uint64_t process_end(const struct reader *reader, const struct process *process)
{
    bool was_watched =
        !reader->control->stop_errno &&
        (process == reader->program || (!process->has_ended && !reader->is_version_1));
    return MAX(process->last_time,
               was_watched ? since_start(reader, reader->control->end_time) : 0);
}

uint64_t open_ticks(const struct reader *reader, const struct process *process, uint64_t since)
{
    const struct raw_control *control = reader->control;
    uint64_t end = control->state & RAW_PAUSED ? since_start(reader, control->paused_at)
                                               : process_end(reader, process);
    uint64_t start = since_start(reader, since + control->paused_ticks);
    return end > start ? MIN(end - start, MAX_TIME) : 0;
}

/* In the ring of version 1, a chunk that was in use when its turn came outlives those after it.
 * Gives how many to skip. */
static size_t count_stragglers(const struct reader *reader, const struct chunk_entry *run,
                               size_t count)
{
    if (!reader->control->ring_chunk_size || reader->control->loss_errno ||
        run->header.kind != CHUNK_EVENTS)
        return 0;
    while (--count && run[count].header.index == run[count - 1].header.index + 1)
        continue;
    return count;
}

static void read_run(struct reader *reader, const struct chunk_entry *run, size_t count)
{
    size_t skipped = count_stragglers(reader, run, count);
    (run->header.kind == CHUNK_NODES || run->header.kind == CHUNK_PATHS ? replay_totals
     : run->header.kind == CHUNK_LINE_COUNTERS
         ? replay_line_counters
         : replay_events)(reader, run + skipped, count - skipped);
}

/* Its open calls last until the last event of any of its threads. */
static void end_process(struct reader *reader)
{
    for (size_t i = 0; i < reader->unfinished.count; i++) {
        struct lane *lane = reader->unfinished.items[i];
        /* How much of the time since its last event it ran for is not known. */
        struct replay replay = {reader, lane,
                                .time = MAX(lane->time, process_end(reader, lane->process))};
        replay.details.measured = lane->last_details.measured;
        memcpy(replay.details.measure, lane->last_details.measure, sizeof replay.details.measure);
        lane_abandon(&replay, 0);
        lane_close(reader, lane);
    }
    reader->unfinished.count = 0;
    map_free(&reader->threads);
}

void chunks_read(struct reader *reader, bool thins)
{
    struct heap latest = {0};
    struct sorter sorter;
    ARRAY(struct chunk_entry) run = {0};
    sorter_open(&sorter, trace_scratch(reader->trace), CHUNK_FIELDS, CHUNK_OFFSET, SORT_MEMORY);
    find_chunks(reader, &sorter, &latest, 0);
    find_chunks(reader, &sorter, &latest, IN_TOTALS);
    /* Counters are given as they change, so a call that is held back would get later readings. */
    if (thins && latest.count == UNTHINNED_CHUNKS &&
        !(reader->options & (RAW_OPTION_CPU_TIME | RAW_OPTION_ALLOCATIONS)))
        reader->thinned_until = (uint64_t)latest.items->key;
    free(latest.items);
    for (const int64_t *found = sorter_next(&sorter); found;) {
        int64_t keys[BY_STAGE];
        memcpy(keys, found, sizeof keys);
        for (run.count = 0; found && !memcmp(found, keys, sizeof keys);
             found = sorter_next(&sorter))
            if (!read_again(reader, found, ARRAY_ADD(run)))
                run.count--;
        if (run.count)
            read_run(reader, run.items, run.count);
        if (!found || found[BY_PROCESS] != keys[BY_PROCESS])
            end_process(reader);
    }
    sorter_close(&sorter);
    free(run.items);
}
