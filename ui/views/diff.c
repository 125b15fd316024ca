#include "ui/views/diff.h"

#include "analysis/diff/variables.h"
#include "src/load/background.h"
#include "ui/list.h"
#include "ui/prompt.h"

#include <unistd.h>

enum {
    LOAD_CHECK_US = 5000
};

static struct diff_view *diff_of(struct view *view)
{
    return (struct diff_view *)view;
}

static const struct difference_side *cursor_side(struct view *view, int side)
{
    const struct diff_view *self = diff_of(view);
    return self->rows.count ? &self->rows.items[view->list.cursor.id].difference.sides[side] : NULL;
}

static void select_side(struct ui *ui, struct view *by, const struct difference_side *place)
{
    ui_select(ui, by, difference_call(place), place->time);
    ui->at.lane = place->lane ? place->lane : ui->at.lane;
    ui->at.line = place->event.kind == DIFF_EVENT_OUTPUT ? place->event.id : 0;
    ui->at.system_event = place->event.kind == DIFF_EVENT_SYSTEM ? place->event.id : 0;
    ui->at.hit = place->event.kind == DIFF_EVENT_LINE ? place->event.id : 0;
}

static void moved(struct view *view)
{
    const struct diff_view *self = diff_of(view);
    const struct difference_side *place =
        cursor_side(view, self->dbs[self->side] == view->db ? self->side : RIGHT);
    if (place)
        select_side(view->ui, view, place);
}

static bool fetch(struct view *view)
{
    struct diff_view *self = diff_of(view);
    struct difference difference;
    if (!diff_next(self->diff, &difference))
        return false;
    add_diff_rows(self, &difference);
    view->list.count = (int64_t)self->rows.count;
    return true;
}

static bool go_to_difference(struct view *view, int64_t from, int step)
{
    const struct diff_view *self = diff_of(view);
    for (int64_t id = from; id >= 0 && id < (int64_t)self->rows.count; id += step) {
        if (self->rows.items[id].kind == ROW_DIFFERENCE) {
            list_go(view, (struct row){.id = id});
            moved(view);
            return true;
        }
    }
    return false;
}

static void free_diff(struct view *view)
{
    struct diff_view *self = diff_of(view);
    diff_close(self->diff);
    self->diff = NULL;
    free(self->rows.items);
    memset(&self->rows, 0, sizeof self->rows);
    map_free(&self->shown);
    difference_text_free(&self->text);
}

static void load(struct view *view)
{
    struct diff_view *self = diff_of(view);
    struct diff_options options = self->options;
    if (self->hides_values)
        options.left_out |= 1U << DIFFERENCE_ARGUMENT | 1U << DIFFERENCE_RETURN;
    free_diff(view);
    self->differences = view->list.count = view->list.cursor.id = 0;
    self->lanes[LEFT] = self->lanes[RIGHT] = 0;

    self->diff = diff_open(self->dbs[LEFT], self->dbs[RIGHT], &options);
    list_settle(view);
    struct buffer variables = {0};
    if (go_to_difference(view, 0, 1))
        add_variables_read(&variables, self->dbs,
                           &self->rows.items[view->list.cursor.id].difference);
    if (variables.size)
        ui_say(view->ui, "Just before they part, both runs read from the environment: %s",
               buffer_string(&variables));
    buffer_free(&variables);
}

static int progress(struct view *view)
{
    return diff_of(view)->diff ? diff_progress(diff_of(view)->diff) : 0;
}

static void draw(struct view *view)
{
    const struct diff_view *self = diff_of(view);

    if (diff_uncompared(self->diff))
        line_printf(&view->note, theme->warning, "only one has %s   ", diff_uncompared(self->diff));
    struct overlooked overlooked = diff_overlooked(self->diff);
    int64_t noisy = overlooked.noisy_calls + overlooked.noisy_lines;
    if (noisy)
        line_printf(&view->note, theme->warning, "%s%s taken for noise: e shows   ",
                    format_short_count(noisy).text, list_has_more(view) ? "+" : "");
    if (self->options.is_exact)
        line_add(&view->note, theme->warning, "noise shown   ");
    if (self->hides_values)
        line_add(&view->note, theme->warning, "values hidden   ");
    if (self->rows.count)
        line_printf(&view->note, theme->faint, "difference %s of %s%s",
                    format_count(MAX(self->rows.items[view->list.cursor.id].number, 1)).text,
                    format_count(self->differences).text, list_has_more(view) ? " or more" : "");
}

static void explain_empty(struct view *view, struct line *line)
{
    struct overlooked overlooked = diff_overlooked(diff_of(view)->diff);
    if (diff_of(view)->hides_values)
        line_add(line, theme->good, "They differ in nothing but values. v shows those.");
    else if (overlooked.partial_calls)
        line_printf(line, theme->warning,
                    "No difference found, but values of %s were masked or cut.",
                    count_of(overlooked.partial_calls, "call").text);
    else if (overlooked.noisy_calls || overlooked.noisy_lines)
        line_add(line, theme->good, "They behaved alike, but for noise. c compares their timing.");
    else
        line_add(line, theme->good, "They behaved alike. c compares their timing.");
}

static void move_by_difference(struct view *view, int step)
{
    if (!go_to_difference(view, view->list.cursor.id + step, step))
        ui_say(view->ui, "There is no %s difference.", step > 0 ? "later" : "earlier");
}

