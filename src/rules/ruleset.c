/* Reads a ruleset. */
#include "rules/rules.h"

#include "base/unicode.h"
#include "values/commands.h"

extern const unsigned char secret_rules[], command_rules[], request_rules[], test_rules[],
    log_rules[];
extern const size_t secret_rules_size, command_rules_size, request_rules_size, test_rules_size,
    log_rules_size;
extern const unsigned char type_rules[];
extern const size_t type_rules_size;

struct reader {
    struct rules *rules;
    struct json_tree *tree;
    bool is_built_in;
};

/* Empty after a mistake. */
static struct text read_pattern(struct reader *reader, const cJSON *item)
{
    if (cJSON_IsString(item) && *item->valuestring)
        return text_of(item->valuestring);
    json_mistake(reader->tree, item, "\"%s\" needs a name or pattern in quotes, not %.*s",
                 json_key_of(reader->tree, item),
                 TEXT_ARGS(text_fit(json_origin(reader->tree, item)->written, 40)));
    return TEXT("");
}

static struct text read_once(struct reader *reader, const cJSON *member)
{
    return json_is_first(reader->tree, member) ? read_pattern(reader, member) : TEXT("");
}

static unsigned read_switch(struct reader *reader, const cJSON *member, unsigned if_true,
                            unsigned if_false)
{
    if (!cJSON_IsBool(member))
        json_mistake(reader->tree, member, "\"%s\" must be true or false", member->string);
    return cJSON_IsTrue(member) ? if_true : if_false;
}

/* Text with {paths} in it. */
static uint32_t read_template(struct reader *reader, const cJSON *member)
{
    struct text template = read_once(reader, member);
    for (const char *at = template.data; (at = strpbrk(at, "{}")); at++) {
        const char *open = at;
        at += 1 + strcspn(at + 1, "{} ");
        if (*open != '{' || *at != '}' || at == open + 1) {
            json_mistake(reader->tree, member,
                         "\"%s\" has a { or } that is not around a parameter's name",
                         member->string);
            break;
        }
    }
    return rules_text(reader->rules, template);
}

/* Each word comes before its pattern, which may be empty. */
static uint32_t read_meanings(struct reader *reader, const cJSON *object)
{
    uint32_t first = 0;
    json_is_first(reader->tree, object);
    JSON_EACH (meaning, json_members(reader->tree, object, "\"means\"")) {
        uint32_t offset = rules_text(reader->rules, read_pattern(reader, meaning));
        first = first ? first : offset;
        rules_text(reader->rules, text_of(meaning->string));
    }
    rules_text(reader->rules, TEXT(""));
    return first;
}

/* False if the key is not one of a run's. */
static bool read_run_key(struct reader *reader, const cJSON *member, struct raw_rule *rule)
{
    uint32_t *template = json_has_key(member, "run")       ? &rule->run
                         : json_has_key(member, "key")     ? &rule->key
                         : json_has_key(member, "when")    ? &rule->when
                         : json_has_key(member, "outcome") ? &rule->outcome
                                                           : NULL;
    if (template == &rule->run && !cJSON_IsString(member)) {
        rule->kinds |= read_switch(reader, member, RULE_RUN, RULE_NO_RUN);
        rule->run = rules_text(reader->rules, TEXT(""));
    } else if (template) {
        *template = read_template(reader, member);
        rule->kinds |= RULE_RUN;
    }
    return template;
}

static void add(struct reader *reader, const cJSON *item, const struct raw_rule *rule)
{
    if (!failed(reader->tree->error))
        rules_add(reader->rules, rule,
                  reader->is_built_in ? NULL
                                      : xformat("%s: line %d: '%s'", reader->tree->name,
                                                json_origin(reader->tree, item)->line,
                                                rules_pattern(reader->rules, rule)));
}

