/* A blocked thread is read from /proc and from its memory, and that counts if it has not run
 * meanwhile. Only the others are stopped, and those whose stacks need more registers. */
#include "attach/blocking.h"
#include "attach/language.h"
#include "attach/refusal.h"
#include "attach/stops.h"
#include "attach/waits.h"
#include "attach/walk.h"

#include <errno.h>

enum {
    TRIES = 3,
    TORN_TRIES = 8
};

struct taking {
    struct target *target;
    struct snapshot *snapshot;
    struct waits waits;
    ARRAY(struct stop_request) stops;
    ARRAY(size_t) stopped; /* the index of each of those threads */
    pid_t signalled;       /* see snapshot_take_signalled */
    uint64_t context;
    bool is_refused;
};

/* A call that fails when it is woken can be made again, but its timeout would then start anew. */
static bool may_be_woken(const struct system_call *call, char state)
{
    const struct blocking_call *kind = blocking_call(call->number);
    if (state != 'S' || !kind)
        return state == 'T';
    return kind->waking == WAKING_RESUMES ||
           (kind->waking == WAKING_FAILS_MILLISECONDS &&
            (int32_t)call->arguments[kind->timeout_at] < 0) ||
           (kind->waking == WAKING_FAILS_TIMESPEC && !call->arguments[kind->timeout_at]);
}

static void ask_to_stop(struct taking *taking, const struct snapshot_thread *thread)
{
    *ARRAY_ADD(taking->stops) =
        (struct stop_request){thread->tid, .is_running = thread->state == 'R'};
    *ARRAY_ADD(taking->stopped) = (size_t)(thread - taking->snapshot->threads.items);
}

/* Yama allows this much. */
static void read_kernel_function(struct taking *taking, struct snapshot_thread *thread)
{
    struct buffer *name = &taking->waits.file;
    if (thread->state != 'R' && proc_read(name, thread->tid, "wchan") && name->size > 1)
        thread->wait.call = observer_keep(taking->target->observer, buffer_text(name));
    taking->is_refused = true;
}

static void take_status(struct taking *taking, const struct thread_status *status,
                        struct snapshot_thread *thread)
{
    thread->inner_tid = status->inner_tid;
    thread->name = observer_keep(taking->target->observer, text_of(status->name));
    thread->state = status->state;
    thread->wait = (struct snapshot_wait){0};
    thread->frames.count = 0;
    thread->cut = NULL;
}

static bool look_at_handler(struct taking *taking, struct snapshot_thread *thread)
{
    struct target *target = taking->target;
    struct registers registers;
    if (!registers_at_signal(target, taking->context, &registers))
        return false;
    struct thread_status status = proc_status(thread->tid);
    struct system_call call = registers_call(&registers);
    take_status(taking, &status, thread);
    walk_stack(target, &registers, thread);
    thread->state =
        registers.value[REGISTER_RESULT] == (uint64_t)-EINTR || call.number >= 0 ? 'S' : 'R';
    waits_describe(&taking->waits, target, &call, &registers, thread);
    language_read(target, thread);
    return true;
}

static void look_at(struct taking *taking, struct snapshot_thread *thread)
{
    struct target *target = taking->target;
    struct thread_status status = proc_status(thread->tid);
    struct system_call call;
    struct registers registers;
    for (int tries = 0; tries < TRIES; tries++) {
        take_status(taking, &status, thread);
        if (!state_is_alive(status.state))
            return;
        if (target->refusal || !waits_read_call(&taking->waits, thread->tid, &call, &registers)) {
            if (!target->refusal && errno != EPERM && errno != EACCES)
                break;
            read_kernel_function(taking, thread);
            return;
        }
        bool needs_stop = !walk_stack(target, &registers, thread) && !status.tracer &&
                          may_be_woken(&call, status.state);
        waits_describe(&taking->waits, target, &call, &registers, thread);
        if (!needs_stop)
            language_read(target, thread);
        uint64_t switches = status.switches;
        status = proc_status(thread->tid);
        if (status.state != 'R' && status.state == thread->state && status.switches == switches) {
            if (needs_stop)
                ask_to_stop(taking, thread);
            return;
        }
    }
    take_status(taking, &status, thread);
    thread->state = 'R';
    ask_to_stop(taking, thread);
}

static void look_at_stopped(void *context, size_t index, const struct registers *registers)
{
    struct taking *taking = context;
    struct snapshot_thread *thread = &taking->snapshot->threads.items[taking->stopped.items[index]];
    if (!thread->frames.count || thread->frames.items->stack != registers->value[REGISTER_SP])
        thread->wait = (struct snapshot_wait){0};
    walk_stack(taking->target, registers, thread);
    language_read(taking->target, thread);
}

