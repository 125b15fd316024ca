/* A static program cannot load the probe, so a process of ours watches its system calls with ptrace
 * and records what it writes. If that process ends, the program simply goes on. */
#pragma once

#include "probes/abi/pool.h"

#include <pthread.h>

/* All zero is none. */
struct watcher {
    _Atomic pid_t pid;
    int socket;
    pthread_mutex_t lock; /* held for a question */
};

/* Whether this, and sampling, can be done on this processor. */
extern const bool processor_is_supported;

/* False with errno. It ends with the calling thread. */
bool watcher_start(struct watcher *watcher, struct pool *pool);
/* These two give 0, or an errno. The first is for a probe's question, and the second for a child of
 * the recorder that is about to execute a static program. With no thread, the question is whether
 * any is being watched. */
int watcher_ask(struct watcher *watcher, const struct raw_watch *request);
int watcher_join(struct watcher *watcher);
void watcher_stop(struct watcher *watcher);
