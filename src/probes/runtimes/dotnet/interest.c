/* Whether rules may ask for any method of a library. If not, the probe need not judge its methods,
 * and it keeps its precompiled code. A wrong "yes" costs only time. */
#include "probes/runtimes/dotnet/metadata.h"

enum {
    ASKING = RULE_INCLUDE | RULE_ARGUMENTS | RULE_RESULT | RULE_START | RULE_TEXT | RULE_RUN
};

/* A method's name begins with its type's, so a pattern and some type must agree as far as both are
 * plain text. */
static bool may_name_method(const struct module *module, const char *pattern)
{
    size_t plain = strcspn(pattern, "*?<(");
    char name[NAME_SIZE];
    for (token type = TOKEN_TYPE_DEF | 1; plain; type++) {
        type_name(module, type, name);
        size_t size = strcspn(name, "`<");
        if (!*name)
            return false;
        if (size && !strncmp(pattern, name, size < plain ? size : plain) &&
            !type_outside(module, type))
            return true;
    }
    return true;
}

static bool is_module(const struct module *module, struct raw_rule pattern)
{
    return filter_rule_takes(probe.control, &pattern,
                             &(struct function_facts){.module = module->name});
}

/* The built-in rules for .NET all name their assembly. */
static bool may_match(const struct module *module, const struct raw_rule *rule)
{
    const char *texts = (const char *)probe.control;
    if (rule->module)
        return is_module(module, (struct raw_rule){.module = rule->module});
    if (rule->is_built_in || (rule->file && !module_has_symbols(module)))
        return false;
    if (rule->any)
        return is_module(module, (struct raw_rule){.any = rule->any}) ||
               module_has_symbols(module) || may_name_method(module, texts + rule->any);
    return rule->name ? may_name_method(module, texts + rule->name)
                      : rule->file || rule->parameters;
}

enum interest interest_in(const struct module *module)
{
    enum interest interest = module->is_own ? INTEREST_CALLS : INTEREST_NONE;
    for (uint32_t i = 0; i < probe.control->rule_count && interest < INTEREST_CALLS; i++) {
        const struct raw_rule *rule = &raw_rules(probe.control)[i];
        bool asks = rule->kinds & ASKING;
        /* One that only refuses is tried too, lest it be reported to have matched nothing. */
        if (rule->kinds < RULE_FIELDS && (asks || !rule->matched) && may_match(module, rule))
            interest = asks && !filter_rule_is_passive(rule) ? INTEREST_CALLS : INTEREST_NAMES;
    }
    return interest;
}
