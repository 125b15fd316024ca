/* Spells values as `inspect` would, but by looking at them: none of the program's code is run. */
#include "probes/runtimes/ruby/ruby.h"

#include "values/scan.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    INTEGER_BYTES_MOST = 128
};

rb_value ruby_main;
static rb_value environment;

void values_start(void)
{
    int failed;
    ruby_main = ruby.rb_eval_string_protect("self", &failed);
    environment = ruby.rb_const_get_at(*ruby.rb_cObject, ruby.rb_intern("ENV"));
    /* So that they are not moved. */
    ruby.rb_gc_register_address(&ruby_main);
    ruby.rb_gc_register_address(&environment);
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
    int digits = 15;
    while (snprintf(text, sizeof text, "%.*g", digits, number) && digits < 17 &&
           strtod(text, NULL) != number)
        digits++;
    /* Ruby writes an exponent from 1e16, and C from as many digits as it was asked for. */
    if (fabs(number) >= 1e15 && fabs(number) < 1e16)
        snprintf(text, sizeof text, "%.1f", number);
    else if (fabs(number) >= 1e16 && !strchr(text, 'e'))
        snprintf(text, sizeof text, "%.*e", digits - 1, number);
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

/* Some Rubies leave any text that ends with = unquoted, which could not be read back. */
static bool is_false_setter(const char *name)
{
    const char *sign = strrchr(name, '=');
    if (!sign || sign[1])
        return false;
    bool is_operator = sign == name + 1 ? strchr("=!<>$", *name) != NULL
                                        : !strcmp(name, "===") || !strcmp(name, "[]=");
    while (name < sign && (*name & 0x80 || (is_word(*name) && *name != '-')))
        name++;
    return !is_operator && name < sign;
}

/* Without its colon. */
static void spell_symbol(struct spelling *spelling, rb_value symbol)
{
    char name[NAME_SIZE];
    struct bytes text = bytes_of(symbol);
    if (ruby.rb_symname_p(copy_text(symbol, name, sizeof name)) && !is_false_setter(name))
        spell_text(spelling, symbol);
    else
        spell_string(spelling, text.data, text.size, '"');
}

static void spell_regexp(struct spelling *spelling, rb_value regexp)
{
    rb_value source = ((const rb_value *)regexp)[3];
    /* One that is not initialized has none, and no options to ask for. */
    int options = source ? ruby.rb_reg_options(regexp) : 0;
    spell(spelling, "/");
    spell_text(spelling, source);
    spell(spelling, options & 4 ? "/m" : "/");
    spell(spelling, options & 1 ? "i" : "");
    spell(spelling, options & 2 ? "x" : "");
}

static void word_of(rb_value value, struct word *word)
{
    struct bytes text = bytes_of(value);
    word_set(word, text.data, text.size);
    word->is_symbol = is_symbol(value);
}

struct visit {
    item_visitor *visitor;
    void *context;
};

static int visit_pair(rb_value key, rb_value value, void *context)
{
    const struct visit *visit = context;
    return visit->visitor(&key, value, visit->context) ? RB_CONTINUE : RB_STOP;
}

static void visit(rb_value value, item_visitor *visitor, void *context)
{
    if (type_of(value) == T_HASH)
        ruby.rb_hash_foreach(value, visit_pair, &(struct visit){visitor, context});
    for (long i = 0; i < array_size(value); i++)
        if (!visitor(NULL, ruby.rb_ary_entry(value, i), context))
            break;
}

static void spell_key(struct spelling *spelling, rb_value key, int depth)
{
    if (is_symbol(key))
        spell_symbol(spelling, key);
    else
        spell_value(spelling, key, depth);
    spell(spelling, is_symbol(key) ? ": " : " => ");
}

const struct language ruby_language = {
    spell_value,
    spell_key,
    word_of,
    is_named,
    visit,
    .before_pairs = "{",
    .between_pairs = ", ",
    .before_fields = " ",
    .after_field_name = "=",
};

static void spell_array(struct spelling *spelling, rb_value array, int depth)
{
    size_t count = (size_t)array_size(array);
    spell(spelling, "[");
    spell_list_items(&ruby_language, spelling, (struct collection){array, count, count == 2},
                     depth);
    spell(spelling, "]");
}

static int add_variable(rb_id id, rb_value value, void *fields)
{
    const char *name = ruby.rb_id2name(id);
    if (name && *name == '@')
        spell_field(fields, name, value);
    return RB_CONTINUE;
}

/* A library's objects keep their insides to themselves, unless a rule asks. */
static void spell_object(struct spelling *spelling, rb_value value, int depth)
{
    char type[NAME_SIZE], member[NAME_SIZE];
    rb_value class = ruby.rb_obj_class(value);
    struct fields fields = {&ruby_language, spelling, depth, .type = module_name(class, type)};
    fields.by_rule = filter_has_fields(probe.control, type, NULL);
    if (!fields.by_rule && spell_standard_class(spelling, value, type, depth))
        return;
    spell(spelling, type_of(value) != T_STRUCT      ? "#<"
                    : is_a(value, *ruby.rb_cStruct) ? "#<struct "
                                                    : "#<data ");
    spell(spelling, type);
    if (depth >= NESTING_MOST ||
        !(fields.by_rule || type_of(value) == T_STRUCT || class_is_own(class))) {
        spell(spelling, " " ELLIPSIS);
    } else if (type_of(value) == T_STRUCT) {
        rb_value members = ruby.rb_struct_members(value);
        for (long i = 0; i < array_size(members); i++)
            spell_field(&fields, copy_text(ruby.rb_ary_entry(members, i), member, sizeof member),
                        ruby.rb_struct_aref(value, small_integer(i)));
    } else {
        ruby.rb_ivar_foreach(value, add_variable, &fields);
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
        spell_symbol(spelling, value);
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
        spell_regexp(spelling, value);
    } else if (type == T_ARRAY) {
        spell_array(spelling, value, depth);
    } else if (type == T_HASH) {
        spell_map(&ruby_language, spelling,
                  (struct collection){value, .count = ruby.rb_hash_size_num(value)}, depth);
    } else if (value == ruby_main || value == environment) {
        spell(spelling, value == ruby_main ? "main" : ENVIRONMENT);
    } else if (is_module(value)) {
        spell(spelling, module_name(value, name));
    } else if (type == T_STRUCT && depth <= NESTING_MOST && is_a(value, *ruby.rb_cRange)) {
        spell_range(spelling, value, depth);
    } else if (is_a(value, *ruby.rb_eException)) {
        spell(spelling, "#<");
        spell_ruby_exception(spelling, value);
        spell(spelling, ">");
    } else {
        spell_object(spelling, value, depth);
    }
}
