/* What the program asked of the system, in order of time. */
#include "analysis/failures.h"
#include "base/unicode.h"
#include "ui/investigate.h"
#include "ui/list.h"
#include "ui/parts.h"
#include "ui/views/details.h"

enum {
    OPERATION_CELLS = 9,
    FEWEST_TARGET_CELLS = 16
};

struct system {
    struct view view;
    struct system_row row; /* the one last read */
    bool only_failed;
    int kind; /* one more than the only kind shown; 0 for all */
};

static struct system *system_of(struct view *view)
{
    return (struct system *)view;
}

static bool next_event(struct view *view, int64_t number, int step)
{
    struct system *self = system_of(view);
    struct system_filter filter = {view->ui->at.scope, self->only_failed,
                                   self->kind ? ~(1U << (self->kind - 1)) : 0,
                                   pattern_regex(&view->filter)};
    return query_next_system_event(view->db, &filter, number, step < 0, &self->row);
}

static bool step_event(struct view *view, struct row *row, int step, bool from_edge)
{
    if (!next_event(view, !from_edge ? row->id : step > 0 ? 0 : INT64_MAX, step))
        return false;
    row->id = system_of(view)->row.number;
    return true;
}

static const struct system_row *cursor_row(struct view *view)
{
    struct system_row *row = &system_of(view)->row;
    return view->list.has_cursor && query_system_event(view->db, view->list.cursor.id, row) ? row
                                                                                            : NULL;
}

static void moved(struct view *view)
{
    const struct system_row *row = cursor_row(view);
    if (!row)
        return;
    ui_select_own(view->ui, view, (struct stack_moment){row->call, row->time, 0, row->at},
                  DEED_SYSTEM);
    view->ui->at.lane = row->lane;
    view->ui->at.system_event = row->number;
}

/* Goes to that event, or to the nearest that is not hidden; an earlier one if there is any. */
static void go_near(struct view *view, int64_t number)
{
    view->list.has_cursor = false;
    if (next_event(view, number + 1, -1) || next_event(view, number, 1))
        list_go(view, (struct row){.id = system_of(view)->row.number});
}

static void follow(struct view *view)
{
    const struct place *at = &view->ui->at;
    bool is_call = at->call.id && !at->line && at->moment == at->call.start;
    go_near(view, at->system_event ? at->system_event
                  : is_call        ? query_system_event_at(view->db, at->moment - 1) + 1
                                   : query_system_event_at(view->db, at->moment));
}

static void load(struct view *view)
{
    int64_t before = view->list.cursor.id;
    if (!before || view->followed != view->ui->at.selection)
        return;
    go_near(view, before);
    if (view->list.cursor.id != before && view == ui_focus(view->ui))
        moved(view);
}

/* A path gives way at its start, since its end tells more. */
static void add_target(const struct system_event *event, struct style style, int cells,
                       struct line *line)
{
    struct line target = {0};
    line->hang = line->cells;
    cells = line_limit(line, cells);
    line_add_text(&target, style, text_fit(event->target, LONGEST_LINE));
    if (target.cells > cells && event->kind == SYSTEM_FILE) {
        line_add(line, theme->faint, "…");
        line_add_part(line, &target, target.cells - cells + 1, cells - 1);
    } else {
        line_cut(&target, cells);
        line_add_part(line, &target, 0, cells);
    }
    line_free(&target);
}

static void format(struct view *view, struct row at, int width, struct line *line)
{
    struct system_row *row = &system_of(view)->row;
    const struct system_event *event = &row->event;
    if (!query_system_event(view->db, at.id, row))
        return;
    bool is_routine = event->error.size && is_routine_failure(event);
    add_when_and_where(view->ui, line, row->time, row->lane, width);
    size_t first = line->glyphs.count;
    int end = line->cells + OPERATION_CELLS;
    line_add_text(line, is_routine ? theme->faint : theme->accent, event->operation);
    line_fill(line, theme->plain, ' ', MAX(end, line->cells + 1));
    int error_cells = event->error.size ? (int)text_width(event->error) + 2 : 0;
    add_target(event, is_routine ? theme->faint : theme->plain,
               MAX(width - line->cells - error_cells, FEWEST_TARGET_CELLS), line);
    line_fill(line, theme->plain, ' ', line->cells + MIN(error_cells, 2));
    line_add_text(line, is_routine ? theme->faint : theme->failure, event->error);
    if (event->detail.size && line->cells + 6 < line_limit(line, width)) {
        line_add(line, theme->plain, "  ");
        line_add_text(line, theme->faint, text_fit(event->detail, LONGEST_VALUE));
    }
    const struct regex *search = pattern_regex(&view->ui->search);
    line_highlight(line, first, search ? search : pattern_regex(&view->filter));
}

