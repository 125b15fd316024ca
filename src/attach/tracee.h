/* A thread under ptrace, kept from noticing.
 *
 * Stopping a thread wakes it from its system call, and so does any signal once it is traced, even
 * one that it ignores. Most calls then resume by themselves. Some fail with EINTR: those are made
 * again, and ended here when their first timeout is up. A transfer that was half done returns a
 * short count: the thread is made to move the rest, and is then given the sum. If a signal that it
 * would have felt comes first, all that is taken back.
 *
 * A signal's stop is never taken off the kernel's list, so it is still delivered if we die. */
#pragma once

#include "attach/machine.h"

#include <signal.h>

enum mending {
    MENDING_NONE,
    MENDING_RESTART,
    MENDING_TRANSFER, /* it must not be let go until this is over */
};

struct tracee {
    pid_t tid;
    bool has_stopped;           /* since it was seized */
    bool is_interrupted;        /* it was told to stop, and has not yet */
    bool was_woken;             /* by us, in this call or just before */
    bool is_in_call;            /* between the two stops of a system call */
    bool is_group_stopped;      /* by job control */
    struct registers registers; /* at the start of its call, or at any other last stop */
    struct system_call call;    /* as the program made it */
    int64_t began;              /* when that call did, or 0 */
    int64_t deadline;           /* of a call that was made again, or 0 */
    enum mending mending;
    int64_t moved; /* so far, in a transfer */
};

enum stop_kind {
    STOP_NOTHING,
    STOP_STILL, /* it was interrupted, and `registers` say where */
    STOP_ENTRY, /* of `call` */
    STOP_SIGNAL,
    STOP_GROUP,
    STOP_EVENT, /* of those that the options ask for */
};

struct stop {
    enum stop_kind kind;
    int number;        /* of the signal or the event */
    bool is_felt;      /* the signal is not one that it ignores */
    bool has_returned; /* `call` has, with the result that the program gets */
};

/* False with errno. The thread runs on, untouched. */
bool tracee_seize(struct tracee *tracee, pid_t tid, int options);
void tracee_interrupt(struct tracee *tracee);
/* Interrupts it if its call should have timed out by now. */
void tracee_mind_deadline(struct tracee *tracee, int64_t now);

/* What the calling thread's tracees have to report: of one, or with 0 of any. `info->si_pid` is 0
 * if there is nothing. False with errno. */
bool tracee_wait(pid_t tid, bool may_block, siginfo_t *info);
/* If that is the thread's end, it is now taken off the list. */
bool tracee_has_ended(const siginfo_t *info);
/* Takes the stop of a system call or an exec off the list. False for anything else. */
bool tracee_put_aside(const siginfo_t *info);

struct stop tracee_take_stop(struct tracee *tracee, const siginfo_t *info);
/* Until its next system call starts or ends. */
void tracee_resume(struct tracee *tracee, struct stop stop);
/* Lets it go; or resumes it and gives false, if it cannot be let go before its call ends. */
bool tracee_release(struct tracee *tracee, struct stop stop);
