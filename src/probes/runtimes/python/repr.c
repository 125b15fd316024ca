/* Formats values as repr would, but by looking at them: none of the program's code is run. */
#include "probes/runtimes/python/python.h"

static void format_utf8(struct value_text *out, const char *bytes, size_t size)
{
    bool has_quote = !out->is_full && memchr(bytes, '\'', size) && !memchr(bytes, '"', size);
    format_string(out, bytes, size, has_quote ? '"' : '\'');
}

/* Apart, so that each level of a nested value does not take this much stack. */
static __attribute__((noinline)) void format_str(struct value_text *out, py_object *str)
{
    size_t most = probe_string_room(), length;
    if (most <= UTF8_CHARACTERS) {
        char room[UTF8_ROOM];
        const char *text = utf8_start(str, most, room, &length);
        format_utf8(out, text, length);
        return;
    }
    char *bytes;
    ssize_t size;
    py_object *encoded = encode_start(str, (ssize_t)most, &bytes, &size);
    if (encoded)
        format_utf8(out, bytes, (size_t)size);
    py.Py_DecRef(encoded);
}

void format_octets(struct value_text *out, const char *bytes, size_t size)
{
    if (probe_masks_string(bytes,
                           size < 2 * (size_t)STRING_MOST ? size : 2 * (size_t)STRING_MOST)) {
        format_text(out, MASKED);
        return;
    }
    format_text(out, "b'");
    for (size_t i = 0; i < size && i < STRING_MOST / 2; i++) {
        if (bytes[i] >= ' ' && bytes[i] < 0x7f && bytes[i] != '\'' && bytes[i] != '\\')
            format_bytes(out, &bytes[i], 1);
        else
            format_escape(out, (unsigned char)bytes[i]);
    }
    format_text(out, size > STRING_MOST / 2 ? ELLIPSIS "'" : "'");
}

void format_by_repr(struct value_text *out, py_object *value, py_object *type)
{
    if (out->is_full)
        return;
    py_object *repr = type_body(type)->repr(value);
    const char *text = text_of_str(repr);
    format_text(out, text ? text : "?");
    py.Py_DecRef(repr);
    py.PyErr_Clear();
}

static void format_bytearray(struct value_text *out, py_object *value)
{
    struct py_critical_section section;
    lock_object(&section, value);
    format_octets(out, py.PyByteArray_AsString(value), (size_t)py.PyByteArray_Size(value));
    unlock_object(&section);
}

static void word_of(script_value handle, struct word *word)
{
    py_object *value = (py_object *)handle;
    char room[UTF8_ROOM], *bytes = NULL;
    ssize_t size = 0;
    guard_text(value);
    if (has_flag(value, TYPE_IS_STR)) {
        size_t length;
        const char *text = utf8_start(value, WORD_MOST, room, &length);
        word_set(word, text, length);
        return;
    }
    if (has_flag(value, TYPE_IS_BYTES))
        py.PyBytes_AsStringAndSize(value, &bytes, &size);
    word_set(word, bytes, (size_t)size);
}

static bool is_named(script_value handle, const char *name)
{
    py_object *key = (py_object *)handle;
    char *bytes;
    ssize_t size;
    size_t length;
    const char *ascii = has_flag(key, TYPE_IS_STR) ? ascii_of(key, &length) : NULL;
    if (ascii)
        return *ascii == *name && length == strlen(name) && !strcmp(ascii, name);
    if (has_flag(key, TYPE_IS_STR))
        return !py.PyUnicode_CompareWithASCIIString(key, name);
    return has_flag(key, TYPE_IS_BYTES) && !py.PyBytes_AsStringAndSize(key, &bytes, &size) &&
           !strcmp(bytes, name);
}

static bool is_constant(const py_object *value)
{
    return value == py._Py_NoneStruct || value == py._Py_TrueStruct || value == py._Py_FalseStruct;
}

static bool is_scalar(script_value handle)
{
    py_object *value = (py_object *)handle;
    if (is_constant(value))
        return true;
    bool is_number = type_of(value) == py.PyLong_Type || type_of(value) == py.PyFloat_Type;
    if (is_number)
        guard_type(value);
    return is_number;
}

/* The one that is being spelled was guarded at its start. */
static void guard_other_dict(py_object *dict)
{
    if (guard_stack && guard_stack->subject != (script_value)dict)
        guard_dict(dict);
}

static bool lacks_key(script_value handle, const char *name)
{
    py_object *map = (py_object *)handle;
    bool is_lacking = has_flag(map, TYPE_IS_DICT) && py.PyDict_Size(map) > ITEMS_MOST / 2 &&
                      has_only_str_keys(map) && !item(map, name);
    if (is_lacking)
        guard_other_dict(map);
    return is_lacking;
}

/* With the interpreter's lock nothing can change it meanwhile, so its items need not be held. */
void visit_dict_from(py_object *dict, ssize_t at, item_visitor *visitor, void *context)
{
    struct dict_cursor cursor = {.at = at};
    guard_other_dict(dict);
    while ((py.is_free_threaded ? next_item(dict, &cursor)
                                : py.PyDict_Next(dict, &cursor.at, &cursor.key, &cursor.value)) &&
           visitor(&(script_value){(script_value)cursor.key}, (script_value)cursor.value, context))
        continue;
    if (py.is_free_threaded)
        next_stop(&cursor);
}

/* Takes the reference to `element`, which is NULL at the end. */
static bool visit_element(py_object *element, item_visitor *visitor, void *context)
{
    bool goes_on = element && visitor(NULL, (script_value)element, context);
    py.Py_DecRef(element);
    return goes_on;
}

