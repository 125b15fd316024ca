#include "rules/rules.h"

#include "probes/abi/filter.h"

uint32_t rules_text(struct rules *rules, struct text text)
{
    if (!rules->text.size)
        buffer_add_char(&rules->text, '\0');
    uint32_t offset = (uint32_t)rules->text.size;
    buffer_add(&rules->text, text);
    buffer_add_char(&rules->text, '\0');
    return offset;
}

const char *rules_pattern(const struct rules *rules, const struct raw_rule *rule)
{
    return rules->text.data + (rule->any    ? rule->any
                               : rule->name ? rule->name
                                            : MAX(rule->module, rule->file));
}

void rules_add(struct rules *rules, const struct raw_rule *rule, char *origin)
{
    if (rule->kinds == RULE_INCLUDE && rule->any &&
        !strcmp(rules->text.data + rule->any, PATTERN_DEFAULT)) {
        rules->keeps_default = true;
        free(origin);
        return;
    }
    rules->narrows |= rule->kinds & RULE_INCLUDE;
    *ARRAY_ADD(rules->list) = (struct rule){*rule, origin};
}

void rules_add_option(struct rules *rules, unsigned kinds, const char *option, const char *pattern)
{
    struct raw_rule rule = {.kinds = kinds,
                            .any = pattern ? rules_text(rules, text_of(pattern)) : 0};
    rules_add(rules, &rule, pattern ? xformat("--%s '%s'", option, pattern) : NULL);
}

void rules_add_only_runs(struct rules *rules, const char *pattern)
{
    char *glob = strchr(pattern, '*') ? xstrdup(pattern) : xformat("*%s*", pattern);
    struct raw_rule rule = {.kinds = RULE_ONLY_RUNS, .name = rules_text(rules, text_of(glob))};
    rules_add(rules, &rule, xformat("--only-runs '%s'", pattern));
    free(glob);
}

/* A file is known by the path that the kernel has for it, which is absolute and has no links. So
 * the longest start of the pattern that exists is made such a path. */
static char *resolved(const char *pattern)
{
    bool is_rooted = *pattern == '/' || text_starts(text_of(pattern), TEXT("./")) ||
                     text_starts(text_of(pattern), TEXT("../"));
    for (size_t size = strlen(pattern); is_rooted && size; size--) {
        char *start = text_copy((struct text){pattern, size});
        char *real = !pattern[size] || pattern[size] == '/' ? realpath(start, NULL) : NULL;
        struct stat status;
        bool is_directory =
            real && !pattern[size] && !stat(real, &status) && S_ISDIR(status.st_mode);
        char *whole = real ? xformat("%s%s", strcmp(real, "/") ? real : "",
                                     is_directory ? "/*" : pattern + size)
                           : NULL;
        free(start);
        free(real);
        if (whole)
            return whole;
    }
    return xstrdup(pattern);
}

void rules_add_log(struct rules *rules, const char *pattern)
{
    bool excludes = *pattern == '!';
    char *path = resolved(pattern + excludes), *whole = xformat("%s%s", excludes ? "!" : "", path);
    struct raw_rule rule = {.kinds = RULE_LOGS, .fields = rules_text(rules, text_of(whole))};
    rules_text(rules, TEXT(""));
    rules_add(rules, &rule, xformat("--log-file '%s'", pattern));
    free(path);
    free(whole);
}

size_t rules_size(const struct rules *rules)
{
    return (rules->list.count + 1) * sizeof(struct raw_rule) + rules->text.size +
           rules->commands.size + 1;
}

/* Code is patched only for a rule of the user's own that asks for a function by name. */
static bool patches(const struct rule *rule)
{
    unsigned asking =
        RULE_INCLUDE | RULE_ARGUMENTS | RULE_RESULT | RULE_START | RULE_TEXT | RULE_RUN;
    return rule->origin && rule->raw.kinds & asking && !filter_rule_is_passive(&rule->raw);
}

void rules_install(const struct rules *rules, struct raw_control *control)
{
    char *text = (char *)(raw_rules(control) + rules->list.count + 1);
    uint32_t shift = (uint32_t)(text - (char *)control);
    memcpy(text, buffer_text(&rules->text).data, rules->text.size);
    for (size_t i = 0; i < rules->list.count; i++) {
        struct raw_rule *rule = &raw_rules(control)[i];
        *rule = rules->list.items[i].raw;
        rule->patches = patches(&rules->list.items[i]);
        control->options |= rule->patches ? RAW_OPTION_PATCHES : 0;
        uint32_t *offsets[] = {&rule->any,        &rule->name,   &rule->module, &rule->file,
                               &rule->parameters, &rule->run,    &rule->key,    &rule->when,
                               &rule->fields,     &rule->outcome};
        for (size_t j = 0; j < COUNT_OF(offsets); j++)
            *offsets[j] += *offsets[j] ? shift : 0;
    }
    /* One more rule has all the commands. */
    *(char *)mempcpy(text + rules->text.size, buffer_text(&rules->commands).data,
                     rules->commands.size) = '\0';
    raw_rules(control)[rules->list.count] =
        (struct raw_rule){.kinds = RULE_COMMANDS, .fields = shift + (uint32_t)rules->text.size};
    control->rule_count = (uint32_t)rules->list.count + 1;
    if (filter_has_kind(control, RULE_LOGS))
        control->options |= RAW_OPTION_LOGS;
    if (filter_has_kind(control, RULE_VARIABLES))
        control->options |= RAW_OPTION_VARIABLES | RAW_OPTION_LINES;
    if (filter_has_kind(control, RULE_ONLY_RUNS))
        control->options |= RAW_OPTION_ONLY_RUNS;
    if (rules->wants_throws)
        control->options |= RAW_OPTION_THROWS;
    if (rules->narrows && !rules->keeps_default)
        control->options |= RAW_OPTION_NARROWED;
}

struct raw_control *rules_control(const struct rules *rules)
{
    const size_t alignment = _Alignof(struct raw_control);
    size_t size =
        (sizeof(struct raw_control) + rules_size(rules) + alignment - 1) & ~(alignment - 1);
    struct raw_control *control = aligned_alloc(alignment, size);
    if (!control)
        out_of_memory();
    rules_install(rules, memset(control, 0, size));
    return control;
}

void rules_free(struct rules *rules)
{
    for (size_t i = 0; i < rules->list.count; i++)
        free(rules->list.items[i].origin);
    free(rules->list.items);
    buffer_free(&rules->text);
    buffer_free(&rules->lenses);
    buffer_free(&rules->commands);
    *rules = (struct rules){0};
}
