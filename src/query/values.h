/* A call's arguments, result and exception. */
#pragma once

#include "base/json.h"
#include "query/call.h"

/* All zero to begin with, and good for many queries. A buffer is empty if there is no such value.
 */
struct values {
    struct buffer arguments; /* a strict JSON object */
    struct buffer result;    /* a strict JSON value */
    struct buffer exception; /* plain text */
};

void query_values(struct db *db, int64_t call, struct values *values);
void values_free(struct values *values);

struct argument_cursor {
    struct json json;
    struct buffer name, value; /* as a person reads them, and printable */
    bool is_positional;        /* the trace gave no name, so it is arg1, arg2... */
};

/* for (struct argument_cursor c = arguments_begin(json); arguments_next(&c);) ...
 * Run it to the end, which frees it. */
struct argument_cursor arguments_begin(struct text arguments);
bool arguments_next(struct argument_cursor *cursor);

/* These add printable text. */

/* A JSON value as a person reads it: a string is shown bare. */
void add_value(struct buffer *out, struct text json);
/* `a=1, b='x'`, with each value cut to `value_cells` if that is not 0. */
void add_arguments(struct buffer *out, struct text arguments, size_t value_cells);
/* `name(a=1) → result`, or `name(a=1) raised Error: why`. Just `name` if there are no values. */
void add_signature(struct buffer *out, struct db *db, const struct call *call, size_t value_cells);
