/* What happens at each of the interpreter's events. */
#include "probes/core/lines.h"
#include "probes/runtimes/ruby/ruby.h"
#include "probes/runtimes/shared/uncaught.h"

uint64_t ruby_hidden_cost;
bool ruby_has_ended;
/* The instruction at which a method or block returns of its own accord. */
static rb_value leave_instruction;
/* Until the program's first file, Ruby is only loading RubyGems. */
static bool has_begun;
static rb_value (*load)(int count, rb_value *arguments, rb_value self);
static rb_value (*require)(rb_value self, rb_value name);
static rb_value (*require_relative)(rb_value self, rb_value name);

static inline uintptr_t address_of(const struct probe_frame *frame)
{
    return frame->key & ~(uintptr_t)KIND_MASK;
}

static inline __attribute__((always_inline)) struct probe_thread *
begin(const struct rb_event *event)
{
    struct probe_thread *thread = probe_begin();
    if (UNLIKELY(!thread))
        return NULL;
    if (UNLIKELY(!ruby_fiber || ruby_fiber->context != event->context) &&
        !fiber_switch(thread, event)) {
        probe_end(thread);
        return NULL;
    }
    if (UNLIKELY(probe.options & RAW_OPTION_ALLOCATIONS))
        allocations_report(thread);
    if (UNLIKELY(standby_is_stale(thread)))
        ruby_catch_up(thread, event);
    return thread;
}

/* Objects that the probe has made since `begin` are forgotten. */
static inline void end(struct probe_thread *thread)
{
    ruby_fiber->counters[COUNT_OBJECTS] = thread->counters[MEASURE_ALLOCATIONS];
    probe_end(thread);
}

struct probe_thread *calls_resume(void)
{
    struct probe_thread *thread = ruby_fiber ? probe_begin() : NULL;
    if (thread && standby_is_stale(thread))
        ruby_catch_up(thread, NULL);
    if (thread && probe.options & RAW_OPTION_ALLOCATIONS)
        allocations_report(thread);
    return thread;
}

void calls_leave_below(struct probe_thread *thread, uintptr_t address,
                       const struct value_text *cause)
{
    while (probe_depth(thread) && address_of(thread->stack.top) < address) {
        if (cause) {
            exception_stand(thread, NULL);
            probe_threw(thread, cause->text, cause->size);
        }
        if (cause || (thread->stack.top->key & KIND_MASK) == KIND_FILE)
            probe_leave(thread);
        else
            probe_abandon(thread);
    }
}

static inline void catch_up(struct probe_thread *thread, uintptr_t address)
{
    if (UNLIKELY(address_of(thread->stack.top) < address) && probe_depth(thread))
        calls_leave_below(thread, address,
                          ruby_fiber->raised_count
                              ? &ruby_fiber->raised[ruby_fiber->raised_count - 1].text
                              : NULL);
}

static inline __attribute__((always_inline)) void enter(struct probe_thread *thread,
                                                        const struct method *method,
                                                        const struct rb_event *event, uintptr_t key)
{
    probe_function function = method->function;
    if (UNLIKELY(function & FUNCTION_RUNS))
        function = ruby_name_run(thread, method, event);
    if (UNLIKELY(!ruby_fiber->is_name_known) && (method->is_own || thread->stack.top->place))
        fiber_find_name(thread);
    if (UNLIKELY(method->annotates))
        ruby_fiber->is_name_known = ruby_fiber->has_name;
    if (probe_wants_arguments(thread, function))
        ruby_arguments(thread, method, event);
    /* The frame of a method or block is there already. */
    bool has_frame = (key & KIND_MASK) <= KIND_BLOCK;
    uint32_t from = ruby_position(thread, has_frame ? frame_caller(event->frame) : event->frame);
    struct probe_frame *frame = probe_enter_from(thread, function, key, 0, from);
    frame->code = method->file;
    frame->place = method->is_own;
    if (!frame->state)
        probe_spent(thread, ruby_hidden_cost);
}

/* A block is part of the program's method that it runs under. Where a library calls it, or it
 * starts a thread or fiber, there is none, and it is a call of its own. */
