/* Arrays of numbers, NumPy's among them, and its scalars: all read through the buffer protocol. */
#include "probes/runtimes/python/python.h"

enum {
    BUFFER_STRIDED_WITH_FORMAT = 0x1c,
    ADD_DOT_0 = 2,
};

static void format_double(struct value_text *out, double number, int digits)
{
    char *text = py.PyOS_double_to_string(number, digits ? 'g' : 'r', digits, ADD_DOT_0, NULL);
    format_text(out, text ? text : "?");
    py.PyMem_Free(text);
}

/* Its format is one of the struct module's letters. */
static void format_number(struct value_text *out, const struct py_buffer *buffer, const char *at)
{
    union {
        uint64_t bits;
        double real;
        float single;
    } number = {0};
    char kind = *buffer->format;
    int unused_bits = 64 - 8 * (int)buffer->item_size;
    memcpy(&number, at, (size_t)buffer->item_size);
    if (kind == 'd' || kind == 'f')
        format_double(out, kind == 'd' ? number.real : number.single, kind == 'd' ? 0 : 7);
    else if (kind == '?')
        format_text(out, number.bits ? "True" : "False");
    else if (kind >= 'a')
        format_signed(out, (int64_t)(number.bits << unused_bits) >> unused_bits);
    else
        format_unsigned(out, number.bits);
}

static void format_axis(struct value_text *out, const struct py_buffer *buffer, int axis,
                        const char *at, int depth)
{
    if (axis == buffer->axes) {
        format_number(out, buffer, at);
        return;
    }
    ssize_t i = 0, most = depth < NESTING_MOST ? ITEMS_MOST : 0;
    format_text(out, "[");
    for (; i < buffer->shape[axis] && i < most && !out->is_full; i++) {
        format_text(out, i ? ", " : "");
        format_axis(out, buffer, axis + 1, at + i * buffer->strides[axis], depth + 1);
    }
    format_rest(out, ", ", (size_t)i, (size_t)buffer->shape[axis]);
    format_text(out, "]");
}

static bool format_exported(struct value_text *out, py_object *value, int depth)
{
    struct py_buffer buffer;
    guards_fall_short();
    if (py.PyObject_GetBuffer(value, &buffer, BUFFER_STRIDED_WITH_FORMAT)) {
        py.PyErr_Clear();
        return false;
    }
    bool is_numeric = strlen(buffer.format) == 1 && strchr("bBhHiIlLqQfd?", *buffer.format) &&
                      buffer.item_size <= (ssize_t)sizeof(uint64_t);
    if (is_numeric && !buffer.axes) {
        format_number(out, &buffer, buffer.data);
    } else if (is_numeric) {
        format_text(out, short_type_name(type_of(value)));
        format_text(out, "(");
        /* Bytes may be text, and so hold a secret. */
        if (*buffer.format == 'B' && buffer.axes == 1 && buffer.strides[0] == 1)
            format_octets(out, buffer.data, (size_t)buffer.shape[0]);
        else
            format_axis(out, &buffer, 0, buffer.data, depth);
        format_text(out, ")");
    }
    py.PyBuffer_Release(&buffer);
    return is_numeric;
}

bool format_buffer(struct value_text *out, py_object *value, int depth)
{
    /* While its buffer is out, another thread would fail to resize or release such an object. */
    if (is_of_c_type(value, "array.array") || is_of_c_type(value, "memoryview") ||
        is_of_c_type(value, "numpy.ndarray")) {
        if (!stop_world())
            return false;
        bool is_spelled = format_exported(out, value, depth);
        start_world();
        return is_spelled;
    }
    /* A class of the program's could have a __buffer__ method. */
    return is_in_c(type_of(value)) && !strncmp(type_body(type_of(value))->name, "numpy.", 6) &&
           format_exported(out, value, depth);
}
