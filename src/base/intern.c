#include "base/intern.h"

#include "base/hash.h"

enum {
    GROUP = 64
};

struct intern_slot {
    uint32_t hash, id;
};

struct text intern_text(const struct intern *table, uint32_t id)
{
    size_t start = id > 1 ? table->ends.items[id - 2] + 1 : 0;
    return (struct text){table->bytes.data + start, table->ends.items[id - 1] - start};
}

static uint32_t hash_of(struct text text)
{
    return (uint32_t)name_hash(text.data, text.size);
}

static inline struct intern_slot *slot_for(const struct intern *table, struct text text,
                                           uint32_t hash)
{
    for (size_t i = hash;; i++) {
        struct intern_slot *slot = &table->slots[i & (table->slot_count - 1)];
        if (!slot->id || (slot->hash == hash && text_equal(intern_text(table, slot->id), text)))
            return slot;
    }
}

static void grow(struct intern *table)
{
    struct intern_slot *old = table->slots;
    size_t old_count = table->slot_count;
    table->slot_count = MAX(old_count * 2, 64);
    table->slots = xcalloc(table->slot_count, sizeof *old);
    for (size_t i = 0; i < old_count; i++)
        if (old[i].id)
            *slot_for(table, intern_text(table, old[i].id), old[i].hash) = old[i];
    free(old);
}

uint32_t intern_find(const struct intern *table, struct text text)
{
    return table->slots ? slot_for(table, text, hash_of(text))->id : 0;
}

static inline uint32_t add_hashed(struct intern *table, struct text text, uint32_t hash)
{
    if (table->ends.count >= table->slot_count / 2)
        grow(table);
    struct intern_slot *slot = slot_for(table, text, hash);
    if (!slot->id) {
        buffer_add(&table->bytes, text);
        *ARRAY_ADD(table->ends) = table->bytes.size;
        buffer_add_char(&table->bytes, '\0');
        *slot = (struct intern_slot){hash, (uint32_t)table->ends.count};
    }
    return slot->id;
}

uint32_t intern_add(struct intern *table, struct text text)
{
    return add_hashed(table, text, hash_of(text));
}

/* Nearly always the text's id, if it has one. */
static uint32_t first_with_hash(const struct intern *table, uint32_t hash)
{
    for (size_t i = hash;; i++) {
        struct intern_slot slot = table->slots[i & (table->slot_count - 1)];
        if (!slot.id || slot.hash == hash)
            return slot.id;
    }
}

/* A slot leads to where a string starts, and that to its bytes. Each step is taken for all texts
 * before the next, so that the waits for memory overlap. */
static void add_group(struct intern *table, const struct text *texts, size_t count, uint32_t *ids)
{
    uint32_t hashes[GROUP];
    struct text found[GROUP];
    for (size_t i = 0; i < count; i++) {
        hashes[i] = hash_of(texts[i]);
        __builtin_prefetch(&table->slots[hashes[i] & (table->slot_count - 1)]);
    }
    for (size_t i = 0; i < count; i++)
        if ((ids[i] = first_with_hash(table, hashes[i])))
            __builtin_prefetch(&table->ends.items[ids[i] - 1]);
    for (size_t i = 0; i < count; i++) {
        found[i] = ids[i] ? intern_text(table, ids[i]) : TEXT("");
        __builtin_prefetch(found[i].data);
        __builtin_prefetch(found[i].data + found[i].size);
    }
    for (size_t i = 0; i < count; i++)
        ids[i] = text_equal(found[i], texts[i]) ? ids[i] : 0;
    for (size_t i = 0; i < count; i++)
        ids[i] = ids[i] ? ids[i] : add_hashed(table, texts[i], hashes[i]);
}

void intern_add_all(struct intern *table, const struct text *texts, size_t count, uint32_t *ids)
{
    if (!table->slot_count)
        grow(table);
    for (size_t first = 0; first < count; first += GROUP)
        add_group(table, texts + first, MIN(GROUP, count - first), ids + first);
}

void intern_free(struct intern *table)
{
    buffer_free(&table->bytes);
    free(table->ends.items);
    free(table->slots);
    *table = (struct intern){0};
}
