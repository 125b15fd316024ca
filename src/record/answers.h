/* A thread that answers the probes' questions while the program runs. */
#pragma once

#include "native/symbols.h"
#include "record/recording.h"

/* `symbols` is the thread's until it is stopped. NULL if it could not be started. */
struct answers *answers_start(const struct recording *recording, struct symbols *symbols,
                              const char *program);
void answers_stop(struct answers *answers);
