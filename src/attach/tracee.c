#include "attach/tracee.h"

#include "attach/proc.h"
#include "attach/transfer.h"
#include "base/units.h"
#include "probes/abi/signals.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

enum {
    SYSTEM_CALL_STOP = SIGTRAP | 0x80,
    /* Results with which the kernel asks itself to make a call again. */
    RESTART_FIRST = 512,
    RESTART_UNLESS_HANDLED = 514,
    RESTART_LAST = 516,
};

bool tracee_seize(struct tracee *tracee, pid_t tid, int options)
{
    tracee->tid = tid;
    return !ptrace(PTRACE_SEIZE, tid, NULL, (void *)(intptr_t)(options | PTRACE_O_TRACESYSGOOD));
}

void tracee_interrupt(struct tracee *tracee)
{
    tracee->is_interrupted = tracee->was_woken = true;
    ptrace(PTRACE_INTERRUPT, tracee->tid, NULL, NULL);
}

void tracee_mind_deadline(struct tracee *tracee, int64_t now)
{
    if (tracee->mending && tracee->deadline && now >= tracee->deadline && !tracee->is_interrupted &&
        !tracee->is_group_stopped)
        tracee_interrupt(tracee);
}

static bool take_off_list(const siginfo_t *info)
{
    return !waitid(P_PID, (id_t)info->si_pid, &(siginfo_t){0}, WSTOPPED | __WALL | WNOHANG);
}

bool tracee_wait(pid_t tid, bool may_block, siginfo_t *info)
{
    info->si_pid = 0;
    return !waitid(tid ? P_PID : P_ALL, (id_t)tid, info,
                   WEXITED | WNOWAIT | __WALL | __WNOTHREAD | (may_block ? 0 : WNOHANG));
}

bool tracee_has_ended(const siginfo_t *info)
{
    if (info->si_code == CLD_TRAPPED)
        return false;
    waitid(P_PID, (id_t)info->si_pid, &(siginfo_t){0}, WEXITED | __WALL | WNOHANG);
    return true;
}

bool tracee_put_aside(const siginfo_t *info)
{
    return info->si_code == CLD_TRAPPED &&
           (info->si_status == SYSTEM_CALL_STOP || info->si_status >> 8 == PTRACE_EVENT_EXEC) &&
           take_off_list(info);
}

static bool will_restart(int64_t result)
{
    return result <= -RESTART_FIRST && result >= -RESTART_LAST;
}

static bool is_overdue(const struct tracee *tracee)
{
    return tracee->deadline && monotonic_now() >= tracee->deadline;
}

static void set_result(struct tracee *tracee, int64_t result)
{
    struct registers registers = tracee->registers;
    registers.value[REGISTER_RESULT] = (uint64_t)result;
    registers_set(tracee->tid, &registers);
}

static void begin_mending(struct tracee *tracee, enum mending mending)
{
    if (!tracee->mending) {
        int64_t timeout = call_timeout(tracee->tid, &tracee->call);
        tracee->deadline = timeout ? tracee->began + timeout : 0;
    }
    tracee->mending = mending;
}

static bool end_call(struct tracee *tracee, int64_t result)
{
    set_result(tracee, result);
    tracee->call.result = result;
    tracee->mending = MENDING_NONE;
    return true;
}

/* These give whether the call has returned. */

static bool move_rest(struct tracee *tracee)
{
    struct system_call piece;
    if (is_overdue(tracee) || !call_next_piece(tracee->tid, &tracee->call, tracee->moved, &piece))
        return end_call(tracee, tracee->moved);
    struct registers registers = tracee->registers;
    registers_call_again(&registers, &piece);
    registers_set(tracee->tid, &registers);
    return false;
}

static bool take_piece(struct tracee *tracee, int64_t result)
{
    tracee->moved += MAX(result, 0);
    return result > 0 || result == -EINTR || will_restart(result) ? move_rest(tracee)
                                                                  : end_call(tracee, tracee->moved);
}

static bool restart(struct tracee *tracee)
{
    begin_mending(tracee, MENDING_RESTART);
    if (is_overdue(tracee))
        return end_call(tracee, blocking_call(tracee->call.number)->timed_out);
    set_result(tracee, -RESTART_UNLESS_HANDLED);
    /* The kernel heeds that only if something is pending, and another thread may have taken it. */
    if (tracee->has_stopped)
        tracee_interrupt(tracee);
    return false;
}

/* The numbers of the 32-bit calls, which a 64-bit program may make too, mean other things. */
static bool is_native_call(const struct tracee *tracee)
{
    uint8_t code[CODE_BEHIND];
    uint64_t start = tracee->registers.value[REGISTER_PC] - sizeof code;
    return !tracee->registers.is_foreign &&
           watched_read(tracee->tid, start, code, sizeof code) == sizeof code &&
           code_ends_in_system_call(code);
}

