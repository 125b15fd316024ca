/* Hears the program read a variable from ENV. */
#include "probes/runtimes/shared/environ.h"

#include "probes/runtimes/ruby/ruby.h"

static rb_value (*get)(rb_value self, rb_value name);
static rb_value (*fetch)(int count, rb_value *arguments, rb_value self);
static rb_value (*has)(rb_value self, rb_value name);

static void note(rb_value name)
{
    struct probe_thread *thread =
        environ_is_followed() && type_of(name) == T_STRING && ruby_fiber ? probe_begin() : NULL;
    if (!thread)
        return;
    char text[NAME_SIZE];
    if (!probe_state(thread) && !standby_is_stale(thread) &&
        thread->stack.top->function & FUNCTION_LEADS)
        environ_note_read(thread, copy_text(name, text, sizeof text));
    probe_end(thread);
}

static rb_value on_get(rb_value self, rb_value name)
{
    note(name);
    return get(self, name);
}

static rb_value on_fetch(int count, rb_value *arguments, rb_value self)
{
    if (count)
        note(*arguments);
    return fetch(count, arguments, self);
}

static rb_value on_has(rb_value self, rb_value name)
{
    note(name);
    return has(self, name);
}

void environ_start(void)
{
    static const char *const tests[] = {"key?", "has_key?", "include?", "member?"};
    rb_value env = constant_of(*ruby.rb_cObject, "ENV");
    if (!env)
        return;
    replace_method(class_of(env), "[]", 1, (void *)on_get, (void **)&get);
    replace_method(class_of(env), "fetch", ANY_ARITY, (void *)on_fetch, (void **)&fetch);
    for (size_t i = 0; i < sizeof tests / sizeof *tests; i++)
        replace_method(class_of(env), tests[i], 1, (void *)on_has, (void **)&has);
}
