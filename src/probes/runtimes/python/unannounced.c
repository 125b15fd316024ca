/* Keeps from the program's profilers the ends of calls whose starts only the probe heard of. */
#include "probes/runtimes/python/python.h"

bool call_is_unannounced(py_object *callable)
{
    struct probe_thread *thread = probe_begin();
    if (!thread)
        return false;
    uintptr_t key = method_of(callable) ? (uintptr_t)method_of(callable) : (uintptr_t)callable;
    /* The probe may have heard of the end already. */
    struct probe_frame *caller = thread->stack.top;
    if (caller->key == key && probe_depth(thread))
        caller--;
    bool is_unannounced = *unannounced_call_of(caller) == key;
    probe_end(thread);
    return is_unannounced;
}

static py_object *guard(py_object *callback, py_object *const *arguments, ssize_t count)
{
    if (count > 2 && call_is_unannounced(arguments[2]))
        return new_reference(py._Py_NoneStruct);
    return py.PyObject_Vectorcall(callback, arguments, (size_t)count, NULL);
}

static struct py_method guard_method = {"callback", (void *)guard, METH_FASTCALL, NULL};

py_object *callback_guarded(py_object *callback)
{
    return py.PyCFunction_NewEx(&guard_method, callback, NULL);
}

py_object *callback_unguarded(py_object *callback)
{
    if (!callback || method_of(callback) != &guard_method)
        return callback;
    py_object *programs = new_reference(py.PyCFunction_GetSelf(callback));
    py.Py_DecRef(callback);
    return programs;
}
