/* Each thread stops as each of its system calls starts and ends. So the registers of one that waits
 * are known already, and only a thread that runs its own code is interrupted for a sample. */
#include "attach/follower.h"
#include "base/units.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define PATIENCE (3 * SECOND) /* for a thread that has been told to stop */
#define RELISTING_TIME (200 * MILLISECOND)

enum {
    STOPS_PER_SWEEP = 16,
    ROUND_SHARE = 4, /* rounds of samples take at most this part of the time */
};

static volatile sig_atomic_t is_due;

static void on_alarm(int number)
{
    (void)number;
    is_due = true;
}

static struct raw_chunk identify(void *context, pid_t tid)
{
    const struct follower *follower = context;
    return watched_identify(follower->watched, tid);
}

static struct text stack_of(void *context, pid_t tid, bool is_whole)
{
    const struct followed *thread = followed_thread(context, tid);
    struct registers present;
    if (!thread || !thread->process->sampled)
        return NO_TEXT;
    return is_whole && registers_get(tid, &present)
               ? sampled_whole_stack(thread->process->sampled, tid, &present)
               : sampled_moment(thread->process->sampled, tid, &thread->tracee.registers);
}

static void take_report(struct follower *follower, const siginfo_t *info);

static void let_go_on(struct follower *follower, struct followed *thread, struct stop stop)
{
    thread->is_delayed = false;
    if (thread->process->sampled)
        tracee_resume(&thread->tracee, stop);
    else if (tracee_release(&thread->tracee, stop))
        family_remove(follower, thread);
}

static bool delays_write(struct follower *follower, struct followed *thread, struct stop stop)
{
    struct sampled *sampled = thread->process->sampled;
    const struct tracee *tracee = &thread->tracee;
    return stop.kind == STOP_ENTRY && sampled && sampled_is_asked(sampled) && !tracee->mending &&
           watched_writes_output(follower->watched, tracee->tid, &tracee->call) &&
           sampled_delays_write(sampled, tracee->tid, &tracee->registers);
}

/* The thread may be gone afterwards. */
static void end_delay(struct follower *follower, struct followed *thread)
{
    struct sampled *sampled = thread->process->sampled;
    if (!sampled || sampled_may_write(sampled, thread->tracee.tid))
        let_go_on(follower, thread, (struct stop){.kind = STOP_ENTRY});
}

/* Before the thread that has stopped goes on, all others of that process are let go. */
static void leave_at_once(struct follower *follower, struct followed_process *process,
                          const struct followed *stopped)
{
    id_list tids = {0};
    pid_t pid = process->pid;
    int64_t start = monotonic_now();
    family_leave(follower, process);
    family_list(follower, &tids);
    for (size_t i = 0; i < tids.count; i++) {
        struct followed *thread = followed_thread(follower, tids.items[i]);
        if (!thread || thread == stopped || thread->process->pid != pid || !thread->is_seized)
            continue;
        if (thread->is_delayed)
            end_delay(follower, thread);
        else
            tracee_interrupt(&thread->tracee);
        for (siginfo_t info; followed_thread(follower, tids.items[i]) &&
                             tracee_wait(tids.items[i], false, &info) &&
                             monotonic_now() - start < PATIENCE;)
            if (info.si_pid)
                take_report(follower, &info);
            else if (thread->tracee.is_interrupted)
                usleep(100);
            else
                tracee_interrupt(&thread->tracee);
    }
    free(tids.items);
}

static void take_entry(struct follower *follower, struct followed *thread)
{
    const char *notice;
    struct followed_process *conflict = conflict_of(follower, thread, &notice);
    watched_take_call(follower->watched, thread->tracee.tid, &thread->tracee.call);
    thread->serial++;
    if (conflict && conflict->sampled) {
        recorder_notice(follower->pool, notice, proc_status(conflict->pid).name);
        leave_at_once(follower, conflict, thread);
    }
}

