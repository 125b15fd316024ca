/* Sharing the screen's rows among panes. The lesser ones go first when rows are few. */
#include "ui/clock.h"
#include "ui/frame.h"
#include "ui/views/result.h"

enum {
    LEAST_MAIN_ROWS = 9,
    ROWS_FOR_BOTH = 32,
    FEWEST_ROWS_FOR_HEADER = 8
};

static void add_pane(struct ui *ui, const struct view_type *type, int rows, struct box *left)
{
    if (!rows)
        return;
    struct view *view = ui_view(ui, type);
    view->box = (struct box){left->x, left->y + 1, left->width, rows - 1};
    left->y += rows;
    ui->panes[ui->pane_count++] = view;
}

/* Gives the rows that a side pane gets, title included, and takes them from `main_rows`. */
static int take_rows(const struct ui *ui, const struct view_type *type, int wanted, int *main_rows)
{
    if (!type || (type->lacks && type->lacks(ui->summary)) || *main_rows - wanted < LEAST_MAIN_ROWS)
        return 0;
    *main_rows -= wanted;
    return wanted;
}

static bool has_something_to_tell(const struct ui *ui, const struct view_type *type)
{
    if ((type->lacks && type->lacks(ui->summary)) ||
        (is_only_logs(ui->summary) && type->list != &result_rows))
        return false;
    /* A trace of totals alone has no call, and the selected one is not of a picked function. */
    return type->describe ||
           !(timeline_view.lacks(ui->summary) || (type->follows_picks && ui->at.pick));
}

static void share_rows(struct ui *ui, struct box body)
{
    const struct view_type *type = ui->at.view;
    int rows = body.height, main_rows = rows, details = 0;
    /* Where rows are few, the Variables pane takes the place of the Call pane. */
    bool has_variables = type->has_variables && !variables_view.lacks(ui->summary) &&
                         !(type->follows_picks && ui->at.pick);
    bool has_details = type->has_details && has_something_to_tell(ui, type) &&
                       !(has_variables && rows < ROWS_FOR_BOTH);
    if (has_details && ui->focus == &details_view) {
        details = rows * 3 / 5;
        main_rows -= details;
    } else if (has_details && rows >= 8) {
        details = rows < 16 ? 3 : MIN(2 + rows / 9, 8);
        main_rows -= details;
    }
    int variables = !has_variables || rows < 8     ? 0
                    : ui->focus == &variables_view ? main_rows * 11 / 20
                                                   : main_rows / 3;
    main_rows -= variables;
    int below = take_rows(ui, type->below, MAX(rows * 3 / 10, 6), &main_rows);
    int above = take_rows(ui, type->above, MAX(rows / 7, 4), &main_rows);
    add_pane(ui, type->above, above, &body);
    add_pane(ui, type, main_rows, &body);
    add_pane(ui, type->below, below, &body);
    add_pane(ui, &variables_view, variables, &body);
    add_pane(ui, &details_view, details, &body);
}

static bool focus_is_shown(const struct ui *ui)
{
    for (size_t i = 0; i < ui->pane_count; i++)
        if (ui->panes[i]->type == ui->focus)
            return true;
    return false;
}

void frame_lay_out(struct ui *ui)
{
    struct box screen = paint_screen();
    int top = screen.height >= FEWEST_ROWS_FOR_HEADER ? TABS_ROW + 1 : 0;
    struct box body = {0, top, screen.width, MAX(screen.height - top - 1, 2)};
    ui->pane_count = 0;
    if (ui->is_maximised)
        add_pane(ui, ui->focus, body.height, &body);
    else
        share_rows(ui, body);
    if (!focus_is_shown(ui))
        ui->focus = ui->at.view;
}
