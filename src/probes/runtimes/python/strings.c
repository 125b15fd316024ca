/* The UTF-8 of a str. Asking the str for it would leave a copy there, for the program to count. */
#include "probes/runtimes/python/python.h"

#include "values/scan.h"

enum {
    ENCODINGS = 128
};

/* Of the latest that were not ASCII, by a hash of their characters. */
static struct encoding {
    atomic_bool is_taken; /* whoever finds it so does without */
    uint64_t hash;
    size_t size;
    char bytes[UTF8_ROOM];
} encodings[ENCODINGS];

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

/* They follow its UTF-8 and, before 3.12, its wchar_t, each with a size. */
const void *str_units(const py_object *str)
{
    const struct py_str *head = body_of(str);
    return (const char *)(head + 1) + (py.minor_version < 12 ? 4 : 2) * sizeof(void *);
}

/* 0 if its characters cannot be read. */
static uint64_t hash_start(const py_object *str, size_t most)
{
    const struct py_str *head = body_of(str);
    size_t width = head->state >> STR_WIDTH_SHIFT & 7, length = (size_t)head->length;
    if (py.is_free_threaded || !width)
        return 0;
    const char *units = str_units(str);
    if (!(head->state & STR_IS_COMPACT))
        units = *(const char *const *)str_units(str);
    return name_hash(units, width * (length < most ? length : most)) + width;
}

static size_t encode_into(py_object *str, size_t most, char room[UTF8_ROOM])
{
    char *bytes = "";
    ssize_t size = 0;
    py_object *encoded = encode_start(str, (ssize_t)most, &bytes, &size);
    memcpy(room, bytes, (size_t)size);
    py.Py_DecRef(encoded);
    return (size_t)size;
}

const char *utf8_start(py_object *str, size_t most, char room[UTF8_ROOM], size_t *size)
{
    const char *ascii = ascii_of(str, size);
    if (ascii) {
        *size = *size < most ? *size : most;
        return ascii;
    }
    uint64_t hash = hash_start(str, most);
    struct encoding *known = &encodings[hash % ENCODINGS];
    if (!hash || atomic_exchange(&known->is_taken, true)) {
        *size = encode_into(str, most, room);
        return room;
    }
    if (known->hash != hash)
        known->size = encode_into(str, most, known->bytes);
    known->hash = hash;
    memcpy(room, known->bytes, *size = known->size);
    atomic_store_explicit(&known->is_taken, false, memory_order_release);
    return room;
}
