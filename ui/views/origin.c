/* The trail of a value, the last step first, and then what the statement at its end read. */
#include "base/unicode.h"
#include "ui/code.h"
#include "ui/list.h"
#include "ui/parts.h"
#include "ui/questions.h"

enum {
    KIND_CELLS = 10
};

struct trail_row {
    const struct origin_step *step;
    const struct origin_read *read; /* NULL in the step's own row */
};

struct origin_view {
    struct view view;
    size_t question;
    struct trail trail;
    ARRAY(struct trail_row) rows;
};

static struct origin_view *state_of(struct view *view)
{
    return (struct origin_view *)view;
}

static const struct trail_row *cursor_row(struct view *view)
{
    return view->list.has_cursor ? &state_of(view)->rows.items[view->list.cursor.id] : NULL;
}

static bool answer(struct inquiry *inquiry, const struct value_question *question,
                   struct trail *trail)
{
    struct change change;
    switch (question->kind) {
    case QUESTION_OUTPUT:
        return origin_of_output(inquiry, question->id, question->text, trail);
    case QUESTION_CALL:
        return origin_in_call(inquiry, question->standpoint.call, question->text, trail);
    case QUESTION_CHANGE:
        return query_change(inquiry->db, question->id, &change) &&
               origin_of_change(inquiry, &change, trail);
    case QUESTION_READ:
        return origin_of_read(inquiry, question->read, trail);
    default:
        return origin_of_name(inquiry, question->standpoint, question->text, trail) ||
               origin_of_value(inquiry, question->standpoint, question->text, trail);
    }
}

static void moved(struct view *view)
{
    const struct origin_step *step = cursor_row(view)->step;
    struct hit hit;
    if (query_hit(view->db, step->hit, &hit))
        ui_select_hit(view->ui, &hit);
    else
        ui_select(view->ui, view, step->call, step->time);
}

static void add_rows(struct origin_view *self, const struct origin_step *step)
{
    *ARRAY_ADD(self->rows) = (struct trail_row){step, NULL};
    for (size_t i = 0; i < step->read_count; i++)
        *ARRAY_ADD(self->rows) = (struct trail_row){step, &step->reads[i]};
}

/* The cursor starts on the end of the trail, which is the answer. */
static void load(struct view *view)
{
    struct origin_view *self = state_of(view);
    const struct value_question *question = ui_question(view->ui);
    self->question = view->ui->at.question;
    self->rows.count = 0;
    db_suspend_hiding(view->db);
    if (!answer(&ui_questions(view->ui)->inquiry, question, &self->trail))
        self->trail.count = 0;
    db_resume_hiding(view->db);
    int64_t last = 0;
    for (size_t i = 0; i < self->trail.count; i++) {
        last = (int64_t)self->rows.count;
        add_rows(self, &self->trail.items[i]);
    }
    view->list.count = (int64_t)self->rows.count;
    view->list.shown.count = 0;
    list_go(view, (struct row){.id = question->row ? question->row - 1 : last});
    list_settle(view);
    if (view->list.has_cursor)
        moved(view);
}

static void add_named(struct line *line, struct text name, struct text value)
{
    line->hang = line->cells;
    line_add_text(line, theme->strong, text_fit(name, LONGEST_VALUE));
    line_add(line, theme->faint, name.size && value.size ? " = " : "");
    line_add_text(line, theme->value, text_fit(value, LONGEST_LINE));
}

static void format_step(struct view *view, const struct origin_step *step, int width,
                        struct line *line)
{
    struct line place = {0};
    bool is_lost = step->kind == ORIGIN_UNTRACED || step->kind == ORIGIN_UNKNOWN;
    line_add_left(line,
                  is_lost                         ? theme->warning
                  : step->kind >= ORIGIN_COMPUTED ? theme->key
                                                  : theme->accent,
                  origin_kind_name(step->kind), KIND_CELLS);
    line_add(line, theme->warning, step->is_guess ? "(guess) " : "");
    bool is_nameless = step->kind == ORIGIN_PRINTED || text_equal(step->name, TEXT("return"));
    add_named(line, is_nameless ? NO_TEXT : step->name, step->value);
    add_call_place(view->ui, &place, step->call, (struct position){step->file, step->line},
                   line_limit(line, MAX(width - line->cells - 2, width * 2 / 5)));
    line_cut(line, line_limit(line, width - place.cells - 2));
    line_fill(line, theme->plain, ' ', MAX(width - place.cells, line->cells + 2));
    line_add_part(line, &place, 0, place.cells);
    line_free(&place);
}

static void add_head(struct view *view, const struct trail_row *row, int width, struct line *line)
{
    if (row->read) {
        line_add_left(line, theme->faint, "  it read", KIND_CELLS);
        add_named(line, row->read->name, row->read->value);
    } else {
        format_step(view, row->step, width, line);
    }
}

