/* A stack, and counters, for each fiber. */
#include "probes/core/internal.h"
#include "probes/runtimes/ruby/ruby.h"

#include <stdlib.h>

PROBE_LOCAL struct fiber *ruby_fiber;
/* By context: the fibers that are waiting in some call. */
static struct probe_table waiting;
static struct fiber *spare;
static reader *thread_name;
/* With M:N threads, each of Ruby's keeps its running fiber under this key. */
static int fiber_key = -1;

static struct fiber *waiting_at(const struct rb_context *context)
{
    return (struct fiber *)probe_table_get(&waiting, (uintptr_t)context);
}

static struct fiber *fiber_new(const struct rb_context *context)
{
    struct fiber *fiber = spare ? spare : probe_keep(sizeof *fiber);
    if (fiber) {
        spare = fiber->next_spare;
        memset(fiber, 0, offsetof(struct fiber, raised));
        fiber->context = context;
    }
    return fiber;
}

static void fiber_free(struct fiber *fiber)
{
    if (waiting_at(fiber->context) == fiber)
        probe_table_put(&waiting, (uintptr_t)fiber->context, 0);
    fiber->next_spare = spare;
    spare = fiber;
}

/* A fiber that was dropped half-way is collected, and another then has its address. */
static bool is_resumed(const struct fiber *fiber, const struct rb_event *event)
{
    uintptr_t key = fiber->stack.top->key;
    return fiber->is_root ||
           (key >= (uintptr_t)event->frame &&
            key < (uintptr_t)(event->context->stack + event->context->stack_size));
}

static void leave_for(struct probe_thread *thread, struct fiber *next, bool is_over)
{
    struct fiber *last = ruby_fiber;
    if (is_over) {
        probe_finish_fiber(thread, &next->stack);
        fiber_free(last);
    } else {
        probe_switch(thread, &last->stack, &next->stack);
        last->thread = thread->number;
        if (waiting_at(last->context) != last)
            probe_table_put(&waiting, (uintptr_t)last->context, (uintptr_t)last);
    }
    ruby_fiber = next;
    /* The reader keeps counters by fiber, so it needs them afresh. */
    thread->counted &= (1U << MEASURE_ALLOCATIONS) - 1;
}

static bool switch_to(struct probe_thread *thread, const struct rb_event *event)
{
    if (!ruby_fiber) {
        if ((ruby_fiber = fiber_new(event->context)))
            ruby_fiber->is_root = true;
        return ruby_fiber;
    }
    struct fiber *next = waiting_at(event->context);
    if (next && next->thread != thread->number)
        next = NULL;
    if (next) {
        bool resumes = is_resumed(next, event);
        leave_for(thread, next, !ruby_fiber->is_root && !probe_depth(thread));
        if (resumes)
            return true;
    }
    bool is_over = next || (!ruby_fiber->is_root && !probe_depth(thread));
    if ((next = fiber_new(event->context)))
        leave_for(thread, next, is_over);
    return next;
}

static void set_running(struct fiber *fiber)
{
    if (fiber_key >= 0)
        ruby.rb_internal_thread_specific_set(ruby.rb_thread_current(), fiber_key, fiber);
}

bool fiber_switch(struct probe_thread *thread, const struct rb_event *event)
{
    bool has_switched = switch_to(thread, event);
    if (ruby_fiber)
        ruby_fiber->runner = probe_current;
    set_running(ruby_fiber);
    return has_switched;
}

/* The event comes in the fiber that now runs. Only the one just before it is sure to exist. */
void fiber_parked(const struct rb_context *context)
{
    bool is_known = ruby_fiber && ruby_fiber->context == context && !ruby_is_asleep;
    struct probe_thread *thread = is_known ? probe_begin() : NULL;
    if (!thread)
        return;
    if (probe_depth(thread) && timeline_is_on(thread) && !standby_is_stale(thread))
        probe_stand(thread, ruby_position(thread, context->frame));
    probe_end(thread);
}

/* Older versions of the gem keep it in the task, and newer ones in the fiber. */
void fiber_find_name(struct probe_thread *thread)
{
    ruby_fiber->is_name_known = true;
    rb_value task = ruby_fiber->is_root ? ruby.nil
                                        : ruby.rb_thread_local_aref(ruby.rb_thread_current(),
                                                                    ruby.rb_intern("async_task"));
    if (task == ruby.nil)
        return;
    struct bytes given =
        bytes_of(ruby.rb_attr_get(ruby.rb_fiber_current(), ruby.rb_intern("@annotation")));
    given = given.size ? given : bytes_of(field_of(task, "annotation"));
    if (!given.size)
        return;
    struct value_text name;
    value_text_start(&name);
    format_message(&name, given.data, given.size);
    name.text[name.size] = '\0';
    probe_note((struct raw_note){.kind = NOTE_THREAD_NAME, .id = thread->stack.fiber}, name.text,
               NULL);
    ruby_fiber->has_name = true;
}

static void forget_fiber(void)
{
    set_running(NULL);
    if (ruby_fiber)
        fiber_free(ruby_fiber);
    ruby_fiber = NULL;
}

void fibers_aside(void (*work)(void))
{
    struct fiber *running = ruby_fiber;
    ruby_fiber = NULL;
    work();
    forget_fiber();
    set_running(ruby_fiber = running);
}

bool fibers_are_shared(void)
{
    return fiber_key >= 0;
}

static void forget_thread(void)
{
    forget_fiber();
    probe_finish_thread();
}

/* Ruby may give a system thread that it has finished with to another of its own. */
void fibers_thread_begin(const struct rb_event *event)
{
    if (probe_current)
        probe_current->is_named = true;
    forget_thread();
    if (fiber_key < 0)
        return;
    /* Made so, it is not ended with the system's thread. */
    struct probe_shelter shelter;
    probe_shelter(&shelter);
    if ((probe_current = thread_new()))
        fiber_switch(probe_current, event);
    probe_unshelter(&shelter);
}

void fibers_thread_end(void)
{
    char name[NAME_SIZE];
    copy_text(read_by(&thread_name, ruby.rb_thread_current(), "name"), name, sizeof name);
    struct probe_thread *thread = *name ? calls_resume() : NULL;
    if (thread) {
        probe_name_thread(thread, name);
        probe_end(thread);
    }
    /* Newer versions report the exception after this event. */
    if (!ruby_fiber || !ruby_fiber->has_failed)
        forget_thread();
}

/* M:N threads take turns on the system's, so the probe's state for each must go with it. A thread
 * with no fiber, as those of other Ractors are, uses that of the system's thread. */
static void on_resumed(uint32_t event, const rb_value *thread, void *context)
{
    (void)event, (void)context;
    static PROBE_LOCAL struct probe_thread *systems;
    struct fiber *fiber = ruby.rb_internal_thread_specific_get(*thread, fiber_key);
    if (!ruby_fiber)
        systems = probe_current;
    probe_current = fiber ? fiber->runner : systems;
    ruby_fiber = fiber;
    if (!fiber)
        systems = NULL;
}

void fibers_start(void)
{
    enum {
        THREAD_RESUMED = 4
    };
    const char *many_to_few = getenv("RUBY_MN_THREADS");
    /* It is looked up before the program can define another. */
    read_by(&thread_name, ruby.rb_thread_current(), "name");
    if (many_to_few && strtol(many_to_few, NULL, 10) > 0 && ruby.rb_internal_thread_specific_get) {
        fiber_key = ruby.rb_internal_thread_specific_key_create();
        ruby.rb_internal_thread_add_event_hook(on_resumed, THREAD_RESUMED, NULL);
    }
}
