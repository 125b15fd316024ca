/* sigaction and its kin. The program's call is made as it stands, so that it meets the same checks
 * and sanitizers. An entry then takes the place of what it installed. */
#include "probes/signals/internal.h"

#include <errno.h>

struct entry_action entry_actions[SIGNAL_ENTRIES];
static _Atomic uint32_t entry_count;
static atomic_bool has_started, catches_defaults;
static _Atomic uint64_t set_early; /* signals, before the probe started */

void __sanitizer_print_stack_trace(void) __attribute__((weak));

/* NULL for any other handler. */
static const struct entry_action *entry_of(const void *handler)
{
    uintptr_t offset = (uintptr_t)handler - (uintptr_t)signal_entries;
    return offset / SIGNAL_ENTRY_SIZE < SIGNAL_ENTRIES ? &entry_actions[offset / SIGNAL_ENTRY_SIZE]
                                                       : NULL;
}

/* NULL if all are taken. */
static signal_handler *entry_for(const struct kernel_action *own, bool is_final)
{
    uint32_t i = 0, count = entry_count;
    while (i < count &&
           !(entry_actions[i].is_ready && !memcmp(&entry_actions[i], own, sizeof *own)))
        i++;
    if (i == count) {
        do
            if ((i = count) == SIGNAL_ENTRIES)
                return NULL;
        while (!atomic_compare_exchange_weak(&entry_count, &count, count + 1));
        entry_actions[i].own = *own;
        entry_actions[i].is_final = is_final;
        entry_actions[i].is_ready = true;
        if (i + 1 == SIGNAL_ENTRIES)
            probe_notice("processes with too many signal handlers to record them all",
                         program_invocation_short_name);
    }
    return (signal_handler *)(uintptr_t)(signal_entries + (size_t)i * SIGNAL_ENTRY_SIZE);
}

/* The first process of a namespace ignores most signals by default. */
static bool is_caught_by_default(int number)
{
    return catches_defaults && signal_is_fatal(number) && number < SIGNAL_FIRST_REAL_TIME &&
           number != SIGKILL && (probe.pid != 1 || signal_is_crash(number));
}

/* What the kernel is given for an action of the program's. A stack that has overflowed has no room
 * for the frame of a SIGSEGV; see stacks.c. */
static struct kernel_action disguise(int number, const struct kernel_action *own, bool is_final)
{
    bool is_default = !own->handler;
    if ((uintptr_t)own->handler == (uintptr_t)SIG_IGN || entry_of((void *)own->handler) ||
        (is_default && !is_caught_by_default(number)))
        return *own;
    signal_handler *entry = entry_for(own, is_final);
    if (!entry)
        return *own;
    return is_default ? machine_action(entry)
                      : (struct kernel_action){
                            entry, own->flags | SA_SIGINFO | (number == SIGSEGV ? SA_ONSTACK : 0),
                            own->restorer, own->mask};
}

/* If another thread or a handler has set the action since it was `seen`, theirs holds. */
static void replace(int number, struct kernel_action seen, struct kernel_action wanted)
{
    for (struct kernel_action found; memcmp(&seen, &wanted, sizeof seen) != 0 &&
                                     machine_sigaction(number, &wanted, &found) &&
                                     memcmp(&found, &seen, sizeof seen) != 0;) {
        seen = wanted;
        wanted = disguise(number, &found, false);
    }
}

static void take_over(int number, bool is_final)
{
    struct kernel_action own;
    int saved = errno;
    if (machine_sigaction(number, NULL, &own))
        replace(number, own, disguise(number, &own, is_final));
    errno = saved;
}

static void was_set(int number, sighandler_t handler)
{
    if (!has_started)
        set_early |= signal_bit(number);
    else if (handler != SIG_IGN && (handler != SIG_DFL || is_caught_by_default(number)))
        take_over(number, false);
}

void action_was_reset(int number, const struct kernel_action *own)
{
    struct kernel_action seen, reset = {NULL, own->flags, own->restorer, own->mask};
    if (machine_sigaction(number, NULL, &seen) && !seen.handler)
        replace(number, seen, disguise(number, &reset, false));
}

/* As the program would find it. siginterrupt changes the kernel's copy alone. */
static struct kernel_action reveal(struct kernel_action action)
{
    const struct entry_action *entry = entry_of((void *)action.handler);
    if (!entry)
        return action;
    struct kernel_action own = entry->own;
    if (own.handler)
        own.flags = (own.flags & ~(unsigned long)SA_RESTART) | (action.flags & SA_RESTART);
    return own;
}

