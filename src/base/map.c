#include "base/map.h"

#include "base/memory.h"

#include <string.h>

void map_grow(struct map *map)
{
    struct map old = *map;
    map->slot_count = MAX(old.slot_count * 2, 16);
    map->slots = xcalloc(map->slot_count, sizeof *map->slots);
    for (size_t i = 0; i < old.slot_count; i++)
        if (old.slots[i].value)
            *map_probe(map, old.slots[i].key) = old.slots[i];
    free(old.slots);
}

void map_remove(struct map *map, uint64_t key)
{
    if (!map_get(map, key))
        return;
    size_t mask = map->slot_count - 1, hole = (size_t)(map_probe(map, key) - map->slots);
    /* Entries that probed past the hole move back into it, so that they are still found. */
    for (size_t i = (hole + 1) & mask; map->slots[i].value; i = (i + 1) & mask) {
        if (((i - map_home(map, map->slots[i].key)) & mask) >= ((i - hole) & mask)) {
            map->slots[hole] = map->slots[i];
            hole = i;
        }
    }
    map->slots[hole].value = 0;
    map->count--;
}

void map_clear(struct map *map)
{
    if (map->count < map->slot_count / 64)
        map_free(map);
    else if (map->slots)
        memset(map->slots, 0, map->slot_count * sizeof *map->slots);
    map->count = 0;
}

void map_free(struct map *map)
{
    free(map->slots);
    *map = (struct map){0};
}