static inline bool block_is_covered(const struct probe_thread *thread, uintptr_t address)
{
    bool is_method_body = thread->stack.top->key == address;
    return thread->stack.top->place || is_method_body;
}

static inline __attribute__((always_inline)) void on_call(struct rb_event *event,
                                                          enum frame_kind kind)
{
    struct probe_thread *thread = begin(event);
    if (!thread)
        return;
    uintptr_t address = (uintptr_t)event->frame;
    catch_up(thread, address + (kind == KIND_METHOD));
    /* A host has loaded a file, and now calls from where it did. */
    if (UNLIKELY(thread->stack.top->key + 1 == (uintptr_t)frame_caller(event->frame)) &&
        kind == KIND_METHOD)
        probe_leave(thread);
    if (UNLIKELY(ruby_fiber->raised_count) && kind != KIND_C)
        exceptions_check();
    const struct method *method = kind == KIND_BLOCK && block_is_covered(thread, address)
                                      ? NULL
                                      : method_of_event(thread, event, kind);
    if (UNLIKELY(probe.options & RAW_OPTION_VARIABLES) && kind == KIND_METHOD && method &&
        method->is_setter)
        changes_before_setter(thread, event->frame);
    /* The block of define_method has both events. */
    bool has_changes = UNLIKELY(probe.options & RAW_OPTION_VARIABLES) && kind != KIND_C &&
                       thread->stack.top->key != address &&
                       changes_before_call(thread, event->frame);
    if (method && method->has_frame)
        enter(thread, method, event, address | kind);
    else
        probe_spent(thread, ruby_hidden_cost);
    if (has_changes)
        changes_enter(thread, event->frame, method && method->has_frame);
    bool is_paused = probe_state(thread);
    end(thread);
    if (UNLIKELY(is_paused))
        ruby_rest();
}

/* Ruby gives the same event for a return and for a frame that an exception, `throw` or `break` is
 * passing through. Only the first is at the instruction that returns, with its value at hand. */
static inline bool is_unwinding(const struct rb_event *event, enum frame_kind kind)
{
    if (kind == KIND_C)
        return ruby_fiber->raised_count && event->data == ruby.nil;
    if (UNLIKELY(!leave_instruction))
        leave_instruction = event->frame->pc[-1];
    return event->frame->pc[-1] != leave_instruction || event->frame->sp[-1] != event->data;
}

static bool is_innermost_c(struct probe_thread *thread, struct rb_event *event)
{
    probe_function open = thread->stack.top->function;
    return (thread->stack.top->key & KIND_MASK) == KIND_C &&
           !((method_of_event(thread, event, KIND_C)->function ^ open) >> FUNCTION_SHIFT);
}

/* Only a dummy frame is above it. Ruby reports an exception that leaves it. */
static bool is_threads_block(const struct rb_event *event)
{
    const rb_value *end = event->context->stack + event->context->stack_size;
    return ruby_fiber->is_root &&
           (uintptr_t)end - (uintptr_t)event->frame <= 2 * (uintptr_t)FRAME_SIZE_MOST;
}

static inline __attribute__((always_inline)) void on_return(struct rb_event *event,
                                                            enum frame_kind kind)
{
    struct probe_thread *thread = begin(event);
    if (!thread)
        return;
    uintptr_t address = (uintptr_t)event->frame;
    catch_up(thread, address);
    bool is_open =
        kind == KIND_C ? is_innermost_c(thread, event) : thread->stack.top->key == (address | kind);
    bool unwinds = is_unwinding(event, kind);
    const struct value_text *cause = NULL;
    if (UNLIKELY(ruby_fiber->raised_count) && (kind != KIND_C || is_open))
        cause = exception_ending(event, unwinds);
    bool has_changes = UNLIKELY(probe.options & RAW_OPTION_VARIABLES) && kind != KIND_C &&
                       changes_at_end(thread, event, unwinds, is_open);
    if (is_open) {
        if (UNLIKELY(thread->stack.top->function & FUNCTION_RUNS) && !cause)
            ruby_end_run(thread, event, kind);
        if (UNLIKELY(cause)) {
            exception_stand(thread, event->frame);
            probe_threw(thread, cause->text, cause->size);
        } else if ((!unwinds || event->data != ruby.nil) && probe_wants_result(thread)) {
            ruby_result(thread, event);
        }
        probe_leave(thread);
    }
    if (has_changes)
        changes_after_call(thread, event->frame);
    if (UNLIKELY(cause) && !probe_depth(thread) && is_threads_block(event))
        mark_uncaught(thread, ruby_fiber->has_failed = true);
    end(thread);
}

