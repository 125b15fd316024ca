/* The types of the standard library that say more than their names. */
#include "probes/runtimes/python/python.h"

static void spell_labelled(struct spelling *spelling, const char *label, const char *name)
{
    spell(spelling, "<");
    spell(spelling, label);
    spell(spelling, " ");
    spell(spelling, name ? name : "?");
    spell(spelling, ">");
}

static bool spell_qualified(struct spelling *spelling, const char *label, py_object *value)
{
    py_object *name = attribute(value, "__qualname__");
    spell_labelled(spelling, label, text_of_str(name));
    py.Py_DecRef(name);
    return true;
}

/* A function, or a generator or coroutine that one has made. */
static bool spell_code(struct spelling *spelling, py_object *value)
{
    return spell_qualified(spelling, type_body(type_of(value))->name, value);
}

static bool spell_method(struct spelling *spelling, py_object *value)
{
    py_object *function = *(py_object **)body_of(value);
    return type_of(function) == py.PyFunction_Type &&
           spell_qualified(spelling, "bound method", function);
}

static bool spell_module(struct spelling *spelling, py_object *value)
{
    py_object *name = held_item(py.PyModule_GetDict(value), "__name__");
    spell_labelled(spelling, "module", text_of_str(name));
    py.Py_DecRef(name);
    return true;
}

static bool spell_repr(struct spelling *spelling, py_object *value)
{
    spell_by_repr(spelling, value, type_of(value));
    return true;
}

static bool spell_ellipsis(struct spelling *spelling, py_object *value)
{
    (void)value;
    spell(spelling, "Ellipsis");
    return true;
}

/* As "Fraction(1, 3)". */
static bool spell_as_call(struct spelling *spelling, py_object *value, const char *function,
                          const char *const *fields)
{
    spell(spelling, function);
    for (int i = 0; fields[i]; i++) {
        py_object *field = stored_field(value, fields[i]);
        spell(spelling, i ? ", " : "(");
        spell_object(spelling, field ? field : py._Py_NoneStruct, NESTING_MOST);
        py.Py_DecRef(field);
    }
    spell(spelling, ")");
    return true;
}

static bool spell_slice(struct spelling *spelling, py_object *value)
{
    return spell_as_call(spelling, value, "slice", (const char *[]){"start", "stop", "step", NULL});
}

static bool spell_fraction(struct spelling *spelling, py_object *value)
{
    return spell_as_call(spelling, value, "Fraction",
                         (const char *[]){"_numerator", "_denominator", NULL});
}

static bool spell_pattern(struct spelling *spelling, py_object *value)
{
    return spell_as_call(spelling, value, "re.compile", (const char *[]){"pattern", NULL});
}

static bool spell_uuid(struct spelling *spelling, py_object *value)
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
        spell(spelling, "UUID(");
        spell_string(spelling, text, sizeof text - 1, '\'');
        spell(spelling, ")");
    }
    py.Py_DecRef(hex);
    py.Py_DecRef(number);
    return digits;
}

static bool spell_environment(struct spelling *spelling, py_object *value)
{
    (void)value;
    spell(spelling, ENVIRONMENT);
    return true;
}

/* A path keeps the parts that it was given in a list, under one name or another. */
static bool spell_path(struct spelling *spelling, py_object *value)
{
    py_object *parts = stored_field(value, py.minor_version < 12 ? "_parts" : "_raw_paths");
    struct spelling path;
    spelling_start(&path);
    bool is_path = has_flag(parts, TYPE_IS_LIST);
    for (ssize_t i = 0; is_path && i < py.PyList_Size(parts) && !path.is_full; i++) {
        py_object *part = list_item(parts, i);
        const char *text = text_of_str(part);
        if (text && *text == '/')
            spelling_start(&path);
        spell(&path, path.size && path.text[path.size - 1] != '/' ? "/" : "");
        spell(&path, text ? text : "?");
        py.Py_DecRef(part);
    }
    py.Py_DecRef(parts);
    if (is_path) {
        spell(spelling, short_type_name(type_of(value)));
        spell(spelling, "(");
        spell_string(spelling, path.text, path.size, '\'');
        spell(spelling, ")");
    }
    return is_path;
}

bool spell_member(struct spelling *spelling, py_object *value)
{
    py_object *type = type_of(value);
    /* The members of an enumeration have a class that is of one. */
    if (!base_named(type_of(type), py.minor_version < 11 ? "EnumMeta" : "EnumType"))
        return false;
    py_object *name = stored_field(value, "_name_");
    if (text_of_str(name)) {
        spell(spelling, short_type_name(type));
        spell(spelling, ".");
        spell(spelling, text_of_str(name));
    } else if (name) {
        spell_as_call(spelling, value, short_type_name(type), (const char *[]){"_value_", NULL});
    }
    py.Py_DecRef(name);
    return name;
}

bool spell_standard(struct spelling *spelling, py_object *value, const char *dotted_type)
{
    static const struct {
        const char *type;
        bool (*spell)(struct spelling *spelling, py_object *value);
        bool may_be_in_python; /* it is read as any object can be */
    } known[] = {
        {"async_generator", spell_code, false},
        {"coroutine", spell_code, false},
        {"datetime.date", spell_repr, false},
        {"datetime.datetime", spell_time, false},
        {"datetime.time", spell_time, false},
        {"datetime.timedelta", spell_duration, false},
        {"datetime.timezone", spell_timezone, false},
        {"decimal.Decimal", spell_decimal, false},
        {"ellipsis", spell_ellipsis, false},
        {"fractions.Fraction", spell_fraction, true},
        {"function", spell_code, false},
        {"generator", spell_code, false},
        {"method", spell_method, false},
        {"module", spell_module, false},
        {"os._Environ", spell_environment, true},
        {"range", spell_range, false},
        {"re.Pattern", spell_pattern, false},
        {"slice", spell_slice, false},
        {"uuid.UUID", spell_uuid, true},
        {"zoneinfo.ZoneInfo", spell_zone_info, false},
    };
    for (size_t i = 0; i < sizeof known / sizeof *known; i++)
        if (*dotted_type == *known[i].type && !strcmp(dotted_type, known[i].type) &&
            (known[i].may_be_in_python || is_in_c(type_of(value))))
            return known[i].spell(spelling, value);
    if (has_flag(value, TYPE_IS_TYPE))
        spell_labelled(spelling, "class", short_type_name(value));
    else if (method_of(value))
        spell_labelled(spelling, "built-in", method_of(value)->name);
    else
        return base_named(type_of(value), "PurePath") && spell_path(spelling, value);
    return true;
}