static void visit_sequence(py_object *sequence, item_visitor *visitor, void *context)
{
    py_object *const *items = guard_sequence(sequence);
    bool is_list = has_flag(sequence, TYPE_IS_LIST), goes_on = true;
    for (ssize_t i = 0; goes_on && i < (is_list ? py.PyList_Size : py.PyTuple_Size)(sequence);
         i++) {
        if (guard_stack)
            guard_words(items + i, 1);
        goes_on = is_list ? visit_element(list_item(sequence, i), visitor, context)
                          : visitor(NULL, (script_value)py.PyTuple_GetItem(sequence, i), context);
    }
}

/* A subclass's iterator might be the program's code, so only exact types are asked for one. */
static void visit(script_value handle, item_visitor *visitor, void *context)
{
    py_object *value = (py_object *)handle;
    if (has_flag(value, TYPE_IS_DICT)) {
        visit_dict(value, visitor, context);
    } else if (has_flag(value, TYPE_IS_TUPLE | TYPE_IS_LIST)) {
        visit_sequence(value, visitor, context);
    } else if (is_set(value) || is_of_c_type(value, "collections.deque")) {
        guards_fall_short();
        py_object *elements = py.PyObject_GetIter(value);
        while (elements && visit_element(py.PyIter_Next(elements), visitor, context))
            continue;
        py.Py_DecRef(elements);
        py.PyErr_Clear();
    }
}

static void format_handle(struct value_text *out, script_value value, int depth)
{
    format_object(out, (py_object *)value, depth);
}

static void format_key(struct value_text *out, script_value key, int depth)
{
    format_handle(out, key, depth);
    format_text(out, ": ");
}

const struct language python_language = {
    format_handle,
    format_key,
    word_of,
    is_named,
    is_scalar,
    lacks_key,
    visit,
    .before_pairs = "{",
    .between_pairs = ", ",
    .before_fields = "",
    .after_field_name = ": ",
};

static inline __attribute__((always_inline)) void format_between(struct value_text *out,
                                                                 const char *open, py_object *value,
                                                                 ssize_t count, const char *close,
                                                                 int depth)
{
    bool has_pairs =
        has_flag(value, TYPE_IS_TUPLE) || (has_flag(value, TYPE_IS_LIST) && count == 2);
    format_text(out, open);
    if (!out->is_full || (count && depth < NESTING_MOST))
        format_list_items(&python_language, out,
                          (struct collection){(script_value)value, (size_t)count, has_pairs},
                          depth);
    format_text(out, close);
}

/* False for any other value. */
static bool format_collection(struct value_text *out, py_object *value, unsigned facts, int depth)
{
    ssize_t count;
    if (has_flag(value, TYPE_IS_LIST)) {
        format_between(out, "[", value, py.PyList_Size(value), "]", depth);
    } else if (has_flag(value, TYPE_IS_TUPLE)) {
        count = py.PyTuple_Size(value);
        format_between(out, "(", value, count, count == 1 ? ",)" : ")", depth);
    } else if (has_flag(value, TYPE_IS_DICT)) {
        count = py.PyDict_Size(value);
        format_map(&python_language, out,
                   (struct collection){(script_value)value, .count = (size_t)count}, depth);
    } else if (is_set(value)) {
        count = py.PySet_Size(value);
        format_between(out, count ? "{" : "set(", value, count, count ? "}" : ")", depth);
    } else if (facts & CLASS_IS_DEQUE) {
        format_between(out, "deque([", value, py.PyObject_Size(value), "])", depth);
    } else {
        return false;
    }
    return true;
}

static void spell(struct value_text *out, script_value handle, int depth)
{
    py_object *value = (py_object *)handle, *type = type_of(value);
    unsigned long flags = type_body(type)->flags;
    unsigned facts = !(flags & TYPE_IS_HEAP) && flags & TYPE_IS_BUILT_IN ? 0 : python_class(type);
    char *bytes;
    ssize_t size;
    guard_object(value, facts, !out->is_full);
    if (flags & TYPE_IS_HEAP && format_by_class(out, value, facts, depth))
        return;
    else if (flags & TYPE_IS_INT)
        format_int(out, value);
    else if (flags & TYPE_IS_STR)
        format_str(out, value);
    else if (flags & TYPE_IS_BYTES && !py.PyBytes_AsStringAndSize(value, &bytes, &size))
        format_octets(out, bytes, (size_t)size);
    else if (facts & CLASS_IS_FLOAT)
        format_by_repr(out, value, py.PyFloat_Type);
    else if (type == py.PyComplex_Type)
        format_by_repr(out, value, type);
    else if (type == py.PyByteArray_Type)
        format_bytearray(out, value);
    else if (!format_collection(out, value, facts, depth))
        format_instance(out, value, facts, depth);
}

/* Version tags begin again with each interpreter, but the end of one frees code. */
static uint64_t age(void)
{
    return python_code_age;
}

void format_object(struct value_text *out, py_object *value, int depth)
{
    static const struct speller speller = {spell, age};
    unsigned long flags = type_body(type_of(value))->flags;
    if (value == py._Py_NoneStruct)
        format_text(out, "None");
    else if (is_constant(value))
        format_text(out, value == py._Py_TrueStruct ? "True" : "False");
    else if ((flags & (TYPE_IS_INT | TYPE_IS_STR) && !(flags & TYPE_IS_HEAP)) ||
             py.is_free_threaded || py.minor_version > LAYOUTS_LAST)
        spell(out, (script_value)value, depth);
    else
        spelling_add(&speller, out, (script_value)value, depth);
}
