#include "ui/list.h"

#include "ui/session.h"

#include <limits.h>

enum {
    KNOWN_STEPS = 4096,
    CONTEXT_ROWS = 2, /* kept in sight beyond the cursor */
    WHEEL_ROWS = 3,
    MOST_FETCHED = 200000
};

/* A step under a filter can be a long search, which must not be repeated for every frame. */
struct known_step {
    struct row from, to;
    int step; /* 0 in a free slot */
    bool exists;
};

static bool same_row(struct row a, struct row b)
{
    return !memcmp(&a, &b, sizeof a);
}

bool list_has_more(const struct view *view)
{
    return view->type->list && view->type->list->fetch && !view->list.is_whole;
}

static void fetch_rows(struct view *view, int64_t count)
{
    struct list *list = &view->list;
    struct ui *ui = view->ui;
    while (list->count < MIN(count, MOST_FETCHED) && list_has_more(view) && !list->is_stopped) {
        bool has_row = view->type->list->fetch(view);
        /* What was cut short cannot go on from where it was. */
        list->is_stopped = !has_row && ui_should_stop(ui);
        list->is_whole = !has_row && !list->is_stopped;
        if (list->is_stopped && list->count && ui->is_cancelled) {
            ui_take_failure(ui, &(struct error){0});
            ui_say(ui, "Stopped. This is what was found so far.");
        }
    }
}

static bool step_row(struct view *view, struct row *row, int step, bool from_edge)
{
    struct list *list = &view->list;
    if (!view->type->list->step) {
        int64_t index = !from_edge ? row->id + step : step > 0 ? 0 : list->count - 1;
        if (index < 0 || index >= list->count)
            return false;
        *row = (struct row){.id = index};
        return true;
    }
    if (!list->known)
        list->known = xcalloc(KNOWN_STEPS, sizeof *list->known);
    struct row from = from_edge ? (struct row){.id = INT64_MIN} : *row;
    uint64_t hash = text_hash((struct text){(const char *)&from, sizeof from});
    struct known_step *known = &list->known[(hash * 2 + (step > 0)) % KNOWN_STEPS];
    if (known->step != step || !same_row(known->from, from)) {
        struct row to = from_edge ? (struct row){0} : from;
        bool exists = view->type->list->step(view, &to, step, from_edge);
        if (view->ui->is_cancelled || db_error(view->db))
            return false;
        *known = (struct known_step){from, to, step, exists};
    }
    if (known->exists)
        *row = known->to;
    return known->exists;
}

static int list_height(const struct view *view)
{
    return MAX(view->box.height - (view->type->list->heading != NULL), 1);
}

void list_changed(struct view *view)
{
    free(view->list.known);
    view->list.known = NULL;
}

void list_go(struct view *view, struct row row)
{
    struct list *list = &view->list;
    list->cursor = row;
    list->has_cursor = true;
    list->offset = list_height(view) / 2;
    for (size_t i = 0, above = 0; i < list->shown.count; i++) {
        above += i && !same_row(list->shown.items[i], list->shown.items[i - 1]);
        if (same_row(list->shown.items[i], row))
            list->offset = (int)above;
    }
}

void list_settle(struct view *view)
{
    struct list *list = &view->list;
    if (!view->type->list->step) {
        fetch_rows(view, list->cursor.id + 2 * (int64_t)MAX(view->box.height, 1));
        list->cursor.id = MAX(0, MIN(list->cursor.id, list->count - 1));
        list->has_cursor = list->count > 0;
    } else if (!list->has_cursor) {
        list->has_cursor = step_row(view, &list->cursor, 1, true);
    }
}

bool list_is_cursor(const struct view *view, struct row row)
{
    return same_row(view->list.cursor, row);
}

static void tell_moved(struct view *view)
{
    if (view->list.has_cursor && view->type->list->moved)
        view->type->list->moved(view);
}

void list_go_to_timeline(struct view *view, int step UNUSED)
{
    tell_moved(view);
    if (view->list.has_cursor)
        ui_go_to_selection(view->ui);
}

/* Gives how far it got. */
static int move_cursor(struct view *view, int rows)
{
    int step = rows < 0 ? -1 : 1, moved = 0;
    while (view->list.has_cursor && moved != rows &&
           step_row(view, &view->list.cursor, step, false))
        moved += step;
    tell_moved(view);
    return moved;
}

void list_move(struct view *view, int rows)
{
    view->list.offset += move_cursor(view, rows);
}

static void move_by_row(struct view *view, int step)
{
    list_move(view, step);
}

