/* Threads that are about to start a static program, and have asked to be watched from then on.
 * Until it starts, their probe records them, and they run on freely. */
#pragma once

#include "base/map.h"
#include "probes/abi/raw.h"

#include <sys/types.h>

/* All zero is none. */
struct guests {
    struct map threads;   /* their states */
    struct map processes; /* by thread, for those that asked */
};

/* Gives 0, or an errno. */
int guests_take_request(struct guests *guests, const struct raw_watch *request, long options);
/* False if the thread is no guest, or is none from this stop on. `is_new` says that it is not
 * known as one of a static program. */
bool guests_take_stop(struct guests *guests, pid_t tid, int status, bool is_new);
void guests_forget(struct guests *guests, pid_t tid);