static void on_line(struct rb_event *event)
{
    uint32_t statement = statement_of(event);
    struct probe_thread *thread = statement ? begin(event) : NULL;
    if (thread) {
        catch_up(thread, (uintptr_t)event->frame);
        if (probe.options & RAW_OPTION_VARIABLES)
            changes_at_line(thread, event);
        probe_hit(thread, statement);
        end(thread);
    }
}

uintptr_t file_key(const struct rb_iseq *iseq, const struct rb_frame *loader)
{
    return iseq->body->type == ISEQ_MAIN ? UINTPTR_MAX - 4 : (uintptr_t)loader - 1;
}

/* The data is the code, or for `eval` and -e its source and the code. */
static void on_compiled(struct rb_event *event)
{
    rb_value code =
        type_of(event->data) == T_ARRAY ? ruby.rb_ary_entry(event->data, 1) : event->data;
    const struct rb_iseq *iseq = (const struct rb_iseq *)code;
    char path[PATH_SIZE];
    ruby_compilations++;
    if (iseq->body->type == ISEQ_MAIN)
        files_note_main(path_of(iseq, path));
    if (iseq->body->type != ISEQ_EVAL)
        files_note_loaded(path_of(iseq, path));
    has_begun = has_begun || iseq->body->type == ISEQ_MAIN || file_is_own(path_of(iseq, path));
    if (!has_begun)
        return;
    if (probe.options & RAW_OPTION_LINES)
        lines_announce(iseq);
    struct probe_thread *thread =
        iseq->body->type == ISEQ_EVAL || ruby_is_asleep ? NULL : begin(event);
    if (thread) {
        catch_up(thread, (uintptr_t)event->frame);
        probe_charge(thread);
        enter(thread, method_of_file(iseq), event, file_key(iseq, event->frame));
        end(thread);
    }
}

static void on_rare_event(struct rb_event *event)
{
    struct probe_thread *thread = begin(event);
    if (!thread)
        return;
    if (event->kind == EVENT_RAISE) {
        probe_charge(thread);
        exception_raised(thread, event);
        if (probe.options & RAW_OPTION_THROWS && thread->stack.top->place)
            probe_throw(thread, &ruby_fiber->raised[ruby_fiber->raised_count - 1].text);
    } else if (event->kind == EVENT_CLASS_END) {
        changes_at_end(thread, event, false, false);
    } else if (event->kind == EVENT_RESCUE) {
        exception_rescued(thread, event->data);
    }
    end(thread);
}

static void on_event(rb_value data, struct rb_event *event)
{
    (void)data;
    if (UNLIKELY(!has_begun) && !ruby_rehearsed)
        return;
    if (event->kind == EVENT_CALL)
        on_call(event, KIND_METHOD);
    else if (event->kind == EVENT_RETURN)
        on_return(event, KIND_METHOD);
    else if (event->kind == EVENT_BLOCK_CALL)
        on_call(event, KIND_BLOCK);
    else if (event->kind == EVENT_BLOCK_RETURN)
        on_return(event, KIND_BLOCK);
    else if (event->kind == EVENT_LINE)
        on_line(event);
    else
        on_rare_event(event);
}