/* Where all rows are wrapped, a page has fewer of them than lines. */
static int page_size(const struct view *view)
{
    const struct list *list = &view->list;
    int size = list_height(view);
    bool are_tall = view->ui->wrapping == WRAP_ALL || view->type->list->is_tall;
    for (size_t i = 1; are_tall && i < list->shown.count; i++)
        size -= same_row(list->shown.items[i], list->shown.items[i - 1]);
    return size;
}

static void move_by_page(struct view *view, int step)
{
    move_cursor(view, step * MAX(page_size(view) - 1, 1));
}

static void move_by_half_page(struct view *view, int step)
{
    move_cursor(view, step * MAX(page_size(view) / 2, 1));
}

static void move_to_edge(struct view *view, int step)
{
    if (step > 0)
        fetch_rows(view, INT64_MAX);
    if (step_row(view, &view->list.cursor, -step, true))
        tell_moved(view);
}

static void change_wrapping(struct view *view, int step UNUSED)
{
    static const char *const news[] = {[WRAP_SELECTED] = "The selected row is wrapped.",
                                       [WRAP_ALL] = "All rows are wrapped.",
                                       [WRAP_NONE] = "No row is wrapped."};
    view->ui->wrapping = (view->ui->wrapping + 1) % COUNT_OF(news);
    ui_say(view->ui, "%s", news[view->ui->wrapping]);
}

const struct binding list_keys[] = {
    {"Up k", "Down j", move_by_row, "Move by a row", NULL},
    {"PgUp", "PgDn Space", move_by_page, "Move by a page", NULL},
    {"Ctrl-U", "Ctrl-D", move_by_half_page, "Move by half a page", NULL},
    {"Home g", "End G", move_to_edge, "Go to the first or last row", NULL},
    {"\\", NULL, change_wrapping, "Wrap all long rows, none, or the selected one", NULL},
    {0},
};

static int row_width(const struct view *view)
{
    return MAX(view->box.width - LIST_MARGIN - 1, 1);
}

void list_format(struct view *view, struct row row, bool is_whole, struct line *line)
{
    line->is_unbounded = is_whole;
    view->type->list->format(view, row, row_width(view), line);
    if (!view->type->find)
        line_highlight(line, 0, pattern_regex(&view->ui->search));
}

static bool is_wrapped(const struct view *view, struct row row)
{
    enum wrapping wrapping = view->ui->wrapping;
    return list_height(view) > 1 &&
           (view->type->list->is_tall ||
            (view == ui_focus(view->ui) &&
             (wrapping == WRAP_ALL || (wrapping == WRAP_SELECTED && list_is_cursor(view, row)))));
}

/* Adds the lines of the screen that a row takes. */
static void lay_out_row(struct view *view, struct row row, line_list *lines)
{
    int width = row_width(view);
    size_t most = is_wrapped(view, row) ? (size_t)list_height(view) : 1;
    if (most > 1 && view->type->list->format_whole) {
        view->type->list->format_whole(view, row, width, most, lines);
        return;
    }
    struct line text = {0};
    list_format(view, row, most > 1, &text);
    line_wrap(&text, width, text.hang <= width * 3 / 5 ? text.hang : width / 4, most, lines);
    line_free(&text);
}

static int row_height(struct view *view, struct row row)
{
    if (!is_wrapped(view, row))
        return 1;
    line_list lines = {0};
    lay_out_row(view, row, &lines);
    int height = (int)lines.count;
    line_list_free(&lines);
    return height;
}

/* Moves an edge of what is shown outwards by up to `most` rows, as long as they fit in `room`. */
static int take_rows(struct view *view, struct row *edge, int step, int most, int *room)
{
    int count = 0;
    for (struct row next = *edge; count<most && * room> 0 && step_row(view, &next, step, false);
         count++) {
        int height = row_height(view, next);
        if (height > *room && step < 0)
            break;
        *room -= MIN(height, *room); /* the last row may show in part */
        *edge = next;
    }
    return count;
}

/* The cursor keeps its distance from the top as far as the rows' heights allow. */
static struct row first_row_to_show(struct view *view)
{
    struct list *list = &view->list;
    struct row first = list->cursor, last = list->cursor;
    int room = list_height(view) - row_height(view, list->cursor);
    int context = MIN(CONTEXT_ROWS, room / 2), above = MAX(context, list->offset);
    room -= context; /* these lines are for what is below */
    list->offset = take_rows(view, &first, -1, above, &room);
    room += context;
    take_rows(view, &last, 1, INT_MAX, &room);
    list->offset += take_rows(view, &first, -1, INT_MAX, &room);
    return first;
}

