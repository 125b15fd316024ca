/* The text that goes with an event, kept in the scratch file and named by its offset. */
#pragma once

#include "base/memo.h"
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
/* Calls often have the same values as a recent one, and then share its payload. */
struct shared_payloads {
    struct memo offsets;
    struct buffer packed;
};

int64_t payload_share(struct shared_payloads *shared, struct scratch *scratch,
                      const struct payload *payload);
/* Gives it in one piece, which lies in `memory`. */
struct text payload_pack(const struct payload *payload, struct buffer *memory);
struct payload payload_unpack(struct text packed);
/* Its texts point into `memory`. An offset of -1 gives an empty payload. */
struct payload payload_load(struct scratch *scratch, int64_t offset, struct buffer *memory);
/* From the payloads of a call's start and end. */
struct frame_facts payload_frame(const struct payload *first, const struct payload *last);
