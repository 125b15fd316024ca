/* A static program cannot load the probe, so a process of ours watches its system calls with ptrace
 * and records what it writes. If that process ends, the program simply goes on. */
#pragma once

#include "probes/abi/pool.h"

#include <sys/types.h>

/* All zero is none. */
struct watcher {
    pid_t pid;
    int socket;
};

/* Whether this, and sampling, can be done on this processor. */
extern const bool processor_is_supported;

/* Before the program's process is forked. False with errno. */
bool watcher_start(struct watcher *watcher, struct pool *pool);
/* In that process, before it executes the program. */
void watcher_join(const struct watcher *watcher);
void watcher_stop(struct watcher *watcher);
