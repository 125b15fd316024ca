/* Reads a ruleset. */
#include "rules/rules.h"

#include "base/unicode.h"
#include "rules/parser.h"
#include "values/commands.h"

extern const unsigned char secret_rules[], command_rules[], request_rules[];
extern const size_t secret_rules_size, command_rules_size, request_rules_size;

/* Empty after a mistake. */
static struct text take_pattern(struct parser *parser)
{
    struct text value = json_take(&parser->json);
    struct text pattern = json_is(value, '"') ? json_unquote(value, &parser->value) : TEXT("");
    if (value.size && (!pattern.size || memchr(pattern.data, '\0', pattern.size)))
        parser_mistake(parser, value.data, "\"%s\" needs a name or pattern in quotes, not %.*s",
                       buffer_string(&parser->key), TEXT_ARGS(text_fit(value, 40)));
    return parser_going(parser) ? pattern : TEXT("");
}

static void take_once(struct parser *parser, const char *place, uint32_t *offset)
{
    if (*offset)
        parser_mistake(parser, place, "\"%s\" is given twice", buffer_string(&parser->key));
    *offset = rules_text(parser->rules, take_pattern(parser));
}

static unsigned take_switch(struct parser *parser, unsigned if_true, unsigned if_false)
{
    struct text value = json_take(&parser->json);
    if (value.size && !text_equal(value, TEXT("true")) && !text_equal(value, TEXT("false")))
        parser_mistake(parser, value.data, "\"%s\" must be true or false",
                       buffer_string(&parser->key));
    return text_equal(value, TEXT("true")) ? if_true : if_false;
}

/* Text with {paths} in it. */
static void take_template(struct parser *parser, const char *place, uint32_t *offset)
{
    take_once(parser, place, offset);
    for (const char *at = parser->rules->text.data + *offset; (at = strpbrk(at, "{}")); at++) {
        const char *open = at;
        at += 1 + strcspn(at + 1, "{} ");
        if (*open != '{' || *at != '}' || at == open + 1) {
            parser_mistake(parser, place,
                           "\"%s\" has a { or } that is not around a parameter's name",
                           buffer_string(&parser->key));
            break;
        }
    }
}

/* False if the key is not one of a run's. */
static bool take_run_key(struct parser *parser, const char *place, struct raw_rule *rule)
{
    uint32_t *template = parser_key_is(parser, "run")    ? &rule->run
                         : parser_key_is(parser, "key")  ? &rule->key
                         : parser_key_is(parser, "when") ? &rule->when
                                                         : NULL;
    if (template == &rule->run && json_peek(&parser->json) != '"') {
        rule->kinds |= take_switch(parser, RULE_RUN, RULE_NO_RUN);
        rule->run = rules_text(parser->rules, TEXT(""));
    } else if (template) {
        take_template(parser, place, template);
        rule->kinds |= RULE_RUN;
    }
    return template;
}

static void add(struct parser *parser, const char *place, const struct raw_rule *rule)
{
    if (parser_going(parser))
        rules_add(parser->rules, rule,
                  parser->name
                      ? xformat("%s: line %d: '%s'", parser->name, parser_line_at(parser, place),
                                rules_pattern(parser->rules, rule))
                      : NULL);
}

