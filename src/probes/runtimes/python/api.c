#include "probes/runtimes/python/api.h"

#include "probes/core/probe.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct python py;

#define FIND(name) API_FIND(py.library, py, name)

static bool find_all(void)
{
    bool complete = true;
#define X(result, name, parameters) complete &= FIND(name);
    PYTHON_FUNCTIONS(X)
#undef X
#define X(result, name, parameters) (void)FIND(name);
    PYTHON_VERSIONED_FUNCTIONS(X)
#undef X
#define X(name) complete &= FIND(name);
    PYTHON_OBJECTS(X)
#undef X
    return complete;
}

/* The header ends with the object's type, and `type` is its own type. */
static size_t find_header_size(void)
{
    void **type = dlsym(py.library, "PyType_Type");
    for (size_t i = 1; type && i < 8; i++)
        if (type[i] == type)
            return (i + 1) * sizeof *type;
    return 0;
}

bool python_find_api(void *library)
{
    py.library = library;
    if (!dlsym(py.library, "Py_GetVersion"))
        return false;
    if (find_all() && (py.header_size = find_header_size()) &&
        !strncmp(py.Py_GetVersion(), "3.", 2))
        py.minor_version = (int)strtol(py.Py_GetVersion() + 2, NULL, 10);
    py.is_free_threaded = py.header_size > 2 * sizeof(void *);
    if (py.minor_version < 9)
        probe_notice("Python programs whose calls were not recorded; use CPython 3.9 or newer",
                     program_invocation_name);
    return py.minor_version >= 9;
}

bool stop_world(void)
{
    if (py.is_free_threaded && py._PyEval_StopTheWorld)
        py._PyEval_StopTheWorld(py.PyInterpreterState_Get());
    return !py.is_free_threaded || py._PyEval_StopTheWorld;
}

void start_world(void)
{
    if (py.is_free_threaded)
        py._PyEval_StartTheWorld(py.PyInterpreterState_Get());
}

py_object *attribute(py_object *object, const char *name)
{
    py_object *value = object ? py.PyObject_GetAttrString(object, name) : NULL;
    if (!value)
        py.PyErr_Clear();
    return value;
}

int64_t integer_attribute(py_object *object, const char *name)
{
    int overflow;
    py_object *value = attribute(object, name);
    int64_t number =
        has_flag(value, TYPE_IS_INT) ? py.PyLong_AsLongLongAndOverflow(value, &overflow) : 0;
    py.Py_DecRef(value);
    return number;
}

const char *text_of_str(py_object *str)
{
    if (!has_flag(str, TYPE_IS_STR))
        return NULL;
    const char *text = py.PyUnicode_AsUTF8(str);
    if (!text)
        py.PyErr_Clear();
    return text;
}

py_object *item(py_object *dict, const char *key)
{
    return has_flag(dict, TYPE_IS_DICT) ? py.PyDict_GetItemString(dict, key) : NULL;
}

py_object *loaded_module_dict(const char *name)
{
    py_object *module = item(py.PySys_GetObject("modules"), name);
    return module && type_of(module) == py.PyModule_Type ? py.PyModule_GetDict(module) : NULL;
}

py_object *held_value(py_object *dict, py_object *key)
{
    py_object *value = NULL;
    if (!key || !has_flag(dict, TYPE_IS_DICT))
        return NULL;
    if (!py.PyDict_GetItemRef)
        return new_reference(py.PyDict_GetItem(dict, key));
    if (py.PyDict_GetItemRef(dict, key, &value) < 0)
        py.PyErr_Clear();
    return value;
}

py_object *held_item(py_object *dict, const char *key)
{
    py_object *str = py.PyUnicode_FromString(key), *value = held_value(dict, str);
    if (!str)
        py.PyErr_Clear();
    py.Py_DecRef(str);
    return value;
}

py_object *module_item(const char *module, const char *key)
{
    py_object *object = held_item(py.PySys_GetObject("modules"), module), *value = NULL;
    if (object && py.PyType_IsSubtype(type_of(object), py.PyModule_Type))
        value = held_item(py.PyModule_GetDict(object), key);
    py.Py_DecRef(object);
    return value;
}

py_object *class_item(py_object *type, const char *name)
{
    py_object *found = NULL;
    for (; type && !found; type = type_body(type)->base)
        found = held_item(type_body(type)->dict, name);
    return found;
}

py_object *list_item(py_object *list, ssize_t index)
{
    py_object *element =
        (py.PyList_GetItemRef ? py.PyList_GetItemRef : py.PyList_GetItem)(list, index);
    if (!element)
        py.PyErr_Clear();
    else if (!py.PyList_GetItemRef)
        py.Py_IncRef(element);
    return element;
}

bool next_item(py_object *dict, struct dict_cursor *cursor)
{
    struct py_critical_section section;
    py_object *key, *value;
    next_stop(cursor);
    if (!has_flag(dict, TYPE_IS_DICT))
        return false;
    lock_object(&section, dict);
    if (py.PyDict_Next(dict, &cursor->at, &key, &value)) {
        cursor->key = new_reference(key);
        cursor->value = new_reference(value);
    }
    unlock_object(&section);
    return cursor->key;
}

void next_stop(struct dict_cursor *cursor)
{
    py.Py_DecRef(cursor->key);
    py.Py_DecRef(cursor->value);
    cursor->key = cursor->value = NULL;
}

struct py_method *method_of(const py_object *callable)
{
    const py_object *type = type_of(callable);
    if (type == py.PyCFunction_Type || type == py.PyCMethod_Type)
        return ((struct py_method **)body_of(callable))[0];
    /* After the descriptor's class, name and qualified name. */
    return type == py.PyMethodDescr_Type ? ((struct py_method **)body_of(callable))[3] : NULL;
}

void *replace_builtin(py_object *callable, int flags, void *function)
{
    /* A replacement outlasts the interpreter, which may be started again. */
    static struct probe_table originals;
    struct py_method *method = callable ? method_of(callable) : NULL;
    if (!method || method->flags != flags)
        return NULL;
    void *original = method->function;
    if (original != function && probe_patch(&method->function, function))
        probe_table_put(&originals, (uintptr_t)method, (uintptr_t)original);
    return (void *)probe_table_get(&originals, (uintptr_t)method);
}

void replace_builtin_live(py_object *callable, int flags, void *function, void **original)
{
    const struct py_method *method = callable ? method_of(callable) : NULL;
    void *present = method && method->flags == flags ? method->function : function;
    if (present != function) {
        *original = present;
        replace_builtin(callable, flags, function);
    }
}
