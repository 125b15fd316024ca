#include "spill/sorter.h"

enum {
    DIGIT_BITS = 11,
    DIGITS = 1 << DIGIT_BITS,
    FEW = 48,
    MOVES_PER_ENTRY = 12,
    AHEAD = 24
};

struct sort_entry {
    int64_t key;
    const int64_t *record;
};

void sorter_open(struct sorter *sorter, struct scratch *scratch, int width, int keys, size_t memory)
{
    size_t record_size = (size_t)width * sizeof(int64_t) + 2 * sizeof(struct sort_entry);
    *sorter = (struct sorter){
        .scratch = scratch, .width = width, .keys = keys, .run_length = memory / record_size + 1};
}

/* Gives up, leaving equal keys in order, once it has moved more than `budget` entries. Traces are
 * mostly almost sorted, and then this is all that they need. */
static bool insertion_sort(struct sort_entry *entries, size_t count, size_t budget)
{
    for (size_t i = 1, moves = 0; i < count; i++) {
        struct sort_entry entry = entries[i];
        size_t at = i;
        for (; at && entries[at - 1].key > entry.key; at--)
            entries[at] = entries[at - 1];
        entries[at] = entry;
        moves += i - at;
        if (moves > budget)
            return false;
    }
    return true;
}

static void radix_sort(struct sort_entry *entries, struct sort_entry *spare, size_t count)
{
    int64_t least = INT64_MAX, most = INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        least = MIN(least, entries[i].key);
        most = MAX(most, entries[i].key);
    }
    uint64_t base = (uint64_t)least, range = (uint64_t)most - base;
    struct sort_entry *from = entries, *to = spare;
    for (int shift = 0; shift < 64 && range >> shift; shift += DIGIT_BITS) {
        uint32_t starts[DIGITS + 1] = {0};
        for (size_t i = 0; i < count; i++)
            starts[(((uint64_t)from[i].key - base) >> shift) % DIGITS + 1]++;
        for (size_t digit = 1; digit < DIGITS; digit++)
            starts[digit] += starts[digit - 1];
        for (size_t i = 0; i < count; i++)
            to[starts[(((uint64_t)from[i].key - base) >> shift) % DIGITS]++] = from[i];
        struct sort_entry *filled = to;
        to = from;
        from = filled;
    }
    if (from != entries)
        memcpy(entries, from, count * sizeof *entries);
}

static void sort_by(struct sort_entry *entries, struct sort_entry *spare, size_t count, int key,
                    int keys)
{
    for (size_t i = 0; i < count; i++)
        entries[i].key = entries[i].record[key];
    if (!insertion_sort(entries, count, count * MOVES_PER_ENTRY + (size_t)FEW * FEW))
        radix_sort(entries, spare, count);
    for (size_t start = 0, end = 0; key + 1 < keys && start < count; start = end) {
        while (end < count && entries[end].key == entries[start].key)
            end++;
        if (end - start > 1)
            sort_by(entries + start, spare, end - start, key + 1, keys);
    }
}

static void sort_held(struct sorter *sorter)
{
    size_t count = sorter_held(sorter);
    ARRAY_RESERVE(sorter->order, count * 2 + 1);
    for (size_t i = 0; i < count; i++)
        sorter->order.items[i].record = sorter->fields.items + i * (size_t)sorter->width;
    sort_by(sorter->order.items, sorter->order.items + count, count, 0, sorter->keys);
}

static const int64_t *held_in_order(const struct sorter *sorter, size_t index)
{
    const struct sort_entry *entry = &sorter->order.items[index];
    if ((index + AHEAD) * (size_t)sorter->width < sorter->fields.count) {
        __builtin_prefetch(entry[AHEAD].record);
        __builtin_prefetch(entry[AHEAD].record + sorter->width - 1);
    }
    return entry->record;
}

