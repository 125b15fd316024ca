/* The signals and crashes of watched threads; probes/signals/ does the same from within. */
#pragma once

#include "native/watched.h"

struct watched_signals *watched_signals_new(struct watched *watched, struct pool *pool);
/* For a thread that has stopped as it receives a signal. */
void watched_signals_take(struct watched_signals *signals, pid_t tid);
void watched_signals_take_call(struct watched_signals *signals, pid_t tid,
                               const struct system_call *call);
void watched_signals_forget(struct watched_signals *signals, pid_t tid);
