/* Stops threads for a moment each. */
#pragma once

#include "attach/machine.h"

struct stop_request {
    pid_t tid;
    bool is_running; /* it may be long in getting a processor, so it is told at once */
    int failure;     /* becomes an errno, ETIMEDOUT if it did not stop; or 0 */
};

/* Calls `look` for each thread while it is stopped, on a thread of ours that does the tracing. No
 * other thread of ours may be waiting for just any child meanwhile. */
void stops_make(struct stop_request *requests, size_t count,
                void (*look)(void *context, size_t index, const struct registers *registers),
                void *context);
/* A thread that was woken halfway through a write is traced until it has written the rest, which
 * may be long. This waits for that. A process must not end without it. */
void stops_finish(void);