static void write_run(struct sorter *sorter)
{
    sort_held(sorter);
    struct spool *run = ARRAY_ADD(sorter->runs);
    for (size_t i = 0, count = sorter_held(sorter); i < count; i++)
        spool_add(run, sorter->scratch, held_in_order(sorter, i), sorter->width);
    spool_flush(run, sorter->scratch);
    sorter->fields.count = 0;
}

void sorter_add(struct sorter *sorter, const int64_t *record)
{
    size_t width = (size_t)sorter->width;
    if (sorter_is_full(sorter))
        write_run(sorter);
    /* Unlike ARRAY_RESERVE, this touches no memory that may never be needed. */
    if (sorter->fields.count == sorter->fields.capacity) {
        sorter->fields.capacity = MIN(4 * sorter_held(sorter) + 4, sorter->run_length) * width;
        sorter->fields.items =
            xrealloc(sorter->fields.items, sorter->fields.capacity, sizeof *record);
    }
    /* The fields have only just been stored, so a wider load would wait for them. */
    int64_t *copy = sorter->fields.items + sorter->fields.count;
    for (size_t i = 0; i < width; i++)
        copy[i] = record[i];
    sorter->fields.count += width;
}

static bool before(const struct spool_reader *a, const struct spool_reader *b, int keys)
{
    for (int key = 0; key < keys; key++)
        if (a->record[key] != b->record[key])
            return a->record[key] < b->record[key];
    return a < b;
}

static void sift_down(struct sorter *sorter, size_t at)
{
    struct spool_reader **heap = sorter->merging.items, *moved = heap[at];
    size_t count = sorter->merging.count;
    for (size_t child; (child = at * 2 + 1) < count; at = child) {
        child += child + 1 < count && before(heap[child + 1], heap[child], sorter->keys);
        if (!before(heap[child], moved, sorter->keys))
            break;
        heap[at] = heap[child];
    }
    heap[at] = moved;
}

static void start_merging(struct sorter *sorter)
{
    write_run(sorter);
    free(sorter->fields.items);
    free(sorter->order.items);
    sorter->fields.items = NULL;
    sorter->order.items = NULL;
    ARRAY_RESERVE(sorter->readers, sorter->runs.count);
    for (size_t i = 0; i < sorter->runs.count; i++) {
        struct spool_reader *reader = ARRAY_ADD(sorter->readers);
        spool_reader_open(reader, &sorter->runs.items[i], sorter->scratch);
        if (spool_next(reader))
            *ARRAY_ADD(sorter->merging) = reader;
    }
    for (size_t i = sorter->merging.count; i--;)
        sift_down(sorter, i);
}

const int64_t *sorter_next(struct sorter *sorter)
{
    bool first = !sorter->reading;
    sorter->reading = true;
    if (!sorter->runs.count) {
        if (first)
            sort_held(sorter);
        return sorter->taken * (size_t)sorter->width < sorter->fields.count
                   ? held_in_order(sorter, sorter->taken++)
                   : NULL;
    }
    if (first) {
        start_merging(sorter);
    } else if (sorter->merging.count) {
        if (!spool_next(sorter->merging.items[0]))
            sorter->merging.items[0] = sorter->merging.items[--sorter->merging.count];
        sift_down(sorter, 0);
    }
    return sorter->merging.count ? sorter->merging.items[0]->record : NULL;
}

void sorter_empty(struct sorter *sorter)
{
    sorter->fields.count = sorter->taken = 0;
    sorter->reading = false;
}

void sorter_close(struct sorter *sorter)
{
    for (size_t i = 0; i < sorter->readers.count; i++)
        spool_reader_close(&sorter->readers.items[i]);
    for (size_t i = 0; i < sorter->runs.count; i++)
        spool_free(&sorter->runs.items[i], sorter->scratch);
    free(sorter->fields.items);
    free(sorter->order.items);
    free(sorter->runs.items);
    free(sorter->readers.items);
    free(sorter->merging.items);
    *sorter = (struct sorter){0};
}
