/* The system events of threads that are watched with ptrace. */
#pragma once

#include "native/watched.h"

struct watched_system *watched_system_new(struct watched *watched, struct pool *pool);
/* Takes a call that is starting, or has returned. Without its start, an exec is not seen. */
void watched_system_take(struct watched_system *system, pid_t tid, const struct system_call *call);
/* Says what the thread's process runs, from now on. */
void watched_system_name(struct watched_system *system, pid_t tid);
void watched_system_forget(struct watched_system *system, pid_t tid);