/* Gives whether the key says what to do, and not merely to which functions. */
static bool read_function_key(struct reader *reader, const cJSON *member, struct raw_rule *rule)
{
    uint32_t *pattern = json_has_key(member, "match")        ? &rule->any
                        : json_has_key(member, "function")   ? &rule->name
                        : json_has_key(member, "module")     ? &rule->module
                        : json_has_key(member, "file")       ? &rule->file
                        : json_has_key(member, "parameters") ? &rule->parameters
                                                             : NULL;
    if (json_has_key(member, "comment"))
        return false;
    if (pattern)
        *pattern = rules_text(reader->rules, read_once(reader, member));
    else if (json_has_key(member, "trace"))
        rule->kinds |= read_switch(reader, member, RULE_INCLUDE, RULE_EXCLUDE);
    else if (json_has_key(member, "args"))
        rule->kinds |= read_switch(reader, member, RULE_ARGUMENTS, RULE_NO_ARGUMENTS);
    else if (json_has_key(member, "vars"))
        rule->kinds |= read_switch(reader, member, RULES_OF_VARIABLES, RULE_NO_VARIABLES);
    else if (json_has_key(member, "text"))
        rule->kinds |= read_switch(reader, member, RULE_TEXT, 0);
    else if (json_has_key(member, "result"))
        rule->kinds |= read_switch(reader, member, RULE_RESULT, RULE_NO_RESULT);
    else if (json_has_key(member, "test"))
        rule->kinds |= read_switch(reader, member, RULE_TEST | RULE_RUN, 0);
    else if (json_has_key(member, "means"))
        rule->fields = read_meanings(reader, member);
    else if (!read_run_key(reader, member, rule))
        json_mistake(reader->tree, member,
                     "a function's rule has no key \"%s\"; it has match, function, module, file, "
                     "parameters, trace, args, result, vars, text, run, key, when, test, outcome "
                     "and means",
                     member->string);
    return !pattern;
}

static void read_function(struct reader *reader, const cJSON *item)
{
    struct raw_rule rule = {0};
    bool says_what = false;
    if (cJSON_IsString(item) || cJSON_IsRaw(item))
        rule.any = rules_text(reader->rules, read_pattern(reader, item));
    else
        JSON_EACH (member,
                   json_members(reader->tree, item, "a rule that is not a pattern in quotes"))
            says_what |= read_function_key(reader, member, &rule);
    if (!rule.any && !rule.name && !rule.module && !rule.file)
        json_mistake(reader->tree, item,
                     "the rule needs \"match\", \"function\", \"module\" or \"file\"");
    rule.kinds |= says_what ? 0 : RULE_INCLUDE;
    add(reader, item, &rule);
}

static uint32_t read_fields(struct reader *reader, const cJSON *list)
{
    uint32_t first = 0;
    json_is_first(reader->tree, list);
    JSON_EACH (field, json_elements(reader->tree, list)) {
        uint32_t offset = rules_text(reader->rules, read_pattern(reader, field));
        first = first ? first : offset;
    }
    uint32_t end = rules_text(reader->rules, TEXT(""));
    return first ? first : end;
}

static void read_type(struct reader *reader, const cJSON *item)
{
    struct raw_rule rule = {.kinds = RULE_FIELDS};
    JSON_EACH (member, json_members(reader->tree, item, "a type's rule")) {
        if (json_has_key(member, "type"))
            rule.name = rules_text(reader->rules, read_once(reader, member));
        else if (json_has_key(member, "fields"))
            rule.fields = read_fields(reader, member);
        else if (!json_has_key(member, "comment"))
            json_mistake(reader->tree, member,
                         "a type's rule has no key \"%s\"; it has type and fields", member->string);
    }
    if (!rule.name || !rule.fields)
        json_mistake(reader->tree, item, "the rule needs \"type\" and \"fields\"");
    add(reader, item, &rule);
}

static void read_name(struct reader *reader, const cJSON *item)
{
    struct text pattern = read_pattern(reader, item);
    char plain[PLAIN_NAME_SIZE];
    plain_name(pattern.data, pattern.size, plain);
    bool is_mask = !strcmp(json_key_of(reader->tree, item), "mask");
    struct raw_rule rule = {.kinds = is_mask ? RULE_MASK : RULE_REVEAL,
                            .name = rules_text(reader->rules, text_of(plain))};
    add(reader, item, &rule);
}

/* Adds each word with a space on both sides. */
static void read_words(struct reader *reader, const cJSON *list, struct buffer *words)
{
    JSON_EACH (item, json_elements(reader->tree, list)) {
        struct text word = read_pattern(reader, item);
        if (text_find(word, TEXT(" ")))
            json_mistake(reader->tree, item, "each item of \"%s\" is one word", list->string);
        buffer_printf(words, "%s%.*s ", words->size ? "" : " ", TEXT_ARGS(word));
    }
}

static void read_trait(struct reader *reader, const cJSON *member, struct buffer *traits,
                       enum command_trait trait)
{
    if (json_is_first(reader->tree, member) && read_switch(reader, member, true, false))
        buffer_add_char(traits, (char)trait);
}