bool action_is_default(int number)
{
    struct kernel_action action;
    return machine_sigaction(number, NULL, &action) && !reveal(action).handler;
}

static bool is_caught_default(const struct kernel_action *action)
{
    return action->handler && !reveal(*action).handler;
}

void action_release(int number)
{
    struct kernel_action seen;
    if (machine_sigaction(number, NULL, &seen) && is_caught_default(&seen))
        replace(number, seen, reveal(seen));
}

static bool may_die_again(void)
{
    bool (*allows)(const kernel_request) = kernel_allows;
    return !allows || (allows(KERNEL_REQUEST(rt_sigreturn)) && allows(KERNEL_REQUEST(gettid)) &&
                       allows(KERNEL_REQUEST(getpid)) &&
                       allows(KERNEL_REQUEST(rt_sigaction, SIGSEGV, &allows, &allows, 8)) &&
                       allows(KERNEL_REQUEST(tgkill, probe.pid, probe.pid, SIGSEGV)));
}

static void give_up_defaults(void)
{
    catches_defaults = false;
    probe_notice("processes whose crashes are not recorded, since their sandbox forbids it",
                 program_invocation_short_name);
}

void signals_before_sandbox(void)
{
    if (!catches_defaults || may_die_again())
        return;
    give_up_defaults();
    /* The filter is not in force yet. */
    bool (*allows)(const kernel_request) = atomic_exchange(&kernel_allows, NULL);
    for (int number = 1; number < SIGNAL_FIRST_REAL_TIME; number++)
        action_release(number);
    kernel_allows = allows;
}

void actions_start(void)
{
    catches_defaults = true;
    if (!may_die_again())
        give_up_defaults();
    has_started = true;
    for (int number = 1; number <= SIGNAL_LAST; number++)
        if (is_caught_by_default(number) || set_early & signal_bit(number))
            take_over(number, __sanitizer_print_stack_trace && signal_is_crash(number));
}

static void reveal_to_library(struct sigaction *action)
{
    if (!entry_of((void *)action->sa_sigaction))
        return;
    struct kernel_action own =
        reveal((struct kernel_action){.handler = action->sa_sigaction, (unsigned)action->sa_flags});
    action->sa_sigaction = own.handler;
    action->sa_flags = (int)own.flags;
    action->sa_restorer = own.restorer;
    memcpy(&action->sa_mask, &own.mask, sizeof own.mask);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
/* NOLINTBEGIN(readability-redundant-declaration) */

#define SIGACTION(function)                                                                       \
    PROBE_EXPORT int function(int number, const struct sigaction *action, struct sigaction *old); \
    int function(int number, const struct sigaction *action, struct sigaction *old)               \
    {                                                                                             \
        sighandler_t handler = action ? action->sa_handler : SIG_IGN;                             \
        if (NEXT(function)(number, action, old))                                                  \
            return -1;                                                                            \
        if (old)                                                                                  \
            reveal_to_library(old);                                                               \
        was_set(number, handler);                                                                 \
        return 0;                                                                                 \
    }

SIGACTION(sigaction)
SIGACTION(__sigaction)

static sighandler_t after_signal(int number, sighandler_t handler, sighandler_t old)
{
    if (old != SIG_ERR)
        was_set(number, handler);
    const struct entry_action *entry = entry_of((void *)old);
    return entry ? (sighandler_t)(uintptr_t)entry->own.handler : old;
}

#define SIGNAL(function)                                                                 \
    PROBE_EXPORT sighandler_t take_##function(int number,                                \
                                              sighandler_t handler) __asm__(#function);  \
    sighandler_t take_##function(int number, sighandler_t handler)                       \
    {                                                                                    \
        return after_signal(                                                             \
            number, handler,                                                             \
            NEXT_NAMED(sighandler_t(*)(int, sighandler_t), #function)(number, handler)); \
    }

SIGNAL(signal)
SIGNAL(bsd_signal)
SIGNAL(ssignal)
SIGNAL(sysv_signal)
SIGNAL(__sysv_signal)
SIGNAL(sigset)

/* NOLINTEND(readability-redundant-declaration) */
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

bool actions_take_call(const kernel_request request, long *result)
{
    struct kernel_action *old = (struct kernel_action *)request[3];
    if (request[0] != SYS_rt_sigaction)
        return false;
    if ((*result = kernel_call_unchecked(request)))
        return true;
    if (old)
        *old = reveal(*old);
    if (request[2])
        was_set((int)request[1], SIG_HOLD);
    return true;
}
