#include "cli/question.h"

#include "base/intern.h"
#include "base/unicode.h"
#include "cli/sql.h"
#include "lens/lens.h"
#include "query/result.h"

#include <math.h>

enum {
    METER_CELLS = 20
};

static void list_lenses(struct table *table, enum table_format format, const struct db *db)
{
    const struct column columns[] = {
        {"lens", "lens", false},     {db ? "recorded" : NULL, db ? "recorded" : NULL, false},
        {"tables", "tables", false}, {"about", "about", false},
        {"path", NULL, false},
    };
    struct lens_list list = lens_list(db);
    struct buffer names = {0};
    table_open(table, format, columns, COUNT_OF(columns));
    for (const struct lens *lens = list.items; lens < list.items + list.count; lens++) {
        if (lens->mistake) {
            tell("%s", lens->mistake);
            continue;
        }
        names.size = 0;
        for (size_t i = 0; i < lens->tables.count; i++)
            buffer_printf(&names, "%s%s", i ? " " : "", lens->tables.items[i].name);
        cell_string(table, lens->name);
        if (format == FORMAT_TABLE)
            cell_string(table, lens_was_recorded(db, lens->name) ? "yes" : "no");
        else
            cell_bool(table, lens_was_recorded(db, lens->name));
        cell_text(table, buffer_text(&names));
        cell_string(table, lens->about);
        cell_string(table, lens->path);
    }
    table_close(table);
    buffer_free(&names);
    lens_list_free(&list);
}

static void print_cell(struct table *table, enum column_kind kind, struct sql_value value)
{
    struct buffer text = {0};
    if (table->format != FORMAT_TABLE) {
        cell_sql(table, value);
        return;
    }
    if (kind == COLUMN_SHARE && sql_is_number(value)) {
        size_t cells = (size_t)ceil(fmin(fmax(sql_number(value), 0), 1) * METER_CELLS);
        buffer_printf(&text, "%5.1f%% ", 100 * sql_number(value));
        buffer_repeat(&text, '#', cells);
    } else {
        add_sql_value(&text, kind, value);
    }
    cell_text(table, buffer_text(&text));
    buffer_free(&text);
}

/* The first column is the table's name, which is shown only where JSON holds several. */
static struct column *make_columns(const struct sql_query *query, const struct intern *names)
{
    struct column *columns = xcalloc(names->ends.count + 1, sizeof *columns);
    for (uint32_t i = 1; i <= names->ends.count; i++) {
        const char *name = intern_text(names, i).data;
        enum column_kind kind = column_kind(name);
        bool is_right = kind ? kind != COLUMN_SHARE : sql_is_number(sql_value(query, (int)i - 1));
        columns[i] = (struct column){name, text_copy(column_heading(name)), is_right};
    }
    return columns;
}

/* Gives how many it printed. `shares` is for JSON, whose one array is open already. */
static int64_t print_rows(struct question *question, struct sql_query *query, const char *name,
                          bool shares)
{
    struct table *table = &question->table;
    bool has_row = sql_next_row(query);
    if (db_error(question->db) || (!has_row && question->format == FORMAT_TABLE))
        return 0;
    struct intern names = {0};
    name_sql_columns(query, &names);
    size_t count = names.ends.count;
    struct column *columns = make_columns(query, &names);
    columns[0].key = shares && !intern_find(&names, TEXT("table")) ? "table" : NULL;
    if (shares)
        table_change_columns(table, columns, count + 1);
    else
        table_open(table, question->format, columns, count + 1);
    int64_t rows = 0;
    for (; has_row && table_is_open(); has_row = ++rows < question->limit && sql_next_row(query)) {
        cell_string(table, name);
        for (size_t i = 0; i < count; i++)
            print_cell(table, column_kind(columns[i + 1].key), sql_value(query, (int)i));
    }
    if (!shares)
        table_close(table);
    for (size_t i = 0; i < count; i++)
        free((char *)columns[i + 1].heading);
    free(columns);
    intern_free(&names);
    return rows;
}

static void print_title(const struct lens_query *table, bool is_first)
{
    struct buffer title = {0};
    add_printable(&title, text_of(table->name));
    buffer_add(&title, table->about ? TEXT(": ") : TEXT(""));
    add_printable(&title, text_of(table->about));
    printf("%s%s\n", is_first ? "" : "\n", buffer_string(&title));
    buffer_free(&title);
}

static void print_tables(struct question *question, const struct lens *lens,
                         const struct lens_query *tables, size_t count)
{
    bool shares = count > 1 && question->format == FORMAT_JSON;
    bool has_titles = count > 1 && question->format == FORMAT_TABLE;
    int64_t all_rows = 0;
    if (shares)
        table_open(&question->table, FORMAT_JSON, &(struct column){0}, 1);
    for (size_t i = 0; i < count; i++) {
        struct sql_query *query = lens_query_open(question->db, lens, &tables[i]);
        if (!query)
            break;
        if (has_titles)
            print_title(&tables[i], !i);
        int64_t rows = print_rows(question, query, tables[i].name, shares);
        if (!rows && has_titles && !db_error(question->db))
            puts("(none)");
        all_rows += rows;
        sql_close(query);
    }
    if (shares)
        table_close(&question->table);
    if (!all_rows && !db_error(question->db) && lens_lacks_rules(question->db, lens))
        tell("nothing found; this trace was not recorded with --lens %s", lens->name);
}

static int show(struct question *question, const struct lens *lens, const char *name)
{
    const struct lens_query *table = name ? lens_table(lens, name) : lens->tables.items;
    if (!table)
        return usage_error(question->invocation, "%s has no table '%s'; 'tracetui lens' lists them",
                           lens->name, name);
    if (!name && question->format == FORMAT_CSV && lens->tables.count > 1)
        tell("CSV holds one table, so this is '%s'; name another after the lens", table->name);
    if (question->is_narrowed || hides_any(db_hiding(question->db)))
        sql_narrow(question->db, &question->scope);
    print_tables(question, lens, table,
                 name || question->format == FORMAT_CSV ? 1 : lens->tables.count);
    return EXIT_SUCCESS;
}

static int answer(struct question *question)
{
    char **operands = question->invocation->operands;
    if (!operands[1]) {
        list_lenses(&question->table, question->format, question->db);
        return EXIT_SUCCESS;
    }
    struct error error = {0};
    struct lens lens;
    int status = EXIT_FAILURE;
    if (lens_open(&lens, operands[1], NULL, &error))
        status = show(question, &lens, operands[2]);
    else
        tell("%s", error.message);
    lens_free(&lens);
    return status;
}

static int run(const struct invocation *invocation)
{
    int format = FORMAT_TABLE;
    if (invocation->operand_count)
        return ask(invocation, 1, answer);
    if (!read_choice(invocation, &option_format, table_format_names, &format))
        return EXIT_USAGE;
    list_lenses(&(struct table){0}, (enum table_format)format, NULL);
    return EXIT_SUCCESS;
}

const struct command command_lens = {
    .name = "lens",
    .operands = "[DB [NAME [TABLE]]]",
    .summary = "Show a lens's tables, such as db, http or logs; or list the lenses",
    .most_operands = 3,
    .options = OPTIONS(SCOPE_OPTIONS, &option_limit, &option_format),
    .run = run,
};
