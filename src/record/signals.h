/* The recorder stands where the program would, so it gets signals that are meant for the program.
 * It passes on just those that the program did not get too, and stops when the program does. */
#pragma once

#include "probes/abi/raw.h"

#include <signal.h>

struct signals {
    sigset_t mask; /* as it was */
    struct sigaction child_action;
    pid_t witness;
    int socket;
    uint32_t questions;
    bool was_told_to_end;
    sigset_t covered; /* see was_sent_to_group */
};

/* Before the program is forked. From here signals are waited for, not handled. */
void signals_hold(struct signals *signals);
/* In the program's process, before it is executed. */
void signals_restore(const struct signals *signals);
/* Waits no longer than `ms` for a signal, and passes it on if it should be. */
void signals_relay(struct signals *signals, struct raw_control *control, pid_t program, int ms);
/* The same once the program has ended, when there is nobody to pass one to. */
void signals_await(struct signals *signals, int ms);
/* Returns when the job goes on. */
void signals_stop_as(struct raw_control *control, int number);
/* Drops those that are left: what ended the program must not end us before its trace is saved. */
void signals_release(struct signals *signals);
