/* Instances and exceptions, read from their storage and not through their attributes. */
#include "probes/runtimes/python/python.h"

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

static void add_field(struct fields *fields, const char *name, size_t size, py_object *value)
{
    /* Django and SQLAlchemy keep their books on a model there. */
    const char *type = value && *name == '_' ? type_body(type_of(value))->name : "";
    if (*type && (!strcmp(type, "ModelState") || !strcmp(type, "InstanceState"))) {
        guard_type(value);
        return;
    }
    if (value && (fields->by_rule || name[0] != '_' || name[1] != '_'))
        format_field(fields, name, size, (script_value)value);
}

static void add_named(struct fields *fields, py_object *str, py_object *value)
{
    size_t size = 0;
    const char *name = has_flag(str, TYPE_IS_STR) ? ascii_of(str, &size) : NULL;
    if (!name && (name = text_of_str(str)))
        size = strlen(name);
    if (name)
        add_field(fields, name, size, value);
}

py_object *read_member(py_object *value, struct py_member *member)
{
    bool is_object = member->type == MEMBER_OBJECT || member->type == MEMBER_OBJECT_EX;
    if (!is_object)
        return NULL;
    struct py_critical_section section;
    lock_object(&section, value);
    guard_words((char *)value + member->offset, 1);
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
        add_field(fields, member->name, strlen(member->name), field);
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

struct stored {
    struct fields *fields;
    int left;
};

static bool add_attribute(const script_value *name, script_value value, void *context)
{
    struct stored *stored = context;
    add_named(stored->fields, (py_object *)*name, (py_object *)value);
    return --stored->left && !stored->fields->is_cut;
}

/* Django leaves a response's status to its class, unless it is given another. */
static void add_inherited_status(struct fields *fields, py_object *value)
{
    static const char name[] = "status_code";
    py_object *usual = class_item(type_of(value), name);
    if (has_flag(usual, TYPE_IS_INT)) {
        guards_fall_short();
        py_object *stored = stored_field(value, name);
        add_field(fields, name, strlen(name), stored ? NULL : usual);
        py.Py_DecRef(stored);
    }
    py.Py_DecRef(usual);
}

static void add_stored(struct fields *fields, py_object *value, unsigned facts)
{
    if (fields->by_rule)
        add_inherited_status(fields, value);
    if (facts & CLASS_HAS_SLOTS)
        add_slots(fields, value, type_of(value));
    visit_attributes(value, add_attribute,
                     &(struct stored){fields, fields->by_rule ? 16 * FIELDS_MOST : FIELDS_MOST});
}

static void add_named_items(struct fields *fields, py_object *tuple, py_object *names)
{
    py_object *const *items = guard_sequence(tuple);
    for (ssize_t i = 0; i < py.PyTuple_Size(names) && i < py.PyTuple_Size(tuple); i++) {
        guard_words(items + i, 1);
        add_named(fields, py.PyTuple_GetItem(names, i), py.PyTuple_GetItem(tuple, i));
    }
}

/* A library's objects keep their insides to themselves, unless a rule asks. `names` are those of a
 * named tuple, or NULL. */
static void format_instance_or_tuple(struct value_text *out, py_object *value, py_object *names,
                                     unsigned facts, int depth)
{
    py_object *type = type_of(value);
    if (format_standard(out, value, facts) || (is_in_c(type) && format_buffer(out, value, depth)))
        return;
    char dotted[DOTTED_SIZE];
    struct fields fields = {&python_language, out, depth, .alias = dotted,
                            .by_rule = facts & CLASS_HAS_RULE};
    if (fields.by_rule)
        class_name(type, dotted);
    fields.type = fields.by_rule || !out->is_full ? short_type_name(type) : "";
    format_text(out, fields.type);
    format_text(out, "{");
    if (depth >= NESTING_MOST || !(names || facts & (CLASS_HAS_RULE | CLASS_IS_OPEN)))
        format_text(out, ELLIPSIS);
    else if (names)
        add_named_items(&fields, value, names);
    else
        add_stored(&fields, value, facts);
    format_text(out, "}");
}

bool format_by_class(struct value_text *out, py_object *value, unsigned facts, int depth)
{
    py_object *names =
        has_flag(value, TYPE_IS_TUPLE) ? class_item(type_of(value), "_fields") : NULL;
    bool is_named = has_flag(names, TYPE_IS_TUPLE);
    if (is_named)
        format_instance_or_tuple(out, value, names, facts, depth);
    if (names)
        py.Py_DecRef(names);
    return is_named || (facts & CLASS_IS_ENUM && format_member(out, value));
}

void format_instance(struct value_text *out, py_object *value, unsigned facts, int depth)
{
    if (has_flag(value, TYPE_IS_EXCEPTION) && depth < NESTING_MOST) {
        format_text(out, "<");
        format_exception(out, value, depth + 1);
        format_text(out, ">");
    } else if (!format_summary(out, value, depth)) {
        format_instance_or_tuple(out, value, NULL, facts, depth);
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