/* These cost next to nothing, and are heard in a pause too. */
static void on_lasting_event(rb_value data, struct rb_event *event)
{
    (void)data;
    char path[PATH_SIZE];
    if (event->kind == EVENT_FIBER_SWITCH && ruby_heard_context != event->context)
        fiber_parked(ruby_heard_context);
    ruby_heard_context = event->kind == EVENT_THREAD_END ? NULL : event->context;
    if (event->kind == EVENT_COMPILED)
        on_compiled(event);
    else if (!has_begun)
        return;
    else if (event->kind == EVENT_THREAD_BEGIN)
        fibers_thread_begin(event);
    else if (event->kind == EVENT_THREAD_END)
        fibers_thread_end();
    else if (!ruby_is_asleep)
        on_rare_event(event);
    if (event->kind == EVENT_CLASS && file_is_open(path_of(event->frame->iseq, path)))
        class_note_own(event->self);
}

static void on_c_event(rb_value data, struct rb_event *event)
{
    (void)data;
    if (!has_begun)
        return;
    if (event->kind == EVENT_C_CALL)
        on_call(event, KIND_C);
    else
        on_return(event, KIND_C);
}

/* No event says that a file has run to its end. */
static rb_value loaded(rb_value result)
{
    struct probe_thread *thread = calls_resume();
    if (thread) {
        if (probe.options & RAW_OPTION_VARIABLES)
            changes_after_file(thread, ruby_fiber->context->frame);
        calls_leave_below(thread, (uintptr_t)ruby_fiber->context->frame, NULL);
        output_expect_capture();
        probe_end(thread);
    }
    return result;
}

static rb_value on_load(int count, rb_value *arguments, rb_value self)
{
    return loaded(load(count, arguments, self));
}

static rb_value on_require(rb_value self, rb_value name)
{
    return loaded(require(self, name));
}

static rb_value on_require_relative(rb_value self, rb_value name)
{
    return loaded(require_relative(self, name));
}

/* After the program's own at_exit blocks. */
static void on_exit_of_program(rb_value data)
{
    (void)data;
    rb_value error = ruby.rb_errinfo();
    bool failed = type_of(error) == T_OBJECT && is_a(error, *ruby.rb_eException) &&
                  !is_a(error, *ruby.rb_eSystemExit);
    struct value_text cause;
    value_text_start(&cause);
    if (failed)
        format_ruby_exception(&cause, error);
    struct probe_thread *thread = calls_resume();
    if (thread) {
        calls_leave_below(thread, UINTPTR_MAX, failed ? &cause : NULL);
        mark_uncaught(thread, failed);
        probe_end(thread);
    }
    ruby_has_ended = true;
    listed_mark_defined();
}

void calls_start(void)
{
    const rb_value modules[] = {*ruby.rb_mKernel, class_of(*ruby.rb_mKernel)};
    for (size_t i = 0; i < sizeof modules / sizeof *modules; i++) {
        replace_method(modules[i], "load", ANY_ARITY, (void *)on_load, (void **)&load);
        replace_method(modules[i], "require", 1, (void *)on_require, (void **)&require);
        replace_method(modules[i], "require_relative", 1, (void *)on_require_relative,
                       (void **)&require_relative);
    }
    ruby.rb_set_end_proc(on_exit_of_program, ruby.nil);
    add_hook(on_lasting_event, EVENT_CLASS | EVENT_THREAD_BEGIN | EVENT_THREAD_END |
                                   EVENT_FIBER_SWITCH | EVENT_COMPILED);
}

void calls_hear(bool on)
{
    if (!on) {
        ruby.rb_remove_event_hook(on_event);
        ruby.rb_remove_event_hook(on_c_event);
        return;
    }
    add_hook(on_event, EVENT_CALL | EVENT_RETURN | EVENT_BLOCK_CALL | EVENT_BLOCK_RETURN |
                           EVENT_RAISE | (ruby.version >= 303 ? EVENT_RESCUE : 0) |
                           (probe.options & RAW_OPTION_LINES ? EVENT_LINE : 0) |
                           (probe.options & RAW_OPTION_VARIABLES ? EVENT_CLASS_END : 0));
    if (!ruby_rehearsed && listed_any())
        add_hook(on_c_event, EVENT_C_CALL | EVENT_C_RETURN);
}
