/* Functions by how much their cost changed from the other trace to this one. */
#include "analysis/diff/timing.h"
#include "ui/investigate.h"
#include "ui/list.h"
#include "ui/parts.h"

enum {
    FIGURE_CELLS = 10,
    PERCENT_CELLS = 7,
    CALLS_CELLS = 15,
    WIDE = 74
};

struct timing {
    struct view view;
    struct timing_list changes;
    bool by_total;
};

static struct timing *timing_of(struct view *view)
{
    return (struct timing *)view;
}

static void load(struct view *view)
{
    struct timing *timing = timing_of(view);
    struct scope whole = {.until = INT64_MAX, .measure = view->ui->at.scope.measure};
    timing_changes((struct db *[]){view->ui->other, view->db}, (struct scope[]){whole, whole},
                   timing->by_total, &timing->changes);
    view->list.count = (int64_t)timing->changes.count;
}

static void heading(struct view *view UNUSED, int width, struct line *line)
{
    line_add_right(line, theme->faint, "change", FIGURE_CELLS);
    line_add_right(line, theme->faint, "", PERCENT_CELLS);
    if (width >= WIDE) {
        line_add_right(line, theme->faint, "before", FIGURE_CELLS);
        line_add_right(line, theme->faint, "after", FIGURE_CELLS);
        line_add_right(line, theme->faint, "calls", CALLS_CELLS);
    }
    line_add(line, theme->faint, "  function");
}

static void add_calls(const int64_t calls[SIDES], struct line *line)
{
    char *text = calls[LEFT] == UNKNOWN || calls[RIGHT] == UNKNOWN ? xstrdup("-")
                 : calls[LEFT] == calls[RIGHT]
                     ? xstrdup(format_short_count(calls[LEFT]).text)
                     : xformat("%s → %s", format_short_count(calls[LEFT]).text,
                               format_short_count(calls[RIGHT]).text);
    line_add_right(line, calls[LEFT] == calls[RIGHT] ? theme->faint : theme->strong, text,
                   CALLS_CELLS);
    free(text);
}

static void format(struct view *view, struct row row, int width, struct line *line)
{
    const struct timing *timing = timing_of(view);
    const struct timing_change *change = &timing->changes.items[row.id];
    struct style style = !timing_is_notable(&timing->changes, change, USUAL_THRESHOLD)
                             ? theme->faint
                         : change->change > 0 ? theme->failure
                                              : theme->good;
    line_add_right(line, style,
                   change_label(view->db, view->ui->at.scope.measure, change->change).text,
                   FIGURE_CELLS);
    line_add_right(line, style, change_percent_label(change).text, PERCENT_CELLS);
    if (width >= WIDE) {
        for (int side = 0; side < SIDES; side++)
            line_add_right(
                line, theme->plain,
                amount_label(view->ui, timing->by_total ? change->total[side] : change->self[side])
                    .text,
                FIGURE_CELLS);
        add_calls(change->calls, line);
    }
    line_add(line, theme->plain, "  ");
    line->hang = line->cells;
    add_shortened(line, theme->plain, change->function->name,
                  line_limit(line, width) - line->cells);
}

static void draw(struct view *view)
{
    line_printf(&view->note, theme->faint, "%s, since %s   ",
                timing_of(view)->by_total ? "total" : "self", base_name(db_name(view->ui->other)));
    list_note_position(view);
}

static void moved(struct view *view)
{
    const struct timing_change *change = &timing_of(view)->changes.items[view->list.cursor.id];
    if (!change->is_gone)
        ui_pick(view->ui, NULL, change->function->id, 0);
}

static void list_calls(struct view *view, int step UNUSED)
{
    if (!view->list.has_cursor)
        return;
    const struct timing_change *change = &timing_of(view)->changes.items[view->list.cursor.id];
    if (change->is_gone || !view->ui->summary->call_rows) {
        ui_say(view->ui, "This trace holds no single call of it.");
        return;
    }
    ui_show(view->ui, &slowest_view);
    moved(view);
}

static void change_figure(struct view *view, int step UNUSED)
{
    timing_of(view)->by_total = !timing_of(view)->by_total;
    view_reload(view);
}

static void free_timing(struct view *view)
{
    free(timing_of(view)->changes.items);
}

static const struct binding keys[] = {
    {"Enter", NULL, list_calls, "List its calls, the slowest first", "calls"},
    {"Left h Right l", NULL, change_figure, "Rank by self or by total", "self or total"},
    {0},
};

const struct view_type timing_view = {
    .name = "Timing change",
    .size = sizeof(struct timing),
    .keys = keys,
    .list = &(const struct list_type){.format = format, .heading = heading, .moved = moved},
    .load = load,
    .draw = draw,
    .free = free_timing,
};
