#include "ui/investigate.h"

#include "base/unicode.h"
#include "ui/parts.h"

enum {
    TAB_STOP = 4
};

void show_afresh(struct ui *ui, const struct view_type *type)
{
    struct view *view = ui_view(ui, type);
    ui_show(ui, type);
    view->list.cursor.id = view->list.count = view->list.offset = 0;
    view->list.has_cursor = false;
    view_reload(view);
}

int64_t rows_wanted(const struct view *view)
{
    return view->list.cursor.id + 2 * (int64_t)MAX(view->box.height, 1);
}

void add_tabbed(struct line *line, struct style style, struct text text, int cells)
{
    for (int first = line->cells; text.size && line->cells <= first + cells;) {
        const char *start = text.data;
        if (utf8_take(&text) == '\t')
            line_fill(line, style, ' ', line->cells + TAB_STOP - (line->cells - first) % TAB_STOP);
        else
            line_add_text(line, style, text_between(start, text.data));
    }
}

void add_around(struct line *line, const struct line *text, int wanted, int cells)
{
    int hidden = text->cells > cells && wanted > cells * 2 / 3
                     ? MIN(wanted - cells / 3, text->cells - cells + 1)
                     : 0;
    if (hidden > 0)
        line_add(line, theme->faint, "…");
    line_add_part(line, text, MAX(hidden, 0), MAX(cells, 0) + 1);
}

void add_when_and_where(const struct ui *ui, struct line *line, int64_t time, uint32_t lane,
                        int width)
{
    int thread_cells = width >= 70 ? thread_column_width(ui, width / 8) : 0;
    if (has_clock(ui) && width >= 50) {
        line_add_right(line, theme->faint, moment_label(ui, time).text,
                       (int)strlen(moment_label(ui, ui->summary->duration).text));
        line_add(line, theme->plain, "  ");
    }
    if (thread_cells) {
        add_thread(line, theme->accent,
                   lane ? db_thread(ui->db, db_lane(ui->db, lane)->thread)->name : "",
                   thread_cells);
        line_add(line, theme->plain, "  ");
    }
}
