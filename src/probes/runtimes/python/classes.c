/* How the instances of a class are spelled. That takes many look-ups by name, so it is remembered
 * under the class's version tag, which the interpreter changes with the class or any of its bases
 * and never gives to another. */
#include "probes/runtimes/python/python.h"

#include "values/scan.h"

#include <stdio.h>

enum {
    CLASSES = 1 << 12
};

/* Each is a key's hash with the facts in its low bits, so threads share them with no lock. */
static _Atomic uint64_t classes[CLASSES];

bool class_name(py_object *type, char dotted[DOTTED_SIZE])
{
    py_object *str = held_item(type_body(type)->dict, "__module__");
    const char *module = text_of_str(str);
    snprintf(dotted, DOTTED_SIZE, "%s%s%s", module ? module : "", module ? "." : "",
             module ? short_type_name(type) : type_body(type)->name);
    bool is_own = module_is_own(module);
    py.Py_DecRef(str);
    return is_own;
}

static bool has_slots(py_object *type)
{
    while (type && !(type_body(type)->members && type_body(type)->members->name))
        type = type_body(type)->base;
    return type;
}

static unsigned examine(py_object *type)
{
    char dotted[DOTTED_SIZE];
    bool is_open = class_name(type, dotted) || !strcmp(dotted, "types.SimpleNamespace") ||
                   !strcmp(dotted, "argparse.Namespace");
    const char *name = is_in_c(type) ? type_body(type)->name : "";
    /* The members of an enumeration have a class that is of one. */
    bool is_enum = base_named(type_of(type), py.minor_version < 11 ? "EnumMeta" : "EnumType");
    return python_standard_number(type, dotted) | (is_open ? CLASS_IS_OPEN : 0) |
           (filter_has_fields(probe.control, short_type_name(type), dotted) ? CLASS_HAS_RULE : 0) |
           (has_slots(type) ? CLASS_HAS_SLOTS : 0) | (is_enum ? CLASS_IS_ENUM : 0) |
           (py.PyType_IsSubtype(type, py.PyFloat_Type) ? CLASS_IS_FLOAT : 0) |
           (!strcmp(name, "collections.deque") ? CLASS_IS_DEQUE : 0) |
           (base_named(type, "PurePath") ? CLASS_IS_PATH : 0);
}

unsigned version_of(const struct py_type *type)
{
    return py.minor_version > 9 || type->flags & TYPE_HAS_VERSION ? type->version_tag : 0;
}

unsigned python_class(py_object *type)
{
    const struct py_type *body = type_body(type);
    bool is_fixed = !(body->flags & TYPE_IS_HEAP);
    unsigned tag = version_of(body);
    if (!is_fixed && !tag)
        return examine(type);
    /* Tags begin again with each interpreter, but the end of one frees code. */
    uint64_t version = is_fixed ? 0 : python_code_age << 32 | tag;
    uint64_t hash = hash_fold(0x9e3779b97f4a7c15U, (uintptr_t)type, version);
    _Atomic uint64_t *entry = &classes[hash % CLASSES];
    uint64_t known = *entry;
    if ((known ^ hash) & ~(uint64_t)CLASS_FACTS)
        *entry = known = (hash & ~(uint64_t)CLASS_FACTS) | examine(type);
    return (unsigned)(known & CLASS_FACTS);
}
