#include "ui/frame.h"

#include "ui/keys.h"
#include "ui/parts.h"

/* On a narrow screen only the lit tab has its name. */
static void add_tab(const struct ui *ui, size_t index, struct line *line)
{
    int needed = -1; /* the space after the last need not fit */
    for (size_t i = 0; i < tab_count; i++)
        needed += (int)strlen(view_types[i]->name) + 4;
    const struct view_type *type = view_types[index];
    if (type == ui->at.view || type == ui->at.view->parent) {
        line_printf(line, theme->tab, " %zu %s ", index + 1, type->name);
        return;
    }
    bool is_empty = type->lacks && type->lacks(ui->summary);
    line_printf(line, is_empty ? theme->faint : theme->key, " %zu ", index + 1);
    if (needed <= ui->panes[0]->box.width)
        line_printf(line, is_empty ? theme->faint : theme->plain, "%s ", type->name);
}

const struct view_type *frame_tab_at(const struct ui *ui, int x)
{
    struct line line = {0};
    size_t count = 0;
    while (count < tab_count && line.cells <= x)
        add_tab(ui, count++, &line);
    bool is_on_tab = line.cells > x;
    line_free(&line);
    return is_on_tab ? view_types[count - 1] : NULL;
}

static void draw_tabs(const struct ui *ui)
{
    struct line line = {0};
    for (size_t i = 0; i < tab_count; i++)
        add_tab(ui, i, &line);
    paint_line(TABS_ROW, 0, &line);
    line_free(&line);
}

/* A message that is too long for the status line begins on the row above. */
static void break_message(struct ui *ui, int width)
{
    if (ui->message.cells <= width || ui->message_above.cells)
        return;
    line_list rows = {0};
    line_wrap(&ui->message, width, 0, 2, &rows);
    line_clear(&ui->message);
    line_add_part(&ui->message_above, rows.items, 0, width);
    line_add_part(&ui->message, ARRAY_LAST(rows), 0, width);
    line_list_free(&rows);
}

static void draw_status(struct ui *ui, struct box screen)
{
    struct line line = {0}, notices = {0};
    bool has_room = !ui->message.cells && screen.width >= 50;
    if (ui->hits.current) {
        hits_add_count(&ui->hits, &notices);
    } else if (has_room && ui_thinned_below(ui)) {
        line_printf(&notices, theme->warning, " lacks calls under %.16s ", ui_thinned_below(ui));
    } else if (has_room && ui->summary->notices.count) {
        line_add(&notices, theme->key, " i");
        line_printf(&notices, theme->warning, " %s ",
                    count_of((int64_t)ui->summary->notices.count, "notice").text);
    }
    break_message(ui, MAX(screen.width - notices.cells - 1, 1));
    if (ui->message.cells && ui->message_above.cells && screen.height > 1) {
        line_add(&line, theme->plain, " ");
        line_add_part(&line, &ui->message_above, 0, screen.width);
        line_resize(&line, screen.width);
        paint_line(screen.height - 2, 0, &line);
        line_clear(&line);
    }
    line_add(&line, theme->plain, " ");
    if (ui->message.cells)
        line_add_part(&line, &ui->message, 0, screen.width + 1);
    else
        keys_add_hints(ui, &line, screen.width - notices.cells - 1);
    line_resize(&line, screen.width - notices.cells);
    line_add_part(&line, &notices, 0, screen.width);
    paint_line(screen.height - 1, 0, &line);
    line_free(&line);
    line_free(&notices);
}

void frame_draw(struct ui *ui, const struct prompt_rows *prompt)
{
    struct box screen = paint_screen();
    frame_lay_out(ui);
    view_update(ui_view(ui, ui->at.view)); /* first, since it may move the selection */
    for (size_t i = 0; i < ui->pane_count; i++)
        view_update(ui->panes[i]);
    paint_begin();
    if (ui->panes[0]->box.y > TABS_ROW) {
        draw_header(ui, screen.width);
        draw_tabs(ui);
    }
    for (size_t i = 0; i < ui->pane_count; i++)
        view_draw(ui->panes[i]);
    for (size_t i = 0; prompt && i < prompt->above.count; i++)
        paint_line(screen.height - 1 - (int)(prompt->above.count - i), 0, &prompt->above.items[i]);
    if (prompt)
        paint_line(screen.height - 1, 0, &prompt->last);
    else
        draw_status(ui, screen);
    paint_end(prompt ? prompt->cursor_x : -1);
}
