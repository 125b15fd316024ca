/* Follows a running process and its descendants with ptrace, and records what they do. */
#pragma once

#include "attach/sampling.h"
#include "base/error.h"

/* Shared between the recorder and the process that follows. */
struct following {
    pid_t pid;
    pid_t spared; /* with its descendants: the recorder may be one of the process's */
    atomic_bool must_end;
    atomic_bool has_begun, has_ended; /* from then on nothing more is recorded */
    atomic_bool has_left;             /* the thread that traced has ended */
    atomic_bool has_looked;           /* at the processes, a last time */
    atomic_int status;                /* as waitpid gives it; -1 until the process ends */
    struct error refusal;             /* set before either, if it cannot be traced */
};

/* Returns when the processes have ended or have been left. It takes SIGALRM. Call it on a thread
 * that then ends: that lets go of blocked threads without waking them. What it gives must be kept
 * until the recording has been read. */
struct sampling *follow(struct following *following, struct pool *pool);
