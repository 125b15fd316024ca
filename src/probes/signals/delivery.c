/* What an entry does with a signal, and the signals that a program takes by waiting for them. */
#include "probes/signals/internal.h"

#include <errno.h>
#include <ucontext.h>

static void do_nothing(int number, siginfo_t *information, void *context)
{
    (void)number, (void)information, (void)context;
}

/* The signal is held until the entry returns, so the core has the context that it interrupted. A
 * fault is left to happen again, since only then does the kernel put it in its log. */
static void send_again(int number, const siginfo_t *information, ucontext_t *context)
{
    probe_block_signals();
    machine_sigaction(number, &(struct kernel_action){0}, NULL);
    /* No handler may run first; and sigsuspend may have blocked the signal again. */
    *(uint64_t *)&context->uc_sigmask = ~signal_bit(number);
    long pid = KERNEL(getpid), tid = KERNEL(gettid);
    if (!frame_faults_again(information, context) &&
        KERNEL(rt_tgsigqueueinfo, pid, tid, number, information))
        KERNEL(tgkill, pid, tid, number);
}

static void die(const struct arrival *arrival, const siginfo_t *information, ucontext_t *context)
{
    look_before(arrival, context, true);
    death_comes(arrival);
    send_again(arrival->facts.number, information, context);
}

/* The first process of a namespace dies only of a signal that the kernel forces on it. */
static bool is_immune(const siginfo_t *information)
{
    return (information->si_code <= 0 || !signal_is_crash(information->si_signo)) &&
           KERNEL(getpid) == 1;
}

static struct onward deliver(const struct entry_action *entry, siginfo_t *information,
                             ucontext_t *context)
{
    const struct kernel_action *own = &entry->own;
    struct arrival arrival = arrival_of(information, context);
    int number = arrival.facts.number;
    uintptr_t top = own->handler ? stack_misplaced_top(own, context) : 0;
    intptr_t shift = top ? frame_move(context, top) : 0;
    if (!own->handler || (top && !shift && number == SIGSEGV)) {
        if (!is_immune(information))
            die(&arrival, information, context);
        return (struct onward){do_nothing, 0};
    }
    if (own->flags & SA_RESETHAND)
        action_was_reset(number, own);
    if (signal_is_crash(number))
        death_may_follow(&arrival);
    look_before(&arrival, context, false);
    (entry->is_final ? death_record : event_handled)(&arrival);
    return (struct onward){own->handler, shift};
}

__attribute__((used)) struct onward signal_arrives(int number, siginfo_t *information,
                                                   ucontext_t *context, uint32_t entry)
{
    struct onward onward = {entry_actions[entry].own.handler, 0};
    int saved = errno;
    if (context) {
        onward = deliver(&entry_actions[entry], information, context);
    } else if (!onward.handler) {
        onward.handler = do_nothing;
        machine_sigaction(number, &(struct kernel_action){0}, NULL);
        KERNEL(tgkill, KERNEL(getpid), KERNEL(gettid), number);
    }
    errno = saved;
    return onward;
}

static __attribute__((noinline)) int was_taken(int number, const siginfo_t *information)
{
    if (number > 0 && probe.control)
        event_handled(
            &(struct arrival){signal_facts_of(information, 0, 0), .position = machine_here()});
    return number;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

PROBE_EXPORT int sigtimedwait(const sigset_t *set, siginfo_t *information,
                              const struct timespec *limit)
{
    siginfo_t own;
    information = information ? information : &own;
    return was_taken(NEXT(sigtimedwait)(set, information, limit), information);
}

PROBE_EXPORT int sigwaitinfo(const sigset_t *set, siginfo_t *information)
{
    siginfo_t own;
    information = information ? information : &own;
    return was_taken(NEXT(sigwaitinfo)(set, information), information);
}

/* The library's is this loop too, but does not tell who sent the signal. */
PROBE_EXPORT int sigwait(const sigset_t *set, int *number)
{
    int taken;
    while ((taken = sigwaitinfo(set, NULL)) < 0)
        if (errno != EINTR)
            return errno;
    *number = taken;
    return 0;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

bool signals_take_call(const kernel_request request, long *result)
{
    return actions_take_call(request, result) || stacks_take_call(request, result);
}

/* A library's constructor may start a thread before the probe's own runs. */
void signals_start(void)
{
    static atomic_bool has_started;
    if (has_started || !probe_attach() || atomic_exchange(&has_started, true))
        return;
    int saved = errno;
    looks_start();
    stacks_start();
    actions_start();
    errno = saved;
}

PROBE_CONSTRUCTOR static void start(void)
{
    signals_start();
}
