/* A call's arguments, result and exception. */
#pragma once

#include "query/call.h"
#include "values/format.h"

/* All zero to begin with, and good for many queries. A buffer is empty if there is no such value.
 */
struct values {
    struct buffer arguments; /* a strict JSON object */
    struct buffer result;    /* a strict JSON value */
    struct buffer exception; /* plain text */
};

void query_values(struct db *db, int64_t call, struct values *values);
void values_free(struct values *values);

/* `name(a=1) → result`, or `name(a=1) raised Error: why`. Just `name` if there are no values. */
void add_signature(struct buffer *out, struct db *db, const struct call *call, size_t value_cells);
