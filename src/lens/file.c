/* Reads a lens file. */
#include "lens/lens.h"

#include <strings.h>

/* Empty after a mistake. */
static const char *read_text(struct json_tree *tree, const cJSON *item)
{
    if (cJSON_IsString(item))
        return item->valuestring;
    json_mistake(tree, item, "\"%s\" needs text in quotes", json_key_of(tree, item));
    return "";
}

static void read_once(struct json_tree *tree, const cJSON *member, char **field)
{
    if (json_is_first(tree, member))
        *field = xstrdup(read_text(tree, member));
}

static void read_lines(struct json_tree *tree, const cJSON *item, struct lens_query *query,
                       struct buffer *sql)
{
    const struct json_origin *origin = json_origin(tree, item);
    const char *text = read_text(tree, item);
    int line = origin->line, last_line = line;
    for (size_t i = 0; i < origin->written.size; i++)
        last_line += origin->written.data[i] == '\n';
    *ARRAY_ADD(query->lines) = line;
    for (const char *at = text; (at = strchr(at, '\n')); at++)
        *ARRAY_ADD(query->lines) = line += line < last_line;
    buffer_printf(sql, "%s\n", text);
}

/* A string, or a list of them, since JSON has no string of several lines. */
static void read_sql(struct json_tree *tree, const cJSON *member, struct lens_query *query)
{
    struct buffer sql = {0};
    if (!json_is_first(tree, member))
        return;
    if (!cJSON_IsArray(member))
        read_lines(tree, member, query, &sql);
    else
        JSON_EACH (item, member->child)
            read_lines(tree, item, query, &sql);
    while (sql.size && strchr("; \t\r\n", sql.data[sql.size - 1]))
        sql.size--;
    query->sql = buffer_string(&sql);
    query->key_path = json_key_path(tree, member);
}

static void read_query(struct json_tree *tree, const cJSON *item, struct lens_queries *queries,
                       const char *kind)
{
    struct lens_query *query = ARRAY_ADD(*queries);
    *query = (struct lens_query){0};
    JSON_EACH (member, json_members(tree, item, kind)) {
        if (json_has_key(member, "name"))
            read_once(tree, member, &query->name);
        else if (json_has_key(member, "about"))
            read_once(tree, member, &query->about);
        else if (json_has_key(member, "sql"))
            read_sql(tree, member, query);
        else if (!json_has_key(member, "comment"))
            json_mistake(tree, member, "%s has no key \"%s\"; it has name, about and sql", kind,
                         member->string);
    }
    if (!query->name || !*query->name || !query->sql || !*query->sql) {
        json_mistake(tree, item, "%s needs \"name\" and \"sql\"", kind);
        return;
    }
    for (const struct lens_query *other = queries->items; other < query && !failed(tree->error);
         other++)
        if (!strcasecmp(other->name, query->name))
            json_mistake(tree, item, "there is %s named \"%s\" already", kind, query->name);
}

static void read_lens(struct json_tree *tree, struct lens *lens, struct rules *rules)
{
    size_t rule_count = rules->list.count;
    JSON_EACH (member, json_members(tree, tree->root, "a lens")) {
        if (json_has_key(member, "about"))
            read_once(tree, member, &lens->about);
        else if (json_has_key(member, "rules"))
            rules_add_ruleset(rules, tree, member, !lens->path);
        else if (json_has_key(member, "views"))
            JSON_EACH (item, json_elements(tree, member))
                read_query(tree, item, &lens->views, "a view");
        else if (json_has_key(member, "tables"))
            JSON_EACH (item, json_elements(tree, member))
                read_query(tree, item, &lens->tables, "a table");
        else if (!json_has_key(member, "comment"))
            json_mistake(tree, member,
                         "a lens has no key \"%s\"; it has about, rules, views and tables",
                         member->string);
    }
    if (!lens->tables.count)
        json_mistake(tree, tree->root, "a lens needs \"tables\", with at least one");
    lens->has_rules = rules->list.count > rule_count;
}

bool lens_parse(struct lens *lens, struct text json, struct rules *rules, struct error *error)
{
    struct rules unwanted = {0};
    struct json_tree tree = {.name = lens->path ? lens->path : lens->name, .error = error};
    if (json_tree_read(&tree, json, "lens"))
        read_lens(&tree, lens, rules ? rules : &unwanted);
    rules_free(&unwanted);
    return json_tree_close(&tree);
}

static void free_queries(struct lens_queries *queries)
{
    for (size_t i = 0; i < queries->count; i++) {
        free(queries->items[i].name);
        free(queries->items[i].about);
        free(queries->items[i].sql);
        free(queries->items[i].key_path);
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
