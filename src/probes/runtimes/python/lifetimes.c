/* --vars. An object has an identity only if the probe will hear of its death, so a few types get
 * another destructor. A class written in Python ends by calling that of its nearest base in C. */
#include "probes/runtimes/python/changes.h"

enum {
    NESTED_MOST = 50
};

typedef void destructor(py_object *);

/* CPython puts off freeing a deeply nested list, tuple or dict, so that the stack does not
 * overflow. Before 3.14 it does so only if the type has its own destructor, so that is done here.
 */
static PROBE_LOCAL int nesting;
static PROBE_LOCAL py_object *put_off; /* linked by their first words, which are 0 in the dead */

static destructor *original_of(py_object *object);

static void destroy_nested(py_object *object, destructor *original, destructor *own)
{
    if (UNLIKELY(nesting >= NESTED_MOST) && type_body(type_of(object))->destroy == own) {
        py.PyObject_GC_UnTrack(object);
        *(py_object **)object = put_off;
        put_off = object;
        return;
    }
    nesting++;
    original(object);
    while (UNLIKELY(nesting >= NESTED_MOST) && (object = put_off)) {
        put_off = *(py_object **)object;
        *(py_object **)object = NULL;
        original_of(object)(object);
    }
    nesting--;
}

#define FOLLOWED_TYPES(X) \
    X(object, false)      \
    X(list, true)         \
    X(tuple, true)        \
    X(dict, true)         \
    X(set, false)         \
    X(cell, false)        \
    X(bytearray, false)   \
    X(namespace, false)   \
    X(deque, false)

#define X(name, nests)                                           \
    static destructor *free_##name;                              \
    static void destroy_##name(py_object *object)                \
    {                                                            \
        identity_forget((uintptr_t)object);                      \
        if ((nests) && py.minor_version < 14)                    \
            destroy_nested(object, free_##name, destroy_##name); \
        else                                                     \
            free_##name(object);                                 \
    }
FOLLOWED_TYPES(X)
#undef X

static destructor *original_of(py_object *object)
{
    return has_flag(object, TYPE_IS_LIST)   ? free_list
           : has_flag(object, TYPE_IS_DICT) ? free_dict
                                            : free_tuple;
}

static destructor *destroy_instance;

static bool follow(py_object *type, destructor **original, destructor *own)
{
    destructor **slot = type ? &type_body(type)->destroy : NULL, *found = slot ? *slot : NULL;
    if (!found || found == own)
        return found;
    if (*original && *original != found)
        return false;
    *original = found;
    /* From 3.12 deque is made at run time, so it lies in no library. */
    if (!(type_body(type)->flags & TYPE_IS_HEAP))
        return probe_patch((void **)slot, (void *)own);
    *slot = own;
    return true;
}

#define FOLLOW(name, type) follow(type, &free_##name, destroy_##name)

bool lifetimes_start(void)
{
    py_object *class = module_item("_frozen_importlib", "ModuleSpec");
    py_object *implementation = py.PySys_GetObject("implementation");
    destroy_instance = has_flag(class, TYPE_IS_TYPE) ? type_body(class)->destroy : NULL;
    py.Py_DecRef(class);
    return destroy_instance && implementation && FOLLOW(object, py.PyBaseObject_Type) &&
           FOLLOW(list, py.PyList_Type) && FOLLOW(tuple, py.PyTuple_Type) &&
           FOLLOW(dict, py.PyDict_Type) && FOLLOW(set, py.PySet_Type) &&
           FOLLOW(cell, py.PyCell_Type) && FOLLOW(bytearray, py.PyByteArray_Type) &&
           FOLLOW(namespace, type_of(implementation));
}

enum storage storage_of(py_object *type)
{
    while (type_body(type)->destroy == destroy_instance)
        type = type_body(type)->base;
    const struct py_type *base = type_body(type);
    if (base->destroy == destroy_object || base->destroy == destroy_namespace)
        return STORAGE_FIELDS;
    if (base->destroy == destroy_list || base->destroy == destroy_tuple)
        return base->destroy == destroy_list ? STORAGE_LIST : STORAGE_TUPLE;
    if (base->destroy == destroy_set || base->destroy == destroy_bytearray)
        return base->destroy == destroy_set ? STORAGE_SET : STORAGE_BYTES;
    if (base->destroy == destroy_dict)
        return STORAGE_DICT;
    if (*base->name != 'c' || strncmp(base->name, "collections.", 12))
        return STORAGE_UNKNOWN;
    /* Its two kinds of dictionary call the destructor of dict. */
    return base->flags & TYPE_IS_DICT                                 ? STORAGE_DICT
           : !strcmp(base->name + 12, "deque") && FOLLOW(deque, type) ? STORAGE_DEQUE
                                                                      : STORAGE_UNKNOWN;
}
