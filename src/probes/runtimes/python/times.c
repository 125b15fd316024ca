/* Times and their zones, whose repr would run the handlers of signals. */
#include "probes/runtimes/python/python.h"

static void format_zone(struct value_text *out, py_object *time)
{
    py_object *zone = attribute(time, "tzinfo");
    if (zone && zone != py._Py_NoneStruct) {
        format_text(out, ", tzinfo=");
        format_object(out, zone, NESTING_MOST);
    }
    py.Py_DecRef(zone);
}

bool format_time(struct value_text *out, py_object *value)
{
    static const char *const fields[] = {"year",   "month",  "day",        "hour",
                                         "minute", "second", "microsecond"};
    bool has_date = is_of_c_type(value, "datetime.datetime");
    const char *fold = integer_attribute(value, "fold") ? ", fold=1" : "";
    int first = has_date ? 0 : 3, last = 6;
    while (last > 4 && !integer_attribute(value, fields[last]))
        last--;
    format_text(out, type_body(type_of(value))->name);
    for (int i = first; i <= last; i++) {
        format_text(out, i > first ? ", " : "(");
        format_signed(out, integer_attribute(value, fields[i]));
    }
    format_text(out, has_date ? fold : "");
    format_zone(out, value);
    format_text(out, has_date ? "" : fold);
    format_text(out, ")");
    return true;
}

bool format_time_span(struct value_text *out, py_object *value)
{
    static const char *const fields[] = {"days", "seconds", "microseconds"};
    bool is_zero = true;
    format_text(out, "datetime.timedelta(");
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++) {
        int64_t count = integer_attribute(value, fields[i]);
        if (!count)
            continue;
        format_text(out, is_zero ? "" : ", ");
        format_text(out, fields[i]);
        format_text(out, "=");
        format_signed(out, count);
        is_zero = false;
    }
    format_text(out, is_zero ? "0)" : ")");
    return true;
}

bool format_timezone(struct value_text *out, py_object *value)
{
    py_object **offset_and_name = body_of(value), *utc = attribute(type_of(value), "utc");
    py.Py_DecRef(utc);
    if (value == utc) {
        format_text(out, "datetime.timezone.utc");
        return true;
    }
    for (int i = 0; i < 2 && offset_and_name[i]; i++) {
        format_text(out, i ? ", " : "datetime.timezone(");
        format_object(out, offset_and_name[i], NESTING_MOST);
    }
    format_text(out, ")");
    return true;
}

bool format_zone_info(struct value_text *out, py_object *value)
{
    py_object *key = stored_field(value, "key");
    bool has_key = has_flag(key, TYPE_IS_STR);
    if (has_key) {
        format_text(out, "zoneinfo.ZoneInfo(key=");
        format_object(out, key, NESTING_MOST);
        format_text(out, ")");
    }
    py.Py_DecRef(key);
    return has_key;
}
