/* A recording of a process that is already running. It is traced by a process of ours in a session
 * of its own, which can still let go with care when the recorder is killed. */
#pragma once

#include "attach/follow.h"
#include "record/request.h"

#include "record/request.h"
#include <signal.h>

struct attachment {
    struct recording *recording;
    struct following *following; /* shared with the watcher */
    pid_t watcher;
    int lifeline;
};

/* Whether there is anything to record of a process or its thread. Sets `pid` to the process. */
bool attachment_is_possible(pid_t *pid, struct error *error);
/* The keeper must have started. Free the attachment even if this fails. */
bool attachment_start(struct attachment *attachment, const struct request *request, pid_t pid,
                      struct error *error);
/* Until the processes end, a signal tells us to, the time is up, or the child `viewer` has exited;
 * the last two may be 0. It takes SIGINT, SIGTERM and SIGHUP, which must be blocked. */
void attachment_wait(struct attachment *attachment, int64_t duration, pid_t viewer);
/* False if the watcher has to stay a while longer, to finish a write of the program's. */
bool attachment_leave(struct attachment *attachment);
/* Once the recording has been read. */
void attachment_free(struct attachment *attachment);
/* The signals that end it. */
sigset_t attachment_signals(void);
