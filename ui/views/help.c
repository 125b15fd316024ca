/* The key tables, starting with that of the view that the user came from. */
#include "ui/keys.h"
#include "ui/list.h"
#include "ui/page.h"

enum {
    KEY_CELLS = 31
};

static void add_heading(struct page *page, const char *heading)
{
    if (page->rows.count)
        page_add(page, 0);
    line_add(page_add(page, 0), theme->strong, heading);
}

static void add_entry(struct page *page, const char *keys, const char *opposite, const char *help)
{
    struct line *line = page_add(page, 0);
    line_printf(line, theme->key, "  %s", keys);
    if (opposite) {
        line_fill(line, theme->plain, ' ',
                  MAX(MIN(KEY_CELLS, page->width / 2) / 2 + 1, line->cells + 2));
        line_add(line, theme->key, opposite);
    }
    int column = MIN(KEY_CELLS, page->width / 2);
    line_fill(line, theme->plain, ' ', MAX(column, line->cells + 2));
    line_add(line, theme->plain, help);
    page_wrap(page, column);
}

static void add_table(struct page *page, const struct binding *binding)
{
    for (; binding->keys; binding++)
        add_entry(page, binding->keys, binding->opposite, binding->help);
}

static void add_view(struct page *page, const struct view_type *type)
{
    if (type->keys && type->keys != help_view.keys) {
        add_heading(page, type->name);
        add_table(page, type->keys);
    }
}

static void draw(struct view *view)
{
    const struct ui *ui = view->ui;
    const struct view_type *origin = ui->history.count ? ARRAY_LAST(ui->history)->view : view->type;
    struct page *page = page_begin(view);
    add_view(page, origin);
    add_heading(page, "Everywhere");
    char *digits = xformat("1-%zu", tab_count);
    add_entry(page, digits, NULL, "Pick a view");
    free(digits);
    add_table(page, global_keys);
    add_heading(page, "Lists");
    add_table(page, list_keys);
    for (size_t i = 0; i < view_type_count; i++)
        if (view_types[i] != origin)
            add_view(page, view_types[i]);
    page_end(view);
    list_note_position(view);
}

const struct view_type help_view = {
    .name = "Help",
    .size = sizeof(struct page_view),
    .keys = page_keys,
    .list = &page_rows,
    .load = page_rewind,
    .draw = draw,
    .free = page_view_free,
};
