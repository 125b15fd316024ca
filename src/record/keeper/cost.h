/* What a chunk will add to the database, and to the scratch files that it is made from. */
#pragma once

#include "probes/abi/raw.h"

struct chunk_cost {
    uint32_t size; /* of the part of the chunk that is in use, with its header */
    uint32_t cost;
};

struct chunk_cost chunk_cost(const struct raw_control *control, const struct raw_chunk *chunk,
                             size_t size);

enum {
    COST_OF_DATABASE = 192 << 10, /* with nothing in it */
    COST_OF_THREAD = 256,
    COST_OF_PATH = 64,
};
/* Of a RAW_SYSTEM with a payload of this size, without its stack. */
size_t system_event_cost(size_t size);
