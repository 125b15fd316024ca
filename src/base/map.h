/* A hash table from 64-bit keys to non-zero 64-bit values. All zero is an empty map. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct map_entry {
    uint64_t key;
    int64_t value; /* 0 in a free slot */
};

struct map {
    struct map_entry *slots;
    size_t count, slot_count;
};

void map_grow(struct map *map);
void map_remove(struct map *map, uint64_t key);
void map_clear(struct map *map);
void map_free(struct map *map);

/* A key made apart from the same key of another group, such as a file. Group 0 keeps its keys. */
static inline uint64_t key_in_group(uint64_t key, uint64_t group)
{
    return key + group * 0x9e3779b97f4a7c15U;
}

static inline size_t map_home(const struct map *map, uint64_t key)
{
    return (key ^ key >> 29) * 0x9e3779b97f4a7c15U >> 32 & (map->slot_count - 1);
}

static inline struct map_entry *map_probe(const struct map *map, uint64_t key)
{
    size_t i = map_home(map, key);
    while (map->slots[i].value && map->slots[i].key != key)
        i = (i + 1) & (map->slot_count - 1);
    return &map->slots[i];
}

/* 0 if the key is absent. */
static inline int64_t map_get(const struct map *map, uint64_t key)
{
    return map->slots ? map_probe(map, key)->value : 0;
}

/* The key's value. A new key's is 0, and the caller must make it something else. */
static inline int64_t *map_at(struct map *map, uint64_t key)
{
    if (map->count >= map->slot_count / 2)
        map_grow(map);
    struct map_entry *entry = map_probe(map, key);
    map->count += !entry->value;
    entry->key = key;
    return &entry->value;
}
