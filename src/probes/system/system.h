/* System events: what the program asked of the system, and what came of it. */
#pragma once

#include "probes/abi/system_record.h"
#include "probes/core/probe.h"

/* These two are called between probe_begin and probe_end, in a signal handler too, and pay no heed
 * to RAW_OPTION_NO_SYSTEM. Secrets must be masked already. */

/* Records an event on the running call, or with the thread's real stack. */
void system_event(struct probe_thread *thread, const struct system_event *event);
/* The same for a caller that has begun the moment, and given it a stack. */
void system_event_put(struct probe_thread *thread, const struct system_event *event);
