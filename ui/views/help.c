/* The keys that matter most in the view that the user came from, and then all the key tables. */
#include "ui/keys.h"
#include "ui/list.h"
#include "ui/page.h"

enum {
    KEY_CELLS = 31,
    MAIN_KEYS = 10,
    MOST_OWN_KEYS = 6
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

struct main_keys {
    const struct binding *items[MAIN_KEYS];
    size_t count;
};

static void pick(struct main_keys *keys, const struct binding *binding, size_t most)
{
    for (size_t i = 0; binding && i < keys->count; i++)
        if (keys->items[i] == binding)
            return;
    if (binding && keys->count < most)
        keys->items[keys->count++] = binding;
}

static void pick_named(struct main_keys *keys, const struct view_type *type, const char *names,
                       size_t most)
{
    for (const char *end; names && *names; names = end + !!*end) {
        struct event event = {0};
        end = strchrnul(names, ' ');
        memcpy(event.key, names, (size_t)(end - names));
        if (*names != '&' || type->has_filter)
            pick(keys, keys_find(type, &event), most);
    }
}

/* Its own come first, those with hints before the rest. The last leads to all the others. */
static void add_main_keys(struct page *page, const struct view_type *type)
{
    struct main_keys keys = {0};
    for (const struct binding *own = type->keys; own && own->keys; own++)
        pick(&keys, own->hint ? own : NULL, MOST_OWN_KEYS);
    pick_named(&keys, type, type->related_keys, MAIN_KEYS - 3);
    for (const struct binding *own = type->keys; own && own->keys; own++)
        pick(&keys, own, MOST_OWN_KEYS);
    pick_named(&keys, type, "/ Backspace & Tab s o y f m i", MAIN_KEYS - 1);
    pick_named(&keys, type, ":", MAIN_KEYS);
    char *heading = xformat("Most useful in %s", type->name);
    add_heading(page, heading);
    free(heading);
    for (size_t i = 0; i < keys.count; i++)
        add_entry(page, keys.items[i]->keys, keys.items[i]->opposite, keys.items[i]->help);
}

static void draw(struct view *view)
{
    const struct ui *ui = view->ui;
    const struct view_type *origin = ui->helped ? ui->helped : view->type;
    struct page *page = page_begin(view);
    add_main_keys(page, origin);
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
