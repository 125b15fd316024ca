/* Work that an async request hands to a pool of threads. The object that travels with the work is
 * noted as it leaves: an item that concurrent.futures puts on its queue, or the context that anyio
 * copies. Each of those is noted afresh, so a note on an earlier object there does no harm. A rule
 * finds the first kind; anyio's workers make no call for a job, except that of Context.run. */
#include "probes/core/runs.h"
#include "probes/runtimes/python/python.h"

#include <errno.h>

typedef py_object *vector_method(py_object *self, py_object *const *values, ssize_t count,
                                 py_object *keywords);

static struct probe_table handed_over; /* a run's number, by that object */
static vector_method *put_item, *run_in_context;
static py_object *(*copy_context)(py_object *module, py_object *nothing);

static bool is_called_from(const char *modules)
{
    const char *module = text_of_str(item(py.PyEval_GetGlobals(), "__name__"));
    return module && glob_matches(modules, module);
}

uint64_t pools_run_of(const py_object *work)
{
    return probe_table_get(&handed_over, (uintptr_t)work);
}

static void hand_over(const py_object *work)
{
    struct probe_thread *thread = python_begin();
    uint64_t run = thread ? python_open_run(thread) : 0;
    if (run != pools_run_of(work))
        probe_table_put(&handed_over, (uintptr_t)work, run);
    if (thread)
        probe_end(thread);
}

static py_object *on_put(py_object *queue, py_object *const *values, ssize_t count,
                         py_object *keywords)
{
    if (count && !strcmp(type_body(type_of(values[0]))->name, "_WorkItem"))
        hand_over(values[0]);
    return put_item(queue, values, count, keywords);
}

static py_object *on_copy_context(py_object *module, py_object *nothing)
{
    py_object *context = copy_context(module, nothing);
    if (context && (pools_run_of(context) || is_called_from("anyio.*")))
        hand_over(context);
    return context;
}

static py_object *on_run(py_object *context, py_object *const *values, ssize_t count,
                         py_object *keywords)
{
    static probe_function function;
    uint64_t run = pools_run_of(context);
    struct probe_thread *thread = run && is_called_from("anyio.*") ? python_begin() : NULL;
    if (!thread)
        return run_in_context(context, values, count, keywords);
    int saved = errno;
    if (!function)
        function =
            python_define((struct function_facts){.name = "Context.run", .module = "contextvars"});
    python_enter(thread, (function & ~(probe_function)FUNCTION_RUNS) | FUNCTION_TRACED, context,
                 false);
    probe_run(thread, probe_run_key(run), "");
    probe_end(thread);
    errno = saved;
    py_object *result = run_in_context(context, values, count, keywords);
    wrapper_leave(context, result);
    return result;
}

static void replace_method(py_object *class, const char *name, vector_method *function,
                           vector_method **original)
{
    py_object *method = has_flag(class, TYPE_IS_TYPE) ? class_item(class, name) : NULL;
    replace_builtin_live(method, METH_FASTCALL | METH_KEYWORDS, (void *)function,
                         (void **)original);
    py.Py_DecRef(method);
}

void pools_follow(bool is_needed)
{
    static bool follows;
    if (!(follows |= is_needed))
        return;
    py_object *module = copy_context ? NULL : loaded_module_dict("_contextvars");
    if (module) {
        replace_method(item(module, "Context"), "run", on_run, &run_in_context);
        replace_builtin_live(item(module, "copy_context"), METH_NOARGS, (void *)on_copy_context,
                             (void **)&copy_context);
    }
    if (!put_item && (module = loaded_module_dict("_queue")))
        replace_method(item(module, "SimpleQueue"), "put", on_put, &put_item);
}
