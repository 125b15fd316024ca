/* One function's calls, the slowest first. More are fetched as the cursor nears the end. */
#include "query/search.h"
#include "ui/list.h"
#include "ui/parts.h"

struct slowest {
    struct view view;
    uint32_t function;
    struct call_list calls;
    size_t asked;
};

static struct slowest *slowest_of(struct view *view)
{
    return (struct slowest *)view;
}

static void fetch(struct view *view, size_t count)
{
    struct slowest *slowest = slowest_of(view);
    slowest->asked = count;
    query_slowest(view->db, &view->ui->at.scope, slowest->function, count, &slowest->calls);
    view->list.count = (int64_t)slowest->calls.count;
    list_settle(view);
}

static void moved(struct view *view)
{
    const struct call *call = &slowest_of(view)->calls.items[view->list.cursor.id];
    ui_select(view->ui, view, call->id, call->start);
}

/* The Call pane goes with the cursor, whatever was selected elsewhere. */
static void follow(struct view *view)
{
    if (view->list.has_cursor)
        moved(view);
}

static void load(struct view *view)
{
    slowest_of(view)->function = view->ui->at.function;
    view->list.cursor.id = 0;
    fetch(view, (size_t)view->box.height + 1);
    follow(view);
}

static void format(struct view *view, struct row row, int width, struct line *line)
{
    const struct ui *ui = view->ui;
    const struct call *calls = slowest_of(view)->calls.items, *call = &calls[row.id];
    if (has_amounts(ui)) {
        line_add_right(line, theme->strong, call_amount_label(ui, call).text, 9);
        line_add(line, theme->plain, " ");
        add_meter(line, call->total[ui->at.scope.measure], calls[0].total[ui->at.scope.measure],
                  width >= 60 ? 8 : 0);
    }
    if (has_clock(ui) && width >= 40)
        line_add_right(line, theme->faint, moment_label(ui, call->start).text,
                       (int)strlen(moment_label(ui, ui->summary->duration).text) + 2);
    line_add(line, theme->plain, "  ");
    int thread_cells = width >= 70 ? thread_column_width(ui, width / 8) : 0;
    if (thread_cells) {
        add_thread(line, theme->accent,
                   db_thread(view->db, db_lane(view->db, call->lane)->thread)->name, thread_cells);
        line_add(line, theme->plain, "  ");
    }
    add_call(ui, line, call, width);
}

static void draw(struct view *view)
{
    struct slowest *slowest = slowest_of(view);
    if (slowest->function != view->ui->at.function)
        load(view);
    if (slowest->calls.count == slowest->asked && view->list.cursor.id + 3 >= view->list.count)
        fetch(view, slowest->asked * 4);
    list_note_position(view);
    if (slowest->calls.count == slowest->asked)
        line_add(&view->note, theme->faint, " or more");
}

static void go_to_call(struct view *view, int step UNUSED)
{
    if (!view->list.has_cursor)
        return;
    moved(view);
    ui_go_to_selection(view->ui);
}

static void free_slowest(struct view *view)
{
    free(slowest_of(view)->calls.items);
}

static const struct binding keys[] = {
    {"Enter", NULL, go_to_call, "Go to this call on the timeline", "timeline"},
    {0},
};

const struct view_type slowest_view = {
    .name = "Slowest calls",
    .size = sizeof(struct slowest),
    .keys = keys,
    .list = &(const struct list_type){.format = format, .moved = moved},
    .parent = &functions_view,
    .has_details = true,
    .load = load,
    .follow = follow,
    .draw = draw,
    .free = free_slowest,
};
