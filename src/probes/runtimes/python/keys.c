/* Looks in a dictionary without calling a __hash__ or an __eq__ of the program's. A key is hashed
 * only if C code does that, and the table is first searched for other keys that have the same hash,
 * since those are the ones that a lookup would compare. See Objects/dictobject.c. */
#include "probes/runtimes/python/changes.h"

enum {
    PARTS_MOST = 16, /* of a key that is a tuple */
    KEYS_SEARCHED = 1024,
    PERTURB_SHIFT = 5,
    INDEX_EMPTY = -1,
};

struct old_keys {
    ssize_t references, size;
    void *lookup;
    ssize_t usable, count;
    char indices[];
};

struct entry {
    ssize_t hash;
    py_object *key, *value;
};

struct table {
    size_t size, count;
    const char *indices; /* NULL if every key is a str */
};

static struct table table_of(py_object *dict)
{
    const struct old_keys *old = ((void **)body_of(dict))[2];
    const struct shared_keys *keys = (const void *)old;
    if (py.minor_version < 11)
        return (struct table){(size_t)old->size, (size_t)old->count, old->indices};
    return (struct table){(size_t)1 << keys->log2_size, (size_t)keys->count,
                          keys->kind == KEYS_OF_ANY_TYPE ? keys->indices : NULL};
}

size_t dict_extent(script_value map)
{
    struct py_critical_section section;
    lock_object(&section, (py_object *)map);
    size_t extent = table_of((py_object *)map).count;
    unlock_object(&section);
    return extent;
}

/* Whether the interpreter alone hashes and compares it. */
static bool is_plain(py_object *key, int depth)
{
    const struct py_type *type = type_body(type_of(key));
    py_object *base = type_of(key);
    while (type_body(base)->flags & TYPE_IS_HEAP)
        base = type_body(base)->base;
    if (type->hash != type_body(base)->hash || type->compare != type_body(base)->compare)
        return false;
    if (base != py.PyTuple_Type)
        return base == py.PyUnicode_Type || base == py.PyLong_Type || base == py.PyFloat_Type ||
               key == py._Py_TrueStruct || key == py._Py_FalseStruct || key == py._Py_NoneStruct ||
               base == py.PyBaseObject_Type || base == type_of(py.PyBaseObject_Type);
    ssize_t count = py.PyTuple_Size(key);
    bool is = depth < NESTING_MOST && count <= PARTS_MOST;
    while (is && count--)
        is = is_plain(py.PyTuple_GetItem(key, count), depth + 1);
    return is;
}

static bool rivals_are_plain(struct table table, py_object *key)
{
    size_t width = table.size <= 0xff ? 1 : table.size <= 0xffff ? 2 : 4;
    if (!table.indices || table.size > UINT32_MAX)
        return !table.indices;
    const struct entry *entries = (const void *)(table.indices + table.size * width);
    ssize_t hash = type_body(type_of(key))->hash(key);
    for (size_t perturb = (size_t)hash, i = perturb;; i = i * 5 + (perturb >>= PERTURB_SHIFT) + 1) {
        i &= table.size - 1;
        int32_t index = width == 1   ? (int32_t)((const int8_t *)table.indices)[i]
                        : width == 2 ? ((const int16_t *)table.indices)[i]
                                     : ((const int32_t *)table.indices)[i];
        if (index == INDEX_EMPTY)
            return true;
        if (index >= 0 && entries[index].hash == hash && entries[index].key != key &&
            !is_plain(entries[index].key, 0))
            return false;
    }
}

/* For any other key, such as a member of an enumeration: only that very object is found. */
static py_object *search(py_object *dict, py_object *wanted)
{
    py_object *key, *value;
    for (ssize_t at = 0; at < KEYS_SEARCHED && py.PyDict_Next(dict, &at, &key, &value);)
        if (key == wanted)
            return new_reference(value);
    return NULL;
}

script_value dict_entry(script_value map, script_value key, bool *is_known)
{
    struct py_critical_section section;
    py_object *dict = (py_object *)map, *wanted = (py_object *)key;
    lock_object(&section, dict);
    bool is_safe = is_plain(wanted, 0) && rivals_are_plain(table_of(dict), wanted);
    py_object *value = is_safe ? held_value(dict, wanted) : search(dict, wanted);
    unlock_object(&section);
    *is_known = is_safe || value;
    return value_or_absent(value);
}

py_object *named_entry(py_object *dict, const char *name)
{
    if (!has_flag(dict, TYPE_IS_DICT))
        return NULL;
    py_object *key = py.PyUnicode_FromString(name);
    script_value value =
        key ? dict_entry((script_value)dict, (script_value)key, &(bool){0}) : ABSENT;
    if (!key)
        py.PyErr_Clear();
    py.Py_DecRef(key);
    return value == ABSENT ? NULL : (py_object *)value;
}
