/* The words of memory that an object's spelling depends on; see spellings.h. The layouts are from
 * the headers in Include/cpython. Those of attributes are in attributes.c. */
#include "probes/runtimes/python/python.h"

enum {
    DIGITS_MOST = 2, /* of an int, in the word after its size */
};

void guard_type(py_object *value)
{
    if (!guard_stack)
        return;
    const struct py_type *type = type_body(type_of(value));
    guard_words((py_object **)body_of(value) - 1, 1);
    if (!(type->flags & TYPE_IS_HEAP))
        return;
    if (version_of(type))
        guard_bytes(&type->version_tag, sizeof type->version_tag);
    else
        guards_fall_short();
    /* 3.9 leaves the tag of a class that has changed, and clears a flag. */
    if (py.minor_version < 10)
        guard_words(&type->flags, 1);
}

static void guard_str(py_object *str)
{
    const struct py_str *head = body_of(str);
    if (head->hash != -1) {
        guard_words(head, 2);
        return;
    }
    guard_words(&head->length, 1);
    guard_words(&head->state, 1);
    size_t width = head->state >> STR_WIDTH_SHIFT & 7, length = (size_t)head->length;
    const void *units = ascii_of(str, &length);
    if (!units)
        units = str_units(str);
    if (!(head->state & STR_IS_COMPACT)) {
        guard_words(units, 1);
        units = *(void *const *)units;
    }
    if (!width)
        guards_fall_short();
    guard_bytes(units, width * (length < UTF8_CHARACTERS ? length : UTF8_CHARACTERS));
}

static void guard_int(py_object *value)
{
    const ssize_t *size = body_of(value);
    ssize_t digits = py.minor_version >= 12 ? *size >> 3 : *size < 0 ? -*size : *size;
    if (digits > DIGITS_MOST)
        guards_fall_short();
    guard_words(size, digits ? 2 : 1);
}

/* Its size and its hash come first. */
static void guard_octets(py_object *value)
{
    const size_t *size = body_of(value);
    guard_words(size, 1);
    guard_bytes(size + 2, *size < 2 * STRING_MOST ? *size : 2 * STRING_MOST);
}

void guard_text(py_object *value)
{
    if (!guard_stack)
        return;
    guard_type(value);
    if (has_flag(value, TYPE_IS_STR))
        guard_str(value);
    else if (has_flag(value, TYPE_IS_BYTES))
        guard_octets(value);
}

/* Whether it is spelled by no more than its own memory, and the items and fields that are visited.
 */
static bool is_ordinary(py_object *value, unsigned facts, bool is_shown)
{
    py_object *type = type_of(value);
    if (facts & CLASS_STANDARD)
        return standard_is_guarded(facts, is_shown);
    if (has_flag(value, TYPE_IS_TYPE) || method_of(value))
        return !is_shown;
    return !(facts & (CLASS_IS_ENUM | CLASS_IS_PATH)) && !has_flag(value, TYPE_IS_EXCEPTION) &&
           type != py.PyComplex_Type && type != py.PyByteArray_Type;
}

void guard_object(py_object *value, unsigned facts, bool is_shown)
{
    if (!guard_stack)
        return;
    guard_text(value);
    /* From 3.13 a class that is renamed keeps its tag. */
    if (py.minor_version >= 13 && is_shown && has_flag(value, TYPE_IS_HEAP)) {
        const struct py_type *type = type_body(type_of(value));
        guard_words(&type->name, 1);
        guard_bytes(type->name, strlen(type->name) + 1);
    }
    if (has_flag(value, TYPE_IS_INT))
        guard_int(value);
    else if (has_flag(value, TYPE_IS_DICT))
        guard_dict(value);
    else if (has_flag(value, TYPE_IS_LIST | TYPE_IS_TUPLE) ||
             facts & (CLASS_IS_FLOAT | CLASS_IS_DEQUE))
        guard_words(body_of(value), 1);
    else if (is_set(value))
        guard_words((ssize_t *)body_of(value) + 1, 1);
    if ((facts || !has_flag(value, TYPE_IS_BUILT_IN)) && !is_ordinary(value, facts, is_shown))
        guards_fall_short();
}

/* A tuple's items follow its size, and from 3.14 its hash. A list has a pointer to them there. */
py_object *const *guard_sequence(py_object *sequence)
{
    py_object ***body = body_of(sequence);
    bool is_list = has_flag(sequence, TYPE_IS_LIST);
    guard_words(body, is_list ? 2 : 1);
    if (is_list)
        return guard_stack ? body[1] : NULL;
    return (py_object **)body + (py.minor_version < 14 ? 1 : 2);
}
