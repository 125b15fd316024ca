/* What is remembered of classes and symbols, which the values of a program name again and again. */
#include "probes/runtimes/ruby/ruby.h"

#include "values/scan.h"

enum {
    CLASSES = 1 << 9,
    SYMBOLS = 1 << 12,
};

static struct known_class {
    rb_value class, name;
    size_t age;
    struct class_facts facts;
} classes[CLASSES];

static struct known_symbol {
    rb_value symbol;
    struct symbol_facts facts;
} symbols[SYMBOLS];

/* A module that is in no constant yet has no name, or one that it will lose. */
static bool is_constant_path(const char *name, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (name[i] != ':' && (name[i] == '-' || !is_word(name[i])))
            return false;
    return size && *name >= 'A' && *name <= 'Z';
}

static void examine(rb_value class, struct class_facts *facts)
{
    module_name(class, facts->name);
    facts->name_size = strlen(facts->name);
    struct bytes name = bytes_of(ruby.rb_mod_name(class));
    facts->is_named_for_good = is_constant_path(name.data, name.size);
    facts->standard = standard_number(facts->name);
    facts->has_rule = filter_has_fields(probe.control, facts->name, NULL);
    facts->is_own = class_is_own(class);
    facts->is_record = false;
    while (type_of(class) == T_CLASS && class != *ruby.rb_eException) {
        facts->is_record |= is_named(ruby.rb_mod_name(class), "ActiveRecord::Base");
        class = ruby.rb_class_real(ruby.rb_class_get_superclass(class));
    }
    facts->is_exception = class == *ruby.rb_eException;
}

/* An address is used again only after a collection. A class with no name goes by another's, which
 * may change unseen. */
const struct class_facts *ruby_class(rb_value class)
{
    struct known_class *known = &classes[probe_table_home(class) % CLASSES];
    rb_value name = ruby.rb_mod_name(class);
    size_t age = ruby_age() + ruby_own_classes;
    if (known->class != class || known->name != name || known->age != age || name == ruby.nil) {
        examine(class, &known->facts);
        known->class = class;
        known->name = name;
        known->age = age;
    }
    return &known->facts;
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

bool symbol_is_bare(rb_value symbol)
{
    char name[NAME_SIZE];
    return ruby.rb_symname_p(copy_text(symbol, name, sizeof name)) && !is_false_setter(name);
}

/* False if it is too long. */
static bool keep(struct known_symbol *known, rb_value key, struct bytes text)
{
    if (!text.data || text.size >= sizeof known->facts.text)
        return false;
    *(char *)mempcpy(known->facts.text, text.data, text.size) = '\0';
    known->facts.size = (uint8_t)text.size;
    known->symbol = key;
    return true;
}

/* An id is never collected. Its key has a low byte that no symbol has. */
struct bytes id_text(rb_id id)
{
    rb_value key = id << 8 | 1;
    struct known_symbol *known = &symbols[probe_table_home(key) % SYMBOLS];
    if (known->symbol != key) {
        const char *name = ruby.rb_id2name(id);
        struct bytes text = {name, name ? strlen(name) : 0};
        if (!keep(known, key, text))
            return text;
    }
    return (struct bytes){known->facts.text, known->facts.size};
}

const struct symbol_facts *symbol_facts(rb_value symbol)
{
    struct known_symbol *known = &symbols[probe_table_home(symbol) % SYMBOLS];
    if (!is_static_symbol(symbol))
        return NULL;
    if (known->symbol != symbol) {
        if (!keep(known, symbol, bytes_of(symbol)))
            return NULL;
        known->facts.is_bare = symbol_is_bare(symbol);
    }
    return &known->facts;
}
