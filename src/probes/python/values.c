/* Spells values as repr would, but by looking at them: none of the program's code is run. */
#include "probes/python/python.h"

enum {
    INTEGER_BITS_MOST = 1024
};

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

static void spell_str(struct spelling *spelling, py_object *str)
{
    char *bytes;
    ssize_t size;
    py_object *encoded = encode_start(str, (ssize_t)probe_string_room(), &bytes, &size);
    if (!encoded)
        return;
    bool has_quote = memchr(bytes, '\'', (size_t)size) && !memchr(bytes, '"', (size_t)size);
    spell_string(spelling, bytes, (size_t)size, has_quote ? '"' : '\'');
    py.Py_DecRef(encoded);
}

static void spell_octets(struct spelling *spelling, const char *bytes, size_t size)
{
    if (probe_holds_secret(bytes, size)) {
        spell(spelling, MASKED);
        return;
    }
    spell(spelling, "b'");
    for (size_t i = 0; i < size && i < STRING_MOST / 2; i++) {
        if (bytes[i] >= ' ' && bytes[i] < 0x7f && bytes[i] != '\'' && bytes[i] != '\\')
            spell_bytes(spelling, &bytes[i], 1);
        else
            spell_escape(spelling, (unsigned char)bytes[i]);
    }
    spell(spelling, size > STRING_MOST / 2 ? ELLIPSIS "'" : "'");
}

void spell_by_repr(struct spelling *spelling, py_object *value, py_object *type)
{
    py_object *repr = type_body(type)->repr(value);
    const char *text = text_of_str(repr);
    spell(spelling, text ? text : "?");
    py.Py_DecRef(repr);
    py.PyErr_Clear();
}

static void spell_int(struct spelling *spelling, py_object *value)
{
    int overflow;
    long long number = py.PyLong_AsLongLongAndOverflow(value, &overflow);
    if (!overflow) {
        spell_integer(spelling, number);
    } else if (py._PyLong_NumBits(value) <= INTEGER_BITS_MOST) {
        spell_by_repr(spelling, value, py.PyLong_Type);
    } else {
        spell(spelling, "<int of ");
        spell_unsigned(spelling, py._PyLong_NumBits(value));
        spell(spelling, " bits>");
    }
}

static bool spell_separator(struct spelling *spelling, ssize_t index, ssize_t count, int depth)
{
    if (index >= count || spelling->is_full)
        return false;
    if (index)
        spell(spelling, ", ");
    if (index < ITEMS_MOST && depth < NESTING_MOST)
        return true;
    spell(spelling, ELLIPSIS " ");
    spell_integer(spelling, count - index);
    spell(spelling, index ? " more" : count == 1 ? " item" : " items");
    return false;
}

/* Whether this is a string that names a secret, as the key of a dictionary or the first of a pair.
 */
static bool names_secret(py_object *key)
{
    char *bytes;
    ssize_t size;
    if (has_flag(key, TYPE_IS_BYTES) && !py.PyBytes_AsStringAndSize(key, &bytes, &size))
        return probe_is_secret(bytes, (size_t)size);
    py_object *encoded = has_flag(key, TYPE_IS_STR) ? encode_start(key, 100, &bytes, &size) : NULL;
    bool secret = encoded && probe_is_secret(bytes, (size_t)size);
    py.Py_DecRef(encoded);
    return secret;
}

static void spell_sequence(struct spelling *spelling, py_object *value, int depth, bool is_list)
{
    ssize_t count = is_list ? py.PyList_Size(value) : py.PyTuple_Size(value);
    bool secret = false;
    spell(spelling, is_list ? "[" : "(");
    for (ssize_t i = 0; spell_separator(spelling, i, count, depth); i++) {
        py_object *element = is_list ? list_item(value, i) : py.PyTuple_GetItem(value, i);
        if (!element)
            break;
        if (secret)
            spell_secret(spelling, element);
        else
            spell_object(spelling, element, depth + 1);
        secret = !secret && (!is_list || count == 2) && names_secret(element);
        py.Py_DecRef(is_list ? element : NULL);
    }
    spell(spelling, is_list ? "]" : count == 1 ? ",)" : ")");
}

static void spell_set(struct spelling *spelling, py_object *value, int depth)
{
    ssize_t count = py.PySet_Size(value);
    py_object *elements = py.PyObject_GetIter(value), *element;
    spell(spelling, count ? "{" : "set(");
    for (ssize_t i = 0; elements && spell_separator(spelling, i, count, depth) &&
                        (element = py.PyIter_Next(elements));
         i++) {
        spell_object(spelling, element, depth + 1);
        py.Py_DecRef(element);
    }
    spell(spelling, count ? "}" : ")");
    py.Py_DecRef(elements);
}

