/* Async spans on lanes that have a name. */
#pragma once

#include "trace/trace.h"

/* What to give trace_async_enter in place of the thread, so that the span and all that nest in it
 * are shown under this name. Past some hundreds of names it gives the thread itself. */
uint32_t trace_task(struct trace *trace, uint32_t thread, struct text name);
