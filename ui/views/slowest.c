/* One function's calls, the slowest first. More are fetched as the cursor nears the end. */
#include "query/search.h"
#include "ui/list.h"
#include "ui/outside.h"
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
    line_add(line, theme->plain, "  ");
    add_when_and_where(ui, line, call->start, call->lane, width);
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

static void free_slowest(struct view *view)
{
    free(slowest_of(view)->calls.items);
}

static const struct binding keys[] = {
    {"Enter", NULL, list_go_to_timeline, "Go to this call on the timeline", "timeline"},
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
    .copy = copy_stack,
    .free = free_slowest,
};
