/* In a pause the interpreter has no hooks for calls. It has no word that the recorder could safely
 * change, so each thread looks for `resume` itself: whenever it takes the interpreter's lock, as
 * after any wait, and on a timer while it computes. It then asks for a postponed job, which is how
 * a profiler gets to run from a signal handler. */
#include "probes/runtimes/ruby/ruby.h"
#include "probes/runtimes/shared/imports.h"
#include "probes/unwind/sampler.h"

#include <pthread.h>

enum {
    IS_BLOCK_METHOD = 0x40, /* in a frame's flags: it was made by define_method */
    OTHER_THREADS = 1 | 2,  /* interrupts: a switch to one, and an exception from one */
    JOBS_AND_SIGNALS = 4 | 8,
};

atomic_bool ruby_is_asleep;
PROBE_LOCAL const struct rb_context *ruby_heard_context;
static PROBE_LOCAL bool is_ticking;

/* The rehearsal runs Ruby code, which would swallow what another thread raises in this one. Jobs
 * and signals are masked in any job, which shows that the mask is where it is thought to be. */
static void wake(void *unused)
{
    (void)unused;
    struct rb_context *context = (struct rb_context *)ruby_heard_context;
    if (!ruby_is_asleep || !context || standby_is_on(probe.control))
        return;
    uint32_t mask = context->interrupt_mask;
    bool can_mask = (mask & JOBS_AND_SIGNALS) == JOBS_AND_SIGNALS && mask < 0x100;
    if (can_mask)
        context->interrupt_mask |= OTHER_THREADS;
    ruby_is_asleep = false;
    ruby_hear_calls();
    if (can_mask)
        context->interrupt_mask = mask;
}

static void look(void)
{
    if (ruby_is_asleep && !standby_is_on(probe.control) && ruby_heard_context && !ruby_has_ended)
        ruby.rb_postponed_job_register_one(0, wake, NULL);
}

static int lock_mutex(pthread_mutex_t *mutex)
{
    if (ruby_is_asleep && ruby_heard_context && !probe_sheltered) {
        if (!is_ticking)
            is_ticking = true, sampler_tick(look);
        look();
    }
    return pthread_mutex_lock(mutex);
}

static bool can_wake(void)
{
    static bool hears_locks;
    hears_locks = hears_locks || import_replace((const void *)ruby.rb_thread_current,
                                                "pthread_mutex_lock", (void *)lock_mutex);
    return hears_locks && (is_ticking || (is_ticking = sampler_tick(look)));
}

bool ruby_rest(void)
{
    if (ruby_is_asleep || !standby_may_join(SLEEPER_RUBY))
        return false;
    if (fibers_are_shared() || !can_wake())
        standby_refuse();
    if (!standby_join(SLEEPER_RUBY))
        return false;
    calls_hear(false);
    ruby_is_asleep = true;
    return true;
}

static void adopt_frame(struct probe_thread *thread, const struct rb_context *context,
                        const struct rb_frame *frame)
{
    if (!frame->pc || !is_internal((rb_value)frame->iseq, INTERNAL_ISEQ))
        return;
    struct rb_event event = {.context = context, .frame = frame, .self = frame->self};
    uintptr_t key = (uintptr_t)frame;
    const struct method *method = NULL;
    uint32_t type = frame->iseq->body->type;
    if (type == ISEQ_MAIN || type == ISEQ_TOP) {
        method = method_of_file(frame->iseq);
        key = file_key(frame->iseq, frame_caller(frame));
    } else if (type == ISEQ_METHOD || (type == ISEQ_BLOCK && *frame->ep & IS_BLOCK_METHOD)) {
        method = method_of_event(thread, &event, KIND_METHOD);
    } else if (type == ISEQ_BLOCK && !thread->stack.top->place) {
        method = method_of_event(thread, &event, KIND_BLOCK);
        key |= KIND_BLOCK;
    }
    if (method && method->has_frame)
        standby_adopt(thread, method->function, key, method->is_own,
                      ruby_position(thread, frame_caller(frame)))
            ->code = method->file;
}

/* The outermost frame is a dummy. */
static void adopt(struct probe_thread *thread, const struct rb_context *context,
                  const struct rb_frame *innermost)
{
    const char *end = (const char *)(context->stack + context->stack_size);
    size_t size = (size_t)((const char *)frame_caller(innermost) - (const char *)innermost);
    for (const char *frame = end - 2 * size; frame >= (const char *)innermost; frame -= size)
        adopt_frame(thread, context, (const struct rb_frame *)frame);
    standby_adopted(thread);
}

void ruby_catch_up(struct probe_thread *thread, const struct rb_event *event)
{
    ruby_fiber->raised_count = 0;
    standby_cut(thread);
    if (event && !ruby_is_asleep)
        adopt(thread, event->context,
              event->kind & (EVENT_CALL | EVENT_BLOCK_CALL) ? frame_caller(event->frame)
                                                            : event->frame);
}

bool ruby_see(void)
{
    const struct rb_context *context = ruby_heard_context;
    struct probe_thread *thread = UNLIKELY(probe.round) && context ? probe_begin() : NULL;
    if (!thread)
        return false;
    struct rb_event event = {.context = context, .frame = context->frame};
    bool is_stale =
        ((ruby_fiber && ruby_fiber->context == context) || fiber_switch(thread, &event)) &&
        standby_is_stale(thread);
    if (is_stale) {
        ruby_catch_up(thread, NULL);
        adopt(thread, context, context->frame);
    }
    probe_end(thread);
    return is_stale;
}
