/* The rows of a query that the user typed. It runs again for more as the cursor nears the end. */
#include "query/sql.h"
#include "base/unicode.h"
#include "ui/investigate.h"
#include "ui/list.h"
#include "ui/parts.h"
#include "ui/prompt.h"
#include "ui/views/details.h"

#include <strings.h>

enum {
    FIRST_BATCH = 500,
    MOST_BYTES = 64 << 20, /* of cells held */
    WIDEST_COLUMN = 60,
    COLUMN_GAP = 2
};

struct sql_column {
    size_t name; /* offset in `cells` */
    int width;
    bool is_number;
};

struct sql_row {
    size_t first; /* offset in `cells` */
    int64_t call;
};

struct sql {
    struct view view;
    const char *query;
    struct buffer cells; /* printable, each ending in a NUL */
    ARRAY(struct sql_column) columns;
    ARRAY(struct sql_row) rows;
    bool is_whole;
    size_t first_column;
};

static struct sql *sql_of(struct view *view)
{
    return (struct sql *)view;
}

static void add_cell(struct sql *sql, struct sql_column *column, struct sql_value value)
{
    size_t start = sql->cells.size;
    if (value.type == SQL_INTEGER)
        buffer_printf(&sql->cells, "%lld", (long long)value.integer);
    else if (value.type == SQL_REAL)
        buffer_printf(&sql->cells, "%.15g", value.real);
    else if (value.type == SQL_BLOB)
        buffer_printf(&sql->cells, "(%zu bytes)", value.bytes.size);
    else
        add_printable(&sql->cells,
                      value.type == SQL_TEXT ? text_fit(value.bytes, LONGEST_VALUE) : TEXT("-"));
    column->width =
        MAX(column->width, (int)text_width(text_after(buffer_text(&sql->cells), start)));
    column->is_number |= value.type == SQL_INTEGER || value.type == SQL_REAL;
    buffer_add_char(&sql->cells, '\0');
}

static void read_rows(struct sql *sql, struct sql_query *query, size_t count)
{
    int call_column = -1;
    for (int i = 0; i < sql_column_count(query); i++) {
        *ARRAY_ADD(sql->columns) = (struct sql_column){.name = sql->cells.size};
        add_cell(sql, ARRAY_LAST(sql->columns),
                 (struct sql_value){SQL_TEXT, .bytes = text_of(sql_column_name(query, i))});
        if (call_column < 0 && !strcasecmp(sql_column_name(query, i), "call_id"))
            call_column = i;
    }
    while (sql->rows.count < count && sql->cells.size < MOST_BYTES &&
           !(sql->is_whole = !sql_next_row(query))) {
        *ARRAY_ADD(sql->rows) = (struct sql_row){
            sql->cells.size, call_column < 0 ? 0 : sql_value(query, call_column).integer};
        for (size_t i = 0; i < sql->columns.count; i++)
            add_cell(sql, &sql->columns.items[i], sql_value(query, (int)i));
    }
}

static void fetch(struct view *view, size_t count)
{
    struct sql *sql = sql_of(view);
    struct sql_query *query = sql_open(view->db, sql->query, &(int){0});
    sql->cells.size = sql->columns.count = sql->rows.count = 0;
    if (query) {
        read_rows(sql, query, count);
        sql_close(query);
    }
    view->list.count = MAX((int64_t)sql->rows.count, 1);
    list_settle(view);
}

static bool cursor_call(struct view *view, struct call *call)
{
    const struct sql *sql = sql_of(view);
    return sql->rows.count &&
           query_call(view->db, sql->rows.items[view->list.cursor.id].call, call);
}

static void moved(struct view *view)
{
    struct call call;
    if (cursor_call(view, &call))
        ui_select(view->ui, view, call.id, call.start);
}

static void load(struct view *view)
{
    fetch(view, FIRST_BATCH);
    moved(view);
}

