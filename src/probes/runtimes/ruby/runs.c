/* Names a run from a call's arguments, and reads its outcome as the call returns. */
#include "probes/runtimes/ruby/ruby.h"

struct call {
    const struct method *method;
    const struct rb_event *event;
};

/* One that minitest's `describe` makes has no constant, and keeps its name in a variable. */
static void format_class_of(struct value_text *text, rb_value value)
{
    rb_value class = ruby.rb_obj_class(value);
    struct bytes given = ruby.rb_mod_name(class) == ruby.nil
                             ? bytes_of(ruby.rb_attr_get(class, ruby.rb_intern("@name")))
                             : (struct bytes){0};
    if (given.data)
        format_bytes(text, given.data, given.size);
    else
        format_text(text, ruby_class(class)->name);
}

static bool look(void *context, int argument, char *const *fields, int field_count,
                 struct value_text *text)
{
    const struct call *call = context;
    const struct rb_event *event = call->event;
    rb_value value = argument < 0 ? event->self
                     : argument == call->method->parameter_count
                         ? event->data
                         : event->frame->ep[call->method->offsets[argument]];
    if (field_count == 1 && !strcmp(*fields, "__run__")) {
        format_unsigned(text, ruby_fiber->request);
        return ruby_fiber->request;
    }
    bool wants_class = field_count && !strcmp(fields[field_count - 1], "__class__");
    for (int i = 0; i < field_count - wants_class; i++)
        value = field_of(value, fields[i]);
    struct bytes plain = bytes_of(value);
    if (value == ruby.nil || type_of(value) >= T_INTERNAL || !class_of(value))
        return false;
    if (wants_class)
        format_class_of(text, value);
    else if (plain.data)
        format_bytes(text, plain.data, plain.size);
    else
        format_value(text, value, 1);
    return true;
}

probe_function ruby_name_run(struct probe_thread *thread, const struct method *method,
                             const struct rb_event *event)
{
    struct run_arguments arguments = {.context = &(struct call){method, event},
                                      .count = method->parameter_count,
                                      .names = method->names,
                                      .look = look};
    probe_function function = probe_name_run(thread, method->function, &arguments);
    if (function & FUNCTION_RUNS && thread->next_run.is_request && !thread->next_run.key &&
        method->parameter_count && type_of(event->frame->ep[*method->offsets]) == T_HASH)
        thread->next_run.key = probe_run_key(ruby_fiber->request = probe_run_number());
    if (function & FUNCTION_RUNS)
        output_expect_capture();
    return function;
}

void ruby_end_run(struct probe_thread *thread, struct rb_event *event, enum frame_kind kind)
{
    const struct method *method = method_of_event(thread, event, kind);
    const char *names[MOST_PARAMETERS + 1];
    for (int i = 0; i < method->parameter_count; i++)
        names[i] = method->names[i];
    names[method->parameter_count] = "return";
    probe_end_run(thread, &(struct run_arguments){.context = &(struct call){method, event},
                                                  .count = method->parameter_count + 1,
                                                  .names = names,
                                                  .look = look});
}
