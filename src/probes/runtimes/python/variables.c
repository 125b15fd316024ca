/* The parameters of the running function. Before 3.13 they are read from the frame itself: the API
 * copies them to the dictionary that is the program's locals(), which would keep them alive. */
#include "probes/runtimes/python/python.h"

enum {
    FRAME_SPECIALS = 9 /* from 3.11, the words of an interpreter's frame before its variables */
};

struct variable variable_find(py_object *code, py_object *names, int index)
{
    const char *name = text_of_str(py.PyTuple_GetItem(names, index));
    struct variable variable = {name ? name : "", index, false};
    py_object *cells = py.minor_version < 13 ? attribute(code, "co_cellvars") : NULL;
    for (int i = 0; cells && i < py.PyTuple_Size(cells); i++) {
        const char *cell = text_of_str(py.PyTuple_GetItem(cells, i));
        if (!cell || strcmp(cell, variable.name))
            continue;
        variable.is_cell = true;
        /* There the cells follow the other variables. */
        if (py.minor_version < 11)
            variable.slot = (int)integer_attribute(code, "co_nlocals") + i;
    }
    py.Py_DecRef(cells);
    return variable;
}

int frame_slots_offset(void)
{
    /* The type's size takes in the first. */
    return py.minor_version < 11
               ? (int)((size_t)type_body(py.PyFrame_Type)->size / sizeof(void *)) - 1
               : FRAME_SPECIALS + (py.minor_version >= 14);
}

static py_object **slots_of(py_object *frame)
{
    return (py.minor_version < 11 ? (py_object **)frame : ((py_object ***)body_of(frame))[1]) +
           frame_slots_offset();
}

/* The error for one that is unbound is made with a repr, which runs the handlers of signals. */
static py_object *look_up(py_object *frame, const char *name)
{
    py_object *proxy = py.PyFrame_GetLocals(frame), *key = py.PyUnicode_FromString(name);
    bool is_bound = proxy && key && py.PySequence_Contains(proxy, key) > 0;
    py_object *value = is_bound ? py.PyObject_GetItem(proxy, key) : NULL;
    py.Py_DecRef(key);
    py.Py_DecRef(proxy);
    py.PyErr_Clear();
    return value;
}

py_object *variable_value(const struct variable *variable)
{
    py_object *frame = py.PyEval_GetFrame(), *value;
    if (!frame)
        return NULL;
    if (py.minor_version >= 13)
        return look_up(frame, variable->name);
    value = slots_of(frame)[variable->slot];
    if (value && variable->is_cell && type_of(value) == py.PyCell_Type)
        value = *(py_object **)body_of(value);
    return new_reference(value);
}
