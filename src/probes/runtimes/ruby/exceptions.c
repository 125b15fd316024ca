/* A hook is not told why a frame is unwound, so each exception is followed from its raise until
 * something shows that it was rescued. */
#include "probes/runtimes/ruby/ruby.h"

static rb_value (*case_equality)(rb_value module, rb_value object);

static void format_missing_name(struct value_text *out, rb_value exception)
{
    struct bytes name = bytes_of(ruby.rb_attr_get(exception, ruby.rb_intern("name")));
    if (!name.size)
        return;
    format_text(out, is_a(exception, *ruby.rb_eNoMethodError) ? ": undefined method '"
                     : *name.data >= 'A' && *name.data <= 'Z' ? ": uninitialized constant '"
                                                              : ": undefined name '");
    format_message(out, name.data, name.size);
    format_text(out, "'");
}

/* A NameError's message is made on demand, by calling the receiver's methods. */
void format_ruby_exception(struct value_text *out, rb_value exception)
{
    char name[NAME_SIZE];
    struct bytes message = bytes_of(ruby.rb_attr_get(exception, ruby.rb_intern("mesg")));
    format_text(out, module_name(ruby.rb_obj_class(exception), name));
    if (message.size) {
        format_text(out, ": ");
        format_message(out, message.data, message.size);
    } else if (is_a(exception, *ruby.rb_eNameError)) {
        format_missing_name(out, exception);
    }
}

void exception_raised(const struct probe_thread *thread, const struct rb_event *event)
{
    struct fiber *fiber = ruby_fiber;
    exceptions_check();
    if (fiber->raised_count == MOST_RAISED)
        memmove(fiber->raised, fiber->raised + 1, --fiber->raised_count * sizeof *fiber->raised);
    struct raised *raised = &fiber->raised[fiber->raised_count++];
    raised->exception = event->data;
    raised->reached = (uintptr_t)event->frame;
    raised->raiser = thread->stack.top->key;
    raised->at = ruby_position(thread, event->frame);
    value_text_start(&raised->text);
    format_ruby_exception(&raised->text, event->data);
}

/* It may have been raised in a block, whose frame is gone by now. */
void exception_stand(struct probe_thread *thread, const struct rb_frame *frame)
{
    if (!ruby_fiber->raised_count || !probe_is_kept(thread))
        return;
    struct raised *raised = &ruby_fiber->raised[ruby_fiber->raised_count - 1];
    probe_stand(thread, raised->raiser == thread->stack.top->key ? raised->at
                        : frame                                  ? ruby_position(thread, frame)
                                                                 : 0);
    raised->raiser = 0;
}

/* A stack overflow unwinds with no events at all. */
void exception_rescued(struct probe_thread *thread, rb_value exception)
{
    struct fiber *fiber = ruby_fiber;
    struct value_text text;
    value_text_start(&text);
    /* What is left of the stack is above the clause's own frame. Before 3.3, this is called
     * from Module#===, one frame further down. */
    uintptr_t address =
        (uintptr_t)fiber->context->frame + 1 + (ruby.version < 303 ? FRAME_SIZE_MOST : 0);
    if (probe_depth(thread) && thread->stack.top->key < address) {
        format_ruby_exception(&text, exception);
        calls_leave_below(thread, address, &text);
    }
    for (int i = 0; i < fiber->raised_count; i++)
        if (fiber->raised[i].exception == exception)
            fiber->raised_count = i;
}

/* While one is on its way, only an `ensure` clause runs, and there $! holds it. */
void exceptions_check(void)
{
    if (ruby_fiber->raised_count && ruby.rb_gv_get("$!") == ruby.nil)
        ruby_fiber->raised_count = 0;
}

const struct value_text *exception_ending(const struct rb_event *event, bool is_unwinding)
{
    struct fiber *fiber = ruby_fiber;
    uintptr_t address = (uintptr_t)event->frame;
    bool has_value = !is_unwinding || event->data != ruby.nil;
    while (has_value && fiber->raised_count &&
           fiber->raised[fiber->raised_count - 1].reached <= address)
        fiber->raised_count--;
    struct raised *raised = fiber->raised_count ? &fiber->raised[fiber->raised_count - 1] : NULL;
    if (has_value || !raised || address < raised->reached)
        return NULL;
    raised->reached = address;
    return &raised->text;
}

/* Before 3.3, this is the only sign of a `rescue` clause that matches. */
static rb_value on_case_equality(rb_value module, rb_value object)
{
    rb_value matches = case_equality(module, object);
    const struct fiber *fiber = ruby_fiber;
    if (matches != RB_TRUE || !fiber || type_of(object) != T_OBJECT ||
        (class_of(object) != *ruby.rb_eSysStackError &&
         !(fiber->raised_count && fiber->raised[fiber->raised_count - 1].exception == object)))
        return matches;
    struct probe_thread *thread = calls_resume();
    if (thread) {
        exception_rescued(thread, object);
        probe_end(thread);
    }
    return matches;
}

void exceptions_start(void)
{
    if (ruby.version < 303)
        replace_method(class_of(*ruby.rb_cObject), "===", 1, (void *)on_case_equality,
                       (void **)&case_equality);
}
