/* What no rule can see of a WSGI request: the status that is given to a server in C, such as uWSGI,
 * and a body that the server draws from a generator once the application has returned. */
#include "probes/core/runs.h"
#include "probes/runtimes/python/python.h"

/* The innermost call that is shown. */
struct caller {
    size_t depth;
    uintptr_t key;
    uint32_t fiber;
};

bool wsgi_has_served;
static PROBE_LOCAL struct {
    uint64_t key;
    struct caller server;
    uintptr_t body; /* the frame of its generator */
} served;           /* the thread's latest request */

static py_object *(*start_response)(py_object *self, py_object *arguments);

static py_object *on_start_response(py_object *self, py_object *arguments)
{
    py_object *result = start_response(self, arguments);
    struct probe_thread *thread = result && py.PyTuple_Size(arguments) ? python_begin() : NULL;
    if (!thread)
        return result;
    struct python_shelter shelter = python_shelter();
    const char *status = text_of_str(py.PyTuple_GetItem(arguments, 0));
    if (status)
        probe_outcome(thread, 0, status);
    python_unshelter(shelter);
    probe_end(thread);
    return result;
}

bool wsgi_begins(const struct code *code, bool has_receiver)
{
    const struct variable *second = &code->parameters[has_receiver + 1];
    served.key = 0;
    if (has_receiver + 1 >= code->parameter_count || !second->name ||
        !glob_matches("*start*resp*", second->name))
        return false;
    if (!start_response) {
        py_object *function = variable_value(second);
        replace_builtin_live(function, METH_VARARGS, (void *)on_start_response,
                             (void **)&start_response);
        py.Py_DecRef(function);
    }
    return true;
}

static struct caller caller_of(const struct probe_thread *thread)
{
    const struct probe_frame *frame = thread->stack.top, *bottom = thread->stack.frames;
    while (frame > bottom && !(frame->state & FRAME_SHOWN))
        frame--;
    return (struct caller){(size_t)(frame - bottom), frame > bottom ? frame->key : 0,
                           thread->stack.fiber};
}

void wsgi_expect_body(const struct probe_thread *thread, uint64_t key)
{
    wsgi_has_served = true;
    served.server = caller_of(thread);
    served.body = 0;
    /* The program's own code has other uses for generators. */
    size_t depth = served.server.depth;
    served.key = !depth || thread->stack.frames[depth].function & FUNCTION_LIBRARY ? key : 0;
}

probe_function wsgi_generator(struct probe_thread *thread, const struct code *code,
                              py_object *object, bool starts)
{
    if (!served.key || !(code->function & FUNCTION_TRACED))
        return code->function;
    struct caller caller = caller_of(thread);
    if (caller.depth != served.server.depth || caller.key != served.server.key ||
        caller.fiber != served.server.fiber)
        return code->function;
    struct python_shelter shelter = python_shelter();
    py_object *frame = py.PyEval_GetFrame();
    /* One that has run before may only be garbage that is being closed. */
    if (frame && (py.minor_version < 12 ? profile_is_starting(code, object, frame) : starts))
        served.body = (uintptr_t)frame;
    python_unshelter(shelter);
    if (!frame || served.body != (uintptr_t)frame)
        return code->function;
    thread->next_run.key = served.key;
    thread->next_run.is_unnamed = true;
    return code->function | FUNCTION_RUNS;
}

void wsgi_raises(struct probe_thread *thread)
{
    const struct code *code = code_of((py_object *)thread->stack.top->code);
    if (code && code->flags & CO_GENERATOR && !(code->function & FUNCTION_RUNS))
        probe_outcome(thread, 0, "failed");
}
