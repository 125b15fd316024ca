/* System events: what the program asked of the system, and what came of it.
 *
 * A call is seen in two ways. The system calls of the C library and the loader are patched, which
 * shows those that they make for themselves too. And the library's functions are interposed, each
 * of which records its call only if no patch did, as where the system forbids changing code. */
#pragma once

#include "probes/abi/system/connects.h"
#include "probes/core/probe.h"

/* events.c. These two are called between probe_begin and probe_end, in a signal handler too, and
 * pay no heed to RAW_OPTION_NO_SYSTEM. Secrets must be masked already. */

/* Records an event on the running call, or with the thread's real stack. */
void system_event(struct probe_thread *thread, const struct system_event *event);
/* The same for a caller that has begun the moment, and given it a stack. */
void system_event_put(struct probe_thread *thread, const struct system_event *event);

/* calls.c */

/* After a system call of the program's. `result` is the kernel's: minus an errno for a failure. */
void system_saw_call(const kernel_request request, long result);
/* Goes up with each of those. */
extern PROBE_LOCAL unsigned system_calls_seen;
/* After a function that stands for this call, and gave a result or -1 with errno. `seen` is what
 * system_calls_seen was before it. */
void system_saw_function(unsigned seen, const kernel_request request, long result);
/* The program is about to close a descriptor. */
void system_before_close(int descriptor);
/* It is about to end, or to become another program. */
void system_before_end(void);

/* children.c */

/* A program that is being started. Its events are made ahead, since an exec that succeeds does not
 * return. */
struct system_start {
    kernel_request request; /* an execveat */
    char *const *environment;
    bool searches;  /* along PATH */
    bool is_spawn;  /* posix_spawn makes a new process for it */
    bool may_start; /* false if the program is known not to be there */
    /* The rest is children.c's. */
    unsigned seen;
    uint64_t time;
    struct held_event spawn;
};

void system_before_start(struct system_start *start);
/* `error` is an errno or 0, and `child` is 0 if it is not known. */
void system_after_start(struct system_start *start, int error, pid_t child);
/* Before system or popen. */
void system_before_shell(const char *command);
