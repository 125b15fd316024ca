#include "native/patching/choice.h"

static const char *pattern_at(const struct raw_control *control, uint32_t offset)
{
    return offset ? (const char *)control + offset : "";
}

static enum precision pattern_precision(const char *pattern, const char *module)
{
    /* These are matched against the pattern's own text. */
    static const char *const native[] = {"*.so", "*.so?", "*.so.*", "*.c",   "*.cc",   "*.cpp",
                                         "*.rs", "Py*_*", "_Py*",   "rb_?*", "ruby_?*"};
    if (strstr(pattern, "+0x"))
        return PRECISION_OFFSET;
    for (size_t i = 0; i < COUNT_OF(native); i++)
        if (glob_matches(native[i], pattern))
            return PRECISION_NATIVE;
    return !pattern[strspn(pattern, "*?")] ? PRECISION_ANY
           : !strcmp(pattern, module)      ? PRECISION_NATIVE
           : strpbrk(pattern, "*?")        ? PRECISION_PATTERN
                                           : PRECISION_NAME;
}

static enum precision rule_precision(const struct raw_control *control, const struct raw_rule *rule,
                                     const char *module)
{
    const uint32_t patterns[] = {rule->any, rule->name, rule->module, rule->file};
    enum precision most = PRECISION_ANY;
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        enum precision own = pattern_precision(pattern_at(control, patterns[i]), module);
        most = MAX(most, own);
    }
    return most;
}

void choice_make(struct choice *choice, struct raw_control *control, const char *module,
                 enum precision least)
{
    *choice = (struct choice){.control = control};
    for (uint32_t i = 0; i < control->rule_count; i++) {
        struct raw_rule *rule = &raw_rules(control)[i];
        if (rule->kinds < RULE_FIELDS && rule->kinds & RULE_EXCLUDE)
            *ARRAY_ADD(choice->excluding) = rule;
        else if (rule->patches && rule_precision(control, rule, module) >= least)
            *ARRAY_ADD(choice->choosing) = rule;
        else
            continue;
        choice->needs_files |= rule->file || strpbrk(pattern_at(control, rule->any), "./");
    }
}

void choice_free(struct choice *choice)
{
    free(choice->choosing.items);
    free(choice->excluding.items);
}

bool choice_takes(const struct choice *choice, const struct function_facts *facts)
{
    bool is_taken = false;
    for (size_t i = 0; i < choice->choosing.count; i++)
        is_taken |= filter_rule_takes(choice->control, choice->choosing.items[i], facts);
    for (size_t i = 0; is_taken && i < choice->excluding.count; i++)
        is_taken = !filter_rule_takes(choice->control, choice->excluding.items[i], facts);
    return is_taken;
}

bool choice_names(const struct choice *choice, const char *name)
{
    for (size_t i = 0; i < choice->choosing.count; i++) {
        const struct raw_rule *rule = choice->choosing.items[i];
        if (!strcmp(pattern_at(choice->control, rule->any ? rule->any : rule->name), name))
            return true;
    }
    return false;
}
