#include "attach/blocking.h"
#include "attach/follower.h"
#include "attach/refusal.h"
#include "attach/transfer.h"
#include "attach/waits.h"
#include "base/units.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <unistd.h>

#define LONG_SLEEP (20 * MILLISECOND)

enum {
    OPTIONS = PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC
};

static struct followed_process *process_of(struct follower *follower, pid_t pid)
{
    int64_t *known = map_at(&follower->processes, (uint64_t)pid);
    if (!*known) {
        struct followed_process *process = xcalloc(1, sizeof *process);
        *process = (struct followed_process){pid, .is_traced = true};
        if (!follower->following->has_ended)
            process->sampled = sampled_new(follower->sampling, pid, true);
        *known = (int64_t)(intptr_t)process;
    }
    return (struct followed_process *)(intptr_t)*known;
}

static struct followed *add_thread(struct follower *follower, struct followed_process *process,
                                   pid_t tid)
{
    struct followed *thread = xcalloc(1, sizeof *thread);
    *thread = (struct followed){.tracee.tid = tid, .process = process};
    *map_at(&follower->threads, (uint64_t)tid) = (int64_t)(intptr_t)thread;
    process->threads++;
    return thread;
}

struct followed *family_add(struct follower *follower, pid_t tid)
{
    pid_t pid = proc_status(tid).pid;
    struct followed *thread = add_thread(follower, process_of(follower, pid ? pid : tid), tid);
    thread->is_seized = thread->tracee.has_stopped = true;
    if (thread->process->sampled)
        watched_process(follower->watched, tid);
    return thread;
}

void family_leave(struct follower *follower, struct followed_process *process)
{
    if (!process->sampled)
        return;
    sampled_free(process->sampled);
    process->sampled = NULL;
    watched_forget(follower->watched, process->pid);
}

static void drop_if_empty(struct follower *follower, struct followed_process *process)
{
    if (process->threads)
        return;
    family_leave(follower, process);
    map_remove(&follower->processes, (uint64_t)process->pid);
    free(process);
}

void family_remove(struct follower *follower, struct followed *thread)
{
    struct followed_process *process = thread->process;
    pid_t tid = thread->tracee.tid;
    if (process->sampled)
        sampled_forget(process->sampled, tid);
    if (tid != process->pid)
        watched_forget(follower->watched, tid);
    map_remove(&follower->threads, (uint64_t)tid);
    free(thread);
    process->threads--;
    drop_if_empty(follower, process);
}

struct followed *family_take_exec(struct follower *follower, pid_t pid)
{
    unsigned long former = (unsigned long)pid;
    ptrace(PTRACE_GETEVENTMSG, pid, NULL, &former);
    struct followed *thread = followed_thread(follower, pid);
    struct followed *executing = followed_thread(follower, (pid_t)former);
    if (executing && executing != thread) {
        thread->tracee = executing->tracee;
        thread->tracee.tid = pid;
        family_remove(follower, executing);
    }
    if (thread->process->sampled) {
        family_leave(follower, thread->process);
        thread->process->sampled = sampled_new(follower->sampling, pid, true);
        watched_begin_program(follower->watched, pid);
    }
    return thread;
}

void family_list(const struct follower *follower, id_list *tids)
{
    tids->count = 0;
    for (size_t i = 0; i < follower->threads.slot_count; i++)
        if (follower->threads.slots[i].value)
            *ARRAY_ADD(*tids) = (pid_t)follower->threads.slots[i].key;
}

/* What a driver or a file system does when it is woken is not known, so that is waited out. */
void family_start(struct followed *thread)
{
    struct waits waits = {0};
    struct system_call call;
    struct registers registers;
    pid_t tid = thread->tracee.tid;
    bool is_blocked = waits_read_call(&waits, tid, &call, &registers) && call.number >= 0;
    const struct blocking_call *kind = is_blocked ? blocking_call(call.number) : NULL;
    int64_t ran =
        kind && kind->waking > WAKING_FAILS && call_timeout(tid, &call) ? proc_last_ran(tid) : 0;
    thread->tracee.began = ran && monotonic_now() - ran > LONG_SLEEP ? ran : 0;
    if (!is_blocked || (kind && kind->waking != WAKING_UNKNOWN) || proc_status(tid).state != 'S')
        tracee_interrupt(&thread->tracee);
    waits_free(&waits);
}

static void refuse(struct follower *follower, struct followed_process *process, pid_t tid)
{
    struct error cause = {0};
    refusal_explain(tid, &cause);
    recorder_notice(follower->pool, "processes whose output and system events were not recorded",
                    cause.message);
    if (process->pid == follower->following->pid)
        follower->following->refusal = cause;
    process->is_traced = false;
}

/* A thread that a seized one has started is ours already. One of io_uring's cannot be traced. */
static bool join_thread(struct follower *follower, struct followed_process *process, pid_t tid)
{
    struct thread_status status = proc_status(tid);
    struct tracee tracee = {0};
    if (!state_is_alive(status.state) || status.tracer == gettid())
        return false;
    bool is_seized = process->is_traced && tracee_seize(&tracee, tid, OPTIONS);
    if (!is_seized && process->is_traced && (errno != EPERM || process->threads))
        return false;
    if (!is_seized && process->is_traced)
        refuse(follower, process, tid);
    struct followed *thread = add_thread(follower, process, tid);
    if ((thread->is_seized = is_seized))
        family_start(thread);
    return true;
}

void family_join(struct follower *follower, pid_t pid)
{
    if (pid == follower->following->spared)
        return;
    bool is_new = !map_get(&follower->processes, (uint64_t)pid);
    struct followed_process *process = process_of(follower, pid);
    id_list ids = {0};
    if (is_new) {
        watched_begin_program(follower->watched, pid);
        sampled_prepare(process->sampled);
        if (!follower->threads.count)
            sampled_await_language(process->sampled);
    }
    for (bool has_grown = true; has_grown && process->sampled;) {
        has_grown = false;
        proc_threads(&ids, pid);
        for (size_t i = 0; i < ids.count; i++)
            if (!followed_thread(follower, ids.items[i]))
                has_grown |= join_thread(follower, process, ids.items[i]) && process->is_traced;
    }
    drop_if_empty(follower, process);
    proc_children(&ids, pid);
    for (size_t i = 0; i < ids.count; i++)
        if (!map_get(&follower->processes, (uint64_t)ids.items[i]))
            *ARRAY_ADD(follower->joining) = ids.items[i];
    free(ids.items);
}
