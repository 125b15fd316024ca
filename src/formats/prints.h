/* Arguments as uftrace spells them, such as `1, "a\tb", &stderr`, and the output that they show. */
#pragma once

#include "base/buffer.h"
#include "trace/trace.h"

/* Adds them as arg1, arg2 and so on. */
void add_spelled_arguments(struct buffer *arguments, struct text spelled);

/* If `function` is one of the C library's that print, and it prints to the console, adds as much of
 * the text as its arguments show. */
void add_libc_print(struct trace *trace, uint32_t thread, int64_t time, struct text function,
                    struct text spelled);
