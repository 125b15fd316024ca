/* The lines of recent instructions, since an interpreter takes a search to find one. An entry is a
 * single word, so threads and signal handlers need no lock. */
#pragma once

#include "probes/core/process.h"

enum {
    LINE_CACHE_BITS = 14,
    LINE_NONE = RAW_LINES - 1, /* cached for an instruction that has no line */
};

extern __attribute__((visibility("hidden"))) _Atomic uint64_t line_cache[1 << LINE_CACHE_BITS];

/* `age` must change whenever other code may have come to lie at an address. */
static inline uint64_t line_cache_key(uintptr_t instruction, uint64_t age)
{
    return (instruction ^ age * 0xd6e8feb86659fd93U) * 0x9e3779b97f4a7c15U;
}

/* A raw position or LINE_NONE; 0 if it is not there. */
static inline uint32_t line_cached(uint64_t key)
{
    uint64_t entry =
        atomic_load_explicit(&line_cache[key >> (64 - LINE_CACHE_BITS)], memory_order_relaxed);
    uint64_t rest = entry ^ ((key << LINE_CACHE_BITS) & -(uint64_t)RAW_LINES);
    return rest < RAW_LINES ? (uint32_t)rest : 0;
}

/* Gives what line_cached will. */
uint32_t line_cache_put(uint64_t key, int64_t line);
