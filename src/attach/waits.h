/* What a blocked thread waits for. */
#pragma once

#include "attach/machine.h"
#include "attach/snapshot.h"
#include "base/intern.h"

/* All zero but for `is_thorough` is ready. What it has looked up is kept until it is freed. */
struct waits {
    bool is_thorough; /* it may take the time to search all of /proc */
    struct target *target;
    struct buffer text, file;
    struct intern pipes; /* each end */
    ARRAY(struct pipe_end {
        pid_t pid;
        bool is_shared;
    })
    pipe_ends;
    bool has_pipes;
};

void waits_free(struct waits *waits);

/* Reads what /proc shows of a thread that is not running. False with errno; EAGAIN if it runs. */
bool waits_read_call(struct waits *waits, pid_t tid, struct system_call *call,
                     struct registers *registers);
/* Sets the thread's wait. Its native frames tell one kind of futex from another. */
void waits_describe(struct waits *waits, struct target *target, const struct system_call *call,
                    const struct registers *registers, struct snapshot_thread *thread);

/* deadlocks.c: finds the cycles, which may pass through other processes. A signal has just taken
 * the thread `held`, if any, out of its wait. */
void waits_find_deadlocks(struct waits *waits, struct target *target, pid_t held,
                          struct snapshot *snapshot);

/* The rest add to `waits->text`. */

/* Gives the process's id if it has one thread, which is then the holder; otherwise 0. */
pid_t waits_add_process(struct waits *waits, pid_t pid);
/* descriptors.c. `need` is POLLIN, POLLOUT or 0. Gives the holder. */
pid_t waits_add_descriptor(struct waits *waits, int descriptor, int need);
/* futexes.c */
void waits_add_futex(struct waits *waits, const struct system_call *call,
                     struct snapshot_thread *thread);
