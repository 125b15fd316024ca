/* A runtime prints an uncaught exception after its calls have ended. Between these two marks, what
 * the thread prints is given to the call that raised it. */
#pragma once

#include "probes/core/probe.h"

static inline void mark_uncaught(struct probe_thread *thread, uint32_t begins)
{
    if (!begins || timeline_is_on(thread))
        probe_record(thread, RAW_REPORT, &begins, sizeof begins);
}
