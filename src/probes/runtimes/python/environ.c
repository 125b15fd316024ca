/* Hears the program read a variable from os.environ. */
#include "probes/runtimes/shared/environ.h"

#include "probes/runtimes/python/python.h"

enum environ_role environ_role_of(const struct function_facts *facts)
{
    const char *name = facts->name;
    if (facts->module && !strcmp(facts->module, "os"))
        return !strcmp(name, "_Environ.__getitem__") ? ENVIRON_READ
               : !strcmp(name, "getenv")             ? ENVIRON_STEP
                                                     : ENVIRON_NONE;
    return !strcmp(name, "Mapping.get") || !strcmp(name, "Mapping.__contains__") ? ENVIRON_STEP
                                                                                 : ENVIRON_NONE;
}

static bool is_programs_read(const struct probe_thread *thread)
{
    const struct probe_frame *frame = thread->stack.top;
    for (const struct code *code; frame > thread->stack.frames &&
                                  (code = code_of((py_object *)frame->code)) &&
                                  code->environ_role == ENVIRON_STEP;)
        frame--;
    return frame->function & FUNCTION_LEADS;
}

void python_read_environ(struct probe_thread *thread, const struct code *code)
{
    if (!environ_is_followed() || code->parameter_count < 2 || !is_programs_read(thread))
        return;
    struct python_shelter shelter = python_shelter();
    probe_charge(thread);
    py_object *key = variable_value(&code->parameters[1]);
    if (text_of_str(key))
        environ_note_read(thread, text_of_str(key));
    py.Py_DecRef(key);
    python_unshelter(shelter);
}
