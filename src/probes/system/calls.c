/* Takes each system call that is seen, however that was. */
#include "probes/system/internal.h"

#include <errno.h>

PROBE_LOCAL unsigned system_calls_seen;

/* Guarded by the process's lock. After a fork they are still the parent's to amend. */
static struct connects connects;
static uint32_t connects_process;

struct call {
    struct system_work work;
    const long *request;
    long result;
    bool is_ahead;
};

static bool may_be_connecting(int descriptor)
{
    return connects_process == probe.number && connects_may_have(&connects, descriptor);
}

static void lock_connects(struct probe_shelter *shelter)
{
    probe_lock(shelter);
    if (connects_process != probe.number && connects.count)
        memset(&connects, 0, sizeof connects);
    connects_process = probe.number;
}

/* Sets `request` to NULL unless the call makes an event. */
static void describe_aside(void *context)
{
    struct call *call = context;
    const struct system_source *source = &call->work.source;
    bool is_taken = false;
    if ((call->request[0] == SYS_connect || call->request[0] == SYS_getsockopt) &&
        may_be_connecting((int)call->request[1])) {
        struct probe_shelter shelter;
        lock_connects(&shelter);
        is_taken = call->is_ahead
                       ? connects_have(&connects, source, (int)call->request[1])
                       : connects_take_call(&connects, source, call->request, call->result);
        probe_unlock(&shelter);
    }
    if (is_taken || !system_describe(call->work.draft, source, call->request, call->result))
        call->request = NULL;
}

static void add_connect(struct call *call)
{
    struct probe_shelter shelter;
    call->work.draft->head.error = EINPROGRESS;
    struct held_event event = work_record_held(&call->work);
    lock_connects(&shelter);
    connects_add(&connects, &call->work.source, (int)call->request[1], event);
    probe_unlock(&shelter);
}

/* Those for files are many, and take little stack. */
static void take_call(struct call *call)
{
    struct system_work *work = &call->work;
    long number = call->request[0];
    bool is_exec = number == SYS_execve || number == SYS_execveat;
    if (!work_begin(work))
        return;
    if (is_exec)
        children_withdraw_exec(work);
    if (files_have_call(number))
        describe_aside(call);
    else
        probe_aside(describe_aside, call);
    if (call->request && number == SYS_connect && connect_goes_on(call->result))
        add_connect(call);
    else if (call->request)
        work_record(work);
    if (is_exec)
        children_restate_exec(work);
    work_end(work);
}

/* The frequent calls that make no event are turned away cheaply. */
static bool is_idle(const kernel_request request, long result)
{
    switch (request[0]) {
    case SYS_newfstatat:
    case SYS_statx:
        return !result && (!request[2] || !*(const char *)request[2]);
    case SYS_getsockopt:
        return !may_be_connecting((int)request[1]);
    case SYS_wait4:
        return result <= 0 || children_are_spawning();
    case SYS_waitid:
        return result || children_are_spawning();
    default:
        return !system_call_matters(request[0]);
    }
}

void system_saw_call(const kernel_request request, long result)
{
    static atomic_bool has_ring;
    system_calls_seen++;
    if (!system_is_recorded())
        return;
    if (request[0] == SYS_io_uring_setup && result >= 0 && !atomic_exchange(&has_ring, true))
        probe_notice(SYSTEM_RING_NOTICE, program_invocation_short_name);
    if (!is_idle(request, result))
        take_call(&(struct call){.request = request, .result = result});
}

void system_saw_function(unsigned seen, const kernel_request request, long result)
{
    if (seen == system_calls_seen)
        system_saw_call(request, result < 0 ? -errno : result);
}

void calls_before_connect(const kernel_request request)
{
    take_call(&(struct call){.request = request, .result = -EINPROGRESS, .is_ahead = true});
}

/* -1 stands for all. A child of vfork closes only its own copies. */
static void close_connects(int descriptor)
{
    struct probe_shelter shelter;
    struct system_source source = {.pid = probe.pid};
    if (!forks_check() || process_is_borrowed())
        return;
    lock_connects(&shelter);
    if (descriptor < 0)
        connects_close_all(&connects, &source);
    else
        connects_close(&connects, &source, descriptor);
    probe_unlock(&shelter);
}

void system_before_close(int descriptor)
{
    if (may_be_connecting(descriptor))
        close_connects(descriptor);
}

void system_before_end(void)
{
    if (connects_process == probe.number && connects.count)
        close_connects(-1);
}
