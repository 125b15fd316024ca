/* The Call pane: the gist of the selection, or with the focus all that is known of it. */
#include "base/unicode.h"
#include "ui/list.h"
#include "ui/outside.h"
#include "ui/parts.h"
#include "ui/questions.h"
#include "ui/views/details.h"

static void add_note(struct view *view, const struct page *page)
{
    const struct ui *ui = view->ui;
    if (!page->is_full && (page->is_cut || (int)page->rows.count > page->height)) {
        line_add(&view->note, theme->key, "Tab");
        line_add(&view->note, theme->faint, " more");
    }
    if (!page->is_of_moment)
        return;
    if (ui->at.lane && ui->summary->threads.count > 1) {
        const char *name = db_thread(ui->db, db_lane(ui->db, ui->at.lane)->thread)->name;
        line_add(&view->note, theme->plain, view->note.cells ? "   " : "");
        add_thread(&view->note, theme->accent, name,
                   MIN((int)text_width(text_of(name)), view->box.width * 9 / 20));
    }
    if (has_clock(ui))
        line_printf(
            &view->note, theme->faint, "%sat %s", view->note.cells ? "   " : "",
            format_moment(ui->at.moment, MIN(MICROSECOND, ui->summary->duration / 10000)).text);
}

static void draw(struct view *view)
{
    struct ui *ui = view->ui;
    struct view *subject = ui_view(ui, ui->at.view);
    struct page *page = page_begin(view);
    page->is_full = ui->focus == view->type;
    page->title = "Details";
    page->is_of_moment = page->is_cut = false;
    if (!subject->type->describe)
        describe_selection(ui, page);
    else if (view_is_live(subject))
        subject->type->describe(subject, page);
    if (!page->rows.count)
        page_add(page, 0);
    if (!page->is_full)
        view->list.cursor.id = 0;
    page_end(view);
    view->list.is_dead_end = !page->is_of_moment && !page->rows.items[view->list.cursor.id].call;
    add_note(view, page);
    view_paint_title(view, page->title);
}

static void go_to_row(struct view *view, int step UNUSED)
{
    const struct page *page = &((struct page_view *)view)->page;
    int64_t row = view->list.cursor.id;
    if (row < (int64_t)page->rows.count && page->rows.items[row].call)
        ui_go_to_frame(view->ui, page->rows.items[row].call);
    else if (page->is_of_moment)
        ui_go_to_selection(view->ui);
}

static const char *copy(struct view *view, struct buffer *text)
{
    const struct page_value *value = page_cursor_value(view);
    if (!value)
        return (((struct page_view *)view)->page.is_of_moment ? copy_stack : copy_row)(view, text);
    buffer_add(text, text_of(value->text));
    return "value";
}

static bool pick_value(struct view *view, struct value_question *question)
{
    const struct page_value *value = page_cursor_value(view);
    if (!value || !*value->name)
        return false;
    *question = (struct value_question){QUESTION_CALL, text_of(value->name),
                                        .standpoint = {view->ui->at.call.id, ui_point(view->ui)}};
    return true;
}

static struct position locate(struct view *view)
{
    const struct page *page = &((struct page_view *)view)->page;
    struct call call;
    if (!view->list.has_cursor ||
        !query_call(view->db, page->rows.items[view->list.cursor.id].call, &call))
        return locate_selection(view);
    struct function place = place_of(view->ui, &call, ui_position(view->ui, &call));
    return (struct position){place.file, place.line};
}

static const struct binding keys[] = {
    {"Enter", NULL, go_to_row, "Go to that caller, or along that flow", "go to call"},
    {0},
};

const struct view_type details_view = {
    .name = "Call",
    .size = sizeof(struct page_view),
    .keys = keys,
    .related_keys = "Y y V",
    .list = &page_rows,
    .draws_title = true,
    .is_aside = true,
    .follow = page_rewind,
    .draw = draw,
    .copy = copy,
    .pick_value = pick_value,
    .locate = locate,
    .free = page_view_free,
};
