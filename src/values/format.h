/* Stored values as a person reads them. */
#pragma once

#include "base/json.h"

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
/* `(a=1) → result` or `(a=1) raised Error: why`. Nothing if there are no values. */
void add_call_values(struct buffer *out, struct text arguments, struct text result,
                     struct text exception, size_t value_cells);
