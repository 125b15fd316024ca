/* --vars. The variables and items of objects; see struct objects. Nothing is held: what the hook
 * has on its stack is safe from the collector. */
#include "probes/runtimes/ruby/changes.h"

#include "base/hash.h"
#include "base/memory.h"

enum {
    IS_FROZEN = 1 << 11,
    BYTES_HASHED = 256,
    SMALL_HASH_MOST = 8, /* such a one compares keys whose hashes share one byte */
    KEYS_SEARCHED = 1024,
};

static void release(script_value value)
{
    (void)value;
}

static script_value hold(script_value object)
{
    return object;
}

/* The collector sweeps lazily, so what a dead object points to may be gone before it is. */
static bool needs_path(void)
{
    return true;
}

static uint64_t print(script_value value)
{
    return print_value(value);
}

static enum shape shape_of_instance(rb_value value)
{
    const struct class_facts *facts = ruby_class(ruby.rb_obj_class(value));
    if (facts->standard && !strcmp(facts->name, "Set"))
        return SHAPE_SUMMED;
    return type_of(value) == T_OBJECT && facts->is_own ? SHAPE_RECORD : SHAPE_CLOSED;
}

static enum shape shape_of(script_value value, uintptr_t *address)
{
    enum rb_type type = type_of(value);
    *address = value;
    if (!type || type >= T_INTERNAL || !class_of(value) || !ruby_hears_deaths)
        return SHAPE_NONE;
    switch (type) {
    case T_STRING:
        return *(const rb_value *)value & IS_FROZEN ? SHAPE_NONE : SHAPE_SUMMED;
    case T_ARRAY:
        return SHAPE_LIST;
    case T_HASH:
        return SHAPE_MAP;
    case T_STRUCT:
        return is_a(value, *ruby.rb_cRange) ? SHAPE_NONE : SHAPE_RECORD;
    case T_OBJECT:
    case T_DATA:
        return shape_of_instance(value);
    default:
        return is_module(value) ? SHAPE_CLOSED : SHAPE_NONE;
    }
}

static __attribute__((noinline)) size_t hash_of_spelling(rb_value value)
{
    struct value_text text;
    value_text_start(&text);
    format_value(&text, value, 0);
    return name_hash(text.text, text.size) / 2;
}

static size_t count(script_value object, enum shape shape)
{
    if (shape != SHAPE_SUMMED)
        return shape == SHAPE_MAP ? ruby.rb_hash_size_num(object) : (size_t)array_size(object);
    struct bytes text = bytes_of(object);
    return text.data ? text.size + name_hash(text.data, MIN(text.size, BYTES_HASHED)) / 2
                     : hash_of_spelling(object);
}

struct visit {
    item_visitor *visitor;
    void *context;
};

/* Its key is its name's symbol, as a struct's is. */
static int visit_variable(rb_id id, rb_value value, void *context)
{
    const struct visit *visit = context;
    struct bytes name = id_text(id);
    bool is_hidden = !name.size || *name.data != '@';
    return is_hidden || visit->visitor(&(rb_value){ruby.rb_id2sym(id)}, value, visit->context)
               ? RB_CONTINUE
               : RB_STOP;
}

static void visit_fields(rb_value object, item_visitor *visitor, void *context)
{
    bool goes_on = true;
    if (type_of(object) == T_STRUCT && !is_a(object, *ruby.rb_cRange)) {
        rb_value members = ruby.rb_struct_members(object);
        for (long i = 0; goes_on && i < array_size(members); i++)
            goes_on = visitor(&(rb_value){ruby.rb_ary_entry(members, i)},
                              ruby.rb_struct_aref(object, small_integer(i)), context);
    }
    if (goes_on && type_of(object) && type_of(object) < T_SYMBOL)
        ruby.rb_ivar_foreach(object, visit_variable, &(struct visit){visitor, context});
}

static void visit(script_value object, enum shape shape, size_t first, item_visitor *visitor,
                  void *context)
{
    if (shape == SHAPE_RECORD)
        visit_fields(object, visitor, context);
    else if (shape == SHAPE_MAP)
        ruby_language.visit(object, visitor, context);
    for (long i = (long)first; shape == SHAPE_LIST && i < array_size(object); i++)
        if (!visitor(NULL, ruby.rb_ary_entry(object, i), context))
            break;
}