static void record_stop(struct follower *follower, struct followed *thread, struct stop stop)
{
    const struct tracee *tracee = &thread->tracee;
    const struct system_call *call = &tracee->call;
    struct sampled *sampled = thread->process->sampled;
    sampled_stopped(sampled, tracee->tid, &tracee->registers);
    if (stop.has_returned && call->number == SYS_mmap && call->arguments[2] & PROT_EXEC &&
        !(call->arguments[3] & MAP_ANONYMOUS))
        sampled_has_new_code(sampled);
    if (stop.has_returned)
        watched_take_call(follower->watched, tracee->tid, call);
    if (stop.kind == STOP_SIGNAL)
        watched_take_signal(follower->watched, tracee->tid);
    if (tracee->registers.is_foreign) {
        recorder_notice(follower->pool, "32-bit programs not recorded",
                        proc_status(tracee->tid).name);
        family_leave(follower, thread->process);
    } else if (stop.kind == STOP_ENTRY) {
        take_entry(follower, thread);
    }
}

static void take_end(struct follower *follower, const siginfo_t *info)
{
    struct followed *thread = followed_thread(follower, info->si_pid);
    if (info->si_pid == follower->following->pid && follower->following->status < 0)
        follower->following->status =
            info->si_code == CLD_EXITED ? W_EXITCODE(info->si_status, 0) : info->si_status;
    if (thread)
        family_remove(follower, thread);
}

static void take_report(struct follower *follower, const siginfo_t *info)
{
    if (tracee_has_ended(info)) {
        take_end(follower, info);
        return;
    }
    struct followed *thread = followed_thread(follower, info->si_pid);
    thread = thread ? thread : family_add(follower, info->si_pid);
    if (info->si_status >> 8 == PTRACE_EVENT_EXEC) {
        /* Until then the kernel refuses all requests for a thread whose id has changed. */
        tracee_put_aside(info);
        thread = family_take_exec(follower, info->si_pid);
    }
    siginfo_t interruption = *info;
    interruption.si_status = PTRACE_EVENT_STOP << 8 | SIGTRAP;
    bool is_look = watched_is_for_look(follower->pool->control, info->si_pid, info->si_status);
    struct stop stop = tracee_take_stop(&thread->tracee, is_look ? &interruption : info);
    if (thread->process->sampled)
        record_stop(follower, thread, stop);
    if ((thread->is_delayed = delays_write(follower, thread, stop)))
        tracee_put_aside(info);
    else
        let_go_on(follower, thread, stop);
}

/* The kernel reports the first in its list that has stopped, so busy threads would starve the rest.
 * Now and then, all that have stopped are gathered before any goes on. */
static void sweep(struct follower *follower)
{
    ARRAY(siginfo_t) gathered = {0};
    for (siginfo_t info;
         gathered.count < follower->threads.count && tracee_wait(0, false, &info) && info.si_pid;) {
        *ARRAY_ADD(gathered) = info;
        if (!tracee_put_aside(&info))
            break;
    }
    for (size_t i = 0; i < gathered.count; i++)
        take_report(follower, &gathered.items[i]);
    free(gathered.items);
}

static void sample(struct follower *follower, struct followed *thread, uint32_t periods)
{
    struct followed_process *process = thread->process;
    struct tracee *tracee = &thread->tracee;
    if (process->round != follower->round)
        sampled_begin_round(process->sampled, periods);
    process->round = follower->round;
    if (thread->is_seized && !tracee->has_stopped && !tracee->is_interrupted)
        family_start(thread);
    if (!tracee->has_stopped)
        sampled_poll(process->sampled, tracee->tid);
    else if (tracee->is_group_stopped || tracee->is_in_call)
        sampled_still(process->sampled, tracee->tid, &tracee->registers,
                      tracee->is_group_stopped ? SERIAL_STOPPED : thread->serial);
    else if (!sampled_running(process->sampled, tracee->tid) && !tracee->is_interrupted &&
             !tracee->mending)
        tracee_interrupt(tracee);
}

/* The kernel tells nothing of those that are only polled. */
static void relist(struct follower *follower, struct followed *thread)
{
    pid_t tid = thread->tracee.tid;
    struct followed_process *process = thread->process;
    if (!process->sampled || !state_is_alive(proc_status(tid).state))
        family_remove(follower, thread);
    else if (tid == process->pid)
        *ARRAY_ADD(follower->joining) = tid;
}

