/* Writes what only some calls have: their values and their frames. It reads the scratch file
 * through a view of its own, so that a thread of its own can run it. */
#pragma once

#include "base/memo.h"
#include "spill/scratch.h"
#include "store/values.h"

struct call_values {
    struct bulk_table table, frames;
    struct error error;
    struct scratch scratch;
    struct buffer opening, closing, merged, arguments, result, exception, packed;
    struct memo stored; /* what two payloads came to */
    struct value_table *value_table;
};

void call_values_open(struct call_values *values, struct scratch *scratch,
                      struct value_table *value_table);
/* Takes the call's two payloads. Ids must rise. */
void call_values_add(struct call_values *values, int64_t id, int64_t opening, int64_t closing,
                     int64_t duration);
void call_values_free(struct call_values *values);
