#include "probes/runtimes/shared/line_cache.h"

_Atomic uint64_t line_cache[1 << LINE_CACHE_BITS];

uint32_t line_cache_put(uint64_t key, int64_t line)
{
    uint32_t at = raw_at_line(line) ? raw_at_line(line) : LINE_NONE;
    atomic_store_explicit(&line_cache[key >> (64 - LINE_CACHE_BITS)],
                          ((key << LINE_CACHE_BITS) & -(uint64_t)RAW_LINES) | at,
                          memory_order_relaxed);
    return at;
}