static void take_round(struct follower *follower, uint32_t periods, bool relists)
{
    id_list tids = {0};
    int64_t now = monotonic_now();
    family_list(follower, &tids);
    follower->round++;
    for (size_t i = 0; i < tids.count; i++) {
        struct followed *thread = followed_thread(follower, tids.items[i]);
        tracee_mind_deadline(&thread->tracee, now);
        if (periods && thread->process->sampled && !(follower->pool->control->state & RAW_PAUSED))
            sample(follower, thread, periods);
        if (relists && !thread->is_seized)
            relist(follower, thread);
        else if (thread->is_delayed)
            end_delay(follower, thread);
    }
    free(tids.items);
}

/* Takes what comes before the next alarm. */
static void serve(struct follower *follower)
{
    siginfo_t info;
    for (unsigned stops = 1; !is_due; stops++) {
        bool joins = follower->joining.count && !follower->following->has_ended;
        if (joins ? stops % 2 : stops % STOPS_PER_SWEEP == 0 && follower->threads.count > 1)
            sweep(follower);
        else if (joins)
            family_join(follower, follower->joining.items[--follower->joining.count]);
        else if (tracee_wait(0, true, &info))
            take_report(follower, &info);
        else if (errno == ECHILD && follower->threads.count)
            pause();
        else if (errno == ECHILD)
            break;
    }
    is_due = false;
}

static void record_until_end(struct follower *follower, int64_t period)
{
    const struct raw_control *control = follower->pool->control;
    int64_t sampled_to = monotonic_now() - period / 2, rested = 0, listed = sampled_to;
    while (!follower->following->must_end && !(control->state & RAW_STOPPED) &&
           (follower->threads.count || follower->joining.count)) {
        int64_t now = monotonic_now(), periods = now < rested ? 0 : (now - sampled_to) / period;
        bool relists = now - listed > RELISTING_TIME;
        take_round(follower, (uint32_t)periods, relists);
        sampled_to += periods * period;
        listed = relists ? now : listed;
        rested = periods ? now + (monotonic_now() - now) * ROUND_SHARE : rested;
        serve(follower);
        if (!follower->joining.count)
            follower->following->has_begun = true;
    }
    follower->following->has_begun = true;
}

/* Our end does no harm to a thread that sleeps in a call. Any other is let go at a stop. */
static bool is_astir(struct followed *thread)
{
    struct tracee *tracee = &thread->tracee;
    if (!thread->is_seized || tracee->is_group_stopped)
        return false;
    struct thread_status status = proc_status(tracee->tid);
    if (status.state == 'R' && tracee->has_stopped && !tracee->is_in_call &&
        !tracee->is_interrupted)
        tracee_interrupt(tracee);
    return status.state == 'R' || status.state == 't';
}

static bool is_owed_care(struct follower *follower, bool is_patient)
{
    id_list tids = {0};
    bool is = false;
    family_list(follower, &tids);
    for (size_t i = 0; i < tids.count; i++) {
        struct followed *thread = followed_thread(follower, tids.items[i]);
        is |= thread->tracee.mending == MENDING_TRANSFER || (is_patient && is_astir(thread));
    }
    free(tids.items);
    return is;
}

static void leave_all(struct follower *follower)
{
    for (size_t i = 0; i < follower->processes.slot_count; i++)
        if (follower->processes.slots[i].value)
            family_leave(follower, (void *)(intptr_t)follower->processes.slots[i].value);
    follower->following->has_ended = true;
    for (int64_t start = monotonic_now();; take_round(follower, 0, true)) {
        if (!sampling_has_left(follower->sampling) || is_owed_care(follower, false))
            start = monotonic_now();
        else if (!is_owed_care(follower, monotonic_now() - start < PATIENCE))
            break;
        serve(follower);
    }
}

struct sampling *follow(struct following *following, struct pool *pool)
{
    struct follower follower = {following, .pool = pool};
    follower.sampling = sampling_new(pool, identify, &follower);
    follower.watched = watched_new_attached(pool, stack_of, &follower);
    family_join(&follower, following->pid);

    /* Timeouts are minded, and the end is seen to, even if samples are rare. */
    int64_t period = SECOND / pool->control->sample_hz;
    int64_t beat = period / ((period + 10 * MILLISECOND - 1) / (10 * MILLISECOND));
    struct timeval interval = {.tv_usec = beat / MICROSECOND};
    sigset_t alarm;
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL);
    pthread_sigmask(SIG_UNBLOCK, &alarm, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){interval, interval}, NULL);
    record_until_end(&follower, period);
    leave_all(&follower);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    return follower.sampling;
}
