/* Spells values as `inspect` would, but by looking at them: none of the program's code is run. */
#include "probes/ruby/ruby.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    INTEGER_BYTES_MOST = 128,
    KEYS_SEARCHED = 512
};

/* The items of one collection or object, as they go by. */
struct items {
    struct spelling *spelling;
    int depth;
    long count, total;
    const char *type; /* of an object whose fields a rule names, or NULL */
};

bool is_secret_name(rb_value value)
{
    struct bytes name = bytes_of(value);
    return name.size && probe_is_secret(name.data, name.size);
}

void spell_hidden(struct spelling *spelling, rb_value value)
{
    struct bytes text = bytes_of(value);
    if (type_of(value) == T_STRING)
        probe_remember_secret(text.data, text.size);
    spell(spelling, MASKED);
}

static void spell_text(struct spelling *spelling, rb_value value)
{
    struct bytes text = bytes_of(value);
    spell_message(spelling, text.data ? text.data : "", text.size);
}

/* With the fewest digits that give it back. */
static void spell_float(struct spelling *spelling, double number)
{
    char text[40];
    if (!isfinite(number)) {
        spell(spelling, isnan(number) ? "NaN" : number < 0 ? "-Infinity" : "Infinity");
        return;
    }
    for (int digits = 15; digits <= 17; digits++)
        if (snprintf(text, sizeof text, "%.*g", digits, number) && strtod(text, NULL) == number)
            break;
    size_t whole = strcspn(text, ".e");
    spell_bytes(spelling, text, whole);
    spell(spelling, text[whole] == '.' ? "" : ".0");
    spell(spelling, text + whole);
}

static void spell_big_integer(struct spelling *spelling, rb_value value)
{
    size_t size = ruby.rb_absint_size(value, NULL);
    if (size <= INTEGER_BYTES_MOST) {
        spell_text(spelling, ruby.rb_big2str(value, 10));
        return;
    }
    spell(spelling, "#<Integer of ");
    spell_unsigned(spelling, size);
    spell(spelling, " bytes>");
}

/* False once no more are to be shown. */
static bool next_item(struct items *items)
{
    struct spelling *spelling = items->spelling;
    long index = items->count++;
    if (index >= items->total || spelling->is_full)
        return false;
    spell(spelling, index ? ", " : "");
    if (index < ITEMS_MOST && items->depth < NESTING_MOST)
        return true;
    spell(spelling, ELLIPSIS " ");
    spell_integer(spelling, items->total - index);
    spell(spelling, index ? " more" : items->total == 1 ? " item" : " items");
    return false;
}

static void spell_item(const struct items *items, rb_value value, bool is_secret)
{
    if (is_secret)
        spell_hidden(items->spelling, value);
    else
        spell_value(items->spelling, value, items->depth + 1);
}

static bool is_secret_option(rb_value value)
{
    struct bytes word = bytes_of(value);
    return probe_is_secret_option(word.data, word.size);
}

/* In ["password", text] and ["ssh", "--password", text], the last is the secret. */
static void spell_array(struct spelling *spelling, rb_value array, int depth)
{
    struct items items = {spelling, depth, .total = array_size(array)};
    spell(spelling, "[");
    for (long i = 0; next_item(&items); i++)
        spell_item(&items, ruby.rb_ary_entry(array, i),
                   i && (items.total == 2 ? is_secret_name
                                          : is_secret_option)(ruby.rb_ary_entry(array, i - 1)));
    spell(spelling, "]");
}

static int add_pair(rb_value key, rb_value value, void *context)
{
    struct items *items = context;
    if (!next_item(items))
        return RB_STOP;
    if (is_symbol(key))
        spell_text(items->spelling, key);
    else
        spell_item(items, key, false);
    spell(items->spelling, is_symbol(key) ? ": " : " => ");
    spell_item(items, value, is_secret_name(key));
    return RB_CONTINUE;
}

/* Counts down, or to -1 at the variable that only a copy of the environment has. */
static int find_recording(rb_value key, rb_value value, void *context)
{
    int *left = context;
    (void)value;
    *left = is_named(key, RAW_VARIABLE) ? -1 : *left - 1;
    return *left > 0 && type_of(key) == T_STRING ? RB_CONTINUE : RB_STOP;
}

static void spell_hash(struct spelling *spelling, rb_value hash, int depth)
{
    struct items items = {spelling, depth, .total = (long)ruby.rb_hash_size_num(hash)};
    int left = KEYS_SEARCHED;
    ruby.rb_hash_foreach(hash, find_recording, &left);
    spell(spelling, left < 0 ? "<environment>" : "{");
    if (left >= 0) {
        ruby.rb_hash_foreach(hash, add_pair, &items);
        spell(spelling, "}");
    }
}

