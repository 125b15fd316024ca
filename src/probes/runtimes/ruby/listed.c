/* Rules that name one method. `User.find` is what a user calls it, though a library defines it. */
#include "probes/runtimes/ruby/ruby.h"

static const char *pattern_of(const struct raw_rule *rule)
{
    uint32_t offset = rule->any ? rule->any : rule->name;
    return offset && rule->kinds < RULE_FIELDS && !filter_rule_is_passive(rule)
               ? (const char *)probe.control + offset
               : NULL;
}

/* The # or . before the method's name, if the pattern is of that form. */
static const char *separator_of(const char *pattern)
{
    if (!pattern || *pattern < 'A' || *pattern > 'Z')
        return NULL;
    /* Ruby would raise an exception if asked for such a name. */
    for (const char *at = pattern; *at; at++)
        if (*at & 0x80)
            return NULL;
    const char *separator = pattern + strcspn(pattern, "#.*?/ ");
    return *separator == '#' || *separator == '.' ? separator : NULL;
}

/* The class that has the method, or 0. No file is loaded to find it. */
static rb_value class_named(const char *pattern, const char *separator)
{
    char path[NAME_SIZE], *rest = path;
    rb_value module = *ruby.rb_cObject;
    if (separator - pattern >= NAME_SIZE)
        return 0;
    *(char *)mempcpy(path, pattern, (size_t)(separator - pattern)) = '\0';
    for (const char *part; (part = strsep(&rest, ":"));) {
        if (!*part)
            continue;
        if (!is_module(module = constant_of(module, part)))
            return 0;
    }
    return *separator == '.' ? class_of(module) : module;
}

bool listed_any(void)
{
    for (uint32_t i = 0; i < probe.control->rule_count; i++) {
        const struct raw_rule *rule = &raw_rules(probe.control)[i];
        if (rule->kinds != RULE_EXCLUDE && separator_of(pattern_of(rule)))
            return true;
    }
    return false;
}

bool listed_has_method(const char *method)
{
    for (uint32_t i = 0; i < probe.control->rule_count; i++) {
        const char *separator = separator_of(pattern_of(&raw_rules(probe.control)[i]));
        if (separator && !strcmp(separator + 1, method))
            return true;
    }
    return false;
}

/* Whether `owner` comes after the class among its ancestors, as a prepended module does not. */
static bool inherits_from(rb_value class, rb_value owner)
{
    rb_value ancestors = ruby.rb_mod_ancestors(class);
    bool is_after = false;
    for (long i = 0; i < array_size(ancestors); i++) {
        rb_value ancestor = ruby.rb_ary_entry(ancestors, i);
        if (ancestor == owner)
            return is_after;
        is_after |= ancestor == class;
    }
    return false;
}

/* The first definition that a call reaches has the name; those that it reaches by super do not. */
const char *listed_name(rb_value receiver, rb_value owner, const char *method)
{
    static struct probe_table definers;
    char name[NAME_SIZE];
    rb_value attached = attached_to(owner);
    uint64_t definer = probe_hash(0, module_name(attached ? attached : owner, name));
    for (uint32_t i = 0; i < probe.control->rule_count; i++) {
        const char *pattern = pattern_of(&raw_rules(probe.control)[i]);
        const char *separator = separator_of(pattern);
        rb_value class =
            separator && !strcmp(separator + 1, method) ? class_named(pattern, separator) : 0;
        if (!class || !is_a(receiver, class))
            continue;
        uint64_t key = probe_hash(0, pattern);
        if (!probe_table_get(&definers, key) && (class == owner || inherits_from(class, owner)))
            probe_table_put(&definers, key, definer);
        if (probe_table_get(&definers, key) == definer)
            return pattern;
    }
    return NULL;
}

void listed_mark_defined(void)
{
    for (uint32_t i = 0; i < probe.control->rule_count; i++) {
        struct raw_rule *rule = &raw_rules(probe.control)[i];
        const char *pattern = pattern_of(rule), *separator = separator_of(pattern);
        rb_value class = separator && !rule->matched ? class_named(pattern, separator) : 0;
        if (class && ruby.rb_method_boundp(class, ruby.rb_intern(separator + 1), 0))
            rule->matched = 1;
    }
}
