#include "native/watched_signals.h"

#include "base/map.h"
#include "base/memory.h"
#include "base/units.h"
#include "probes/abi/looks.h"
#include "probes/abi/signals.h"

#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The last that a thread's handler was given. */
struct fault {
    struct signal_facts facts;
    struct buffer stack;
    pid_t tid;
    bool has_returned;
};

struct watched_signals {
    struct watched *watched;
    struct pool *pool;
    struct map faults; /* by thread */
    struct map dead;   /* processes whose end is recorded */
    pid_t last_faulted;
    struct signal_limit limits[SIGNAL_LAST + 1];
    int64_t next_look;
    bool has_warned;
};

struct watched_signals *watched_signals_new(struct watched *watched, struct pool *pool)
{
    struct watched_signals *signals = xcalloc(1, sizeof *signals);
    signals->watched = watched;
    signals->pool = pool;
    signals->next_look = monotonic_now() + LOOK_LEAST_AGE_MS * MILLISECOND;
    return signals;
}

static struct fault *fault_of(const struct watched_signals *signals, pid_t tid)
{
    return (struct fault *)(intptr_t)map_get(&signals->faults, (uint64_t)tid);
}

void watched_signals_forget(struct watched_signals *signals, pid_t tid)
{
    struct fault *fault = fault_of(signals, tid);
    if (fault)
        buffer_free(&fault->stack);
    free(fault);
    map_remove(&signals->faults, (uint64_t)tid);
    map_remove(&signals->dead, (uint64_t)tid);
}

static void record(struct watched_signals *signals, pid_t tid, struct signal_facts facts,
                   struct text stack, struct signal_limit *limit)
{
    pid_t pid = watched_process(signals->watched, tid);
    struct signal_event made;
    _Alignas(struct raw_system) char payload[RAW_MOST_PAYLOAD];
    if (!limit && (*map_at(&signals->dead, (uint64_t)pid))++)
        return;
    signal_event_make(&made, signals->pool->control, facts, pid, limit);
    system_record_write(payload, (struct raw_system){0}, &made.event);
    watched_add_seen(signals->watched, tid, stack, RAW_SYSTEM,
                     (struct text){payload, system_record_size(&made.event)});
}

static void record_crash(struct watched_signals *signals, const struct fault *fault)
{
    record(signals, fault->tid, fault->facts, buffer_text(&fault->stack), NULL);
}

/* While its handler runs the signal is blocked, or else the faulting frame is on the stack. */
static bool is_being_handled(struct watched_signals *signals, const struct fault *fault, pid_t tid)
{
    if (!fault ||
        watched_process(signals->watched, fault->tid) != watched_process(signals->watched, tid))
        return false;
    if (!fault->has_returned &&
        watched_field(fault->tid, "status", "SigBlk:", 16) & signal_bit(fault->facts.number))
        return true;
    if (fault->tid != tid || fault->stack.size < sizeof(uint32_t))
        return false;
    struct text now = watched_whole_stack(signals->watched, tid, false);
    const char *innermost = fault->stack.data + fault->stack.size - sizeof(uint32_t);
    for (size_t at = 0; at < now.size; at += sizeof(uint32_t))
        if (!memcmp(now.data + at, innermost, sizeof(uint32_t)))
            return true;
    return false;
}

/* A handler's own kill may have gone to another thread. */
static bool record_earlier_fault(struct watched_signals *signals, pid_t tid)
{
    const struct fault *fault = fault_of(signals, tid);
    fault = fault ? fault : fault_of(signals, signals->last_faulted);
    if (!is_being_handled(signals, fault, tid))
        return false;
    record_crash(signals, fault);
    return true;
}

static void take_fatal(struct watched_signals *signals, pid_t tid, struct signal_facts facts)
{
    bool is_own = facts.code > 0 || facts.sender == watched_process(signals->watched, tid);
    if (!is_own || !record_earlier_fault(signals, tid))
        record(signals, tid, facts,
               watched_whole_stack(signals->watched, tid, signal_is_bad_call(&facts)), NULL);
}

