/* Asking the keeper where the threads of recorded processes are; see record/keeper/looks.h.
 * Probes and the recorder share this. */
#pragma once

#include "probes/abi/raw.h"

#include <signal.h>

enum {
    LOOK_LEAST_AGE_MS = 100, /* of a process that can be said to hang */
    LOOK_REST_MS = 1000,     /* between looks for signals that are handled */
    LOOK_SIGNAL = SIGURG,    /* stops a static program's thread at the watcher, which drops it */
};

/* Has one process looked at, and waits for that, but not for long. The thread that asks is in the
 * handler of a signal, with this context; or, if that is 0, stopped as it receives one. */
void look_at_signal(struct raw_control *control, int32_t pid, int32_t tid, int number,
                    uint64_t context);
/* Whether a signal is one by which a program that hangs is ended. */
bool signal_calls_for_look(int number, bool is_fatal);

/* Has all processes looked at. Gives the look with its answer, or NULL. Once that has been opened,
 * call look_end. */
struct raw_look *look_at_all(struct raw_control *control);
void look_end(struct raw_look *look);

/* For the watcher. Waits while that process holds threads; false if it is no look. */
bool look_await_release(struct raw_control *control, int32_t looker);
