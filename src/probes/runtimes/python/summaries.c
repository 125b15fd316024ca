/* NumPy's arrays and pandas' tables, by their shape. Only what is stored is read, and only getters
 * that are written in C are called. */
#include "probes/runtimes/python/python.h"

enum {
    COLUMNS_MOST = 4096 /* of more, no list is made */
};

static bool is_array(const py_object *value)
{
    return value && is_of_c_type(value, "numpy.ndarray");
}

/* Takes the reference to `value`, which may be NULL. */
static void add_part(struct value_text *out, const char *label, py_object *value, int depth)
{
    format_text(out, label);
    if (value)
        format_object(out, value, depth);
    else
        format_text(out, ELLIPSIS);
    py.Py_DecRef(value);
}

/* A dtype's own name is worked out in Python. */
static void add_dtype(struct value_text *out, py_object *array)
{
    py_object *dtype = attribute(array, "dtype"), *type = attribute(dtype, "type");
    const char *name = has_flag(type, TYPE_IS_TYPE) ? short_type_name(type) : "?";
    format_text(out, ", dtype: ");
    format_bytes(out, name, strlen(name) - (name[strlen(name) - 1] == '_'));
    py.Py_DecRef(type);
    py.Py_DecRef(dtype);
}

static void add_values(struct value_text *out, py_object *array, int depth)
{
    struct value_text numbers;
    value_text_start(&numbers);
    add_dtype(out, array);
    const char *list =
        format_buffer(&numbers, array, depth) ? memchr(numbers.text, '(', numbers.size) : NULL;
    format_text(out, ", values: ");
    if (list)
        format_bytes(out, list + 1,
                     (size_t)(numbers.text + numbers.size - list - 1) - !numbers.is_full);
    else
        format_text(out, ELLIPSIS);
}

/* The array that this is, or that it is backed by; or NULL. Takes the reference. */
static py_object *array_of(py_object *values)
{
    if (!values || is_array(values))
        return values;
    py_object *array = base_named(type_of(values), "pandas._libs.arrays.NDArrayBacked")
                           ? attribute(values, "_ndarray")
                           : NULL;
    py.Py_DecRef(values);
    return array;
}

/* Of the blocks that hold a table: an item of their list or tuple of this name; or NULL. */
static py_object *managed(py_object *table, const char *name, ssize_t index)
{
    py_object *manager = stored_field(table, "_mgr"), *found = NULL;
    bool has_blocks = manager && glob_matches("*BlockManager", short_type_name(type_of(manager)));
    py_object *all = has_blocks ? attribute(manager, name) : NULL;
    if (has_flag(all, TYPE_IS_LIST))
        found = list_item(all, index);
    else if (has_flag(all, TYPE_IS_TUPLE) && index < py.PyTuple_Size(all))
        found = new_reference(py.PyTuple_GetItem(all, index));
    py.Py_DecRef(all);
    py.Py_DecRef(manager);
    return found;
}

/* A range or an array; or NULL. */
static py_object *labels_of(py_object *table, ssize_t axis)
{
    py_object *index = managed(table, "axes", axis);
    py_object *range = index ? stored_field(index, "_range") : NULL;
    py_object *labels = range && is_of_c_type(range, "range") ? new_reference(range)
                        : index ? array_of(stored_field(index, "_data"))
                                : NULL;
    py.Py_DecRef(range);
    py.Py_DecRef(index);
    return labels;
}

/* The last axis of any block runs along the rows, whatever the index is like. */
static void add_rows(struct value_text *out, py_object *table, py_object *block_values,
                     ssize_t axis)
{
    py_object *labels = labels_of(table, axis),
              *shape = labels ? NULL : attribute(block_values, "shape");
    if (labels)
        format_signed(out, py.PyObject_Size(labels));
    else
        add_part(
            out, "",
            shape ? new_reference(py.PyTuple_GetItem(shape, py.PyTuple_Size(shape) - 1)) : NULL, 0);
    py.Py_DecRef(shape);
    py.Py_DecRef(labels);
}

static void add_columns(struct value_text *out, py_object *table, int depth)
{
    py_object *labels = labels_of(table, 0);
    ssize_t count = labels ? py.PyObject_Size(labels) : -1;
    format_text(out, count < 0 ? ", " ELLIPSIS : ", ");
    if (count >= 0)
        format_signed(out, count);
    py_object *list = !is_array(labels)       ? new_reference(labels)
                      : count <= COLUMNS_MOST ? py.PyObject_CallMethod(labels, "tolist", NULL)
                                              : NULL;
    py.PyErr_Clear();
    add_part(out, "), columns: ", list, depth + 1);
    py.Py_DecRef(labels);
}

static void add_table(struct value_text *out, py_object *table, bool is_frame, int depth)
{
    py_object *block = managed(table, "blocks", 0), *values = array_of(attribute(block, "values"));
    format_text(out, "(");
    add_rows(out, table, values, is_frame);
    if (is_frame) {
        add_columns(out, table, depth);
    } else {
        add_part(out, ",), name: ", stored_field(table, "_name"), depth + 1);
        if (is_array(values))
            add_values(out, values, depth);
    }
    py.Py_DecRef(values);
    py.Py_DecRef(block);
}

bool format_summary(struct value_text *out, py_object *value, int depth)
{
    const char *name = type_body(type_of(value))->name;
    bool is_frame = *name == 'D' && !strcmp(name, "DataFrame");
    bool is_series = *name == 'S' && !strcmp(name, "Series");
    /* pandas marks its classes so. */
    py_object *mark = is_frame || is_series ? class_item(type_of(value), "_typ") : NULL;
    bool is_table = mark;
    py.Py_DecRef(mark);
    if ((!is_table && !(*name == 'n' && is_array(value))) || depth >= NESTING_MOST)
        return false;
    guards_fall_short();
    format_text(out, short_type_name(type_of(value)));
    format_text(out, "{shape: ");
    if (is_table) {
        add_table(out, value, is_frame, depth);
    } else {
        add_part(out, "", attribute(value, "shape"), 0);
        add_values(out, value, depth);
    }
    format_text(out, "}");
    return true;
}
