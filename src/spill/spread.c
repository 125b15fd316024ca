#include "spill/spread.h"

enum {
    FUNCTION,
    AMOUNT,
    COUNT,
    WIDTH
};
enum {
    AMOUNT_BITS = 32,
    MOST_REPEATS = 1 << 17
};

void spreads_open(struct spreads *spreads, struct scratch *scratch)
{
    *spreads = (struct spreads){0};
    sorter_open(&spreads->sorter, scratch, WIDTH, 2, 12 << 20);
}

static void add_counted(struct spreads *spreads, uint32_t function, int64_t amount, int64_t count)
{
    ARRAY_RESERVE(spreads->counts, (size_t)function + 1);
    spreads->counts.items[function] += count;
    sorter_add(&spreads->sorter, (int64_t[]){function, amount, count});
}

static void drain_repeats(struct spreads *spreads)
{
    for (size_t i = 0; i < spreads->repeats.slot_count; i++) {
        struct map_entry entry = spreads->repeats.slots[i];
        if (entry.value)
            add_counted(spreads, entry.key >> AMOUNT_BITS, (uint32_t)entry.key, entry.value);
    }
    map_clear(&spreads->repeats);
}

void spreads_add(struct spreads *spreads, uint32_t function, int64_t amount)
{
    if (amount >> AMOUNT_BITS) {
        add_counted(spreads, function, amount, 1);
        return;
    }
    ++*map_at(&spreads->repeats, (uint64_t)function << AMOUNT_BITS | (uint64_t)amount);
    if (spreads->repeats.count == MOST_REPEATS)
        drain_repeats(spreads);
}

uint32_t spreads_next(struct spreads *spreads, struct spread *spread)
{
    if (spreads->repeats.count)
        drain_repeats(spreads);
    const int64_t *record = sorter_next(&spreads->sorter);
    if (!record)
        return 0;
    uint32_t function = (uint32_t)record[FUNCTION];
    int64_t count = spreads->counts.items[function], seen = 0;
    spread->min = record[AMOUNT];
    do {
        if (seen * 2 < count)
            spread->median = record[AMOUNT];
        if (seen * 100 < count * 95)
            spread->p95 = record[AMOUNT];
        spread->max = record[AMOUNT];
        seen += record[COUNT];
    } while (seen < count && (record = sorter_next(&spreads->sorter)));
    return function;
}

void spreads_close(struct spreads *spreads)
{
    map_free(&spreads->repeats);
    sorter_close(&spreads->sorter);
    free(spreads->counts.items);
}
