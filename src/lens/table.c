/* Makes one statement of a table's SQL and its lens's views, so that nothing need be written. */
#include "lens/lens.h"

#include <ctype.h>
#include <strings.h>

/* Where in the lens a line of SQL came from. */
struct sql_origin {
    int line;
    const char *key_path;
};

struct statement {
    struct buffer sql;
    ARRAY(struct sql_origin) lines;
};

const struct lens_query *lens_table(const struct lens *lens, const char *name)
{
    for (size_t i = 0; i < lens->tables.count; i++)
        if (!strcasecmp(lens->tables.items[i].name, name))
            return &lens->tables.items[i];
    return NULL;
}

static const char *past_comments(const char *sql)
{
    for (;;) {
        sql += strspn(sql, " \t\r\n");
        const char *close = !strncmp(sql, "--", 2) ? "\n" : !strncmp(sql, "/*", 2) ? "*/" : NULL;
        const char *end = close ? strstr(sql + 2, close) : NULL;
        if (!end)
            return sql;
        sql = end + strlen(close);
    }
}

/* Blanks out the first word, if it is this one. */
static bool drop_word(char *sql, const char *word)
{
    char *at = sql + (past_comments(sql) - sql);
    size_t size = strlen(word);
    if (strncasecmp(at, word, size) || isalnum((unsigned char)at[size]) || at[size] == '_')
        return false;
    memset(at, ' ', size);
    return true;
}

static void add_query(struct statement *statement, const struct lens_query *query, const char *sql)
{
    size_t line = 0;
    for (const char *at = sql; at; at = strchr(at, '\n'), at += at != NULL)
        *ARRAY_ADD(statement->lines) =
            (struct sql_origin){query->lines.items[line++], query->key_path};
    buffer_printf(&statement->sql, "%s\n", sql);
}

static void compose(struct statement *statement, const struct lens *lens,
                    const struct lens_query *table)
{
    char *sql = xstrdup(table->sql);
    for (size_t i = 0; i < lens->views.count; i++) {
        const struct lens_query *view = &lens->views.items[i];
        buffer_printf(&statement->sql, i ? "), \"" : "WITH RECURSIVE \"");
        for (const char *at = view->name; *at; at++)
            buffer_repeat(&statement->sql, *at, *at == '"' ? 2 : 1);
        buffer_printf(&statement->sql, "\" AS MATERIALIZED (");
        add_query(statement, view, view->sql);
    }
    if (lens->views.count) {
        bool has_own = drop_word(sql, "WITH");
        if (has_own)
            drop_word(sql, "RECURSIVE");
        buffer_printf(&statement->sql, has_own ? "), " : ") ");
    }
    add_query(statement, table, sql);
    free(sql);
}

static struct sql_origin origin_of(const struct statement *statement, int offset)
{
    size_t line = 0;
    for (size_t i = 0; i < (size_t)offset && i < statement->sql.size; i++)
        line += statement->sql.data[i] == '\n';
    return statement->lines.items[MIN(line, statement->lines.count - 1)];
}

struct sql_query *lens_query_open(struct db *db, const struct lens *lens,
                                  const struct lens_query *table)
{
    if (db_error(db))
        return NULL;
    struct statement statement = {0};
    int fault;
    compose(&statement, lens, table);
    struct sql_query *query = sql_open(db, buffer_string(&statement.sql), &fault);
    if (!query) {
        struct sql_origin origin = fault < 0
                                       ? (struct sql_origin){table->lines.items[0], table->key_path}
                                       : origin_of(&statement, fault);
        char *place = xformat("%s: line %d", lens->path ? lens->path : lens->name, origin.line);
        sql_place_error(db, place, origin.key_path);
        free(place);
    }
    buffer_free(&statement.sql);
    free(statement.lines.items);
    return query;
}
