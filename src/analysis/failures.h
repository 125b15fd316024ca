/* Which failed system event explains a line of output. Most failures mean nothing: a program looks
 * for a library or a translation in ten places, and finds it in the last or does without. */
#pragma once

#include "query/system.h"

/* Why the trace has no system events, in a few lines; NULL if it has some. */
const char *why_no_system_events(const struct summary *summary);

/* Whether programs fail at this as a matter of course. */
bool is_routine_failure(const struct system_event *event);

/* The number of the failure that most likely led to what a lane did at a time, or 0 if nothing had
 * failed by then. `line` is the number of the line that it printed then, or 0. */
int64_t likeliest_failure(struct db *db, uint32_t lane, int64_t time, int64_t line);
