#include "base/memo.h"

#include "base/hash.h"
#include "base/memory.h"

enum {
    SLOTS = 1 << 14,
    ENTRIES_SIZE = 1 << 20,
    LONGEST_ENTRY = 1 << 10,
    MISSES_WORTH_A_HIT = 3,
    REST_PER_MISS = 16
};

struct memo_slot {
    uint32_t check, start;
    uint16_t key_size, answer_size;
};

struct text memo_find(struct memo *memo, struct text key)
{
    if (memo->resting && --memo->resting)
        return NO_TEXT;
    if (!memo->slots)
        memo->slots = xcalloc(SLOTS, sizeof *memo->slots);
    memo->hash = name_hash(key.data, key.size);
    const struct memo_slot *slot = &memo->slots[memo->hash % SLOTS];
    if (slot->check != memo->hash >> 32 || !slot->key_size ||
        !text_equal(key, (struct text){memo->entries.data + slot->start, slot->key_size}))
        return NO_TEXT;
    memo->hits++;
    return (struct text){memo->entries.data + slot->start + slot->key_size, slot->answer_size};
}

static void forget(struct memo *memo)
{
    memo->resting =
        memo->hits * MISSES_WORTH_A_HIT < memo->misses ? memo->misses * REST_PER_MISS : 0;
    memo->entries.size = memo->hits = memo->misses = 0;
    memset(memo->slots, 0, SLOTS * sizeof *memo->slots);
}

void memo_add(struct memo *memo, struct text key, struct text answer)
{
    if (memo->resting || key.size + answer.size > LONGEST_ENTRY)
        return;
    memo->misses++;
    memo->slots[memo->hash % SLOTS] =
        (struct memo_slot){(uint32_t)(memo->hash >> 32), (uint32_t)memo->entries.size,
                           (uint16_t)key.size, (uint16_t)answer.size};
    buffer_add(&memo->entries, key);
    buffer_add(&memo->entries, answer);
    if (memo->entries.size > ENTRIES_SIZE - LONGEST_ENTRY)
        forget(memo);
}

void memo_free(struct memo *memo)
{
    free(memo->slots);
    buffer_free(&memo->entries);
    *memo = (struct memo){0};
}