static void read_command(struct reader *reader, const cJSON *item)
{
    struct buffer columns[COMMAND_COLUMNS] = {0};
    JSON_EACH (member, json_members(reader->tree, item, "a command's rule")) {
        if (json_has_key(member, "programs"))
            read_words(reader, member, &columns[COMMAND_PROGRAMS]);
        else if (json_has_key(member, "options"))
            read_words(reader, member, &columns[COMMAND_OPTIONS]);
        else if (json_has_key(member, "subcommand"))
            buffer_add(&columns[COMMAND_SUBCOMMAND], read_once(reader, member));
        else if (json_has_key(member, "flags"))
            buffer_add(&columns[COMMAND_FLAGS], read_once(reader, member));
        else if (json_has_key(member, "attached"))
            read_trait(reader, member, &columns[COMMAND_TRAITS], COMMAND_ATTACHED);
        else if (json_has_key(member, "wraps"))
            read_trait(reader, member, &columns[COMMAND_TRAITS], COMMAND_WRAPS);
        else if (!json_has_key(member, "comment"))
            json_mistake(reader->tree, member,
                         "a command's rule has no key \"%s\"; it has programs, options, "
                         "subcommand, flags, attached and wraps",
                         member->string);
    }
    if (!columns[COMMAND_PROGRAMS].size || !columns[COMMAND_OPTIONS].size)
        json_mistake(reader->tree, item, "the rule needs \"programs\" and \"options\"");
    for (size_t i = 0; i < COMMAND_COLUMNS; i++) {
        buffer_add_char(&columns[i], '\0');
        if (!failed(reader->tree->error))
            buffer_add(&reader->rules->commands, buffer_text(&columns[i]));
        buffer_free(&columns[i]);
    }
}

/* False if the section is no list about logs. */
static bool read_logs(struct reader *reader, const cJSON *section)
{
    struct raw_rule rule = {.kinds = json_has_key(section, "logs")         ? RULE_LOGS
                                     : json_has_key(section, "copiers")    ? RULE_COPIERS
                                     : json_has_key(section, "filters")    ? RULE_FILTERS
                                     : json_has_key(section, "not_syslog") ? RULE_NOT_SYSLOG
                                                                           : 0};
    if (rule.kinds) {
        rule.fields = read_fields(reader, section);
        rules_add(reader->rules, &rule, NULL);
    }
    return rule.kinds;
}

static void read_section(struct reader *reader, const cJSON *section)
{
    void (*read_one)(struct reader *, const cJSON *) =
        json_has_key(section, "functions")                                 ? read_function
        : json_has_key(section, "types")                                   ? read_type
        : json_has_key(section, "commands")                                ? read_command
        : json_has_key(section, "mask") || json_has_key(section, "reveal") ? read_name
                                                                           : NULL;
    if (read_one)
        JSON_EACH (item, json_elements(reader->tree, section))
            read_one(reader, item);
    else if (json_has_key(section, "throws"))
        reader->rules->wants_throws |= read_switch(reader, section, true, false);
    else if (!read_logs(reader, section) && !json_has_key(section, "comment"))
        json_mistake(reader->tree, section,
                     "a ruleset has no key \"%s\"; it has functions, types, mask, reveal, "
                     "commands, logs, copiers, filters, not_syslog and throws",
                     section->string);
}

void rules_add_ruleset(struct rules *rules, struct json_tree *tree, const cJSON *ruleset,
                       bool is_built_in)
{
    struct reader reader = {rules, tree, is_built_in};
    JSON_EACH (section, json_members(tree, ruleset, "a ruleset"))
        read_section(&reader, section);
}

bool rules_parse(struct rules *rules, struct text json, const char *name, struct error *error)
{
    struct json_tree tree = {.name = name ? name : "built-in rules", .error = error};
    if (json_tree_read(&tree, json, "ruleset"))
        rules_add_ruleset(rules, &tree, tree.root, !name);
    return json_tree_close(&tree);
}

void rules_add_built_in(struct rules *rules)
{
    size_t first = rules->list.count;
    rules_parse(rules, (struct text){(const char *)type_rules, type_rules_size}, NULL,
                &(struct error){0});
    rules_parse(rules, (struct text){(const char *)secret_rules, secret_rules_size}, NULL,
                &(struct error){0});
    rules_parse(rules, (struct text){(const char *)command_rules, command_rules_size}, NULL,
                &(struct error){0});
    rules_parse(rules, (struct text){(const char *)request_rules, request_rules_size}, NULL,
                &(struct error){0});
    rules_parse(rules, (struct text){(const char *)test_rules, test_rules_size}, NULL,
                &(struct error){0});
    for (size_t i = first; i < rules->list.count; i++)
        rules->list.items[i].raw.is_built_in = true;
}

void rules_add_built_in_logs(struct rules *rules)
{
    rules_parse(rules, (struct text){(const char *)log_rules, log_rules_size}, NULL,
                &(struct error){0});
}
