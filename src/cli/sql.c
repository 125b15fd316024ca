#include "cli/sql.h"

#include "base/unicode.h"
#include "cli/question.h"

#include <stdio.h>

void cell_sql(struct table *table, struct sql_value value)
{
    struct buffer hex = {0};
    switch (value.type) {
    case SQL_NULL:
        cell_null(table);
        break;
    case SQL_INTEGER:
        cell_integer(table, value.integer);
        break;
    case SQL_REAL:
        cell_real(table, value.real);
        break;
    case SQL_TEXT:
        cell_text(table, value.bytes);
        break;
    case SQL_BLOB:
        for (size_t i = 0; i < value.bytes.size; i++)
            buffer_printf(&hex, "%02x", (unsigned char)value.bytes.data[i]);
        cell_text(table, buffer_text(&hex));
        buffer_free(&hex);
        break;
    }
}

void name_sql_columns(const struct sql_query *query, struct intern *names)
{
    struct buffer name = {0};
    for (int i = 0; i < sql_column_count(query); i++) {
        buffer_set(&name, text_of(sql_column_name(query, i)));
        for (int number = 2; intern_find(names, buffer_text(&name)); number++) {
            name.size = 0;
            buffer_printf(&name, "%s_%d", sql_column_name(query, i), number);
        }
        intern_add(names, buffer_text(&name));
    }
    buffer_free(&name);
}

static void print_rows(struct question *question, struct sql_query *query)
{
    int count = sql_column_count(query);
    bool has_row = sql_next_row(query);
    if (db_error(question->db))
        return;
    struct intern names = {0};
    struct column *columns = xcalloc((size_t)count, sizeof *columns);
    name_sql_columns(query, &names);
    for (int i = 0; i < count; i++) {
        const char *name = intern_text(&names, (uint32_t)i + 1).data;
        enum sql_type type = has_row ? sql_value(query, i).type : SQL_NULL;
        columns[i] = (struct column){name, name, type == SQL_INTEGER || type == SQL_REAL};
    }
    table_open(&question->table, question->format, columns, (size_t)count);
    for (; has_row && wants_rows(question); has_row = sql_next_row(query))
        for (int i = 0; i < count; i++)
            cell_sql(&question->table, sql_value(query, i));
    table_close(&question->table);
    free(columns);
    intern_free(&names);
}

static void point_at(const char *text, int fault)
{
    const char *start = text + fault;
    while (start > text && start[-1] != '\n')
        start--;
    struct buffer line = {0};
    add_printable(&line, text_between(start, text + fault));
    int column = (int)text_width(buffer_text(&line));
    add_printable(&line, text_between(text + fault, strchrnul(text + fault, '\n')));
    fprintf(stderr, "  %s\n  %*s^\n", buffer_string(&line), column, "");
    buffer_free(&line);
}

static int answer(struct question *question)
{
    const char *text = question->invocation->operands[1];
    int fault;
    if (question->is_narrowed || hides_any(db_hiding(question->db)))
        sql_narrow(question->db, &question->scope);
    struct sql_query *query = sql_open(question->db, text, &fault);
    if (!query) {
        tell("%s", db_error(question->db));
        db_clear_error(question->db);
        if (fault >= 0 && (size_t)fault <= strlen(text))
            point_at(text, fault);
        return EXIT_FAILURE;
    }
    print_rows(question, query);
    sql_close(query);
    return EXIT_SUCCESS;
}

const struct command command_sql = {
    .name = "sql",
    .operands = "DB QUERY",
    .summary = "Run a read-only SQL query; tracetui-db(5) lists the views",
    .least_operands = 2,
    .most_operands = 2,
    .options = OPTIONS(SCOPE_OPTIONS, &option_limit, &option_format),
    .answer = answer,
};