static size_t extent(script_value map)
{
    (void)map;
    return COUNT_UNKNOWN;
}

struct search {
    struct text name;
    rb_value key, found;
    int left;
};

/* A method such as `total` is taken for a reader of @total. */
static bool match_field(const script_value *key, script_value value, void *context)
{
    struct search *search = context;
    const struct symbol_facts *facts = is_static_symbol(*key) ? symbol_facts(*key) : NULL;
    struct bytes bytes = facts ? (struct bytes){facts->text, facts->size} : bytes_of(*key);
    struct text name = {bytes.data, bytes.size};
    bool drops_sign = text_starts(name, TEXT("@")) && !text_starts(search->name, TEXT("@"));
    if (!name.size || !text_equal(text_after(name, drops_sign), search->name))
        return true;
    search->found = value;
    search->name = name;
    return false;
}

static script_value field(script_value object, const char *name, bool stores, struct holder *holder)
{
    (void)stores;
    struct search search = {text_of(name), .found = ABSENT};
    visit_fields(object, match_field, &search);
    const char *kept = search.found != ABSENT && search.name.size != strlen(name)
                           ? name_interned(search.name)
                           : NULL;
    holder->kind = VARIABLE_FIELD;
    holder->name = kept ? kept : name;
    return search.found;
}

static void field_name(script_value key, struct word *name)
{
    ruby_language.word_of(key, name);
}

static script_value element(script_value array, size_t index)
{
    return index < (size_t)array_size(array) ? ruby.rb_ary_entry(array, (long)index) : ABSENT;
}

static bool is_plain_string(rb_value value)
{
    return type_of(value) == T_STRING && class_of(value) == *ruby.rb_cString;
}

static int match_key(rb_value key, rb_value value, void *context)
{
    struct search *search = context;
    struct bytes text =
        search->name.data && type_of(key) == T_STRING ? bytes_of(key) : (struct bytes){0};
    if (key == search->key ||
        (text.data && text_equal((struct text){text.data, text.size}, search->name)))
        search->found = value;
    return search->found == ABSENT && --search->left ? RB_CONTINUE : RB_STOP;
}

/* Any other key may have a `hash` or an `eql?` of the program's, so only that very one is found. */
static script_value entry(script_value map, script_value key, bool *is_known)
{
    struct bytes text = is_plain_string(key) ? bytes_of(key) : (struct bytes){0};
    struct search search = {{text.data, text.size}, key, ABSENT, KEYS_SEARCHED};
    bool is_plain = text.data || !type_of(key) || is_symbol(key);
    if (is_plain && ruby.rb_hash_size_num(map) > SMALL_HASH_MOST)
        return ruby.rb_hash_lookup2(map, key, ABSENT);
    ruby.rb_hash_foreach(map, match_key, &search);
    *is_known = is_plain || search.found != ABSENT;
    return search.found;
}

static script_value literal(const struct term *term)
{
    if (term->kind == TERM_NUMBER)
        return integer_of(small_integer(term->number)) == term->number ? small_integer(term->number)
                                                                       : ABSENT;
    return term->kind == TERM_SYMBOL ? ruby.rb_id2sym(ruby.rb_intern(term->text.data))
                                     : ruby.rb_utf8_str_new(term->text.data, (long)term->text.size);
}

/* list[start, count] is no key. */
static script_value tuple(const script_value *parts, int count)
{
    (void)parts, (void)count;
    return ABSENT;
}

static bool small_integer_of(script_value value, int64_t *number)
{
    *number = integer_of(value);
    return value & 1;
}

const struct objects ruby_objects = {
    .language = &ruby_language,
    .release = release,
    .hold = hold,
    .needs_path = needs_path,
    .print = print,
    .has_accessors = true,
    .shape_of = shape_of,
    .count = count,
    .visit = visit,
    .extent = extent,
    .field = field,
    .field_name = field_name,
    .element = element,
    .entry = entry,
    .literal = literal,
    .tuple = tuple,
    .integer_of = small_integer_of,
};