static void read_function(struct parser *parser)
{
    const char *start = parser_here(parser);
    struct raw_rule rule = {0};
    bool says_what = false;
    if (json_peek(&parser->json) == '"')
        rule.any = rules_text(parser->rules, take_pattern(parser));
    else if (!parser_open_as(parser, '{', "a rule that is not a pattern in quotes"))
        return;
    for (const char *place; *start != '"' && (place = parser_next_key(parser));) {
        uint32_t *pattern = parser_key_is(parser, "match")        ? &rule.any
                            : parser_key_is(parser, "function")   ? &rule.name
                            : parser_key_is(parser, "module")     ? &rule.module
                            : parser_key_is(parser, "file")       ? &rule.file
                            : parser_key_is(parser, "parameters") ? &rule.parameters
                                                                  : NULL;
        says_what |= !pattern && !parser_key_is(parser, "comment");
        if (pattern)
            take_once(parser, place, pattern);
        else if (parser_key_is(parser, "trace"))
            rule.kinds |= take_switch(parser, RULE_INCLUDE, RULE_EXCLUDE);
        else if (parser_key_is(parser, "args"))
            rule.kinds |= take_switch(parser, RULE_ARGUMENTS, RULE_NO_ARGUMENTS);
        else if (parser_key_is(parser, "text"))
            rule.kinds |= take_switch(parser, RULE_TEXT, 0);
        else if (parser_key_is(parser, "result"))
            rule.kinds |= take_switch(parser, RULE_RESULT, RULE_NO_RESULT);
        else if (parser_key_is(parser, "comment"))
            json_take(&parser->json);
        else if (!take_run_key(parser, place, &rule))
            parser_mistake(
                parser, place,
                "a function's rule has no key \"%s\"; it has match, function, module, file, "
                "parameters, trace, args, result, text, run, key and when",
                buffer_string(&parser->key));
    }
    if (parser_going(parser) && !rule.any && !rule.name && !rule.module && !rule.file)
        parser_mistake(parser, start,
                       "the rule needs \"match\", \"function\", \"module\" or \"file\"");
    rule.kinds |= says_what ? 0 : RULE_INCLUDE;
    add(parser, start, &rule);
}

static uint32_t read_fields(struct parser *parser)
{
    uint32_t first = 0;
    for (parser_open_as(parser, '[', "\"fields\""); parser_next_element(parser);) {
        uint32_t offset = rules_text(parser->rules, take_pattern(parser));
        first = first ? first : offset;
    }
    uint32_t end = rules_text(parser->rules, TEXT(""));
    return first ? first : end;
}

static void read_type(struct parser *parser)
{
    const char *start = parser_here(parser);
    struct raw_rule rule = {.kinds = RULE_FIELDS};
    parser_open_as(parser, '{', "a type's rule");
    for (const char *place; (place = parser_next_key(parser));) {
        if (parser_key_is(parser, "type"))
            take_once(parser, place, &rule.name);
        else if (parser_key_is(parser, "fields") && rule.fields)
            parser_mistake(parser, place, "\"fields\" is given twice");
        else if (parser_key_is(parser, "fields"))
            rule.fields = read_fields(parser);
        else if (parser_key_is(parser, "comment"))
            json_take(&parser->json);
        else
            parser_mistake(parser, place, "a type's rule has no key \"%s\"; it has type and fields",
                           buffer_string(&parser->key));
    }
    if (parser_going(parser) && (!rule.name || !rule.fields))
        parser_mistake(parser, start, "the rule needs \"type\" and \"fields\"");
    add(parser, start, &rule);
}

static void read_name(struct parser *parser)
{
    const char *start = parser_here(parser);
    struct text pattern = take_pattern(parser);
    char plain[PLAIN_NAME_SIZE];
    plain_name(pattern.data, pattern.size, plain);
    struct raw_rule rule = {.kinds = parser_key_is(parser, "mask") ? RULE_MASK : RULE_REVEAL,
                            .name = rules_text(parser->rules, text_of(plain))};
    add(parser, start, &rule);
}

/* Adds each word with a space on both sides. */
static void read_words(struct parser *parser, struct buffer *list)
{
    char *what = xformat("\"%s\"", buffer_string(&parser->key));
    for (parser_open_as(parser, '[', what); parser_next_element(parser);) {
        const char *place = parser_here(parser);
        struct text word = take_pattern(parser);
        if (text_find(word, TEXT(" ")))
            parser_mistake(parser, place, "each item of %s is one word", what);
        buffer_printf(list, "%s%.*s ", list->size ? "" : " ", TEXT_ARGS(word));
    }
    free(what);
}

