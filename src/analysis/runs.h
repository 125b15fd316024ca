/* From a failed run to its raise, and from a line that tells of a run to that run. */
#pragma once

#include "query/runs.h"

/* Where the program's code raised, or met, the exception that a failed run ended with. False if the
 * run did not fail, or no call of it raised. */
bool run_raiser(struct db *db, int64_t id, struct call *call);
/* The request that a line of an access log is about, or the failed test that a line of a runner's
 * report is about; or 0. */
int64_t run_of_line(struct db *db, int64_t number);
