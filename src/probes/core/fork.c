/* A child must not go on writing in its parent's chunks. */
#include "probes/core/internal.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    WIPE_ON_FORK = 18, /* from Linux 4.14 */
    /* Whoever has the lock may be waiting for one that a handler of pthread_atfork has taken. */
    LOCK_PATIENCE_MS = 1000,
};

struct probe_unforked probe_unforked;

static PROBE_LOCAL struct probe_shelter shelter;
static PROBE_LOCAL bool has_lock;

static void before_fork(void)
{
    if (!(has_lock = probe_try_lock(&shelter, LOCK_PATIENCE_MS)))
        probe_shelter(&shelter);
    probe.control->forking++;
}

static void in_parent(void)
{
    (has_lock ? probe_unlock : probe_unshelter)(&shelter);
}

static void become_child(void)
{
    probe_unforked = (struct probe_unforked){.is_plain = true, .is_announced = true};
    process_announce();
    calibration_forked();
    threads_forked();
    standby_forked();
}

static void in_child(void)
{
    become_child();
    probe.control->forking--;
    in_parent();
}

void forks_start(void)
{
    probe_unforked.is_plain = probe_unforked.is_announced = true;
    if (getpagesize() == sizeof probe_unforked)
        KERNEL(madvise, &probe_unforked, sizeof probe_unforked, WIPE_ON_FORK);
    pthread_atfork(before_fork, in_parent, in_child);
}

bool forks_check(void)
{
    if (!probe_unforked.is_announced) {
        struct probe_shelter own;
        probe_shelter(&own);
        become_child();
        probe_unshelter(&own);
    }
    return probe_unforked.is_plain || !probe_current || probe_current->tid == KERNEL(gettid);
}

/* For a kernel that does not zero the page. */
void forks_saw_call(const kernel_request request, long result)
{
    long flags = request[0] == SYS_clone               ? request[1]
                 : request[0] == SYS_clone3 && !result ? *(const long *)request[1]
                                                       : CLONE_VM;
#ifdef SYS_fork
    flags = request[0] == SYS_fork ? 0 : flags;
#endif
    if (!result && !(flags & CLONE_VM) && probe.control) {
        probe_unforked.is_announced = false;
        forks_check();
    }
}

/* Two tasks are about to run side by side with one thread's storage. The thread keeps it. */
static void before_sharing(void)
{
    struct probe_thread *thread = probe_begin();
    if (thread)
        probe_end(thread);
    probe_unforked.is_plain = false;
    probe_notice("tasks not recorded, since clone gave them no storage of their own",
                 program_invocation_short_name);
}

/* The rest run no handlers of pthread_atfork. */

static pid_t after_fork(pid_t child)
{
    shelter.saved_errno = errno;
    probe.control->forking -= child < 0;
    (child ? in_parent : in_child)();
    return child;
}

PROBE_EXPORT pid_t _Fork(void); /* NOLINT(readability-redundant-declaration) */
pid_t _Fork(void)
{
    if (!NEXT(_Fork)) /* an older C library, in which the program looked the name up */
        return errno = ENOSYS, -1;
    if (!probe_attach())
        return NEXT(_Fork)();
    before_fork();
    return after_fork(NEXT(_Fork)());
}

struct routine {
    int (*run)(void *);
    void *argument;
};

static int run_clone(void *context)
{
    const struct routine *routine = context;
    in_child();
    return routine->run(routine->argument);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
PROBE_EXPORT int clone(int (*run)(void *), void *stack, int flags, void *argument, ...)
{
    va_list rest;
    va_start(rest, argument);
    void *parent_id = va_arg(rest, void *), *local = va_arg(rest, void *),
         *child_id = va_arg(rest, void *);
    va_end(rest);
    if ((flags & (CLONE_VM | CLONE_VFORK | CLONE_SETTLS)) == CLONE_VM && probe_attach())
        before_sharing();
    if (!run || flags & (CLONE_VM | CLONE_SETTLS) || !probe_attach())
        return NEXT(clone)(run, stack, flags, argument, parent_id, local, child_id);
    struct routine routine = {run, argument};
    before_fork();
    return after_fork(NEXT(clone)(run_clone, stack, flags, &routine, parent_id, local, child_id));
}