static void draw(struct view *view)
{
    const struct system *self = system_of(view);
    if (self->only_failed)
        line_add(&view->note, theme->warning, "failures only   ");
    if (self->kind)
        line_printf(&view->note, theme->warning, "%s only   ", system_kind_names[self->kind - 1]);
    line_printf(&view->note, theme->faint, "%s of %s",
                format_count(view->list.has_cursor ? view->list.cursor.id : 0).text,
                format_count(view->ui->summary->system_events).text);
}

static int64_t next_hit(struct view *view, const struct regex *pattern, int64_t number, int step)
{
    struct system_row *row = &system_of(view)->row;
    for (; next_event(view, number, step); number = row->number)
        if (pattern_matches(pattern, buffer_string(&row->text)))
            return row->number;
    return 0;
}

static bool find(struct view *view, const struct regex *pattern, int step)
{
    if (!hits_next(view, next_hit, pattern, view->list.cursor.id, step))
        return false;
    list_go(view, (struct row){.id = system_of(view)->row.number});
    moved(view);
    return true;
}

static void explain_empty(struct view *view, struct line *line)
{
    if (system_of(view)->only_failed && !view->filter.typed)
        line_add(line, theme->good, "Nothing failed here. e shows all events.");
}

static void toggle_failures(struct view *view, int step UNUSED)
{
    system_of(view)->only_failed = !system_of(view)->only_failed;
    view_reload(view);
}

static void change_kind(struct view *view, int step UNUSED)
{
    system_of(view)->kind = (system_of(view)->kind + 1) % (SYSTEM_KIND_COUNT + 1);
    view_reload(view);
}

static void free_system(struct view *view)
{
    system_row_free(&system_of(view)->row);
}

void show_system(struct view *view, int step UNUSED)
{
    struct view *system = ui_view(view->ui, &system_view);
    ui_show(view->ui, &system_view);
    view_update(system);
    moved(system);
}

void show_what_failed(struct view *view, int step UNUSED)
{
    struct ui *ui = view->ui;
    struct system *self = system_of(ui_view(ui, &system_view));
    int64_t cause = likeliest_failure(ui->db, ui->at.lane, ui->at.moment, ui->at.line);
    if (ui->summary->system_events && !query_system_event(ui->db, cause, &self->row)) {
        ui_say(ui, "Nothing that it asked of the system had failed by then. S lists it all.");
        return;
    }
    ui_show(ui, &system_view);
    if (!cause)
        return;
    /* The cause may lie in another process, or before the range. */
    if (!scope_has_moment(ui->db, &ui->at.scope, self->row.time, self->row.lane, self->row.call))
        ui->at.scope = (struct scope){.until = INT64_MAX, .measure = ui->at.scope.measure};
    self->only_failed = true;
    self->kind = 0;
    pattern_free(&self->view.filter);
    view_reload(&self->view);
    list_go(&self->view, (struct row){.id = cause});
    moved(&self->view);
}

static const struct binding keys[] = {
    {"Enter", NULL, list_go_to_timeline, "Go to the call that did this", "go to call"},
    {"e", NULL, toggle_failures, "Show only failures, or everything", "failures"},
    {"c", NULL, change_kind, "Show one kind: file, process, network, signal", "kind"},
    {0},
};

const struct view_type system_view = {
    .name = "System",
    .size = sizeof(struct system),
    .keys = keys,
    .list = &(const struct list_type){.format = format, .step = step_event, .moved = moved},
    .has_details = true,
    .has_filter = true,
    .hints_first = true,
    .lacks = why_no_system_events,
    .load = load,
    .follow = follow,
    .draw = draw,
    .find = find,
    .explain_empty = explain_empty,
    .free = free_system,
};