static void add_cells(const struct sql *sql, const char *cell, bool is_heading, int width,
                      struct line *line)
{
    for (size_t i = 0; i < sql->columns.count && line->cells <= width;
         i++, cell += strlen(cell) + 1) {
        const struct sql_column *column = &sql->columns.items[i];
        struct style style = is_heading          ? theme->faint
                             : column->is_number ? theme->value
                                                 : theme->plain;
        int cells = i + 1 < sql->columns.count ? MIN(column->width, WIDEST_COLUMN) : column->width;
        if (i < sql->first_column)
            continue;
        line_fill(line, theme->plain, ' ', line->cells ? line->cells + COLUMN_GAP : 0);
        if (i + 1 == sql->columns.count && !column->is_number)
            line_add(line, style, cell);
        else
            (column->is_number ? line_add_right : line_add_left)(line, style, cell, cells);
    }
}

static void heading(struct view *view, int width, struct line *line)
{
    add_cells(sql_of(view), sql_of(view)->cells.data, true, width, line);
    line_cut(line, width);
}

static void format(struct view *view, struct row row, int width, struct line *line)
{
    const struct sql *sql = sql_of(view);
    if (sql->rows.count)
        add_cells(sql, sql->cells.data + sql->rows.items[row.id].first, false, width, line);
    else
        line_add(line, theme->faint, "No rows.");
}

static void draw(struct view *view)
{
    struct sql *sql = sql_of(view);
    if (!sql->is_whole && sql->cells.size < MOST_BYTES &&
        (int64_t)sql->rows.count < rows_wanted(view))
        fetch(view, sql->rows.count * 4 + FIRST_BATCH);
    if (ui_is_narrowed(view->ui))
        line_add(&view->note, theme->warning, "of the whole trace   ");
    if (sql->rows.count)
        list_note_position(view);
    if (!sql->is_whole)
        line_add(&view->note, theme->faint, " or more");
}

/* A row that has no call shows its own cells, in full. */
static void describe(struct view *view, struct page *page)
{
    const struct sql *sql = sql_of(view);
    struct call call;
    struct line text = {0};
    if (cursor_call(view, &call)) {
        describe_selection(view->ui, page);
        return;
    }
    page->title = "Row";
    const char *cell =
        sql->rows.count ? sql->cells.data + sql->rows.items[view->list.cursor.id].first : NULL;
    for (size_t i = 0; cell && i < sql->columns.count; i++, cell += strlen(cell) + 1) {
        line_printf(&text, theme->faint, "%s ", sql->cells.data + sql->columns.items[i].name);
        line_add(&text, theme->value, cell);
        page_flow(page, &text);
        page_wrap(page, 2);
    }
    line_free(&text);
}

static void go_to_call(struct view *view, int step UNUSED)
{
    struct call call;
    if (cursor_call(view, &call))
        ui_go_to_call(view->ui, call.id);
    else
        ui_say(view->ui, "Only a row with a call_id leads to a call.");
}

static void scroll_sideways(struct view *view, int step)
{
    struct sql *sql = sql_of(view);
    if (step < 0 ? sql->first_column > 0 : sql->first_column + 1 < sql->columns.count)
        sql->first_column += step;
}

void ask_for_sql(struct view *view, int step UNUSED)
{
    struct ui *ui = view->ui;
    struct prompt prompt = {
        .label = "SQL: ",
        .help = "Views: calls arguments results functions output threads runs lines hits",
        .history = "sql-history"};
    struct sql_query *query = NULL;
    while (!query) {
        if (!prompt_run(ui, &prompt) || !*prompt.text)
            return;
        query = sql_open(ui->db, prompt.text, &prompt.fault);
        ui_take_failure(ui, &prompt.complaint);
    }
    sql_close(query);
    struct sql *sql = sql_of(ui_view(ui, &sql_view));
    sql->query = prompt.text;
    sql->first_column = 0;
    show_afresh(ui, &sql_view);
}

static void free_sql(struct view *view)
{
    buffer_free(&sql_of(view)->cells);
    free(sql_of(view)->columns.items);
    free(sql_of(view)->rows.items);
}

static const struct binding keys[] = {
    {"Enter", NULL, go_to_call, "Go to the row's call_id on the timeline", "timeline"},
    {"Left h", "Right l", scroll_sideways, "Scroll by a column", NULL},
    {0},
};

const struct view_type sql_view = {
    .name = "SQL",
    .size = sizeof(struct sql),
    .keys = keys,
    .list = &(const struct list_type){.format = format, .heading = heading, .moved = moved},
    .has_details = true,
    .ignores_scope = true,
    .load = load,
    .follow = moved,
    .draw = draw,
    .describe = describe,
    .free = free_sql,
};