static bool take_result(struct tracee *tracee, int64_t result)
{
    struct system_call *call = &tracee->call;
    if (tracee->mending == MENDING_TRANSFER)
        return take_piece(tracee, result);
    call->result = result;
    if (result == -EINTR && call_failed_by_waking(tracee->tid, call) && is_native_call(tracee))
        return restart(tracee);
    if (call_was_cut_short(tracee->tid, call, tracee->was_woken, monotonic_now() - tracee->began) &&
        is_native_call(tracee)) {
        begin_mending(tracee, MENDING_TRANSFER);
        tracee->moved = result;
        return move_rest(tracee);
    }
    tracee->mending = MENDING_NONE;
    return !will_restart(result);
}

static bool take_back(struct tracee *tracee)
{
    return tracee->mending &&
           end_call(tracee, tracee->mending == MENDING_TRANSFER ? tracee->moved : -EINTR);
}

static void begin_call(struct tracee *tracee)
{
    tracee->call = registers_call(&tracee->registers);
    if (tracee->has_stopped || !tracee->began)
        tracee->began = monotonic_now();
}

static struct stop take_call_stop(struct tracee *tracee)
{
    struct stop stop = {.kind = STOP_NOTHING};
    struct registers registers;
    tracee->is_in_call = !tracee->is_in_call;
    if (tracee->is_in_call && !tracee->mending && registers_get(tracee->tid, &tracee->registers)) {
        begin_call(tracee);
        tracee->call.is_starting = true;
        stop.kind = STOP_ENTRY;
    } else if (!tracee->is_in_call && registers_get(tracee->tid, &registers)) {
        tracee->call.is_starting = false;
        stop.has_returned = take_result(tracee, (int64_t)registers.value[REGISTER_RESULT]);
        tracee->was_woken = false;
    }
    return stop;
}

static bool is_felt(pid_t tid, int number)
{
    struct thread_status status = proc_status(tid);
    uint64_t bit = UINT64_C(1) << (number - 1);
    return status.caught & bit || !(status.ignored & bit || signal_is_ignored_by_default(number));
}

/* A thread that was seized in a call is first seen as that call ends. */
static struct stop take_other_stop(struct tracee *tracee, struct stop stop)
{
    if (!tracee->mending && !registers_get(tracee->tid, &tracee->registers))
        tracee->registers.known = 0;
    if (stop.is_felt || stop.kind == STOP_GROUP) {
        stop.has_returned = take_back(tracee);
    } else if (!tracee->has_stopped && tracee->registers.known && tracee->registers.call >= 0) {
        begin_call(tracee);
        stop.has_returned = take_result(tracee, tracee->call.result);
    }
    tracee->was_woken &= stop.kind != STOP_STILL;
    return stop;
}

struct stop tracee_take_stop(struct tracee *tracee, const siginfo_t *info)
{
    int number = info->si_status & 0xff, event = info->si_status >> 8;
    struct stop stop = {STOP_EVENT, .number = event};
    tracee->is_interrupted = false;
    tracee->is_group_stopped = event == PTRACE_EVENT_STOP && number != SIGTRAP;
    if (number == SYSTEM_CALL_STOP)
        stop = take_call_stop(tracee);
    else if (event == PTRACE_EVENT_STOP)
        stop = take_other_stop(
            tracee, (struct stop){.kind = tracee->is_group_stopped ? STOP_GROUP : STOP_STILL});
    else if (!event)
        stop = take_other_stop(
            tracee, (struct stop){STOP_SIGNAL, number, .is_felt = is_felt(tracee->tid, number)});
    else if (!tracee->has_stopped)
        tracee->is_in_call = true;
    tracee->has_stopped = true;
    return stop;
}

static void *signal_of(struct stop stop)
{
    return (void *)(intptr_t)(stop.kind == STOP_SIGNAL ? stop.number : 0);
}

void tracee_resume(struct tracee *tracee, struct stop stop)
{
    ptrace(stop.kind == STOP_GROUP ? PTRACE_LISTEN : PTRACE_SYSCALL, tracee->tid, NULL,
           signal_of(stop));
}

/* Letting go wakes it too, which would spoil a call that it is about to make. */
bool tracee_release(struct tracee *tracee, struct stop stop)
{
    const struct blocking_call *kind =
        tracee->is_in_call ? blocking_call(tracee->call.number) : NULL;
    bool must_stay = tracee->mending == MENDING_TRANSFER ||
                     (kind && (kind->waking >= WAKING_FAILS || kind->transfer));
    if (must_stay)
        tracee_resume(tracee, stop);
    else
        ptrace(PTRACE_DETACH, tracee->tid, NULL, signal_of(stop));
    return !must_stay;
}
