/* The text that goes with an event, kept in the scratch file and named by its offset. */
#pragma once

#include "spill/scratch.h"

enum {
    PAYLOAD_TEXTS = 3
};

struct payload {
    struct text text[PAYLOAD_TEXTS];
    int64_t number;
};

int64_t payload_save(struct scratch *scratch, const struct payload *payload);
/* Its texts point into `memory`. An offset of -1 gives an empty payload. */
struct payload payload_load(struct scratch *scratch, int64_t offset, struct buffer *memory);
