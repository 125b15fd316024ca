/* The types of the standard library that say more than their names. */
#include "probes/runtimes/python/python.h"

static void format_labelled(struct value_text *out, const char *label, const char *name)
{
    format_text(out, "<");
    format_text(out, label);
    format_text(out, " ");
    format_text(out, name ? name : "?");
    format_text(out, ">");
}

static bool format_qualified(struct value_text *out, const char *label, py_object *value)
{
    if (out->is_full)
        return true;
    /* A function has it after its globals, its built-ins and its name. */
    bool is_in_reach =
        type_of(value) == py.PyFunction_Type && py.minor_version > 9 && !py.is_free_threaded;
    py_object *name = is_in_reach ? new_reference(((py_object **)body_of(value))[3])
                                  : attribute(value, "__qualname__");
    format_labelled(out, label, text_of_str(name));
    py.Py_DecRef(name);
    return true;
}

/* A function, or a generator or coroutine that one has made. */
static bool format_code(struct value_text *out, py_object *value)
{
    return format_qualified(out, type_body(type_of(value))->name, value);
}

static bool format_method(struct value_text *out, py_object *value)
{
    py_object *function = *(py_object **)body_of(value);
    return type_of(function) == py.PyFunction_Type &&
           format_qualified(out, "bound method", function);
}

static bool format_module(struct value_text *out, py_object *value)
{
    py_object *name = held_item(py.PyModule_GetDict(value), "__name__");
    format_labelled(out, "module", text_of_str(name));
    py.Py_DecRef(name);
    return true;
}

static bool format_repr(struct value_text *out, py_object *value)
{
    format_by_repr(out, value, type_of(value));
    return true;
}

static bool format_ellipsis(struct value_text *out, py_object *value)
{
    (void)value;
    format_text(out, "Ellipsis");
    return true;
}

/* As "Fraction(1, 3)". */
static bool format_as_call(struct value_text *out, py_object *value, const char *function,
                           const char *const *fields)
{
    format_text(out, function);
    for (int i = 0; fields[i]; i++) {
        py_object *field = stored_field(value, fields[i]);
        format_text(out, i ? ", " : "(");
        format_object(out, field ? field : py._Py_NoneStruct, NESTING_MOST);
        py.Py_DecRef(field);
    }
    format_text(out, ")");
    return true;
}

static bool format_slice(struct value_text *out, py_object *value)
{
    return format_as_call(out, value, "slice", (const char *[]){"start", "stop", "step", NULL});
}

static bool format_fraction(struct value_text *out, py_object *value)
{
    return format_as_call(out, value, "Fraction",
                          (const char *[]){"_numerator", "_denominator", NULL});
}

static bool format_pattern(struct value_text *out, py_object *value)
{
    return format_as_call(out, value, "re.compile", (const char *[]){"pattern", NULL});
}

static bool format_uuid(struct value_text *out, py_object *value)
{
    py_object *number = stored_field(value, "int");
    bool is_plain = number && type_of(number) == py.PyLong_Type;
    py_object *hex = is_plain ? py.PyNumber_ToBase(number, 16) : NULL;
    const char *digits = text_of_str(hex) ? text_of_str(hex) + 2 : NULL;
    char text[] = "00000000-0000-0000-0000-000000000000";
    for (size_t at = sizeof text - 1, left = digits ? strlen(digits) : 0; left && at--;)
        if (text[at] != '-')
            text[at] = digits[--left];
    if (digits) {
        format_text(out, "UUID(");
        format_string(out, text, sizeof text - 1, '\'');
        format_text(out, ")");
    }
    py.Py_DecRef(hex);
    py.Py_DecRef(number);
    return digits;
}

static bool format_environment(struct value_text *out, py_object *value)
{
    (void)value;
    format_text(out, ENVIRONMENT);
    return true;
}

/* A path keeps the parts that it was given in a list, under one name or another. */
static bool format_path(struct value_text *out, py_object *value)
{
    py_object *parts = stored_field(value, py.minor_version < 12 ? "_parts" : "_raw_paths");
    struct value_text path;
    value_text_start(&path);
    bool is_path = has_flag(parts, TYPE_IS_LIST);
    for (ssize_t i = 0; is_path && i < py.PyList_Size(parts) && !path.is_full; i++) {
        py_object *part = list_item(parts, i);
        const char *text = text_of_str(part);
        if (text && *text == '/')
            value_text_start(&path);
        format_text(&path, path.size && path.text[path.size - 1] != '/' ? "/" : "");
        format_text(&path, text ? text : "?");
        py.Py_DecRef(part);
    }
    py.Py_DecRef(parts);
    if (is_path) {
        format_text(out, short_type_name(type_of(value)));
        format_text(out, "(");
        format_string(out, path.text, path.size, '\'');
        format_text(out, ")");
    }
    return is_path;
}

bool format_member(struct value_text *out, py_object *value)
{
    py_object *type = type_of(value);
    py_object *name = stored_field(value, "_name_");
    if (text_of_str(name)) {
        format_text(out, short_type_name(type));
        format_text(out, ".");
        format_text(out, text_of_str(name));
    } else if (name) {
        format_as_call(out, value, short_type_name(type), (const char *[]){"_value_", NULL});
    }
    py.Py_DecRef(name);
    return name;
}

static const struct {
    const char *type;
    bool (*format_text)(struct value_text *out, py_object *value);
    bool may_be_in_python; /* it is read as any object can be */
} known[] = {
    {"async_generator", format_code, false},
    {"coroutine", format_code, false},
    {"datetime.date", format_repr, false},
    {"datetime.datetime", format_time, false},
    {"datetime.time", format_time, false},
    {"datetime.timedelta", format_time_span, false},
    {"datetime.timezone", format_timezone, false},
    {"decimal.Decimal", format_decimal, false},
    {"ellipsis", format_ellipsis, false},
    {"fractions.Fraction", format_fraction, true},
    {"function", format_code, false},
    {"generator", format_code, false},
    {"method", format_method, false},
    {"module", format_module, false},
    {"os._Environ", format_environment, true},
    {"range", format_range, false},
    {"re.Pattern", format_pattern, false},
    {"slice", format_slice, false},
    {"uuid.UUID", format_uuid, true},
    {"zoneinfo.ZoneInfo", format_zone_info, false},
};

bool standard_is_guarded(unsigned facts, bool is_shown)
{
    bool (*format)(struct value_text *, py_object *) =
        known[(facts & CLASS_STANDARD) - 1].format_text;
    /* These have a name, in which no secret is looked for. */
    if (format == format_code || format == format_method || format == format_module)
        return !is_shown;
    return format == format_pattern;
}

unsigned python_standard_number(py_object *type, const char *dotted)
{
    _Static_assert(sizeof known / sizeof *known <= CLASS_STANDARD, "each has a number");
    for (unsigned i = 0; i < sizeof known / sizeof *known; i++)
        if (!strcmp(dotted, known[i].type) && (known[i].may_be_in_python || is_in_c(type)))
            return i + 1;
    return 0;
}

bool format_standard(struct value_text *out, py_object *value, unsigned facts)
{
    if (facts & CLASS_STANDARD)
        return known[(facts & CLASS_STANDARD) - 1].format_text(out, value);
    if (has_flag(value, TYPE_IS_TYPE))
        format_labelled(out, "class", short_type_name(value));
    else if (method_of(value))
        format_labelled(out, "built-in", method_of(value)->name);
    else
        return facts & CLASS_IS_PATH && format_path(out, value);
    return true;
}
