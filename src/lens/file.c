/* Reads a lens file. */
#include "lens/lens.h"

#include "rules/parser.h"

#include <strings.h>

/* Empty after a mistake. */
static struct text take_text(struct parser *parser, const char *key)
{
    struct text value = json_take(&parser->json);
    struct text text = json_is(value, '"') ? json_unquote(value, &parser->value) : TEXT("");
    if (value.size && (!json_is(value, '"') || (text.size && memchr(text.data, '\0', text.size))))
        parser_mistake(parser, value.data, "\"%s\" needs text in quotes", key);
    return parser_going(parser) ? text : TEXT("");
}

static bool is_first(struct parser *parser, const char *place, bool was_given)
{
    return !was_given ||
           parser_mistake(parser, place, "\"%s\" is given twice", buffer_string(&parser->key));
}

static void take_once(struct parser *parser, const char *place, char **field)
{
    if (is_first(parser, place, *field))
        *field = text_copy(take_text(parser, buffer_string(&parser->key)));
}

static void take_lines(struct parser *parser, struct lens_query *query, struct buffer *sql)
{
    const char *start = parser_here(parser);
    int line = parser_line_at(parser, start);
    struct text text = take_text(parser, "sql");
    int last_line = parser_line_at(parser, parser->json.at);
    *ARRAY_ADD(query->lines) = line;
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] == '\n')
            *ARRAY_ADD(query->lines) = line += line < last_line;
    buffer_add(sql, text);
    buffer_add_char(sql, '\n');
}

/* A string, or a list of them, since JSON has no string of several lines. */
static void take_sql(struct parser *parser, struct lens_query *query)
{
    struct buffer sql = {0};
    if (json_peek(&parser->json) != '[')
        take_lines(parser, query, &sql);
    else
        for (json_open(&parser->json, '['); parser_next_element(parser);)
            take_lines(parser, query, &sql);
    while (sql.size && strchr("; \t\r\n", sql.data[sql.size - 1]))
        sql.size--;
    query->sql = buffer_string(&sql);
}

static void read_query(struct parser *parser, struct lens_queries *queries, const char *kind)
{
    const char *start = parser_here(parser);
    struct lens_query *query = ARRAY_ADD(*queries);
    *query = (struct lens_query){0};
    parser_open_as(parser, '{', kind);
    for (const char *place; (place = parser_next_key(parser));) {
        if (parser_key_is(parser, "name"))
            take_once(parser, place, &query->name);
        else if (parser_key_is(parser, "about"))
            take_once(parser, place, &query->about);
        else if (parser_key_is(parser, "comment"))
            json_take(&parser->json);
        else if (!parser_key_is(parser, "sql"))
            parser_mistake(parser, place, "%s has no key \"%s\"; it has name, about and sql", kind,
                           buffer_string(&parser->key));
        else if (is_first(parser, place, query->sql))
            take_sql(parser, query);
    }
    if (!parser_going(parser))
        return;
    if (!query->name || !*query->name || !query->sql || !*query->sql) {
        parser_mistake(parser, start, "%s needs \"name\" and \"sql\"", kind);
        return;
    }
    for (const struct lens_query *other = queries->items; other < query; other++)
        if (!strcasecmp(other->name, query->name))
            parser_mistake(parser, start, "there is %s named \"%s\" already", kind, query->name);
}

static void read_member(struct parser *parser, const char *place, struct lens *lens)
{
    if (parser_key_is(parser, "about"))
        take_once(parser, place, &lens->about);
    else if (parser_key_is(parser, "rules"))
        rules_take(parser);
    else if (parser_key_is(parser, "views"))
        for (parser_open_as(parser, '[', "\"views\""); parser_next_element(parser);)
            read_query(parser, &lens->views, "a view");
    else if (parser_key_is(parser, "tables"))
        for (parser_open_as(parser, '[', "\"tables\""); parser_next_element(parser);)
            read_query(parser, &lens->tables, "a table");
    else if (parser_key_is(parser, "comment"))
        json_take(&parser->json);
    else
        parser_mistake(parser, place,
                       "a lens has no key \"%s\"; it has about, rules, views and tables",
                       buffer_string(&parser->key));
}

bool lens_parse(struct lens *lens, struct text json, struct rules *rules, struct error *error)
{
    struct rules unwanted = {0};
    struct parser parser = parser_over(json, lens->path, error);
    parser.rules = rules ? rules : &unwanted;
    size_t rule_count = parser.rules->list.count;
    const char *start = parser_here(&parser);
    parser_open_as(&parser, '{', "a lens");
    for (const char *place; (place = parser_next_key(&parser));)
        read_member(&parser, place, lens);
    if (parser_going(&parser) && !lens->tables.count)
        parser_mistake(&parser, start, "a lens needs \"tables\", with at least one");
    lens->has_rules = parser.rules->list.count > rule_count;
    rules_free(&unwanted);
    return parser_end(&parser, "lens");
}

static void free_queries(struct lens_queries *queries)
{
    for (size_t i = 0; i < queries->count; i++) {
        free(queries->items[i].name);
        free(queries->items[i].about);
        free(queries->items[i].sql);
        free(queries->items[i].lines.items);
    }
    free(queries->items);
}

void lens_free(struct lens *lens)
{
    free_queries(&lens->views);
    free_queries(&lens->tables);
    free(lens->name);
    free(lens->about);
    free(lens->path);
    free(lens->mistake);
    *lens = (struct lens){0};
}
