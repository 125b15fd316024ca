/* The classes of Ruby's library that say more than their names. No method is called in Ruby's way,
 * even one in C: that would let other threads and signal handlers run. */
#include "probes/runtimes/ruby/ruby.h"

#include <stdio.h>

enum {
    DAY_OF_EPOCH = 2440588,
    FIRST_GREGORIAN_DAY = 2299161,
    SET_MOST = 1000, /* items that are copied in order to show the first */
};

static rb_value variable_of(rb_value value, const char *name)
{
    return ruby.rb_attr_get(value, ruby.rb_intern(name));
}

static bool format_point_in_time(struct value_text *out, const char *format, time_t seconds)
{
    char text[64];
    struct tm parts;
    if (out->is_full)
        return true;
    bool fits = gmtime_r(&seconds, &parts) && strftime(text, sizeof text, format, &parts);
    if (fits)
        format_text(out, text);
    return fits;
}

static void find_big_number(rb_value held, void *found)
{
    if (!*(rb_value *)found && (type_of(held) == T_RATIONAL || type_of(held) == T_BIGNUM))
        *(rb_value *)found = held;
}

struct reading {
    rb_value time;
    struct timespec moment;
};

static rb_value read_time(rb_value context)
{
    struct reading *reading = (struct reading *)context;
    reading->moment = ruby.rb_time_timespec(reading->time);
    return ruby.nil;
}

/* It holds its nanoseconds first. Ruby would call methods to divide any but a small integer. */
static bool format_time(struct value_text *out, rb_value value, int depth)
{
    (void)depth;
    if (type_of(value) != T_DATA)
        return false;
    rb_value big = 0;
    struct reading reading = {value, {0}};
    int failed = 0;
    ruby.rb_objspace_reachable_objects_from(value, find_big_number, &big);
    double seconds = big ? ruby.rb_num2dbl(big) / 1e9 : 0;
    if (seconds < 0 || seconds > 1e12)
        return false;
    if (big)
        reading.moment =
            (struct timespec){(time_t)seconds, (long)((seconds - (double)(time_t)seconds) * 1e9)};
    else
        ruby.rb_protect(read_time, (rb_value)&reading, &failed);
    if (failed || !format_point_in_time(out, "%Y-%m-%d %H:%M:%S", reading.moment.tv_sec))
        return false;
    char rest[32];
    long milliseconds = reading.moment.tv_nsec / 1000000;
    snprintf(rest, sizeof rest, milliseconds ? ".%03ld UTC" : " UTC", milliseconds);
    format_text(out, rest);
    return true;
}

static bool format_date(struct value_text *out, rb_value value, int depth)
{
    (void)depth;
    static reader *day_of;
    rb_value day = read_by(&day_of, value, "jd");
    return day & 1 && integer_of(day) >= FIRST_GREGORIAN_DAY && integer_of(day) < INT32_MAX &&
           format_point_in_time(out, "#<Date %Y-%m-%d>", (integer_of(day) - DAY_OF_EPOCH) * 86400);
}

static bool format_decimal(struct value_text *out, rb_value value, int depth)
{
    (void)depth;
    static reader *inspect;
    struct bytes text = bytes_of(read_by(&inspect, value, "inspect"));
    if (text.data)
        format_bytes(out, text.data, text.size);
    return text.data;
}

static bool format_complex(struct value_text *out, rb_value value, int depth)
{
    if (type_of(value) != T_COMPLEX)
        return false;
    format_text(out, "Complex(");
    format_value(out, ruby.rb_complex_real(value), depth);
    format_text(out, ", ");
    format_value(out, ruby.rb_complex_imag(value), depth);
    format_text(out, ")");
    return true;
}

static int add_key(rb_value key, rb_value value, void *keys)
{
    (void)value;
    ruby.rb_ary_push((rb_value)keys, key);
    return array_size((rb_value)keys) < ITEMS_MOST ? RB_CONTINUE : RB_STOP;
}

/* It is written in C from Ruby 4.0, and around a hash before. */
static bool format_set(struct value_text *out, rb_value value, int depth)
{
    static reader *size_of, *items_of;
    rb_value hash = variable_of(value, "@hash");
    rb_value count = type_of(hash) == T_HASH ? small_integer((long)ruby.rb_hash_size_num(hash))
                                             : read_by(&size_of, value, "size");
    if (!(count & 1))
        return false;
    volatile rb_value items = ruby.nil;
    if (type_of(hash) == T_HASH)
        ruby.rb_hash_foreach(hash, add_key, (void *)(items = ruby.rb_ary_new()));
    else if (integer_of(count) <= SET_MOST)
        items = read_by(&items_of, value, "to_a");
    format_text(out, "Set[");
    format_list_items(&ruby_language, out,
                      (struct collection){items, .count = (size_t)integer_of(count)}, depth);
    format_text(out, "]");
    return items;
}

/* As "Pathname("/tmp")", for a class around one value. */
static bool format_around(struct value_text *out, const char *name, rb_value inner, int depth)
{
    format_text(out, name);
    format_text(out, "(");
    format_value(out, inner, depth);
    format_text(out, ")");
    return true;
}

static bool format_path(struct value_text *out, rb_value value, int depth)
{
    rb_value path = variable_of(value, "@path");
    return type_of(path) == T_STRING && format_around(out, "Pathname", path, depth);
}

static bool format_open_struct(struct value_text *out, rb_value value, int depth)
{
    rb_value table = variable_of(value, "@table");
    return type_of(table) == T_HASH && format_around(out, "OpenStruct", table, depth);
}

static const struct {
    const char *class;
    bool (*format_text)(struct value_text *out, rb_value value, int depth);
} known[] = {
    {"BigDecimal", format_decimal}, {"Complex", format_complex},
    {"Date", format_date},          {"OpenStruct", format_open_struct},
    {"Pathname", format_path},      {"Set", format_set},
    {"Time", format_time},
};

unsigned standard_number(const char *class)
{
    for (unsigned i = 0; i < sizeof known / sizeof *known; i++)
        if (!strcmp(class, known[i].class))
            return i + 1;
    return 0;
}

bool format_standard_class(struct value_text *out, rb_value value, unsigned number, int depth)
{
    return known[number - 1].format_text(out, value, depth);
}
