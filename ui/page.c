#include "ui/page.h"

#include "base/unicode.h"
#include "ui/list.h"
#include "ui/session.h"

static struct page *page_of(struct view *view)
{
    return &((struct page_view *)view)->page;
}

static void format_row(struct view *view, struct row row, int width, struct line *line)
{
    line_add_part(line, &page_of(view)->rows.items[row.id].line, 0, width + 2);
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

/* How many glyphs go on a row: up to a space, if one is near its end. */
static size_t count_fitting(const struct glyph *glyphs, size_t count, int room)
{
    size_t after_space = 0;
    int cells = 0;
    for (size_t i = 0; i < count; i++) {
        cells += character_width(glyphs[i].character);
        if (cells > room)
            return after_space ? after_space : MAX(i, 1);
        if (glyphs[i].character == ' ' && cells > room * 2 / 3)
            after_space = i + 1;
    }
    return count;
}

void page_wrap(struct page *page, int indent)
{
    struct page_row whole = page->rows.items[--page->rows.count];
    size_t done = 0;
    do {
        struct line *line = page_add(page, whole.call), part = whole.line;
        line_fill(line, theme->plain, ' ', done ? MIN(indent, page->width / 2) : 0);
        if (done)
            part.glyphs.items += done;
        part.glyphs.count =
            count_fitting(part.glyphs.items, part.glyphs.count - done, page->width - line->cells);
        line_add_part(line, &part, 0, page->width);
        done += part.glyphs.count;
    } while (done < whole.line.glyphs.count);
    line_free(&whole.line);
}
