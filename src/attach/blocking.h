/* The system calls that a thread can wait in: for what, and what waking it does to the call. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum awaited {
    AWAITS_OTHER,
    AWAITS_DESCRIPTOR, /* the first argument; this and the next two */
    AWAITS_INPUT,
    AWAITS_ROOM,
    AWAITS_PATH,
    AWAITS_PATH_AT,
    AWAITS_FILE_LOCK,
    AWAITS_FUTEX,
    AWAITS_CHILD,
    AWAITS_CHILD_BY_KIND,
    AWAITS_POLL,
    AWAITS_SELECT,
    AWAITS_EPOLL,
    AWAITS_TIME,
    AWAITS_SIGNAL,
    AWAITS_COUNT
};

/* What becomes of the call when its thread is woken, and no signal handler runs. */
enum waking {
    WAKING_UNKNOWN,
    WAKING_RESUMES,
    /* The rest fail with EINTR. They differ in where their timeout is. */
    WAKING_FAILS,
    WAKING_FAILS_MILLISECONDS,
    WAKING_FAILS_TIMESPEC,
    WAKING_FAILS_RECEIVING, /* these two only on a socket, which has the timeout */
    WAKING_FAILS_SENDING,
};

/* A call that is woken after it has moved some bytes returns their number. */
enum transfer {
    TRANSFER_NONE,
    TRANSFER_BUFFER,  /* address and size in the second and third arguments */
    TRANSFER_VECTOR,  /* the same of a struct iovec array */
    TRANSFER_MESSAGE, /* a struct msghdr in the second */
    TRANSFER_FILE,    /* the size in the fourth */
    TRANSFER_RANDOM,  /* address and size in the first two */
};

struct blocking_call {
    const char *name;
    enum awaited awaited;
    enum waking waking;
    int timeout_at; /* which argument */
    int timed_out;  /* its result then */
    enum transfer transfer;
    int flags_at;     /* which argument has MSG_ flags, or 0 */
    int piece_number; /* of the call that does the same with one buffer */
};

/* NULL for a call that seldom waits. */
const struct blocking_call *blocking_call(int64_t number);
/* The calls that the kernel resumes as restart_syscall. Ends with -1. */
extern const int64_t blocking_restarted[];
