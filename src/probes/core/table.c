#include "probes/core/probe.h"

static size_t find(const struct probe_slots *slots, uintptr_t key)
{
    size_t i = probe_table_home(key) & slots->mask;
    while (slots->slot[i].key && slots->slot[i].key != key)
        i = (i + 1) & slots->mask;
    return i;
}

static void put(struct probe_slots *slots, uintptr_t key, uintptr_t value)
{
    size_t i = find(slots, key);
    slots->count += !slots->slot[i].key;
    slots->slot[i].value = value;
    slots->slot[i].key = key;
}

/* The old slots stay, since another thread may be reading them. */
static struct probe_slots *grown(const struct probe_slots *old)
{
    size_t count = old ? (old->mask + 1) * 4 : 1024;
    struct probe_slots *slots = probe_map(sizeof *slots + count * sizeof *slots->slot);
    if (!slots)
        return NULL;
    slots->mask = count - 1;
    for (size_t i = 0; old && i <= old->mask; i++)
        if (old->slot[i].value)
            put(slots, old->slot[i].key, old->slot[i].value);
    return slots;
}

void probe_table_put(struct probe_table *table, uintptr_t key, uintptr_t value)
{
    struct probe_shelter shelter;
    probe_lock(&shelter);
    struct probe_slots *slots = table->slots;
    if (!slots || slots->count > slots->mask / 2)
        slots = grown(slots);
    if (slots) {
        put(slots, key, value);
        table->slots = slots;
    }
    probe_unlock(&shelter);
}

void probe_table_forget(struct probe_table *table, uintptr_t low, uintptr_t high)
{
    struct probe_shelter shelter;
    probe_lock(&shelter);
    struct probe_slots *slots = table->slots;
    for (size_t i = 0; slots && i <= slots->mask; i++)
        if (slots->slot[i].key >= low && slots->slot[i].key < high)
            slots->slot[i].value = 0;
    probe_unlock(&shelter);
}