static void remember_fault(struct watched_signals *signals, pid_t tid, struct signal_facts facts)
{
    struct fault *fault = fault_of(signals, tid);
    if (fault && !fault->has_returned && is_being_handled(signals, fault, tid))
        return;
    if (!fault) {
        fault = xcalloc(1, sizeof *fault);
        *map_at(&signals->faults, (uint64_t)tid) = (int64_t)(intptr_t)fault;
    }
    *fault = (struct fault){facts, fault->stack, signals->last_faulted = tid, false};
    buffer_set(&fault->stack,
               watched_whole_stack(signals->watched, tid, signal_is_bad_call(&facts)));
}

static void take_handled(struct watched_signals *signals, pid_t tid, struct signal_facts facts)
{
    struct raw_control *control = signals->pool->control;
    struct signal_limit *limit = &signals->limits[facts.number];
    if (signal_is_crash(facts.number))
        remember_fault(signals, tid, facts);
    /* Go's scheduler sends itself SIGURG all the time. */
    if (control->options & RAW_OPTION_NO_SYSTEM || signal_is_tick(facts.number) ||
        (facts.number == SIGURG && facts.sender == watched_process(signals->watched, tid)))
        return;
    if (signal_is_admitted(limit, control)) {
        record(signals, tid, facts, watched_stack(signals->watched, tid), limit);
    } else if (!signals->has_warned) {
        recorder_notice(signals->pool, SIGNAL_LIMIT_NOTICE, NULL);
        signals->has_warned = true;
    }
}

void watched_signals_take(struct watched_signals *signals, pid_t tid)
{
    siginfo_t information;
    struct place place;
    if (signals->pool->control->state & RAW_STOPPED ||
        ptrace(PTRACE_GETSIGINFO, tid, NULL, &information) || !place_get(tid, &place))
        return;
    struct signal_facts facts = signal_facts_of(&information, place.instruction, place.stack);
    uint64_t bit = signal_bit(facts.number);
    bool is_handled = watched_field(tid, "status", "SigCgt:", 16) & bit;
    bool is_fatal = !is_handled && signal_is_fatal(facts.number) &&
                    !(watched_field(tid, "status", "SigIgn:", 16) & bit);
    pid_t pid = watched_process(signals->watched, tid);
    if ((is_handled || is_fatal) && signal_calls_for_look(facts.number, is_fatal) &&
        facts.sender != pid && monotonic_now() >= signals->next_look) {
        look_at_signal(signals->pool->control, pid, tid, facts.number, 0);
        signals->next_look = is_fatal ? 0 : monotonic_now() + LOOK_REST_MS * MILLISECOND;
    }
    if (is_fatal)
        take_fatal(signals, tid, facts);
    else if (is_handled)
        take_handled(signals, tid, facts);
}

/* Go turns a fault into a panic. This is how it begins to report one that nothing recovered. */
static bool reports_fault(pid_t tid, const struct system_call *call)
{
    static const char words[] = "[signal ";
    char seen[sizeof words - 1];
    return call->number == SYS_write && call->arguments[0] == STDERR_FILENO &&
           call->arguments[2] == sizeof seen &&
           watched_read(tid, call->arguments[1], seen, sizeof seen) == sizeof seen &&
           !memcmp(seen, words, sizeof seen);
}

void watched_signals_take_call(struct watched_signals *signals, pid_t tid,
                               const struct system_call *call)
{
    struct fault *fault = signals->last_faulted ? fault_of(signals, tid) : NULL;
    if (!fault || !call->is_starting)
        return;
    if (call->number == SYS_rt_sigreturn)
        fault->has_returned = true;
    else if (call->number == SYS_exit_group)
        record_earlier_fault(signals, tid);
    else if (reports_fault(tid, call))
        record_crash(signals, fault);
}

bool watched_is_for_look(struct raw_control *control, pid_t tid, int number)
{
    siginfo_t information;
    return number == LOOK_SIGNAL && !ptrace(PTRACE_GETSIGINFO, tid, NULL, &information) &&
           information.si_code == SI_TKILL && look_await_release(control, information.si_pid);
}
