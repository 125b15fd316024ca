/* What the files that record Python's variables share. */
#pragma once

#include "probes/runtimes/python/python.h"
#include "probes/runtimes/shared/variables/shadows.h"

static inline script_value value_or_absent(py_object *object)
{
    return object ? (script_value)object : ABSENT;
}

/* lifetimes.c */

/* Where the instances of a type keep what is in them. */
enum storage {
    STORAGE_UNKNOWN, /* their deaths are not heard of either */
    STORAGE_FIELDS,
    STORAGE_LIST,
    STORAGE_TUPLE,
    STORAGE_DICT,
    STORAGE_SET,
    STORAGE_BYTES,
    STORAGE_DEQUE,
};

bool lifetimes_start(void);
enum storage storage_of(py_object *type);

/* keys.c: these are as struct objects says. */

script_value dict_entry(script_value map, script_value key, bool *is_known);
/* A new reference, or NULL. Even a namespace may hold keys that are no strings. */
py_object *named_entry(py_object *dict, const char *name);
size_t dict_extent(script_value map);

/* members.c */

extern __attribute__((visibility("hidden"))) const struct objects python_objects;

/* An address alone would miss a number that took the place of one which had just died. */
static inline uint64_t print_object(const py_object *object)
{
    const uint64_t *body = body_of(object);
    const py_object *type = type_of(object);
    uint64_t content = type == py.PyLong_Type ? (body[0] << 29) + *(const uint32_t *)&body[1]
                       : type == py.PyFloat_Type || type == py.PyUnicode_Type ? body[0]
                                                                              : 0;
    return ((uintptr_t)object + (content ^ content >> 32) * 0x9e3779b97f4a7c16U) | 1;
}
