/* The trace's bookmarks, in order of time. */
#include "analysis/bookmarks/bookmarks.h"
#include "query/output.h"
#include "ui/investigate.h"
#include "ui/list.h"
#include "ui/parts.h"
#include "ui/prompt.h"

struct bookmarks {
    struct view view;
    struct bookmark_list list;
    struct output_line line;
};

static struct bookmarks *bookmarks_of(struct view *view)
{
    return (struct bookmarks *)view;
}

static const struct bookmark *cursor_bookmark(struct view *view)
{
    const struct bookmark_list *list = &bookmarks_of(view)->list;
    return list->count ? &list->items[view->list.cursor.id] : NULL;
}

static void moved(struct view *view)
{
    const struct bookmark *bookmark = cursor_bookmark(view);
    if (!bookmark)
        return;
    ui_select(view->ui, view, bookmark->call, bookmark->time);
    view->ui->at.line = bookmark->line;
}

static void load(struct view *view)
{
    struct bookmark_list *list = &bookmarks_of(view)->list;
    struct error error = {0};
    if (!bookmarks_read(view->db, list, &error))
        ui_complain(view->ui, "%s", error.message);
    view->list.count = (int64_t)list->count;
    list_settle(view);
    moved(view);
}

static void format(struct view *view, struct row row, int width, struct line *line)
{
    struct bookmarks *bookmarks = bookmarks_of(view);

    const struct bookmark *bookmark = &bookmarks->list.items[row.id];
    struct call call = {0};
    query_call(view->db, bookmark->call, &call);
    add_when_and_where(view->ui, line, bookmark->time, call.lane, width);
    line->hang = line->cells;
    if (*bookmark->note)
        line_printf(line, theme->strong, "%s   ", bookmark->note);
    if (query_line(view->db, bookmark->line, &bookmarks->line))
        add_tabbed(line, theme->value, buffer_text(&bookmarks->line.text), line->cells, width);
    else if (call.id)
        add_call(view->ui, line, &call, width);
}

static void explain_empty(struct view *view UNUSED, struct line *line)
{
    line_add(line, theme->faint, "No bookmarks yet. B sets one at the selection.");
}

static void store(struct ui *ui, const struct bookmark *bookmark, const char *done)
{
    struct error error = {0};
    if (bookmark_set(ui->db, bookmark, &error))
        ui_say(ui, "%s", done);
    else
        ui_complain(ui, "%s", error.message);
    view_reload(ui_view(ui, &bookmarks_view));
}

void set_bookmark(struct view *view, int step UNUSED)
{
    struct ui *ui = view->ui;
    struct bookmark bookmark = {ui->at.moment, ui->at.call.id, ui->at.line, NULL};
    struct bookmark_list list = {0};
    bookmarks_read(ui->db, &list, &(struct error){0});
    const struct bookmark *old = bookmark_at(&list, &bookmark);
    bookmark.note = (char *)prompt_ask(ui, "Bookmark, with the note: ", old ? old->note : "");
    bookmarks_free(&list);
    if (bookmark.note)
        store(ui, &bookmark, "Bookmarked. ' lists the bookmarks.");
}

void open_bookmarks(struct view *view, int step UNUSED)
{
    ui_show_afresh(view->ui, &bookmarks_view);
}

static void remove_bookmark(struct view *view, int step UNUSED)
{
    const struct bookmark *old = cursor_bookmark(view);
    if (old)
        store(view->ui, &(struct bookmark){old->time, old->call, old->line, NULL}, "Removed.");
}

static void free_bookmarks(struct view *view)
{
    bookmarks_free(&bookmarks_of(view)->list);
    output_line_free(&bookmarks_of(view)->line);
}

static const struct binding keys[] = {
    {"Enter", NULL, list_go_to_timeline, "Go to this place on the timeline", "timeline"},
    {"B", NULL, set_bookmark, "Change the note", "note"},
    {"Delete X", NULL, remove_bookmark, "Remove the bookmark", "remove"},
    {0},
};

const struct view_type bookmarks_view = {
    .name = "Bookmarks",
    .size = sizeof(struct bookmarks),
    .keys = keys,
    .list = &(const struct list_type){.format = format, .moved = moved},
    .has_details = true,
    .load = load,
    .follow = moved,
    .draw = list_note_position,
    .explain_empty = explain_empty,
    .free = free_bookmarks,
};
