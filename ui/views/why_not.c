/* Why a function was never called. The other trace, if one is open, is the reference. */
#include "analysis/why_not/why_not.h"
#include "ui/investigate.h"
#include "ui/list.h"
#include "ui/page.h"
#include "ui/parts.h"
#include "ui/prompt.h"

enum {
    KIND_CELLS = 10
};

struct why_not {
    struct page_view page;
    const char *function;
    struct reason_list reasons;
    ARRAY(size_t) reason_of_row;
};

static struct why_not *why_not_of(struct view *view)
{
    return (struct why_not *)view;
}

static const struct reason *cursor_reason(struct view *view)
{
    const struct why_not *self = why_not_of(view);
    return view->list.cursor.id < (int64_t)self->reason_of_row.count
               ? &self->reasons.items[self->reason_of_row.items[view->list.cursor.id]]
               : NULL;
}

static void load(struct view *view)
{
    struct why_not *self = why_not_of(view);
    self->reason_of_row.count = 0;
    why_not(view->db, &view->ui->at.scope, self->function, view->ui->other, &self->reasons);
}

static struct style style_of(enum reason_kind kind)
{
    return kind == REASON_RAN                               ? theme->good
           : kind == REASON_CALLER                          ? theme->strong
           : kind == REASON_BRANCH                          ? theme->failure
           : kind == REASON_INSTEAD || kind == REASON_GUARD ? theme->plain
                                                            : theme->warning;
}

static void draw(struct view *view)
{
    struct why_not *self = why_not_of(view);
    struct page *page = page_begin(view);
    self->reason_of_row.count = 0;
    for (size_t i = 0; i < self->reasons.count; i++) {
        const struct reason *reason = &self->reasons.items[i];
        if (i && reason->kind == REASON_CALLER)
            page_add(page, 0);
        struct line *line = page_add(page, reason->call);
        line_add_left(line, theme->faint, reason_kind_names[reason->kind], KIND_CELLS);
        line_add(line, style_of(reason->kind), reason->detail);
        page_wrap(page, KIND_CELLS);
        while (self->reason_of_row.count < page->rows.count)
            *ARRAY_ADD(self->reason_of_row) = i;
    }
    page_end(view);
    const struct reason *reason = cursor_reason(view);
    if (reason && (reason->call != view->ui->at.call.id || reason->time != view->ui->at.moment) &&
        reason->call)
        ui_select(view->ui, view, reason->call, reason->time);
    view->list.is_dead_end = !reason || !reason->call;
    line_add(&view->note, theme->value, self->function);
    if (view->ui->other)
        line_printf(&view->note, theme->faint, "   against %s",
                    base_name(db_name(view->ui->other)));
}

static void go_to_call(struct view *view, int step UNUSED)
{
    const struct reason *reason = cursor_reason(view);
    if (reason && reason->call)
        ui_go_to_selection(view->ui);
    else
        ui_say(view->ui, "This leads to no call.");
}

void ask_why_not(struct view *view, int step UNUSED)
{
    const char *typed = prompt_ask(view->ui, "Why was this function not called? ", "");
    if (!typed || !*typed)
        return;
    why_not_of(ui_view(view->ui, &why_not_view))->function = typed;
    ui_show_afresh(view->ui, &why_not_view);
}

static void free_why_not(struct view *view)
{
    reasons_free(&why_not_of(view)->reasons);
    free(why_not_of(view)->reason_of_row.items);
    page_view_free(view);
}

static const struct binding keys[] = {
    {"Enter", NULL, go_to_call, "Go to this call on the timeline", "timeline"},
    {"s", NULL, open_step, "Step from here", "step"},
    {0},
};

const struct view_type why_not_view = {
    .name = "Why not",
    .size = sizeof(struct why_not),
    .keys = keys,
    .list = &page_rows,
    .has_details = true,
    .load = load,
    .draw = draw,
    .free = free_why_not,
};
