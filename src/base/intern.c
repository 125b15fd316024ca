#include "base/intern.h"

struct intern_slot {
    uint32_t hash, id;
};

struct text intern_text(const struct intern *table, uint32_t id)
{
    size_t start = id > 1 ? table->ends.items[id - 2] + 1 : 0;
    return (struct text){table->bytes.data + start, table->ends.items[id - 1] - start};
}

static struct intern_slot *slot_for(const struct intern *table, struct text text, uint32_t hash)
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
    return table->slots ? slot_for(table, text, (uint32_t)text_hash(text))->id : 0;
}

uint32_t intern_add(struct intern *table, struct text text)
{
    if (table->ends.count >= table->slot_count / 2)
        grow(table);
    uint32_t hash = (uint32_t)text_hash(text);
    struct intern_slot *slot = slot_for(table, text, hash);
    if (!slot->id) {
        buffer_add(&table->bytes, text);
        *ARRAY_ADD(table->ends) = table->bytes.size;
        buffer_add_char(&table->bytes, '\0');
        *slot = (struct intern_slot){hash, (uint32_t)table->ends.count};
    }
    return slot->id;
}

void intern_free(struct intern *table)
{
    buffer_free(&table->bytes);
    free(table->ends.items);
    free(table->slots);
    *table = (struct intern){0};
}
