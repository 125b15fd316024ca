/* Telling a crash from a fault that is ordinary work, as it is for the JVM. Nothing is decided when
 * a handler is entered. When the process ends, by a signal or by exit, the thread's stack is
 * searched for the frame of a fault whose handler is still running: the outermost is the crash. */
#include "probes/console/write.h"
#include "probes/signals/internal.h"
#include "probes/system/system.h"
#include "probes/unwind/walk.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>

enum {
    DYING_PATIENCE_MS = 5000
};

static PROBE_LOCAL struct arrival last_fault;
static PROBE_LOCAL int32_t recorded_in; /* the process whose death this thread has recorded */
static _Atomic uint64_t dying;          /* the process, and its thread that is to end it */

void death_may_follow(const struct arrival *arrival)
{
    last_fault = *arrival;
}

static void take_frame(uintptr_t context, void *cause)
{
    struct arrival arrival = arrival_in_frame(context);
    arrival.was_handled = true;
    if (signal_is_crash(arrival.facts.number))
        *(struct arrival *)cause = arrival;
}

static void find_cause(void *context)
{
    struct arrival *cause = context;
    /* A handler sent the signal again, and returned. */
    if (cause->position.code == last_fault.position.code &&
        cause->position.stack == last_fault.position.stack)
        *cause = last_fault;
    walk_signal_frames(cause->position, take_frame, cause);
}

static struct arrival cause_of(const struct arrival *arrival)
{
    struct arrival cause = *arrival;
    if (last_fault.facts.number && (arrival->facts.sender == probe.pid || arrival->facts.code > 0))
        probe_aside(find_cause, &cause);
    return cause;
}

void death_record(const struct arrival *arrival)
{
    if (process_is_borrowed() || recorded_in == probe.pid)
        return;
    recorded_in = probe.pid;
    struct arrival cause = cause_of(arrival);
    event_fatal(&cause);
}

/* Without the probe, the process would be gone by now. */
static void yield_to_dying(void)
{
    uint64_t first = dying;
    if (first && (long)(first >> 32) == KERNEL(getpid) && (int32_t)first != KERNEL(gettid))
        for (int waited = 0; waited < DYING_PATIENCE_MS; waited += 100)
            kernel_nap(100);
}

void death_comes(const struct arrival *arrival)
{
    if (process_is_borrowed())
        return;
    uint64_t first = dying, own = (uint64_t)KERNEL(getpid) << 32 | (uint32_t)KERNEL(gettid);
    if (first >> 32 != own >> 32 && atomic_compare_exchange_strong(&dying, &first, own))
        death_record(arrival);
    else
        yield_to_dying();
}

static inline __attribute__((always_inline)) struct arrival sent_here(int number)
{
    return (struct arrival){{.number = number, .code = SI_TKILL, .sender = probe.pid},
                            .position = machine_here()};
}

static __attribute__((noinline)) bool is_in_fault_handler(void)
{
    struct arrival here = sent_here(0);
    return cause_of(&here).facts.number;
}

void signals_before_exit(void)
{
    int saved = errno;
    yield_to_dying();
    struct arrival here = sent_here(0);
    if (is_in_fault_handler())
        death_record(&here);
    errno = saved;
}

static bool is_blocked(int number)
{
    uint64_t mask = UINT64_MAX;
    KERNEL(rt_sigprocmask, SIG_BLOCK, NULL, &mask, sizeof mask);
    return mask & signal_bit(number);
}

/* A fatal signal that a process sends itself is recorded first, and left to the kernel. Its frame
 * might not fit on a handler's small stack; and if it went to another thread, this one would go on.
 */
static __attribute__((noinline)) void before_sending(int number, bool unblocks)
{
    int saved = errno;
    if (probe.control && probe.pid != 1 && !probe_sheltered && signal_is_fatal(number) &&
        action_is_default(number) && (unblocks || !is_blocked(number) || is_in_fault_handler())) {
        struct arrival here = sent_here(number);
        death_comes(&here);
        action_release(number);
    }
    errno = saved;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

PROBE_EXPORT int raise(int number)
{
    before_sending(number, false);
    return NEXT(raise)(number);
}

PROBE_EXPORT int kill(pid_t pid, int number)
{
    if (pid == probe.pid && !process_is_borrowed())
        before_sending(number, false);
    unsigned seen = system_calls_seen;
    int result = NEXT(kill)(pid, number);
    system_saw_function(seen, KERNEL_REQUEST(kill, pid, number), result);
    return result;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

static bool abort_is_redirected;

/* As a function that returns, it ends in a jump, and so is in no core. */
PROBE_EXPORT void take_abort(void) __asm__("abort");
void take_abort(void)
{
    if (!abort_is_redirected)
        before_sending(SIGABRT, true);
    NEXT_NAMED(void (*)(void), "abort")();
}

/* Another name for the library's own raise. libpthread and the sanitizers each have one too. */
#define OWN_RAISE NEXT(gsignal)

/* If a handler returns, abort sets the default action out of our sight, and comes here again. */
static int raise_for_abort(int number)
{
    last_words_look();
    console_mark_time();
    before_sending(number, true);
    return OWN_RAISE(number);
}

PROBE_CONSTRUCTOR static void start(void)
{
    abort_is_redirected =
        probe.control && probe_redirect(dlvsym(RTLD_NEXT, "abort", GLIBC_FIRST), (void *)OWN_RAISE,
                                        (void *)raise_for_abort);
}
