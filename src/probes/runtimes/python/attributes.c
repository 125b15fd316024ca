/* From 3.11 an instance keeps its attributes in an array until something asks for its __dict__.
 * Asking would leave the program with more objects for its collector to count, and slower. So the
 * array is read where its layout is known, which is from pycore_object.h and pycore_dict.h. */
#include "probes/runtimes/python/python.h"

enum {
    TYPE_HAS_INLINE_VALUES = 1 << 2, /* from 3.13 */
    TYPE_HAS_MANAGED_DICT = 1 << 4,
    FIRST_KNOWN = 11,
    GUARDED_KEYS_MOST = 64,
};

struct inline_values {
    uint8_t capacity, count, is_embedded, is_valid;
    py_object *values[];
};

struct attributes {
    py_object *const *values;
    const uint8_t *order; /* their indices, as they were set */
    int count, step;
};

bool has_only_str_keys(py_object *dict)
{
    /* They follow its size and its version. */
    const struct shared_keys *keys = ((void **)body_of(dict))[2];
    return py.minor_version >= FIRST_KNOWN && py.minor_version <= LAYOUTS_LAST &&
           !py.is_free_threaded && keys->kind != KEYS_OF_ANY_TYPE;
}

/* Of an instance, or of a dictionary that shares its keys. Before 3.13 their count and their order
 * come before the values. */
static struct attributes attributes_at(const void *address)
{
    const struct inline_values *held = address;
    const uint8_t *bytes = address;
    guard_bytes(py.minor_version >= 13 ? bytes : bytes - 2, 1);
    struct attributes attributes =
        py.minor_version >= 13
            ? (struct attributes){held->values, (const uint8_t *)(held->values + held->capacity),
                                  held->count, 1}
            : (struct attributes){address, bytes - 3, bytes[-2], -1};
    guard_bytes(attributes.order + (attributes.step < 0 ? 1 - attributes.count : 0),
                (size_t)attributes.count);
    return attributes;
}

/* With no values, unless the object has them in an array and has no dictionary. */
static struct attributes attributes_of(py_object *object)
{
    const struct py_type *type = type_body(type_of(object));
    const uintptr_t *before = (const uintptr_t *)object;
    if (py.minor_version >= 13) {
        const struct inline_values *held = (const void *)((char *)object + type->size);
        if (!(type->flags & TYPE_HAS_INLINE_VALUES) || before[py.is_free_threaded ? -1 : -3] ||
            !held->is_valid)
            return (struct attributes){0};
        guard_words(before - 3, 1);
        return attributes_at(held);
    }
    /* 3.12 has one word for either, with the array's address less one. */
    uintptr_t address = py.minor_version == 11 ? before[-4] : before[-3] & 1 ? before[-3] + 1 : 0;
    if (!address)
        return (struct attributes){0};
    guard_words(before - (py.minor_version == 11 ? 4 : 3), 1);
    return attributes_at((const void *)address);
}

/* Before 3.12 each change gives a dictionary a version that no other has had. */
void guard_dict(py_object *dict)
{
    void *const *body = body_of(dict);
    guard_words(body, py.minor_version < 12 ? 2 : 4);
    if (py.minor_version < 12)
        return;
    const struct shared_keys *keys = body[2];
    if (keys->count > GUARDED_KEYS_MOST) {
        guards_fall_short();
        return;
    }
    size_t width = keys->kind == KEYS_OF_ANY_TYPE ? 3 : 2;
    py_object *const *entries = (const void *)(keys->indices + (1 << keys->log2_index_bytes));
    guard_bytes(&keys->kind, 1);
    guard_words(&keys->count, 1);
    guard_words(entries, width * (size_t)keys->count);
    for (size_t i = 1; i <= (size_t)keys->count; i++)
        if (entries[i * width - 2])
            guard_text(entries[i * width - 2]);
    struct attributes shared = body[3] ? attributes_at(body[3]) : (struct attributes){0};
    for (ssize_t i = 0; i < shared.count; i++)
        guard_words(shared.values + shared.order[i * shared.step], 1);
}

static void guard_dict_pointer(py_object *object)
{
    const struct py_type *type = type_body(type_of(object));
    if (py.minor_version >= FIRST_KNOWN && type->flags & TYPE_HAS_MANAGED_DICT)
        guard_words((const uintptr_t *)object - 3, 1);
    else if (type->dict_offset > 0)
        guard_words((char *)object + type->dict_offset, 1);
    else if (type->dict_offset)
        guards_fall_short();
}

/* False if it has no such array. */
static bool visit_array(py_object *object, item_visitor *visitor, void *context)
{
    static const size_t keys_offsets[LAYOUTS_LAST + 1 - FIRST_KNOWN] = {856, 864, 864, 864, 872};
    if (py.minor_version < FIRST_KNOWN || py.minor_version > LAYOUTS_LAST ||
        !has_flag(object, TYPE_HAS_MANAGED_DICT) || !has_flag(object, TYPE_IS_HEAP))
        return false;
    struct attributes attributes = attributes_of(object);
    if (!attributes.values)
        return false;
    const struct shared_keys *keys =
        *(void **)((char *)body_of(type_of(object)) + keys_offsets[py.minor_version - FIRST_KNOWN]);
    const script_value *names = (const void *)(keys->indices + (1 << keys->log2_index_bytes));
    for (ssize_t i = 0; i < attributes.count; i++) {
        size_t index = attributes.order[i * attributes.step];
        script_value value = (script_value)attributes.values[index];
        guard_words(attributes.values + index, 1);
        if (value && !visitor(&names[2 * index], value, context))
            break;
    }
    return true;
}

static bool copy_attribute(const script_value *name, script_value value, void *dict)
{
    return !py.PyDict_SetItem(dict, (py_object *)*name, (py_object *)value);
}

py_object *attributes_dict(py_object *object)
{
    struct py_critical_section section;
    py_object *dict = py.PyDict_New();
    lock_object(&section, object);
    bool is_copied = dict && visit_array(object, copy_attribute, dict);
    unlock_object(&section);
    if (!is_copied) {
        py.Py_DecRef(dict);
        dict = py.PyObject_GenericGetDict(object, NULL);
    }
    py.PyErr_Clear();
    return dict;
}

/* Only with no interpreter's lock can they change meanwhile, and need a copy. */
void visit_attributes(py_object *object, item_visitor *visitor, void *context)
{
    if (!py.is_free_threaded && visit_array(object, visitor, context))
        return;
    py_object *dict =
        py.is_free_threaded ? attributes_dict(object) : py.PyObject_GenericGetDict(object, NULL);
    guard_dict_pointer(object);
    if (has_flag(dict, TYPE_IS_DICT))
        visit_dict(dict, visitor, context);
    else
        py.PyErr_Clear();
    py.Py_DecRef(dict);
}
