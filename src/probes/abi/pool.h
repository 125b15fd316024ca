/* The chunks that threads fill and the keeper empties. Probes and the recorder share this.
 *
 * A chunk is taken by setting its owner, with no lock, so a process may die at any point. It is
 * closed when its thread moves on, and the keeper frees it once it is also unpinned, or once its
 * owner has gone. The keeper adds segments to the pool, which each process maps when it needs them.
 */
#pragma once

#include "probes/abi/raw.h"

enum {
    POOL_SEGMENT_CHUNKS = 32,
    POOL_SEGMENT_SIZE = POOL_SEGMENT_CHUNKS * RAW_CHUNK_SIZE,
    POOL_BACKLOG_SEGMENTS =
        16, /* it grows this far for bursts, and further only for what is held */
    POOL_MOST_SEGMENTS = 8192,
    POOL_CHUNK_ROOM = RAW_CHUNK_SIZE - sizeof(struct raw_chunk),
};
/* The owner of the chunks that the recorder's own processes fill. */
#define POOL_RECORDER UINT32_MAX

struct pool {
    struct raw_control *control;
    size_t first_size; /* of the mapping that `control` begins */
    atomic_bool has_given_up, cannot_map;
    char *_Atomic segments[POOL_MOST_SEGMENTS];
};

/* False unless the file is a pool. */
bool pool_map(struct pool *pool, int file);
/* NULL if its segment cannot be mapped. */
struct raw_chunk *pool_chunk(struct pool *pool, uint32_t slot);

/* A zeroed and pinned chunk, whose header is like `model`; or NULL. It waits for the keeper, but
 * not for long, and not again until the keeper has caught up. */
struct raw_chunk *pool_take(struct pool *pool, uint32_t owner, const struct raw_chunk *model);
void pool_close(struct pool *pool, struct raw_chunk *chunk);
/* Has the pool grow and maps it, for a process that may not be able to later. */
void pool_stock_up(struct pool *pool);
/* How many chunks this process can have, if it can get no more than it has; otherwise 0. */
uint32_t pool_limit(const struct pool *pool);
void pool_wake_keeper(struct raw_control *control);

/* `first` and `second` may be NULL. A failure is among the trace's notices. */
bool pool_note(struct pool *pool, uint32_t owner, struct raw_note note, const char *first,
               const char *second);

/* The same, for the recorder's own processes. `place` may be NULL too. */

static inline bool recorder_note(struct pool *pool, struct raw_note note, const char *first,
                                 const char *second)
{
    return pool_note(pool, POOL_RECORDER, note, first, second);
}

static inline void recorder_notice(struct pool *pool, const char *kind, const char *place)
{
    recorder_note(pool, (struct raw_note){.kind = NOTE_NOTICE}, kind, place);
}

static inline void recorder_property(struct pool *pool, const char *key, const char *value)
{
    recorder_note(pool, (struct raw_note){.kind = NOTE_PROPERTY}, key, value);
}