static void pick_side(struct view *view, int step)
{
    diff_of(view)->side = step < 0 ? LEFT : RIGHT;
    moved(view);
}

/* The other trace is browsed by itself, until Backspace leads out of it. */
static void go_to_side(struct view *view, void (*go)(struct view *view, int step))
{
    const struct diff_view *self = diff_of(view);
    const struct difference_side *place = cursor_side(view, self->side);
    struct ui guest;
    if (!place)
        return;
    if (self->dbs[self->side] == view->db) {
        moved(view);
        go(view, 1);
        return;
    }
    ui_open_guest(view->ui, &guest);
    select_side(&guest, NULL, place);
    go(ui_focus(&guest), 1);
    ui_run_guest(view->ui, &guest);
}

static void show_timeline(struct view *view, int step UNUSED)
{
    ui_go_to_selection(view->ui);
}

static void go_to_call(struct view *view, int step UNUSED)
{
    go_to_side(view, show_timeline);
}

static void step_from(struct view *view, int step UNUSED)
{
    go_to_side(view, open_step);
}

static void toggle_values(struct view *view, int step UNUSED)
{
    diff_of(view)->hides_values = !diff_of(view)->hides_values;
    view_reload(view);
}

static void toggle_noise(struct view *view, int step UNUSED)
{
    diff_of(view)->options.is_exact = !diff_of(view)->options.is_exact;
    view_reload(view);
}

static void show_timing(struct view *view, int step UNUSED)
{
    if (diff_of(view)->dbs[LEFT] == view->db)
        ui_say(view->ui, "Timing is compared between two traces. d opens another.");
    else
        ui_show_afresh(view->ui, &timing_view);
}

void show_diff(struct ui *ui, struct db *left, const struct diff_options *options)
{
    struct diff_view *self = diff_of(ui_view(ui, &diff_view));
    if (diff_obstacle(left) || diff_obstacle(ui->db)) {
        ui_show_afresh(ui, &timing_view);
        ui_say(ui, "Without single calls in both traces, only timing can be compared.");
        return;
    }
    self->dbs[LEFT] = left;
    self->dbs[RIGHT] = ui->db;
    self->options = *options;
    self->side = RIGHT;
    ui_show_afresh(ui, &diff_view);
}

static struct db *open_trace(struct ui *ui, const char *path, struct error *error)
{
    if (db_recognise(path))
        return db_open(path, path, error);
    struct loader loader = {0};
    struct db *db = NULL;
    if (!loader_start(&loader, path, error))
        return NULL;
    while (!loader_finish(&loader, path, &db, error) && !ui_should_stop(ui))
        usleep(LOAD_CHECK_US);
    loader_stop(&loader);
    return db;
}

void ask_for_trace(struct view *view, int step UNUSED)
{
    struct ui *ui = view->ui;
    struct error error = {0};
    if (ui->is_guest) {
        ui->is_done = true;
        return;
    }
    const char *path =
        prompt_ask(ui, "Compare with the trace in: ", ui->other ? db_name(ui->other) : "");
    if (!path || !*path)
        return;
    if (!ui->other || strcmp(path, db_name(ui->other))) {
        struct db *other = open_trace(ui, path, &error);
        if (!other) {
            ui_complain(ui, "%s", error.message);
            return;
        }
        db_hide(other, ui->at.hiding);
        ui_set_other(ui, *ARRAY_ADD(ui->opened) = other);
    }
    show_diff(ui, ui->other, &(struct diff_options){0});
}

void compare_calls(struct view *view, int step UNUSED)
{
    struct ui *ui = view->ui;
    struct diff_view *self = diff_of(ui_view(ui, &diff_view));
    int64_t first = self->marked_call, second = ui->at.call.id;
    self->marked_call = first ? 0 : second;
    if (!second || diff_obstacle(ui->db))
        ui_say(ui, "No call is selected.");
    else if (!first)
        ui_say(ui, "Marked. Select another call and press D to compare the two.");
    else if (first == second)
        ui_say(ui, "The mark is gone.");
    else
        show_diff(ui, ui->db, &(struct diff_options){.calls = {first, second}});
}

static const struct binding keys[] = {
    {"K", "J", move_by_difference, "Go to the previous or next difference", "difference"},
    {"Left h", "Right l", pick_side, "Pick a side", "side"},
    {"Enter", NULL, go_to_call, "Go to that side's call on the timeline", "timeline"},
    {"s", NULL, step_from, "Step from here, on that side", "step"},
    {"v", NULL, toggle_values, "Hide differences in values, or show them", "values"},
    {"e", NULL, toggle_noise, "Show what was taken for noise, or hide it", NULL},
    {"c", NULL, show_timing, "Compare timing", "timing"},
    {0},
};

const struct view_type diff_view = {
    .name = "Diff",
    .size = sizeof(struct diff_view),
    .keys = keys,
    .list = &(const struct list_type){.format = format_diff_row,
                                      .format_whole = format_whole_diff_row,
                                      .fetch = fetch,
                                      .heading = format_diff_heading,
                                      .moved = moved},
    .has_details = true,
    .hints_first = true,
    .ignores_scope = true,
    .load = load,
    .follow = moved,
    .draw = draw,
    .describe = describe_difference,
    .progress = progress,
    .explain_empty = explain_empty,
    .free = free_diff,
};
