/* Times as a clock on the wall tells them, which is how the reader of a log knows them. */
#pragma once

#include "ui/session.h"

/* Whether the trace is logs and no more. */
bool is_only_logs(const struct summary *summary);
/* Whether its moments are shown as times of day, and not as seconds from its start. */
bool tells_time_of_day(const struct summary *summary);
/* "14:36:25", after the date if the trace is longer than a day; or with a `step` of days, the date
 * alone. */
struct label clock_label(const struct summary *summary, int64_t time, int64_t step);
/* The least step, of a second or more, that is round on a clock and at least that long. */
int64_t round_clock_step(double least);
/* The last time up to this one at which the clock stood at a whole number of steps. */
int64_t clock_floor(const struct summary *summary, int64_t time, int64_t step);
