/* The text that goes with an event, kept in the scratch file and named by its offset. */
#pragma once

#include "spill/scratch.h"
#include "trace/model.h"

/* The texts of a call's payload. Other events use the first few in their own way. */
enum {
    PAYLOAD_ARGUMENTS,
    PAYLOAD_RESULT,
    PAYLOAD_EXCEPTION,
    PAYLOAD_FRAME, /* a struct frame_facts, or empty */
    PAYLOAD_TEXTS
};

struct payload {
    struct text text[PAYLOAD_TEXTS];
    int64_t number;
};

int64_t payload_save(struct scratch *scratch, const struct payload *payload);
/* Its texts point into `memory`. An offset of -1 gives an empty payload. */
struct payload payload_load(struct scratch *scratch, int64_t offset, struct buffer *memory);
/* From the payloads of a call's start and end. */
struct frame_facts payload_frame(const struct payload *first, const struct payload *last);