static void add_statement(struct view *view, const struct origin_step *step, int width,
                          struct line *line)
{
    const struct source_file *file = source_file(&ui_questions(view->ui)->sources, step->file);
    line_add(line, theme->rule, "│ ");
    line->hang = line->cells;
    add_tokens(line, tokens_begin(file->syntax, (struct token_state){0}, step->source),
               theme->plain, line_limit(line, width));
}

/* All on one line, as it is searched and copied. */
static void format(struct view *view, struct row at, int width, struct line *line)
{
    const struct trail_row *row = &state_of(view)->rows.items[at.id];
    add_head(view, row, width, line);
    if (!row->read && row->step->source.size) {
        line_add(line, theme->plain, "  ");
        add_statement(view, row->step, width, line);
    }
}

/* Takes the line, and begins the next. */
static void end_line(struct view *view, struct line *line, int width, size_t most, line_list *lines)
{
    bool is_whole = line->is_unbounded;
    line_highlight(line, 0, pattern_regex(&view->ui->search));
    line_wrap(line, width, MIN(line->hang, width / 2), is_whole ? most : 1, lines);
    line_free(line);
    line->is_unbounded = is_whole;
    line_fill(line, theme->plain, ' ', KIND_CELLS);
    line->hang = line->cells;
}

/* A step's statement and note are under it, in the same row. */
static void format_whole(struct view *view, struct row at, int width, size_t most, line_list *lines)
{
    const struct trail_row *row = &state_of(view)->rows.items[at.id];
    enum wrapping wrapping = view->ui->wrapping;
    struct line line = {.is_unbounded = wrapping == WRAP_ALL ||
                                        (wrapping == WRAP_SELECTED && list_is_cursor(view, at))};
    most = row->read ? most : MAX(most / 3, 1);
    add_head(view, row, width, &line);
    end_line(view, &line, width, most, lines);
    if (!row->read && row->step->source.size) {
        add_statement(view, row->step, width, &line);
        end_line(view, &line, width, most, lines);
    }
    if (!row->read && row->step->note.size) {
        line_add_text(&line, theme->warning, row->step->note);
        end_line(view, &line, width, most, lines);
    }
    line_free(&line);
}

static void draw(struct view *view)
{
    const struct origin_view *self = state_of(view);
    heed_question(view, &self->question);
    line_add(&view->note, theme->faint, "of ");
    line_add_text(&view->note, theme->value, ui_question(view->ui)->text);
    line_cut(&view->note, view->box.width / 2);
    if (self->trail.count)
        line_printf(&view->note, theme->faint, "   %s, the last first",
                    count_of((int64_t)self->trail.count, "step").text);
}

static void explain_empty(struct view *view, struct line *line)
{
    line_add(line, theme->faint,
             view->ui->summary->changes
                 ? "No recorded value or variable there matches it. Backspace leads back."
                 : "No argument or result there matches it. record --vars keeps variables too.");
}

static bool pick_value(struct view *view, struct value_question *question)
{
    const struct trail_row *row = cursor_row(view);
    if (!row)
        return false;
    const struct origin_step *step = row->step;
    int64_t time = row->read ? row->read->time : step->time;
    *question = (struct value_question){
        row->read ? QUESTION_READ : QUESTION_TYPED,
        row->read ? row->read->name : step->name,
        {step->call, step->lane ? point_at_time(view->db, step->lane, time) : TRACE_END},
        .read = row->read};
    return question->text.size;
}

/* From any other row, the first press leads to what there is to go on from. */
static void go_on(struct view *view, int step)
{
    const struct origin_view *self = state_of(view);
    const struct trail_row *row = cursor_row(view);
    size_t reads = row ? ARRAY_LAST(self->trail)->read_count : 0;
    if (!reads) {
        ui_say(view->ui, "The trail ends here. There is no value to go on from.");
        return;
    }
    bool is_picked = row->read || reads == 1;
    if (!row->read) {
        list_go(view, (struct row){.id = (int64_t)(self->rows.count - reads)});
        moved(view);
        ui_question(view->ui)->row = view->list.cursor.id + 1;
    }
    if (is_picked)
        show_origin(view, step);
    else
        ui_say(view->ui, "Pick one of the values that it read, and press Y again.");
}

static void free_trail(struct view *view)
{
    free(state_of(view)->trail.items);
    free(state_of(view)->rows.items);
}

static const struct binding keys[] = {
    {"Y Right l", NULL, go_on, "Go on from a value that the statement read", "go on"},
    {"Enter", NULL, go_to_step, "Step from this statement", "step"},
    {"H", NULL, show_history, "List each value that this one had", "history"},
    {0},
};

const struct view_type origin_view = {
    .name = "Origin",
    .size = sizeof(struct origin_view),
    .keys = keys,
    .list =
        &(const struct list_type){
            .format = format, .format_whole = format_whole, .is_tall = true, .moved = moved},
    .has_details = true,
    .hints_first = true,
    .ignores_scope = true,
    .load = load,
    .draw = draw,
    .pick_value = pick_value,
    .explain_empty = explain_empty,
    .free = free_trail,
};
