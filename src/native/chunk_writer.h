/* Fills a thread's chunks of events from outside its process. */
#pragma once

#include "probes/abi/pool.h"
#include "probes/abi/words.h"

/* All zero but for `next` is ready. */
struct chunk_writer {
    struct raw_chunk next; /* the header of its next chunk */
    struct raw_chunk *filling;
    size_t used;
    struct buffer records;
};

/* Adds a moment, with the payload of its RAW_SEEN if it has one. Gives the place of its own payload
 * in `filling`, or NULL. */
void *chunk_writer_add(struct chunk_writer *writer, struct pool *pool, uint64_t time,
                       struct text stack, struct record record);
void chunk_writer_close(struct chunk_writer *writer, struct pool *pool);
