/* Spells values as repr would, but by looking at them: none of the program's code is run. */
#include "probes/python/python.h"

enum {
    INTEGER_BITS_MOST = 1024,
    WORD_MOST = 100,
    PARTS_MOST = 64, /* values looked at inside one secret */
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
    if (probe_masks_string(bytes,
                           size < 2 * (size_t)STRING_MOST ? size : 2 * (size_t)STRING_MOST)) {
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

/* The start of a str or of bytes. Any other value has no size. */
struct word {
    size_t size;
    char text[WORD_MOST + 1];
};

static struct word word_of(py_object *value)
{
    struct word word = {0};
    char *bytes;
    ssize_t size;
    py_object *encoded =
        has_flag(value, TYPE_IS_STR) ? encode_start(value, WORD_MOST, &bytes, &size) : NULL;
    if (encoded ||
        (has_flag(value, TYPE_IS_BYTES) && !py.PyBytes_AsStringAndSize(value, &bytes, &size))) {
        word.size = size < WORD_MOST ? (size_t)size : WORD_MOST;
        memcpy(word.text, bytes, word.size);
    }
    py.Py_DecRef(encoded);
    return word;
}

/* The value of a key, or the item after another: masked if the two are an environment variable. */
static void spell_after(struct spelling *spelling, const struct word *name, py_object *value,
                        int depth)
{
    struct word word = name->size ? word_of(value) : *name;
    if (word.size && probe_is_variable(name->text, name->size, word.text, word.size))
        spell(spelling, MASKED);
    else
        spell_object(spelling, value, depth);
}

static void spell_sequence(struct spelling *spelling, py_object *value, int depth, bool is_list)
{
    ssize_t count = is_list ? py.PyList_Size(value) : py.PyTuple_Size(value);
    bool secret = false;
    struct word last = {0};
    spell(spelling, is_list ? "[" : "(");
    for (ssize_t i = 0; spell_separator(spelling, i, count, depth); i++) {
        py_object *element = is_list ? list_item(value, i) : py.PyTuple_GetItem(value, i);
        if (!element)
            break;
        if (secret)
            spell_secret(spelling, element);
        else
            spell_after(spelling, &last, element, depth + 1);
        last = word_of(element);
        secret = probe_is_secret_option(last.text, last.size) ||
                 (!secret && last.size && (!is_list || count == 2) &&
                  probe_is_secret(last.text, last.size));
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

/* As {'name': 'DB_PASSWORD', 'value': ...} does. */
static bool is_secret_setting(py_object *dict)
{
    py_object *key, *value;
    int left = ITEMS_MOST;
    for (ssize_t at = 0; left-- && py.PyDict_Next(dict, &at, &key, &value);) {
        struct word label = word_of(key), name = word_of(value);
        if ((strcasestr(label.text, "name") || strcasestr(label.text, "key")) &&
            probe_names_secret(name.text, name.size))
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
            struct word name = word_of(key);
            if (name.size && (probe_is_secret(name.text, name.size) ||
                              (strcasestr(name.text, "value") && is_secret_setting(dict))))
                spell_secret(spelling, value);
            else
                spell_after(spelling, &name, value, depth + 1);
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

static void remember_parts(py_object *value, int depth, int *left);

static void remember_values(py_object *original, int depth, int *left)
{
    py_object *dict = stable_dict(original), *key, *value;
    /* Most of an environment, a process's or a request's, is no secret. */
    if (dict && !is_environment(dict) && !item(dict, "REQUEST_METHOD"))
        for (ssize_t at = 0; *left > 0 && py.PyDict_Next(dict, &at, &key, &value);)
            remember_parts(value, depth + 1, left);
    py.Py_DecRef(dict);
}

/* The strings in a masked collection, which the program will take out of it. */
static void remember_parts(py_object *value, int depth, int *left)
{
    struct word word = word_of(value);
    --*left;
    if (word.size) {
        (depth ? probe_remember_part : probe_remember_secret)(word.text, word.size);
    } else if (depth >= NESTING_MOST) {
        return;
    } else if (has_flag(value, TYPE_IS_DICT)) {
        remember_values(value, depth, left);
    } else if (has_flag(value, TYPE_IS_TUPLE)) {
        for (ssize_t i = 0; *left > 0 && i < py.PyTuple_Size(value); i++)
            remember_parts(py.PyTuple_GetItem(value, i), depth + 1, left);
    } else if (has_flag(value, TYPE_IS_LIST)) {
        for (ssize_t i = 0; *left > 0 && i < py.PyList_Size(value); i++) {
            py_object *element = list_item(value, i);
            remember_parts(element, depth + 1, left);
            py.Py_DecRef(element);
        }
    }
}

void spell_secret(struct spelling *spelling, py_object *value)
{
    int left = PARTS_MOST;
    remember_parts(value, 0, &left);
    spell(spelling, MASKED);
}

void spell_named(struct spelling *spelling, const char *name, py_object *value, int depth)
{
    if (probe_is_secret(name, strlen(name)))
        spell_secret(spelling, value);
    else
        spell_object(spelling, value, depth);
}
