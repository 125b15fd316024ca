/* Times and their zones, whose repr would run the handlers of signals. */
#include "probes/runtimes/python/python.h"

static void spell_zone(struct spelling *spelling, py_object *time)
{
    py_object *zone = attribute(time, "tzinfo");
    if (zone && zone != py._Py_NoneStruct) {
        spell(spelling, ", tzinfo=");
        spell_object(spelling, zone, NESTING_MOST);
    }
    py.Py_DecRef(zone);
}

bool spell_time(struct spelling *spelling, py_object *value)
{
    static const char *const fields[] = {"year",   "month",  "day",        "hour",
                                         "minute", "second", "microsecond"};
    bool has_date = is_of_c_type(value, "datetime.datetime");
    const char *fold = integer_attribute(value, "fold") ? ", fold=1" : "";
    int first = has_date ? 0 : 3, last = 6;
    while (last > 4 && !integer_attribute(value, fields[last]))
        last--;
    spell(spelling, type_body(type_of(value))->name);
    for (int i = first; i <= last; i++) {
        spell(spelling, i > first ? ", " : "(");
        spell_integer(spelling, integer_attribute(value, fields[i]));
    }
    spell(spelling, has_date ? fold : "");
    spell_zone(spelling, value);
    spell(spelling, has_date ? "" : fold);
    spell(spelling, ")");
    return true;
}

bool spell_duration(struct spelling *spelling, py_object *value)
{
    static const char *const fields[] = {"days", "seconds", "microseconds"};
    bool is_zero = true;
    spell(spelling, "datetime.timedelta(");
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++) {
        int64_t count = integer_attribute(value, fields[i]);
        if (!count)
            continue;
        spell(spelling, is_zero ? "" : ", ");
        spell(spelling, fields[i]);
        spell(spelling, "=");
        spell_integer(spelling, count);
        is_zero = false;
    }
    spell(spelling, is_zero ? "0)" : ")");
    return true;
}

bool spell_timezone(struct spelling *spelling, py_object *value)
{
    py_object **offset_and_name = body_of(value), *utc = attribute(type_of(value), "utc");
    py.Py_DecRef(utc);
    if (value == utc) {
        spell(spelling, "datetime.timezone.utc");
        return true;
    }
    for (int i = 0; i < 2 && offset_and_name[i]; i++) {
        spell(spelling, i ? ", " : "datetime.timezone(");
        spell_object(spelling, offset_and_name[i], NESTING_MOST);
    }
    spell(spelling, ")");
    return true;
}

bool spell_zone_info(struct spelling *spelling, py_object *value)
{
    py_object *key = stored_field(value, "key");
    bool has_key = has_flag(key, TYPE_IS_STR);
    if (has_key) {
        spell(spelling, "zoneinfo.ZoneInfo(key=");
        spell_object(spelling, key, NESTING_MOST);
        spell(spelling, ")");
    }
    py.Py_DecRef(key);
    return has_key;
}
