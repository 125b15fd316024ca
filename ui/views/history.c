/* Each value that a variable or a field had, and who set it. */
#include "analysis/variables/history.h"
#include "base/unicode.h"
#include "ui/list.h"
#include "ui/parts.h"
#include "ui/questions.h"

enum {
    MOST_ROWS_BEFORE = 10000 /* the moment that was asked about */
};

struct value_row {
    struct change change;
    struct text value, by;
};

struct values_had {
    struct view view;
    size_t question;
    struct history *history; /* NULL if there is no such variable */
    int64_t from;
    int place_cells;
    struct arena texts;
    ARRAY(struct value_row) rows;
};

static struct values_had *values_of(struct view *view)
{
    return (struct values_had *)view;
}

static const struct value_row *cursor_row(struct view *view)
{
    return view->list.has_cursor ? &values_of(view)->rows.items[view->list.cursor.id] : NULL;
}

static bool fetch(struct view *view)
{
    struct values_had *self = values_of(view);
    struct history_row row;
    db_suspend_hiding(view->db);
    bool has_row = self->history && history_next(self->history, &row);
    db_resume_hiding(view->db);
    if (!has_row)
        return false;
    *ARRAY_ADD(self->rows) = (struct value_row){row.change, arena_copy(&self->texts, row.value),
                                                arena_copy(&self->texts, row.by)};
    view->list.count = (int64_t)self->rows.count;
    return true;
}

static void forget_rows(struct view *view)
{
    struct values_had *self = values_of(view);
    if (self->history)
        history_close(self->history);
    self->history = NULL;
    arena_free(&self->texts);
    self->texts = (struct arena){0};
    self->rows.count = 0;
    self->place_cells = 0;
    view->list.count = 0;
}

/* Gives how many rows had happened by then, or -1 if too many had. */
static int64_t read_until(struct view *view, const struct value_question *question)
{
    struct values_had *self = values_of(view);
    struct inquiry *inquiry = &ui_questions(view->ui)->inquiry;
    forget_rows(view);
    db_suspend_hiding(view->db);
    self->history = history_open(inquiry, question->text, &question->standpoint, self->from);
    if (!self->history)
        self->history = history_open(inquiry, question->text, NULL, self->from);
    db_resume_hiding(view->db);
    while (fetch(view) && has_happened(&ARRAY_LAST(self->rows)->change, question->standpoint.point))
        if (self->rows.count > MOST_ROWS_BEFORE || ui_should_stop(view->ui))
            return -1;
    return view->list.count - (view->list.count && !has_happened(&ARRAY_LAST(self->rows)->change,
                                                                 question->standpoint.point));
}

static void moved(struct view *view)
{
    ui_select_change(view->ui, view, &cursor_row(view)->change);
}

/* The cursor starts on the value of the moment. If very many came before it, the rows start later,
 * unless the user has set a range. */
static void load(struct view *view)
{
    struct values_had *self = values_of(view);
    const struct value_question *question = ui_question(view->ui);
    int64_t now = question->standpoint.point.time, before;
    self->question = view->ui->at.question;
    self->from = view->ui->at.scope.from;
    while ((before = read_until(view, question)) < 0 && !ui_has_range(view->ui) &&
           !ui_should_stop(view->ui) && self->from < now)
        self->from =
            now - (ARRAY_LAST(self->rows)->change.time - self->rows.items->change.time) / 2;
    view->list.shown.count = 0;
    list_go(view, (struct row){.id = question->row ? question->row - 1 : MAX(before - 1, 0)});
    list_settle(view);
    if (view->list.has_cursor)
        moved(view);
}

/* As wide as the places near the cursor need. It only grows, so that the values do not jump about.
 */