static void stop_the_rest(struct taking *taking)
{
    if (taking->stops.count)
        walk_prepare(taking->target);
    stops_make(taking->stops.items, taking->stops.count, look_at_stopped, taking);
    for (size_t i = 0; i < taking->stops.count; i++) {
        struct snapshot_thread *thread = &taking->snapshot->threads.items[taking->stopped.items[i]];
        int failure = taking->stops.items[i].failure;
        if (failure && !state_is_alive(proc_status(thread->tid).state))
            thread->state = 0;
        else if (failure && !thread->frames.count)
            thread->cut = failure == ETIMEDOUT ? "it did not stop in time"
                                               : "it is running, and may not be stopped";
        else if (failure)
            language_read(taking->target, thread);
        taking->is_refused |= thread->state && failure && failure != ETIMEDOUT;
    }
}

static void look_again_at_torn(struct taking *taking)
{
    for (int tries = 0; tries <= TORN_TRIES; tries++) {
        taking->stops.count = taking->stopped.count = 0;
        for (size_t i = 0; i < taking->snapshot->threads.count; i++) {
            struct snapshot_thread *thread = &taking->snapshot->threads.items[i];
            if (thread->is_torn && tries < TORN_TRIES)
                look_at(taking, thread);
            else if (thread->is_torn)
                error_set(&taking->target->remark, "the %s frames of thread %d could not be read",
                          taking->target->language->name, thread->tid);
        }
        stop_the_rest(taking);
    }
}

static void drop_ended(struct snapshot *snapshot)
{
    size_t count = 0;
    for (size_t i = 0; i < snapshot->threads.count; i++) {
        if (state_is_alive(snapshot->threads.items[i].state))
            snapshot->threads.items[count++] = snapshot->threads.items[i];
        else
            free(snapshot->threads.items[i].frames.items);
    }
    snapshot->threads.count = count;
}

static void look_at_all(struct taking *taking)
{
    id_list ids = {0};
    proc_threads(&ids, taking->target->pid);
    for (size_t i = 0; i < ids.count; i++) {
        *ARRAY_ADD(taking->snapshot->threads) = (struct snapshot_thread){.tid = ids.items[i]};
        struct snapshot_thread *thread = ARRAY_LAST(taking->snapshot->threads);
        if (thread->tid != taking->signalled || !look_at_handler(taking, thread))
            look_at(taking, thread);
    }
    free(ids.items);
    stop_the_rest(taking);
    look_again_at_torn(taking);
    drop_ended(taking->snapshot);
    snapshot_add_goroutines(taking->target, taking->snapshot);
}

bool snapshot_take_signalled(struct target *target, pid_t tid, uint64_t context,
                             struct snapshot *snapshot, struct error *error)
{
    struct taking taking = {target, snapshot, .waits.is_thorough = true, .signalled = tid, context};
    target_refresh(target);
    language_recognise(target);
    if (target->language && target->language->read && !target->refusal)
        language_open(target);
    pid_t tracer = proc_status(target->live_tid).tracer;
    look_at_all(&taking);
    bool lives = snapshot->threads.count;
    if (lives && (taking.is_refused || tracer))
        refusal_explain(target->live_tid, &snapshot->refusal);
    if (lives && !tid)
        language_ask(target, snapshot);
    waits_find_deadlocks(&taking.waits, target, tid, snapshot);
    language_mark_background(target, snapshot);
    waits_free(&taking.waits);
    free(taking.stops.items);
    free(taking.stopped.items);
    return lives || FAIL(error, "process %d ended while it was being looked at", target->pid);
}

bool snapshot_take(struct target *target, struct snapshot *snapshot, struct error *error)
{
    bool lives = snapshot_take_signalled(target, 0, 0, snapshot, error);
    snapshot_name_frames(target->observer, snapshot);
    return lives;
}

void snapshot_free(struct snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->threads.count; i++)
        free(snapshot->threads.items[i].frames.items);
    free(snapshot->threads.items);
    free(snapshot->deadlocks.items);
    *snapshot = (struct snapshot){0};
}

struct snapshot_thread *snapshot_thread(struct snapshot *snapshot, pid_t inner_tid)
{
    for (size_t i = 0; inner_tid && i < snapshot->threads.count; i++)
        if (snapshot->threads.items[i].inner_tid == inner_tid)
            return &snapshot->threads.items[i];
    return NULL;
}

const char *snapshot_state_name(char state)
{
    return state == 'R'   ? "running"
           : state == 'D' ? "uninterruptible"
           : state == 'T' ? "stopped"
           : state == 't' ? "traced"
                          : "waiting";
}
