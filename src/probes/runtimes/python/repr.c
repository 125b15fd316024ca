/* Formats values as repr would, but by looking at them: none of the program's code is run. */
#include "probes/runtimes/python/python.h"

py_object *encode_start(py_object *str, ssize_t most, char **bytes, ssize_t *size)
{
    py_object *start =
        py.PyUnicode_GetLength(str) > most ? py.PyUnicode_Substring(str, 0, most) : NULL;
    py_object *encoded =
        py.PyUnicode_AsEncodedString(start ? start : str, NULL, "backslashreplace");
    py.Py_DecRef(start);
    if (encoded)
        py.PyBytes_AsStringAndSize(encoded, bytes, size);
    else
        py.PyErr_Clear();
    return encoded;
}

static void format_str(struct value_text *out, py_object *str)
{
    char *bytes;
    ssize_t size;
    py_object *encoded = encode_start(str, (ssize_t)probe_string_room(), &bytes, &size);
    if (!encoded)
        return;
    bool has_quote = memchr(bytes, '\'', (size_t)size) && !memchr(bytes, '"', (size_t)size);
    format_string(out, bytes, (size_t)size, has_quote ? '"' : '\'');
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
    char *bytes = NULL;
    ssize_t size = 0;
    py_object *encoded =
        has_flag(value, TYPE_IS_STR) ? encode_start(value, WORD_MOST, &bytes, &size) : NULL;
    if (has_flag(value, TYPE_IS_BYTES))
        py.PyBytes_AsStringAndSize(value, &bytes, &size);
    word_set(word, bytes, (size_t)size);
    py.Py_DecRef(encoded);
}

static bool is_named(script_value handle, const char *name)
{
    py_object *key = (py_object *)handle;
    char *bytes;
    ssize_t size;
    if (has_flag(key, TYPE_IS_STR))
        return !py.PyUnicode_CompareWithASCIIString(key, name);
    return has_flag(key, TYPE_IS_BYTES) && !py.PyBytes_AsStringAndSize(key, &bytes, &size) &&
           !strcmp(bytes, name);
}

static void visit_dict(py_object *dict, item_visitor *visitor, void *context)
{
    struct dict_cursor cursor = {0};
    while (next_item(dict, &cursor) &&
           visitor(&(script_value){(script_value)cursor.key}, (script_value)cursor.value, context))
        continue;
    next_stop(&cursor);
}

static bool is_set(const py_object *value)
{
    return type_of(value) == py.PySet_Type || type_of(value) == py.PyFrozenSet_Type;
}

static bool is_deque(const py_object *value)
{
    return is_of_c_type(value, "collections.deque");
}

/* Takes the reference to `element`, which is NULL at the end. */
static bool visit_element(py_object *element, item_visitor *visitor, void *context)
{
    bool goes_on = element && visitor(NULL, (script_value)element, context);
    py.Py_DecRef(element);
    return goes_on;
}

/* A subclass's iterator might be the program's code, so only exact types are asked for one. */
static void visit(script_value handle, item_visitor *visitor, void *context)
{
    py_object *value = (py_object *)handle;
    if (has_flag(value, TYPE_IS_DICT)) {
        visit_dict(value, visitor, context);
    } else if (has_flag(value, TYPE_IS_TUPLE)) {
        for (ssize_t i = 0; i < py.PyTuple_Size(value); i++)
            if (!visitor(NULL, (script_value)py.PyTuple_GetItem(value, i), context))
                break;
    } else if (has_flag(value, TYPE_IS_LIST)) {
        for (ssize_t i = 0; i < py.PyList_Size(value); i++)
            if (!visit_element(list_item(value, i), visitor, context))
                break;
    } else if (is_set(value) || is_deque(value)) {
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
    visit,
    .before_pairs = "{",
    .between_pairs = ", ",
    .before_fields = "",
    .after_field_name = ": ",
};

static void format_between(struct value_text *out, const char *open, py_object *value,
                           ssize_t count, const char *close, int depth)
{
    bool has_pairs =
        has_flag(value, TYPE_IS_TUPLE) || (has_flag(value, TYPE_IS_LIST) && count == 2);
    format_text(out, open);
    format_list_items(&python_language, out,
                      (struct collection){(script_value)value, (size_t)count, has_pairs}, depth);
    format_text(out, close);
}

/* False for any other value. */
static bool format_collection(struct value_text *out, py_object *value, int depth)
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
    } else if (is_deque(value)) {
        format_between(out, "deque([", value, py.PyObject_Size(value), "])", depth);
    } else {
        return false;
    }
    return true;
}

void format_object(struct value_text *out, py_object *value, int depth)
{
    py_object *type = type_of(value);
    unsigned long flags = type_body(type)->flags;
    char *bytes;
    ssize_t size;
    if (value == py._Py_NoneStruct)
        format_text(out, "None");
    else if (value == py._Py_TrueStruct || value == py._Py_FalseStruct)
        format_text(out, value == py._Py_TrueStruct ? "True" : "False");
    else if (flags & TYPE_IS_HEAP &&
             (format_named_tuple(out, value, depth) || format_member(out, value)))
        return;
    else if (flags & TYPE_IS_INT)
        format_int(out, value);
    else if (flags & TYPE_IS_STR)
        format_str(out, value);
    else if (py.PyType_IsSubtype(type, py.PyFloat_Type))
        format_by_repr(out, value, py.PyFloat_Type);
    else if (type == py.PyComplex_Type)
        format_by_repr(out, value, type);
    else if (flags & TYPE_IS_BYTES && !py.PyBytes_AsStringAndSize(value, &bytes, &size))
        format_octets(out, bytes, (size_t)size);
    else if (type == py.PyByteArray_Type)
        format_bytearray(out, value);
    else if (!format_collection(out, value, depth))
        format_instance(out, value, depth);
}