/* By the variables that no other dictionary has. Keys are compared here, since a lookup might call
 * one's __eq__. */
static bool is_environment(py_object *dict)
{
    py_object *key, *value;
    int left = 512;
    for (ssize_t at = 0; left-- && py.PyDict_Next(dict, &at, &key, &value);) {
        char *name = NULL;
        ssize_t size;
        if (has_flag(key, TYPE_IS_BYTES))
            py.PyBytes_AsStringAndSize(key, &name, &size);
        else if (!has_flag(key, TYPE_IS_STR))
            return false;
        else if (py.PyUnicode_GetLength(key) == sizeof RAW_VARIABLE - 1)
            name = (char *)text_of_str(key);
        if (name && !strcmp(name, RAW_VARIABLE))
            return true;
    }
    return false;
}

static void spell_dict(struct spelling *spelling, py_object *original, int depth)
{
    py_object *dict = stable_dict(original), *key, *value;
    ssize_t count = py.PyDict_Size(original), at = 0;
    if (dict && is_environment(dict)) {
        spell(spelling, ENVIRONMENT);
    } else {
        spell(spelling, "{");
        for (ssize_t i = 0; spell_separator(spelling, i, count, dict ? depth : NESTING_MOST) &&
                            py.PyDict_Next(dict, &at, &key, &value);
             i++) {
            py.Py_IncRef(key);
            py.Py_IncRef(value);
            spell_object(spelling, key, depth + 1);
            spell(spelling, ": ");
            if (names_secret(key))
                spell_secret(spelling, value);
            else
                spell_object(spelling, value, depth + 1);
            py.Py_DecRef(key);
            py.Py_DecRef(value);
        }
        spell(spelling, "}");
    }
    py.Py_DecRef(dict);
}

void spell_object(struct spelling *spelling, py_object *value, int depth)
{
    py_object *type = type_of(value);
    unsigned long flags = type_body(type)->flags;
    char *bytes;
    ssize_t size;
    if (value == py._Py_NoneStruct)
        spell(spelling, "None");
    else if (value == py._Py_TrueStruct || value == py._Py_FalseStruct)
        spell(spelling, value == py._Py_TrueStruct ? "True" : "False");
    else if (flags & TYPE_IS_HEAP && spell_special(spelling, value, depth))
        return;
    else if (flags & TYPE_IS_INT)
        spell_int(spelling, value);
    else if (flags & TYPE_IS_STR)
        spell_str(spelling, value);
    else if (py.PyType_IsSubtype(type, py.PyFloat_Type))
        spell_by_repr(spelling, value, py.PyFloat_Type);
    else if (type == py.PyComplex_Type || type == py.PyRange_Type)
        spell_by_repr(spelling, value, type);
    else if (flags & (TYPE_IS_LIST | TYPE_IS_TUPLE))
        spell_sequence(spelling, value, depth, flags & TYPE_IS_LIST);
    else if (flags & TYPE_IS_DICT)
        spell_dict(spelling, value, depth);
    else if (type == py.PySet_Type || type == py.PyFrozenSet_Type)
        spell_set(spelling, value, depth);
    else if (flags & TYPE_IS_BYTES && !py.PyBytes_AsStringAndSize(value, &bytes, &size))
        spell_octets(spelling, bytes, (size_t)size);
    else if (type == py.PyByteArray_Type)
        spell_octets(spelling, py.PyByteArray_AsString(value), (size_t)py.PyByteArray_Size(value));
    else
        spell_instance(spelling, value, depth);
}

void spell_secret(struct spelling *spelling, py_object *value)
{
    char *bytes;
    ssize_t size;
    py_object *encoded =
        has_flag(value, TYPE_IS_STR) ? encode_start(value, 100, &bytes, &size) : NULL;
    if (encoded ||
        (has_flag(value, TYPE_IS_BYTES) && !py.PyBytes_AsStringAndSize(value, &bytes, &size)))
        probe_remember_secret(bytes, (size_t)size);
    py.Py_DecRef(encoded);
    spell(spelling, MASKED);
}

void spell_named(struct spelling *spelling, const char *name, py_object *value, int depth)
{
    if (probe_is_secret(name, strlen(name)))
        spell_secret(spelling, value);
    else
        spell_object(spelling, value, depth);
}
