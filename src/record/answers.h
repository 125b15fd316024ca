/* A thread that answers the probes' questions while the program runs. */
#pragma once

#include "native/symbols.h"
#include "native/watch.h"
#include "record/recording.h"

/* `symbols` and `watcher` are the thread's until it is stopped; it starts the second if need be.
 * NULL if it could not be started. */
struct answers *answers_start(const struct recording *recording, struct symbols *symbols,
                              const char *program, struct watcher *watcher);
void answers_stop(struct answers *answers);
