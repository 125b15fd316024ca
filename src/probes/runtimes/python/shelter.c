/* Before 3.12 the collector runs whenever an object is made, and so could run the program's
 * finalizers inside the probe, where nothing is traced and their exceptions are lost. */
#include "probes/runtimes/python/python.h"

#include <errno.h>

typedef py_object *gc_function(py_object *module, py_object *nothing);

/* 3.9 has no functions in C for this, but those of its gc module make no use of the module. */
static gc_function *is_enabled, *enable, *disable;

static gc_function *function_named(py_object *module, const char *name)
{
    py_object *function = item(py.PyModule_GetDict(module), name);
    return function && method_of(function) ? (gc_function *)method_of(function)->function : NULL;
}

void shelter_start(void)
{
    const struct {
        const char *name;
        py_object *(*make)(void);
    } **table = py.PyGC_Disable ? NULL : dlsym(py.library, "PyImport_Inittab");
    for (size_t i = 0; table && (*table)[i].name; i++) {
        py_object *module = strcmp((*table)[i].name, "gc") ? NULL : (*table)[i].make();
        if (module && (enable = function_named(module, "enable")) &&
            (disable = function_named(module, "disable")))
            is_enabled = function_named(module, "isenabled");
        py.Py_DecRef(module);
    }
}

static bool is_true(gc_function *function)
{
    py_object *answer = function(NULL, NULL);
    py.Py_DecRef(answer);
    return answer == py._Py_TrueStruct;
}

struct python_shelter python_shelter(void)
{
    struct python_shelter shelter = {errno, false};
    if (is_enabled && (shelter.was_collecting = is_true(is_enabled)))
        is_true(disable);
    else if (py.PyGC_Disable && py.minor_version < 12)
        shelter.was_collecting = py.PyGC_Disable();
    return shelter;
}

void python_unshelter(struct python_shelter shelter)
{
    py.PyErr_Clear();
    if (shelter.was_collecting && is_enabled)
        is_true(enable);
    else if (shelter.was_collecting)
        py.PyGC_Enable();
    errno = shelter.saved_errno;
}
