/* Stacks of programs that were not built for tracing. */
#pragma once

#include "probes/core/probe.h"

/* After probe_moment. If no traced call is open, gives the moment the thread's real stack. */
void unwind_moment(struct probe_thread *thread);
