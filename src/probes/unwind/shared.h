/* Numbers that the processes of a recording share, by a key, so that a script's thousand commands
 * do not each tell the recorder of the same frames. An entry is one word: part of the key above a
 * number. Where there is no room, each process simply keeps its own. */
#pragma once

#include "probes/core/process.h"

enum {
    SHARED_TRIES = 4
};

/* The key of a place in a file. */
static inline uint64_t shared_key(uint64_t file, uint64_t address)
{
    uint64_t key = (file ^ address) * 0x9e3779b97f4a7c15U;
    return (key ^ key >> 32) * 0x9e3779b97f4a7c15U;
}

static inline _Atomic uint64_t *shared_slot(uint64_t key, unsigned attempt)
{
    return &probe.control->shared_numbers[((key >> 51) + attempt) % RAW_SHARED_NUMBERS];
}

/* 0 if there is none. */
static inline uint32_t shared_get(uint64_t key)
{
    for (unsigned i = 0; i < SHARED_TRIES; i++) {
        uint64_t entry = *shared_slot(key, i);
        if (entry / FUNCTION_LIMIT == key % (UINT64_MAX / FUNCTION_LIMIT + 1))
            return entry % FUNCTION_LIMIT;
    }
    return 0;
}

/* `number` is below FUNCTION_LIMIT. */
static inline void shared_put(uint64_t key, uint32_t number)
{
    for (unsigned i = 0; i < SHARED_TRIES; i++)
        if (atomic_compare_exchange_strong(shared_slot(key, i), &(uint64_t){0},
                                           key * FUNCTION_LIMIT + number))
            return;
}
