#include "ui/views/result.h"

#include "base/unicode.h"
#include "ui/list.h"
#include "ui/parts.h"
#include "ui/views/details.h"

#include <math.h>

enum {
    GAP = 2,
    NARROWEST_TEXT = 10,
    WIDEST_TEXT = 4000,
    LAST_TEXT_WEIGHT = 2,
    METER_CELLS = 12,
    SHARE_CELLS = 6
};

struct result_column {
    enum column_kind kind;
    bool is_text, is_hidden, has_value;
    int wanted, cells;
};

static struct result_view *table_of(struct view *view)
{
    return (struct result_view *)view;
}

static void set_text(struct buffer *text, const struct result_view *table, size_t row,
                     size_t column)
{
    struct buffer raw = {0};
    add_sql_value(&raw, table->columns.items[column].kind,
                  result_value(&table->result, row, column));
    text->size = 0;
    add_printable(text, text_fit(buffer_text(&raw), WIDEST_TEXT));
    buffer_free(&raw);
}

/* Measures the row, and gives whether it passes the filter. */
static bool take_row(struct result_view *table, size_t row, struct buffer *text)
{
    bool is_kept = false;
    for (size_t i = 0; i < table->columns.count; i++) {
        struct result_column *column = &table->columns.items[i];
        set_text(text, table, row, i);
        column->wanted = MAX(column->wanted, (int)text_width(buffer_text(text)));
        column->is_text |= result_value(&table->result, row, i).type >= SQL_TEXT;
        column->has_value |= result_value(&table->result, row, i).type != SQL_NULL;
        is_kept = is_kept || (!column->is_hidden &&
                              passes(pattern_regex(&table->view.filter), buffer_string(text)));
    }
    return is_kept;
}

static int by_column(const void *a, const void *b, void *context)
{
    const struct result_view *table = context;
    uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;
    int order = 0;
    if (table->sorted_by) {
        size_t column = table->sorted_by - 1;
        const struct result_column *its = &table->columns.items[column];
        order = sql_compare(result_value(&table->result, first, column),
                            result_value(&table->result, second, column));
        order = its->is_text || its->kind == COLUMN_MOMENT ? order : -order;
    }
    order = order ? order : COMPARE(first, second);
    return table->is_reversed ? -order : order;
}

/* The first column of that kind in the cursor's row; UNKNOWN if there is none. */
static int64_t cursor_number(struct view *view, enum column_kind kind)
{
    const struct result_view *table = table_of(view);
    for (size_t i = 0; view->list.has_cursor && i < table->columns.count; i++) {
        struct sql_value value =
            result_value(&table->result, table->order.items[view->list.cursor.id], i);
        if (table->columns.items[i].kind == kind && value.type == SQL_INTEGER)
            return value.integer;
    }
    return UNKNOWN;
}

static bool select_call(struct view *view)
{
    int64_t id = cursor_number(view, COLUMN_CALL), time = cursor_number(view, COLUMN_MOMENT);
    struct call call = {0};
    if (id > 0 && id <= view->ui->summary->call_rows && query_call(view->db, id, &call))
        time = call.start <= time && time <= call.end ? time : call.start;
    bool has_moment = time >= 0 && time <= view->ui->summary->duration;
    if (has_moment)
        ui_select(view->ui, view, call.id, time);
    view->list.is_dead_end = !has_moment;
    return has_moment;
}

static void moved(struct view *view)
{
    if (view->list.has_cursor)
        select_call(view);
}

static void arrange(struct result_view *table)
{
    if (table->order.items)
        qsort_r(table->order.items, table->order.count, sizeof(uint32_t), by_column, table);
    table->view.list.count = (int64_t)table->order.count;
    list_settle(&table->view);
    moved(&table->view);
}

void result_view_narrow(struct view *view)
{
    if (ui_is_narrowed(view->ui))
        sql_narrow(view->db, &view->ui->at.scope);
    else
        sql_widen(view->db);
}

void result_view_load(struct view *view, struct sql_query *query)
{
    struct result_view *table = table_of(view);
    result_free(&table->result);
    table->columns.count = table->order.count = 0;
    if (query) {
        result_read(&table->result, query);
        sql_close(query);
    }
    size_t count = table->result.names.count;
    for (size_t i = 0; i < count; i++) {
        const char *name = table->result.names.items[i];
        enum column_kind kind = column_kind(name);
        *ARRAY_ADD(table->columns) =
            (struct result_column){.kind = kind,
                                   .is_hidden = kind == COLUMN_CALL && table->is_terse && count > 1,
                                   .wanted = (int)text_width(column_heading(name)) + 1};
    }
    struct buffer text = {0};
    for (size_t row = 0; row < table->result.rows && !ui_should_stop(view->ui); row++)
        if (take_row(table, row, &text))
            *ARRAY_ADD(table->order) = (uint32_t)row;
    buffer_free(&text);
    for (size_t i = 0; i < count; i++)
        table->columns.items[i].is_hidden |= table->is_terse && !table->columns.items[i].has_value;
    table->sorted_by = table->sorted_by <= count ? table->sorted_by : 0;
    arrange(table);
}

