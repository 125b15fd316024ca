/* Instances and exceptions, read from their storage and not through their attributes. */
#include "probes/runtimes/python/python.h"

#include <stdio.h>

enum {
    MEMBER_OBJECT = 6,
    MEMBER_OBJECT_EX = 16,
    FIELDS_MOST = 64,
};

const char *short_type_name(const py_object *type)
{
    const char *name = type_body(type)->name, *dot = strrchr(name, '.');
    return dot ? dot + 1 : name;
}

py_object *base_named(py_object *type, const char *name)
{
    while (type && strcmp(type_body(type)->name, name))
        type = type_body(type)->base;
    return type;
}

static void add_field(struct fields *fields, const char *name, py_object *value)
{
    /* Django keeps its books on a model there. */
    if (value && name && *name == '_' && !strcmp(type_body(type_of(value))->name, "ModelState"))
        return;
    if (!name || !value || (!fields->by_rule && !strncmp(name, "__", 2)))
        return;
    format_field(fields, name, (script_value)value);
}

/* A new reference, or NULL. */
static py_object *read_member(py_object *value, struct py_member *member)
{
    bool is_object = member->type == MEMBER_OBJECT || member->type == MEMBER_OBJECT_EX;
    if (!is_object)
        return NULL;
    struct py_critical_section section;
    lock_object(&section, value);
    py_object *field = new_reference(*(py_object **)((char *)value + member->offset));
    unlock_object(&section);
    return field;
}

static void add_slots(struct fields *fields, py_object *value, py_object *type)
{
    if (!type)
        return;
    add_slots(fields, value, type_body(type)->base);
    for (struct py_member *member = type_body(type)->members; member && member->name; member++) {
        py_object *field = read_member(value, member);
        add_field(fields, member->name, field);
        py.Py_DecRef(field);
    }
}

py_object *stored_field(py_object *value, const char *name)
{
    for (py_object *type = type_of(value); type; type = type_body(type)->base)
        for (struct py_member *member = type_body(type)->members; member && member->name; member++)
            if (!strcmp(member->name, name))
                return read_member(value, member);
    /* aiohttp's parser, which is in C, has getters for its fields. */
    if (!strcmp(type_body(type_of(value))->name, "aiohttp._http_parser.RawRequestMessage"))
        return attribute(value, name);
    py_object *names =
        has_flag(value, TYPE_IS_TUPLE) ? class_item(type_of(value), "_fields") : NULL;
    ssize_t index = has_flag(names, TYPE_IS_TUPLE) ? py.PyTuple_Size(names) : 0;
    while (index-- &&
           !python_language.is_named((script_value)py.PyTuple_GetItem(names, index), name))
        continue;
    py.Py_DecRef(names);
    if (index >= 0 && index < py.PyTuple_Size(value))
        return new_reference(py.PyTuple_GetItem(value, index));
    py_object *dict = has_flag(value, TYPE_IS_DICT) ? new_reference(value) : attributes_dict(value);
    py_object *field = held_item(dict, name);
    py.Py_DecRef(dict);
    return field;
}

static void add_stored(struct fields *fields, py_object *value)
{
    py_object *dict = attributes_dict(value);
    struct dict_cursor cursor = {0};
    add_slots(fields, value, type_of(value));
    int left = fields->by_rule ? 16 * FIELDS_MOST : FIELDS_MOST;
    while (left-- && next_item(dict, &cursor))
        add_field(fields, text_of_str(cursor.key), cursor.value);
    next_stop(&cursor);
    py.Py_DecRef(dict);
}

static void add_named_items(struct fields *fields, py_object *tuple, py_object *names)
{
    for (ssize_t i = 0; i < py.PyTuple_Size(names) && i < py.PyTuple_Size(tuple); i++)
        add_field(fields, text_of_str(py.PyTuple_GetItem(names, i)), py.PyTuple_GetItem(tuple, i));
}

/* A library's objects keep their insides to themselves, unless a rule asks. `names` are those of a
 * named tuple, or NULL. */
