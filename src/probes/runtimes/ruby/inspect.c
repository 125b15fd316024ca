/* Formats values as `inspect` would, but by looking at them: none of the program's code is run. */
#include "probes/runtimes/ruby/ruby.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    INTEGER_BYTES_MOST = 128,
    GUARDED_BYTES_MOST = 2048,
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

static void format_plain_text(struct value_text *out, rb_value value)
{
    struct bytes text = bytes_of(value);
    format_message(out, text.data ? text.data : "", text.size);
}

/* With the fewest digits that give it back. */
static void format_float(struct value_text *out, double number)
{
    char text[40];
    if (out->is_full)
        return;
    if (!isfinite(number)) {
        format_text(out, isnan(number) ? "NaN" : number < 0 ? "-Infinity" : "Infinity");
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
    format_bytes(out, text, whole);
    format_text(out, text[whole] == '.' ? "" : ".0");
    format_text(out, text + whole);
}

static void format_big_integer(struct value_text *out, rb_value value)
{
    size_t size = ruby.rb_absint_size(value, NULL);
    if (size <= INTEGER_BYTES_MOST) {
        format_plain_text(out, ruby.rb_big2str(value, 10));
        return;
    }
    format_text(out, "#<Integer of ");
    format_unsigned(out, size);
    format_text(out, " bytes>");
}

/* As bytes_of, but only good until the next symbol is looked at. */
static struct bytes glance_at(rb_value value)
{
    const struct symbol_facts *facts = is_static_symbol(value) ? symbol_facts(value) : NULL;
    return facts ? (struct bytes){facts->text, facts->size} : bytes_of(value);
}

/* Without its colon. */
static void format_symbol(struct value_text *out, rb_value symbol)
{
    const struct symbol_facts *facts = symbol_facts(symbol);
    guard_start(symbol, 0);
    bool is_bare = facts ? facts->is_bare : symbol_is_bare(symbol);
    struct bytes text = glance_at(symbol);
    if (is_bare)
        format_message(out, text.data, text.size);
    else
        format_string(out, text.data, text.size, '"');
}

static void guard_string(rb_value string)
{
    guard_start(string, GUARDED_BYTES_MOST);
    if (guard_stack && bytes_of(string).size > GUARDED_BYTES_MOST)
        guards_fall_short();
}

static void format_regexp(struct value_text *out, rb_value regexp)
{
    rb_value source = ((const rb_value *)regexp)[3];
    /* One that is not initialized has none, and no options to ask for. */
    int options = source ? ruby.rb_reg_options(regexp) : 0;
    guard_slot(regexp);
    guard_string(source);
    format_text(out, "/");
    format_plain_text(out, source);
    format_text(out, options & 4 ? "/m" : "/");
    format_text(out, options & 1 ? "i" : "");
    format_text(out, options & 2 ? "x" : "");
}

static void word_of(rb_value value, struct word *word)
{
    struct bytes text = glance_at(value);
    guard_start(value, WORD_MOST);
    word_set(word, text.data, text.size);
    word->is_symbol = is_symbol(value);
}

static bool is_key_named(rb_value key, const char *name)
{
    struct bytes text = glance_at(key);
    bool may_be = text.size && *text.data == *name;
    guard_start(key, may_be ? strlen(name) : 1);
    return may_be && is_named(key, name);
}

static bool is_scalar(rb_value value)
{
    return type_of(value) == T_SPECIAL && !is_symbol(value);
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

static void guard_collection(rb_value value)
{
    if (type_of(value) == T_HASH)
        guard_hash(value);
    else if (type_of(value) == T_ARRAY)
        guard_array(value);
}

static void visit(rb_value value, item_visitor *visitor, void *context)
{
    /* The one that is being spelled was guarded at its start. */
    if (guard_stack && guard_stack->subject != value)
        guard_collection(value);
    if (type_of(value) == T_HASH)
        ruby.rb_hash_foreach(value, visit_pair, &(struct visit){visitor, context});
    for (long i = 0, count = array_size(value); i < count; i++) {
        rb_value item = ruby.rb_ary_entry(value, i);
        guard_item(value, i, item);
        if (!visitor(NULL, item, context))
            break;
    }
}

static void format_key(struct value_text *out, rb_value key, int depth)
{
    if (is_symbol(key))
        format_symbol(out, key);
    else
        format_value(out, key, depth);
    format_text(out, is_symbol(key) ? ": " : " => ");
}

const struct language ruby_language = {
    format_value,
    format_key,
    word_of,
    is_key_named,
    is_scalar,
    NULL,
    visit,
    .before_pairs = "{",
    .between_pairs = ", ",
    .before_fields = " ",
    .after_field_name = "=",
};

static void format_array(struct value_text *out, rb_value array, int depth)
{
    size_t count = (size_t)array_size(array);
    format_text(out, "[");
    format_list_items(&ruby_language, out, (struct collection){array, count, count == 2}, depth);
    format_text(out, "]");
}

struct variables {
    struct fields *fields;
    struct variable_places places;
};

static int add_variable(rb_id id, rb_value value, void *context)
{
    struct variables *variables = context;
    struct fields *fields = variables->fields;
    struct bytes name = id_text(id);
    guard_variable(&variables->places, value);
    if (name.size && *name.data == '@')
        format_field(fields, name.data, name.size, value);
    return fields->is_cut ? RB_STOP : RB_CONTINUE;
}

static void add_variables(struct fields *fields, rb_value value)
{
    struct variables variables = {fields, guard_variables(value)};
    ruby.rb_ivar_foreach(value, add_variable, &variables);
    if (!fields->is_cut)
        guard_no_more_variables(&variables.places);
}

static void add_members(struct fields *fields, rb_value value)
{
    rb_value members = ruby.rb_struct_members(value);
    for (long i = 0, count = array_size(members); i < count; i++) {
        struct bytes name = glance_at(ruby.rb_ary_entry(members, i));
        rb_value member = ruby.rb_struct_aref(value, small_integer(i));
        guard_member(value, i, member);
        if (name.size)
            format_field(fields, name.data, name.size, member);
    }
}

/* A library's objects keep their insides to themselves, unless a rule asks. */
static void format_object(struct value_text *out, rb_value value, int depth)
{
    char type[NAME_SIZE];
    const struct class_facts *facts = ruby_class(ruby.rb_obj_class(value));
    if (facts->is_exception || facts->standard || facts->is_record || !facts->is_named_for_good)
        guards_fall_short();
    if (facts->is_exception) {
        format_text(out, "#<");
        format_ruby_exception(out, value);
        format_text(out, ">");
        return;
    }
    struct fields fields = {&ruby_language, out, depth, .type = type, .by_rule = facts->has_rule};
    bool is_record = facts->is_record;
    bool is_open = is_record || facts->has_rule || facts->is_own || type_of(value) == T_STRUCT;
    size_t type_size = facts->name_size;
    probe_copy(type, facts->name, type_size + 1);
    if (!fields.by_rule && facts->standard &&
        format_standard_class(out, value, facts->standard, depth))
        return;
    format_text(out, "#<");
    if (type_of(value) == T_STRUCT)
        format_text(out, is_a(value, *ruby.rb_cStruct) ? "struct " : "data ");
    format_bytes(out, type, type_size);
    if (depth >= NESTING_MOST || !is_open)
        format_text(out, " " ELLIPSIS);
    else if (type_of(value) == T_STRUCT)
        add_members(&fields, value);
    else if (!is_record || !add_columns(&fields, value) || fields.by_rule)
        add_variables(&fields, value);
    format_text(out, ">");
}

static void format_range(struct value_text *out, rb_value range, int depth)
{
    rb_value first, last;
    int excludes_last;
    guards_fall_short();
    ruby.rb_range_values(range, &first, &last, &excludes_last);
    if (first != ruby.nil)
        format_value(out, first, depth + 1);
    format_text(out, excludes_last ? "..." : "..");
    if (last != ruby.nil)
        format_value(out, last, depth + 1);
}

static void format_special(struct value_text *out, rb_value value)
{
    if (value & 1)
        format_signed(out, integer_of(value));
    else if (value & 2)
        format_float(out, ruby.rb_float_value(value));
    else
        format_text(out, value == ruby.nil   ? "nil"
                         : value == RB_TRUE  ? "true"
                         : value == RB_FALSE ? "false"
                                             : "?");
}

static void format_module(struct value_text *out, rb_value module)
{
    const struct class_facts *facts = ruby_class(module);
    if (!facts->is_named_for_good)
        guards_fall_short();
    format_text(out, facts->name);
}

static void guard_object(rb_value value, enum rb_type type)
{
    if (type == T_STRING)
        guard_string(value);
    else if (type == T_FLOAT)
        guard_slot(value);
    else if (type == T_BIGNUM || type == T_RATIONAL)
        guards_fall_short();
    else
        guard_header(value);
    guard_collection(value);
}

static void spell(struct value_text *out, rb_value value, int depth)
{
    enum rb_type type = type_of(value);
    if (guard_stack)
        guard_object(value, type);
    if (type == T_SYMBOL) {
        format_text(out, ":");
        format_symbol(out, value);
    } else if (type >= T_INTERNAL || !class_of(value)) {
        format_text(out, "?");
    } else if (type == T_STRING) {
        struct bytes text = bytes_of(value);
        format_string(out, text.data, text.size, '"');
    } else if (type == T_FLOAT) {
        format_float(out, ruby.rb_float_value(value));
    } else if (type == T_BIGNUM) {
        format_big_integer(out, value);
    } else if (type == T_RATIONAL) {
        format_text(out, "(");
        format_value(out, ruby.rb_rational_num(value), depth);
        format_text(out, "/");
        format_value(out, ruby.rb_rational_den(value), depth);
        format_text(out, ")");
    } else if (type == T_REGEXP) {
        format_regexp(out, value);
    } else if (type == T_ARRAY) {
        format_array(out, value, depth);
    } else if (type == T_HASH) {
        format_map(&ruby_language, out,
                   (struct collection){value, .count = ruby.rb_hash_size_num(value)}, depth);
    } else if (value == ruby_main || value == environment) {
        format_text(out, value == ruby_main ? "main" : ENVIRONMENT);
    } else if (is_module(value)) {
        format_module(out, value);
    } else if (type == T_STRUCT && depth <= NESTING_MOST && is_a(value, *ruby.rb_cRange)) {
        format_range(out, value, depth);
    } else {
        format_object(out, value, depth);
    }
}

static uint64_t age(void)
{
    return ruby_age() + ruby_own_classes;
}

void format_value(struct value_text *out, rb_value value, int depth)
{
    static const struct speller speller = {spell, age};
    if (is_static_symbol(value)) {
        format_text(out, ":");
        format_symbol(out, value);
    } else if (type_of(value) == T_SPECIAL) {
        format_special(out, value);
    } else if (ruby.version > LAYOUTS_LAST) {
        spell(out, value, depth);
    } else {
        spelling_add(&speller, out, value, depth);
    }
}
