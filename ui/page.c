#include "ui/page.h"

#include "ui/list.h"
#include "ui/session.h"

static struct page *page_of(struct view *view)
{
    return &((struct page_view *)view)->page;
}

static void format_row(struct view *view, struct row row, int width, struct line *line)
{
    line_add_part(line, &page_of(view)->rows.items[row.id].line, 0, line_limit(line, width + 2));
}

const struct list_type page_rows = {.format = format_row};

static int page_width(const struct view *view)
{
    return MAX(view->box.width - LIST_MARGIN - 1, 8);
}

bool page_is_made(struct view *view)
{
    return page_of(view)->width == page_width(view);
}

struct page *page_begin(struct view *view)
{
    struct page *page = page_of(view);
    while (page->rows.count)
        line_free(&page->rows.items[--page->rows.count].line);
    while (page->values.count) {
        free(page->values.items[--page->values.count].name);
        free(page->values.items[page->values.count].text);
    }
    page->width = page_width(view);
    page->height = view->box.height;
    return page;
}

void page_end(struct view *view)
{
    view->list.count = (int64_t)page_of(view)->rows.count;
    list_settle(view);
}

void page_rewind(struct view *view)
{
    view->list.cursor.id = 0;
}

static void close_page(struct view *view, int step UNUSED)
{
    if (view->ui->history.count)
        ui_go_back(view->ui);
}

const struct binding page_keys[] = {
    {"Esc Enter", NULL, close_page, "Close the page", "close"},
    {0},
};

void page_view_free(struct view *view)
{
    free(page_begin(view)->rows.items);
    free(page_of(view)->values.items);
}

struct line *page_add(struct page *page, int64_t call)
{
    struct page_row *row = ARRAY_ADD(page->rows);
    *row = (struct page_row){.call = call};
    return &row->line;
}

void page_flow(struct page *page, struct line *text)
{
    if (!text->cells)
        return;
    struct line *last = page->rows.count ? &ARRAY_LAST(page->rows)->line : NULL;
    if (!last || (last->cells && last->cells + FLOW_GAP + text->cells > page->width))
        last = page_add(page, 0);
    if (last->cells)
        line_fill(last, theme->plain, ' ', last->cells + FLOW_GAP);
    line_add_part(last, text, 0, text->cells);
    line_clear(text);
}

void page_wrap(struct page *page, int indent)
{
    struct page_row whole = page->rows.items[--page->rows.count];
    line_list parts = {0};
    page->wrapped = page->rows.count;
    line_wrap(&whole.line, page->width, MIN(indent, page->width / 2), SIZE_MAX, &parts);
    line_free(&whole.line);
    for (size_t i = 0; i < parts.count; i++) {
        whole.line = parts.items[i];
        *ARRAY_ADD(page->rows) = whole;
    }
    free(parts.items);
}

void page_mark_value(struct page *page, struct text name, struct text text)
{
    if (!page->is_full)
        return;
    *ARRAY_ADD(page->values) = (struct page_value){text_copy(name), text_copy(text)};
    for (size_t i = page->wrapped; i < page->rows.count; i++)
        page->rows.items[i].value = page->values.count;
}

const struct page_value *page_cursor_value(struct view *view)
{
    const struct page *page = page_of(view);
    size_t value = view->list.has_cursor ? page->rows.items[view->list.cursor.id].value : 0;
    return value ? &page->values.items[value - 1] : NULL;
}