void result_view_rewind(struct view *view)
{
    struct result_view *table = table_of(view);
    table->sorted_by = 0;
    table->scrolled = 0;
    table->is_reversed = table->is_wide = false;
    list_go(view, (struct row){0});
}

/* Meters give way first and then the widest texts, the last of which is what a row is about. */
static int cells_needed(const struct result_view *table, int widest_text)
{
    int cells = -GAP, weight = LAST_TEXT_WEIGHT;
    for (size_t i = table->columns.count; i--;) {
        struct result_column *column = &table->columns.items[i];
        column->cells = column->wanted;
        if (column->is_hidden)
            continue;
        if (column->is_text)
            column->cells = MIN(column->wanted, MAX(widest_text * weight, NARROWEST_TEXT));
        else if (column->kind == COLUMN_SHARE)
            column->cells = SHARE_CELLS + 1 + METER_CELLS / (widest_text < 2 * METER_CELLS ? 2 : 1);
        weight = column->is_text ? 1 : weight;
        cells += column->cells + GAP;
    }
    return cells;
}

static void fit_columns(const struct result_view *table, int width)
{
    int widest = table->is_wide ? WIDEST_TEXT : width;
    while (cells_needed(table, widest) > width && !table->is_wide && widest > 1)
        widest--;
}

static void add_cell(struct line *line, const struct result_column *column, struct style style,
                     const char *text)
{
    if (column->is_text)
        line_add_left(line, style, text, column->cells);
    else
        line_add_right(line, style, text,
                       column->kind == COLUMN_SHARE ? SHARE_CELLS : column->cells);
}

static void show_scrolled(const struct result_view *table, struct line *whole, int width,
                          struct line *line)
{
    while (whole->glyphs.count && ARRAY_LAST(whole->glyphs)->character == ' ') {
        whole->glyphs.count--;
        whole->cells--;
    }
    line_add_part(line, whole, table->scrolled, MAX(whole->cells - table->scrolled, 0));
    line_cut(line, width);
    line_free(whole);
}

static void heading(struct view *view, int width, struct line *line)
{
    const struct result_view *table = table_of(view);
    struct line whole = {0};
    fit_columns(table, width);
    for (size_t i = 0; table->order.count && i < table->columns.count; i++) {
        const struct result_column *column = &table->columns.items[i];
        if (column->is_hidden)
            continue;
        bool is_sorted = table->sorted_by == i + 1;
        bool rises = (column->is_text || column->kind == COLUMN_MOMENT) != table->is_reversed;
        char *text = xformat("%.*s%s", TEXT_ARGS(column_heading(table->result.names.items[i])),
                             !is_sorted ? ""
                             : rises    ? "↑"
                                        : "↓");
        int end = whole.cells + column->cells + GAP;
        add_cell(&whole, column, is_sorted ? theme->key : theme->faint, text);
        line_fill(&whole, theme->plain, ' ', end);
        free(text);
    }
    show_scrolled(table, &whole, width, line);
}

static struct style style_of(const struct result_column *column, struct sql_value value)
{
    return value.type == SQL_NULL || column->kind == COLUMN_MOMENT || column->kind == COLUMN_CALL
               ? theme->faint
           : column->kind == COLUMN_DURATION ? theme->strong
                                             : theme->plain;
}

/* A qualified name that is not going to be wrapped gives way at its start. */
static void add_value_cell(const struct result_view *table, struct row row, size_t index,
                           bool is_whole, struct line *cell)
{
    const struct result_column *column = &table->columns.items[index];
    struct sql_value value = result_value(&table->result, table->order.items[row.id], index);
    struct buffer text = {0};
    set_text(&text, table, table->order.items[row.id], index);
    if (column->is_text && !is_whole && !strchr(buffer_string(&text), '/'))
        add_shortened(cell, style_of(column, value), buffer_string(&text), column->cells);
    else if (column->is_text)
        line_add(cell, style_of(column, value), buffer_string(&text));
    else
        add_cell(cell, column, style_of(column, value), buffer_string(&text));
    if (column->kind == COLUMN_SHARE && !column->is_text && sql_is_number(value)) {
        line_add(cell, theme->plain, " ");
        add_meter(cell, llround(1e6 * fmin(fmax(sql_number(value), 0), 1)), 1000000,
                  column->cells - SHARE_CELLS - 1);
    }
    line_highlight(cell, 0, pattern_regex(&table->view.ui->search));
    buffer_free(&text);
}