static void measure_places(struct view *view)
{
    struct values_had *self = values_of(view);
    int64_t last = MIN(view->list.cursor.id + view->box.height, view->list.count);
    for (int64_t i = MAX(view->list.cursor.id - view->box.height, 0); i < last; i++) {
        const struct change *change = &self->rows.items[i].change;
        struct line place = {0};
        add_call_place(view->ui, &place, change->call, query_position(view->db, change->position),
                       LONGEST_LINE);
        self->place_cells = MAX(self->place_cells, place.cells);
        line_free(&place);
    }
}

static int place_cells(struct view *view, int width)
{
    return MIN(MAX(values_of(view)->place_cells, (int)strlen("set by")), width * 9 / 20);
}

static void heading(struct view *view, int width, struct line *line)
{
    add_when_and_where(view->ui, line, 0, 0, width);
    int cells = line->cells;
    line_clear(line);
    line_add_left(line, theme->faint, "time", cells);
    line_add_left(line, theme->faint, "set by", place_cells(view, width) + 2);
    line_add(line, theme->faint, "value");
}

static void format(struct view *view, struct row at, int width, struct line *line)
{
    const struct value_row *row = &values_of(view)->rows.items[at.id];
    const struct change *change = &row->change;
    add_when_and_where(view->ui, line, change->time, change->lane, width);
    int end = line->cells + place_cells(view, width);
    add_call_place(view->ui, line, change->call, query_position(view->db, change->position),
                   line_limit(line, end));
    line_fill(line, theme->plain, ' ', MAX(end, line->cells) + 2);
    line->hang = line->cells;
    line_add_text(line, theme->value, text_fit(row->value, LONGEST_LINE));
    line_add(line, theme->faint,
             !row->value.size                  ? "deleted"
             : change->flags & CHANGE_ARGUMENT ? "   as an argument"
             : change->flags & CHANGE_SEEN     ? "   first seen here"
                                               : "");
    if (row->by.size)
        line_printf(line, theme->faint, "   by %.*s", TEXT_ARGS(row->by));
}

static void draw(struct view *view)
{
    const struct values_had *self = values_of(view);
    heed_question(view, &self->question);
    measure_places(view);
    line_add(&view->note, theme->faint, "of ");
    line_add_text(&view->note, theme->value, ui_question(view->ui)->text);
    line_cut(&view->note, view->box.width / 3);
    if (self->from)
        line_printf(&view->note, theme->warning, "   from %s",
                    moment_label(view->ui, self->from).text);
    line_add(&view->note, theme->plain, view->list.count ? "   " : "");
    list_note_position(view);
}

static void explain_empty(struct view *view, struct line *line)
{
    if (!values_of(view)->history)
        line_add(line, theme->faint, "No variable or field of that name was recorded.");
}

static bool pick_value(struct view *view, struct value_question *question)
{
    const struct value_row *row = cursor_row(view);
    if (row)
        *question = (struct value_question){QUESTION_CHANGE,
                                            row->by.size ? row->by : ui_question(view->ui)->text,
                                            {row->change.call, point_after(&row->change)},
                                            .id = row->change.id};
    return row;
}

static const char *copy(struct view *view, struct buffer *text)
{
    if (!cursor_row(view))
        return NULL;
    buffer_add(text, cursor_row(view)->value);
    return "value";
}

static void free_values(struct view *view)
{
    forget_rows(view);
    free(values_of(view)->rows.items);
}

static const struct binding keys[] = {
    {"Enter", NULL, go_to_step, "Step from the moment when it was set", "go there"},
    {"Y", NULL, show_origin, "Show where this value came from", "origin"},
    {0},
};

const struct view_type history_view = {
    .name = "History",
    .size = sizeof(struct values_had),
    .keys = keys,
    .list =
        &(const struct list_type){
            .format = format, .fetch = fetch, .heading = heading, .moved = moved},
    .has_details = true,
    .hints_first = true,
    .load = load,
    .draw = draw,
    .copy = copy,
    .pick_value = pick_value,
    .explain_empty = explain_empty,
    .free = free_values,
};
