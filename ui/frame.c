#include "ui/frame.h"

#include "query/runs.h"
#include "ui/keys.h"
#include "ui/parts.h"

enum {
    GAP = 3
};

static void add_thread_scope(const struct ui *ui, struct line *line)
{
    const char *name = NULL;
    int64_t count = 0;
    for (size_t i = 0; i < ui->summary->threads.count; i++) {
        if (ui->at.scope.threads[i + 1]) {
            name = ui->summary->threads.items[i].name;
            count++;
        }
    }
    if (count == 1)
        line_printf(line, theme->range, " %s", name);
    else
        line_printf(line, theme->range, " %s", count_of(count, "thread").text);
    line_cut(line, 20);
    line_add(line, theme->range, " ");
}

static void add_run(const struct ui *ui, struct line *line)
{
    struct run run = {0};
    query_run(ui->db, ui->at.scope.run, &run);
    line_printf(line, theme->range, " %s", buffer_string(&run.name));
    line_cut(line, 32);
    line_add(line, theme->range, " ");
    buffer_free(&run.name);
}

static void add_scope(const struct ui *ui, struct line *line)
{
    const struct scope *scope = &ui->at.scope;
    if (scope->threads)
        add_thread_scope(ui, line);
    if (scope->function)
        line_printf(line, theme->range, " %s ", scope->function);
    if (scope->run) {
        add_run(ui, line);
    } else if (ui_has_range(ui) && has_clock(ui)) {
        int64_t span = MIN(scope->until, ui->summary->duration) - scope->from;
        line_printf(line, theme->range, " %s + %s ", format_moment(scope->from, span / 100).text,
                    format_duration(MAX(span, 0)).text);
    } else if (ui_has_range(ui)) {
        line_add(line, theme->range, " range ");
    }
    if (ui->summary->measured)
        line_printf(line, theme->header, " %s ", measure_name(scope->measure));
}

static void add_fact(struct line *line, struct style style, const char *fact, int width)
{
    struct line text = {0};
    line_add(&text, style, fact);
    if (line->cells + GAP + text.cells <= width) {
        line_fill(line, theme->header, ' ', line->cells + GAP);
        line_add_part(line, &text, 0, width);
    }
    line_free(&text);
}

static void add_facts(const struct ui *ui, struct line *line, int width)
{
    const struct summary *summary = ui->summary;
    const char *status = db_property(ui->db, "exit");
    if (status) {
        bool is_good = !strcmp(status, "0");
        char *fact = xformat(is_good ? "exit %s" : " exit %s ", status);
        add_fact(line, is_good ? theme->header : theme->failed_bar, fact, width);
        free(fact);
    }
    if (has_clock(ui) && summary->duration)
        add_fact(line, theme->header, format_duration(summary->duration).text, width);
    if (summary->calls != UNKNOWN)
        add_fact(line, theme->header, count_of(summary->calls, "call").text, width);
    if (summary->runs)
        add_fact(line, theme->header, count_of(summary->runs, "run").text, width);
    if (summary->threads.count > 1)
        add_fact(line, theme->header, count_of((int64_t)summary->threads.count, "thread").text,
                 width);
}

static void draw_header(const struct ui *ui, int width)
{
    struct line line = {0}, facts = {0}, scope = {0};
    add_scope(ui, &scope);
    int room = width - scope.cells - 1;
    struct style bold = theme->header;
    bold.attributes |= ATTRIBUTE_BOLD;
    line_printf(&line, bold, " %s", base_name(db_name(ui->db)));
    line_cut(&line, MIN(room, MAX(room / 2, 12)));
    add_facts(ui, &facts, room - line.cells);
    const char *command = db_property(ui->db, "command");
    if (command && room - facts.cells - line.cells > 12) {
        line_printf(&line, theme->header, "%*s%s", GAP, "", command);
        line_cut(&line, room - facts.cells);
    }
    line_add_part(&line, &facts, 0, width);
    line_fill(&line, theme->header, ' ', width - scope.cells);
    line_add_part(&line, &scope, 0, width);
    paint_line(0, 0, &line);
    line_free(&line);
    line_free(&facts);
    line_free(&scope);
}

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

static void draw_status(struct ui *ui, struct box screen)
{
    struct line line = {0}, notices = {0};
    if (ui->summary->notices.count && !ui->message.cells && screen.width >= 50) {
        line_add(&notices, theme->key, " i");
        line_printf(&notices, theme->warning, " %s ",
                    count_of((int64_t)ui->summary->notices.count, "notice").text);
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
    if (prompt && prompt->above.cells && screen.height > 1)
        paint_line(screen.height - 2, 0, &prompt->above);
    if (prompt)
        paint_line(screen.height - 1, 0, &prompt->last);
    else
        draw_status(ui, screen);
    paint_end(prompt ? prompt->cursor_x : -1);
}
