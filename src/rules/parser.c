#include "rules/parser.h"

struct parser parser_over(struct text json, const char *name, struct error *error)
{
    return (struct parser){
        .name = name, .json = json_over(json), .counted = json.data, .line = 1, .error = error};
}

int parser_line_at(struct parser *parser, const char *place)
{
    for (; parser->counted < place; parser->counted++)
        parser->line += *parser->counted == '\n';
    for (; parser->counted > place; parser->counted--)
        parser->line -= parser->counted[-1] == '\n';
    return parser->line;
}

bool parser_mistake(struct parser *parser, const char *place, const char *format, ...)
{
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    error_set(parser->error, "%s: line %d: %s", parser->name ? parser->name : "built-in rules",
              parser_line_at(parser, place), buffer_string(&text));
    buffer_free(&text);
    return false;
}

bool parser_going(const struct parser *parser)
{
    return !failed(parser->error) && !parser->json.status;
}

const char *parser_here(struct parser *parser)
{
    json_peek(&parser->json);
    return parser->json.at;
}

bool parser_open_as(struct parser *parser, char bracket, const char *what)
{
    if (json_peek(&parser->json) != bracket && !parser->json.status)
        return parser_mistake(parser, parser->json.at, "%s must be %s", what,
                              bracket == '[' ? "a list, in [ ]" : "an object, in { }");
    return json_open(&parser->json, bracket);
}

const char *parser_next_key(struct parser *parser)
{
    struct text key;
    if (!parser_going(parser) || !json_next_key(&parser->json, &key))
        return NULL;
    buffer_set(&parser->key, json_unescape(key, &parser->value));
    return key.data;
}

bool parser_key_is(struct parser *parser, const char *name)
{
    return text_equal(buffer_text(&parser->key), text_of(name));
}

bool parser_next_element(struct parser *parser)
{
    return parser_going(parser) && json_next_element(&parser->json);
}

bool parser_end(struct parser *parser, const char *what)
{
    if (parser->json.status == JSON_CUT)
        parser_mistake(parser, parser->json.at, "the file ends before the %s does", what);
    else if (parser->json.status)
        parser_mistake(parser, parser->json.at, "this is not valid JSON");
    else if (json_peek(&parser->json))
        parser_mistake(parser, parser->json.at, "there is more after the %s's last }", what);
    buffer_free(&parser->key);
    buffer_free(&parser->value);
    return !failed(parser->error);
}