static void format_of_module(struct value_text *out, py_object *value, py_object *names,
                             const char *module, int depth)
{
    py_object *type = type_of(value);
    char dotted[256];
    snprintf(dotted, sizeof dotted, "%s%s%s", module ? module : "", module ? "." : "",
             module ? short_type_name(type) : type_body(type)->name);
    struct fields fields = {&python_language, out, depth, 0, short_type_name(type), dotted, false};
    fields.by_rule = filter_has_fields(probe.control, fields.type, dotted);
    if (format_standard(out, value, dotted) || format_buffer(out, value, depth))
        return;
    bool is_record =
        names || !strcmp(dotted, "types.SimpleNamespace") || !strcmp(dotted, "argparse.Namespace");
    format_text(out, fields.type);
    format_text(out, "{");
    if (depth >= NESTING_MOST || !(fields.by_rule || is_record || module_is_own(module)))
        format_text(out, ELLIPSIS);
    else if (names)
        add_named_items(&fields, value, names);
    else
        add_stored(&fields, value);
    format_text(out, "}");
}

static void format_instance_or_tuple(struct value_text *out, py_object *value, py_object *names,
                                     int depth)
{
    py_object *module = held_item(type_body(type_of(value))->dict, "__module__");
    format_of_module(out, value, names, text_of_str(module), depth);
    py.Py_DecRef(module);
}

bool format_named_tuple(struct value_text *out, py_object *value, int depth)
{
    py_object *names =
        has_flag(value, TYPE_IS_TUPLE) ? class_item(type_of(value), "_fields") : NULL;
    bool is_named = has_flag(names, TYPE_IS_TUPLE);
    if (is_named)
        format_instance_or_tuple(out, value, names, depth);
    py.Py_DecRef(names);
    return is_named;
}

void format_instance(struct value_text *out, py_object *value, int depth)
{
    if (has_flag(value, TYPE_IS_EXCEPTION) && depth < NESTING_MOST) {
        format_text(out, "<");
        format_exception(out, value, depth + 1);
        format_text(out, ">");
    } else if (!format_summary(out, value, depth)) {
        format_instance_or_tuple(out, value, NULL, depth);
    }
}

static void format_plainly(struct value_text *out, py_object *value, int depth)
{
    char *bytes;
    ssize_t size;
    py_object *encoded = has_flag(value, TYPE_IS_STR)
                             ? encode_start(value, 2 * VALUE_TEXT_MOST, &bytes, &size)
                             : NULL;
    if (encoded)
        format_message(out, bytes, (size_t)size);
    else
        format_object(out, value, depth);
    py.Py_DecRef(encoded);
}

static void format_os_error(struct value_text *out, py_object *exception, py_object *arguments,
                            int depth)
{
    format_text(out, "[Errno ");
    format_plainly(out, py.PyTuple_GetItem(arguments, 0), depth);
    format_text(out, "] ");
    format_plainly(out, py.PyTuple_GetItem(arguments, 1), depth);
    py_object *file = stored_field(exception, "filename");
    if (file && file != py._Py_NoneStruct) {
        format_text(out, ": ");
        format_object(out, file, depth);
    }
    py.Py_DecRef(file);
}

void format_exception(struct value_text *out, py_object *exception, int depth)
{
    py_object *type = type_of(exception);
    format_text(out, short_type_name(type));
    /* They follow the exception's dictionary. */
    struct py_member member = {.type = MEMBER_OBJECT,
                               .offset = (ssize_t)(py.header_size + sizeof(py_object *))};
    py_object *arguments =
        has_flag(exception, TYPE_IS_EXCEPTION) ? read_member(exception, &member) : NULL;
    ssize_t count = has_flag(arguments, TYPE_IS_TUPLE) ? py.PyTuple_Size(arguments) : 0;
    format_text(out, count ? ": " : "");
    if (count == 1 && base_named(type, "KeyError"))
        format_object(out, py.PyTuple_GetItem(arguments, 0), depth);
    else if (count == 1 || (count && base_named(type, "SyntaxError")))
        format_plainly(out, py.PyTuple_GetItem(arguments, 0), depth);
    else if (count == 2 && base_named(type, "OSError"))
        format_os_error(out, exception, arguments, depth);
    else if (count)
        format_object(out, arguments, depth);
    py.Py_DecRef(arguments);
}
