/* Arguments are read from the frame. A binding would cost ten times as much, and move the frame's
 * variables to the heap. */
#include "probes/runtimes/ruby/ruby.h"

#include <stdio.h>

enum {
    BODY_WORDS = 72,  /* the count of variables is in the first so many of a body's 32-bit words */
    FRAME_HEADER = 3, /* words from a frame's last variable to its `ep` */
};

static size_t count_index;

void arguments_start(const struct rb_iseq *const examples[2], const uint32_t counts[2])
{
    for (size_t i = 1; examples[1] && i < BODY_WORDS && !count_index; i++)
        if (((const uint32_t *)examples[0]->body)[i] == counts[0] &&
            ((const uint32_t *)examples[1]->body)[i] == counts[1])
            count_index = i;
    if (!count_index)
        probe_notice("Ruby programs whose arguments could not be read", NULL);
}

uint32_t locals_of(const struct rb_iseq *iseq)
{
    return count_index ? ((const uint32_t *)iseq->body)[count_index] : 0;
}

int local_offset(int index, int count)
{
    return index + 1 - count - FRAME_HEADER;
}

static void add_parameter(struct method *method, struct bytes name, int offset)
{
    char *kept = probe_keep(name.size + 1);
    if (!kept)
        return;
    method->names[method->parameter_count] = memcpy(kept, name.data, name.size);
    method->offsets[method->parameter_count++] = offset;
}

/* Parameters are a frame's first variables, in order, with a hidden one after the keywords. Those
 * with no name, and the block, hold nothing that can be read. */
void parameters_find(struct method *method, const struct rb_iseq *iseq, char list[NAME_SIZE])
{
    rb_value parameters = ruby.rb_iseq_parameters(iseq, 0);
    long count =
        array_size(parameters) < MOST_PARAMETERS ? array_size(parameters) : MOST_PARAMETERS;
    int locals = (int)locals_of(iseq), hidden = 0;
    method->names = probe_keep((size_t)count * sizeof *method->names + 1);
    method->offsets = probe_keep((size_t)count * sizeof *method->offsets + 1);
    *list = '\0';
    if (!method->names || !method->offsets)
        return;
    for (int i = 0; i < count; i++) {
        rb_value parameter = ruby.rb_ary_entry(parameters, i);
        rb_value kind = ruby.rb_ary_entry(parameter, 0);
        struct bytes name = bytes_of(ruby.rb_ary_entry(parameter, 1));
        int index = i + (is_named(kind, "keyrest") ? hidden : 0);
        hidden |= is_named(kind, "key") || is_named(kind, "keyreq");
        if (name.size && *name.data != '*' && !is_named(kind, "block") && index < locals)
            add_parameter(method, name, local_offset(index, locals));
    }
    for (size_t i = 0, size = 0; i < (size_t)method->parameter_count && size < NAME_SIZE; i++)
        size +=
            (size_t)snprintf(list + size, NAME_SIZE - size, i ? ", %s" : "%s", method->names[i]);
}

void ruby_arguments(struct probe_thread *thread, const struct method *method,
                    const struct rb_event *event)
{
    bool has_environment = false;
    bool is_instance = type_of(event->self) == T_OBJECT || type_of(event->self) == T_STRUCT;
    if (method->function & FUNCTION_TEXT ||
        (method->shows_self && is_instance && event->self != ruby_main))
        script_argument(&ruby_language, thread, "self", event->self);
    thread->secret_argument = method->sets_secret;
    for (int i = 0; i < method->parameter_count; i++) {
        const char *name = method->names[i];
        rb_value value = event->frame->ep[method->offsets[i]];
        has_environment |= script_argument(&ruby_language, thread, name, value);
        /* The core sees to a string that names a secret. */
        if (is_symbol(value) && !probe_is_secret(name, strlen(name)))
            thread->secret_argument |= probe_is_secret(bytes_of(value).data, bytes_of(value).size);
    }
    thread->withholds_result = has_environment;
}

static int remember_if_secret(rb_id id, rb_value value, void *result)
{
    const char *name = value == *(rb_value *)result ? ruby.rb_id2name(id) : NULL;
    if (name && probe_is_secret(name + 1, strlen(name + 1)))
        probe_remember_secret(bytes_of(value).data, bytes_of(value).size);
    return RB_CONTINUE;
}

/* A method that ends in `@password = text` returns that text. */
void ruby_result(struct probe_thread *thread, const struct rb_event *event)
{
    rb_value value = event->data;
    if (type_of(value) == T_STRING && type_of(event->self) == T_OBJECT)
        ruby.rb_ivar_foreach(event->self, remember_if_secret, &value);
    script_result(&ruby_language, thread, value);
}