/* Each text wraps within its column. */
static void format_whole(struct view *view, struct row row, int width, size_t most,
                         line_list *lines)
{
    const struct result_view *table = table_of(view);
    line_list whole = {0};
    *ARRAY_ADD(whole) = (struct line){0};
    int at = 0;
    for (size_t i = 0; i < table->columns.count; i++) {
        const struct result_column *column = &table->columns.items[i];
        struct line cell = {0};
        if (column->is_hidden)
            continue;
        add_value_cell(table, row, i, most > 1, &cell);
        line_list_add_column(&whole, &cell, at, MAX(column->cells, 1),
                             at < table->scrolled + width ? most : 1);
        at += column->cells + GAP;
        line_free(&cell);
    }
    for (size_t i = 0; i < whole.count; i++) {
        *ARRAY_ADD(*lines) = (struct line){0};
        show_scrolled(table, &whole.items[i], width, ARRAY_LAST(*lines));
    }
    line_list_free(&whole);
}

/* Unbounded, it is the values in full, one after another. */
static void format(struct view *view, struct row row, int width, struct line *line)
{
    const struct result_view *table = table_of(view);
    line_list lines = {0};
    if (!line->is_unbounded) {
        format_whole(view, row, width, 1, &lines);
        line_add_part(line, lines.items, 0, width);
    }
    for (size_t i = 0; line->is_unbounded && i < table->columns.count; i++) {
        if (table->columns.items[i].is_hidden)
            continue;
        line_fill(line, theme->plain, ' ', line->cells ? line->cells + GAP : 0);
        add_value_cell(table, row, i, true, line);
    }
    line_list_free(&lines);
}

/* By the whole of each value, since the screen may show only its start. */
static bool row_matches(struct view *view, int64_t index, const struct regex *pattern)
{
    const struct result_view *table = table_of(view);
    struct buffer text = {0};
    bool found = false;
    for (size_t i = 0; i < table->columns.count && !found; i++) {
        set_text(&text, table, table->order.items[index], i);
        found = !table->columns.items[i].is_hidden && passes(pattern, buffer_string(&text));
    }
    buffer_free(&text);
    return found;
}

bool result_view_find(struct view *view, const struct regex *pattern, int step)
{
    return list_find_by(view, row_matches, pattern, step);
}

const struct list_type result_rows = {
    .format = format, .format_whole = format_whole, .heading = heading, .moved = moved};

void result_view_note(struct view *view)
{
    if (table_of(view)->result.is_cut)
        line_printf(&view->note, theme->warning, "only the first %s rows   ",
                    format_count((int64_t)table_of(view)->result.rows).text);
    list_note_position(view);
}

void result_view_describe(struct view *view, struct page *page)
{
    const struct result_view *table = table_of(view);
    if (view->list.has_cursor && !view->list.is_dead_end) {
        describe_selection(view->ui, page);
        return;
    }
    struct buffer value = {0};
    struct line text = {0};
    page->title = "Row";
    page_add(page, 0);
    for (size_t i = 0; view->list.has_cursor && i < table->columns.count; i++) {
        if (table->columns.items[i].is_hidden)
            continue;
        set_text(&value, table, table->order.items[view->list.cursor.id], i);
        line_add_text(&text, theme->faint, column_heading(table->result.names.items[i]));
        line_printf(&text, theme->plain, " %s", buffer_string(&value));
        describe_item(page, &text);
        page_mark_value(page, NO_TEXT, buffer_text(&value));
    }
    line_free(&text);
    buffer_free(&value);
}

void result_view_free(struct view *view)
{
    result_free(&table_of(view)->result);
    free(table_of(view)->columns.items);
    free(table_of(view)->order.items);
}

void result_view_go(struct view *view, int step UNUSED)
{
    if (view->list.has_cursor && select_call(view))
        ui_go_to_selection(view->ui);
    else if (view->list.has_cursor)
        ui_say(view->ui, "This row has no call_id to go to.");
}

void result_view_scroll(struct view *view, int step)
{
    struct result_view *table = table_of(view);
    int width = view->box.width - LIST_MARGIN - 1;
    int most = MAX(cells_needed(table, WIDEST_TEXT) - width, 0);
    if (table->is_wide == (step > 0) || table->scrolled)
        table->scrolled = MAX(MIN(table->scrolled + step * MAX(width / 3, 1), most), 0);
    else
        table->is_wide = step > 0 && most;
}

void result_view_sort(struct view *view, int step)
{
    struct result_view *table = table_of(view);
    size_t choices = table->columns.count + 1;
    do
        table->sorted_by = (table->sorted_by + choices + (size_t)step) % choices;
    while (table->sorted_by && table->columns.items[table->sorted_by - 1].is_hidden);
    table->is_reversed = false;
    list_go(view, (struct row){0});
    arrange(table);
}

void result_view_reverse(struct view *view, int step UNUSED)
{
    table_of(view)->is_reversed ^= true;
    list_go(view, (struct row){0});
    arrange(table_of(view));
}