static void add_field(struct items *items, const char *name, rb_value value)
{
    if (items->type ? !filter_field(probe.control, items->type, NULL, name + (*name == '@'))
                    : items->count > ITEMS_MOST)
        return;
    spell(items->spelling, items->count++ ? ", " : " ");
    if (items->count > ITEMS_MOST && !items->type) {
        spell(items->spelling, ELLIPSIS);
        return;
    }
    spell(items->spelling, name);
    spell(items->spelling, "=");
    name += *name == '@';
    spell_item(items, value, probe_is_secret(name, strlen(name)));
}

static int add_variable(rb_id id, rb_value value, void *context)
{
    const char *name = ruby.rb_id2name(id);
    if (name && *name == '@')
        add_field(context, name, value);
    return RB_CONTINUE;
}

/* A library's objects keep their insides to themselves, unless a rule asks. */
static void spell_object(struct spelling *spelling, rb_value value, int depth)
{
    char type[NAME_SIZE], member[NAME_SIZE];
    rb_value class = ruby.rb_obj_class(value);
    module_name(class, type);
    struct items items = {spelling, depth,
                          .type = filter_has_fields(probe.control, type, NULL) ? type : NULL};
    spell(spelling, type_of(value) == T_STRUCT ? "#<struct " : "#<");
    spell(spelling, type);
    if (depth >= NESTING_MOST ||
        !(items.type || type_of(value) == T_STRUCT || class_is_own(class))) {
        spell(spelling, " " ELLIPSIS);
    } else if (type_of(value) == T_STRUCT) {
        rb_value members = ruby.rb_struct_members(value);
        for (long i = 0; i < array_size(members); i++)
            add_field(&items, copy_text(ruby.rb_ary_entry(members, i), member, sizeof member),
                      ruby.rb_struct_aref(value, small_integer(i)));
    } else {
        ruby.rb_ivar_foreach(value, add_variable, &items);
    }
    spell(spelling, ">");
}

static void spell_range(struct spelling *spelling, rb_value range, int depth)
{
    rb_value first, last;
    int excludes_last;
    ruby.rb_range_values(range, &first, &last, &excludes_last);
    if (first != ruby.nil)
        spell_value(spelling, first, depth + 1);
    spell(spelling, excludes_last ? "..." : "..");
    if (last != ruby.nil)
        spell_value(spelling, last, depth + 1);
}

static void spell_special(struct spelling *spelling, rb_value value)
{
    if (value & 1)
        spell_integer(spelling, integer_of(value));
    else if (value & 2)
        spell_float(spelling, ruby.rb_float_value(value));
    else
        spell(spelling, value == ruby.nil   ? "nil"
                        : value == RB_TRUE  ? "true"
                        : value == RB_FALSE ? "false"
                                            : "?");
}

void spell_value(struct spelling *spelling, rb_value value, int depth)
{
    enum rb_type type = type_of(value);
    char name[NAME_SIZE];
    if (is_symbol(value)) {
        spell(spelling, ":");
        spell_text(spelling, value);
    } else if (type == T_SPECIAL) {
        spell_special(spelling, value);
    } else if (type >= T_INTERNAL || !class_of(value)) {
        spell(spelling, "?");
    } else if (type == T_STRING) {
        struct bytes text = bytes_of(value);
        spell_string(spelling, text.data, text.size, '"');
    } else if (type == T_FLOAT) {
        spell_float(spelling, ruby.rb_float_value(value));
    } else if (type == T_BIGNUM) {
        spell_big_integer(spelling, value);
    } else if (type == T_RATIONAL) {
        spell(spelling, "(");
        spell_value(spelling, ruby.rb_rational_num(value), depth);
        spell(spelling, "/");
        spell_value(spelling, ruby.rb_rational_den(value), depth);
        spell(spelling, ")");
    } else if (type == T_REGEXP) {
        spell(spelling, "/");
        spell_text(spelling, ((const rb_value *)value)[3]);
        spell(spelling, "/");
    } else if (type == T_ARRAY) {
        spell_array(spelling, value, depth);
    } else if (type == T_HASH) {
        spell_hash(spelling, value, depth);
    } else if (is_module(value)) {
        spell(spelling, module_name(value, name));
    } else if (type == T_STRUCT && depth < NESTING_MOST && is_a(value, *ruby.rb_cRange)) {
        spell_range(spelling, value, depth);
    } else if (is_a(value, *ruby.rb_eException)) {
        spell(spelling, "#<");
        spell_ruby_exception(spelling, value);
        spell(spelling, ">");
    } else {
        spell_object(spelling, value, depth);
    }
}