static void take_trait(struct parser *parser, struct buffer *traits, enum command_trait trait)
{
    if (take_switch(parser, true, false))
        buffer_add_char(traits, (char)trait);
}

static void read_command(struct parser *parser)
{
    const char *start = parser_here(parser);
    struct buffer columns[COMMAND_COLUMNS] = {0};
    parser_open_as(parser, '{', "a command's rule");
    for (const char *place; (place = parser_next_key(parser));) {
        if (parser_key_is(parser, "programs"))
            read_words(parser, &columns[COMMAND_PROGRAMS]);
        else if (parser_key_is(parser, "options"))
            read_words(parser, &columns[COMMAND_OPTIONS]);
        else if (parser_key_is(parser, "subcommand"))
            buffer_set(&columns[COMMAND_SUBCOMMAND], take_pattern(parser));
        else if (parser_key_is(parser, "flags"))
            buffer_add(&columns[COMMAND_FLAGS], take_pattern(parser));
        else if (parser_key_is(parser, "attached"))
            take_trait(parser, &columns[COMMAND_TRAITS], COMMAND_ATTACHED);
        else if (parser_key_is(parser, "wraps"))
            take_trait(parser, &columns[COMMAND_TRAITS], COMMAND_WRAPS);
        else if (parser_key_is(parser, "comment"))
            json_take(&parser->json);
        else
            parser_mistake(parser, place,
                           "a command's rule has no key \"%s\"; it has programs, options, "
                           "subcommand, flags, attached and wraps",
                           buffer_string(&parser->key));
    }
    if (parser_going(parser) && (!columns[COMMAND_PROGRAMS].size || !columns[COMMAND_OPTIONS].size))
        parser_mistake(parser, start, "the rule needs \"programs\" and \"options\"");
    for (size_t i = 0; i < COMMAND_COLUMNS; i++) {
        buffer_add_char(&columns[i], '\0');
        if (parser_going(parser))
            buffer_add(&parser->rules->commands, buffer_text(&columns[i]));
        buffer_free(&columns[i]);
    }
}

static void read_section(struct parser *parser, const char *place)
{
    void (*read_one)(struct parser *) =
        parser_key_is(parser, "functions")                                 ? read_function
        : parser_key_is(parser, "types")                                   ? read_type
        : parser_key_is(parser, "commands")                                ? read_command
        : parser_key_is(parser, "mask") || parser_key_is(parser, "reveal") ? read_name
                                                                           : NULL;
    char *section = xformat("\"%s\"", buffer_string(&parser->key));
    if (parser_key_is(parser, "comment"))
        json_take(&parser->json);
    else if (parser_key_is(parser, "throws"))
        parser->rules->wants_throws |= take_switch(parser, true, false);
    else if (!read_one)
        parser_mistake(parser, place,
                       "a ruleset has no key %s; it has functions, types, mask, reveal, "
                       "commands and throws",
                       section);
    else
        for (parser_open_as(parser, '[', section); parser_next_element(parser);)
            read_one(parser);
    free(section);
}

void rules_take(struct parser *parser)
{
    parser_open_as(parser, '{', "a ruleset");
    for (const char *place; (place = parser_next_key(parser));)
        read_section(parser, place);
}

bool rules_parse(struct rules *rules, struct text json, const char *name, struct error *error)
{
    struct parser parser = parser_over(json, name, error);
    parser.rules = rules;
    rules_take(&parser);
    return parser_end(&parser, "ruleset");
}

void rules_add_built_in(struct rules *rules)
{
    rules_parse(rules, (struct text){(const char *)secret_rules, secret_rules_size}, NULL,
                &(struct error){0});
    rules_parse(rules, (struct text){(const char *)command_rules, command_rules_size}, NULL,
                &(struct error){0});
    rules_parse(rules, (struct text){(const char *)request_rules, request_rules_size}, NULL,
                &(struct error){0});
}