static void draw_line(struct view *view, struct row row, const struct line *text, bool is_first,
                      int y)
{
    bool is_cursor = list_is_cursor(view, row), has_focus = view == ui_focus(view->ui);
    struct line line = {0};
    line_add(&line, has_focus ? theme->key : theme->faint,
             is_cursor && is_first && (has_focus || !view->type->is_aside) ? " ▶ " : "   ");
    line_add_part(&line, text, 0, text->cells);
    if (is_cursor && has_focus)
        line_put_under_cursor(&line, view->box.width);
    paint_line(y, view->box.x, &line);
    line_free(&line);
}

static void draw_rows(struct view *view, int y, int end)
{
    struct row row = first_row_to_show(view);
    do {
        line_list lines = {0};
        lay_out_row(view, row, &lines);
        for (size_t i = 0; i < lines.count && y < end; i++) {
            draw_line(view, row, &lines.items[i], !i, y++);
            *ARRAY_ADD(view->list.shown) = row;
        }
        line_list_free(&lines);
    } while (y < end && step_row(view, &row, 1, false));
}

void list_draw(struct view *view)
{
    struct line line = {0};
    int y = view->box.y, end = y + view->box.height;
    if (view->type->list->heading && view->box.height > 1) {
        view->type->list->heading(view, row_width(view), &line);
        paint_line(y++, view->box.x + LIST_MARGIN, &line);
    }
    view->list.shown.count = 0;
    if (view->list.has_cursor)
        draw_rows(view, y, end);
    if (!view->list.has_cursor && y < end) {
        line_clear(&line);
        if (view->type->explain_empty)
            view->type->explain_empty(view, &line);
        line_add(&line, theme->faint,
                 line.cells                 ? ""
                 : view->filter.typed       ? "Nothing matches. & changes the filter; Esc drops it."
                 : ui_is_narrowed(view->ui) ? "Nothing in this part of the trace. x widens it."
                                            : "Nothing to show.");
        paint_wrapped((struct box){view->box.x + LIST_MARGIN, y, row_width(view), end - y}, &line);
    }
    line_free(&line);
}

void list_note_position(struct view *view)
{
    if (view->list.count)
        line_printf(&view->note, theme->faint, "%s of %s%s",
                    format_count(view->list.cursor.id + 1).text,
                    format_count(view->list.count).text, list_has_more(view) ? " or more" : "");
}

static int64_t next_matching_row(struct view *view, const struct regex *pattern, int64_t number,
                                 int step)
{
    const struct hits *hits = &view->ui->hits;
    row_matcher *matches = *(row_matcher **)hits->context;
    for (number = MIN(number, view->list.count + 1) + step;
         number >= 1 && !ui_should_stop(view->ui); number += step) {
        if (!hits->deadline)
            fetch_rows(view, number);
        if (number > view->list.count)
            break;
        if (matches(view, number - 1, pattern))
            return number;
    }
    return 0;
}

bool list_find_by(struct view *view, row_matcher *matches, const struct regex *pattern, int step)
{
    struct hits *hits = &view->ui->hits;
    if (!hits->context)
        hits->context = memcpy(xmalloc(sizeof matches), (void *)&matches, sizeof matches);
    int64_t found = hits_next(view, next_matching_row, pattern, view->list.cursor.id + 1, step);
    if (found) {
        list_go(view, (struct row){.id = found - 1});
        tell_moved(view);
    }
    return found;
}

static bool shown_row_matches(struct view *view, int64_t index, const struct regex *pattern)
{
    struct line line = {.is_unbounded = true};
    view->type->list->format(view, (struct row){.id = index}, view->box.width, &line);
    bool matches = line_matches(&line, pattern);
    line_free(&line);
    return matches;
}

bool list_find(struct view *view, const struct regex *pattern, int step)
{
    return list_find_by(view, shown_row_matches, pattern, step);
}

bool list_mouse(struct view *view, const struct event *event)
{
    int index = event->y - (view->type->list->heading != NULL);
    if (event->kind == EVENT_WHEEL)
        move_cursor(view, event->step * WHEEL_ROWS);
    if (event->kind != EVENT_PRESS || index < 0 || index >= (int)view->list.shown.count)
        return false;
    struct row row = view->list.shown.items[index];
    bool again = list_is_cursor(view, row);
    list_go(view, row);
    tell_moved(view);
    return again;
}

void list_free(struct list *list)
{
    free(list->shown.items);
    free(list->known);
}
