/* The ruler, which is also the timeline's title, and the overview of the whole run. */
#include "query/output.h"
#include "ui/clock.h"
#include "ui/parts.h"
#include "ui/views/timeline.h"

#include <math.h>

/* The least of 1, 2 and 5 times a power of ten at which labels have room. */
static int64_t choose_tick(const struct viewport *viewport)
{
    double per_cell = (double)(viewport->until - viewport->from) / viewport->columns;
    static const int factors[] = {1, 2, 5};
    for (int64_t power = 1; power <= INT64_MAX / 100; power *= 10) {
        double needed = per_cell * (double)(strlen(format_moment(viewport->until, power).text) + 6);
        for (size_t i = 0; i < COUNT_OF(factors); i++)
            if ((double)(power * factors[i]) >= needed)
                return power * factors[i];
    }
    return INT64_MAX / 2;
}

static void add_ticks(const struct timeline *timeline, struct line *line)
{
    const struct summary *summary = timeline->view.ui->summary;
    const struct viewport *viewport = &timeline->viewport;
    bool is_clock = tells_time_of_day(summary) && span_of(timeline) >= SECOND;
    int64_t tick = is_clock
                       ? round_clock_step((double)span_of(timeline) / viewport->columns *
                                          (double)(strlen(clock_label(summary, 0, 0).text) + 4))
                       : choose_tick(viewport);
    int64_t time =
        is_clock ? clock_floor(summary, viewport->from, tick) : viewport->from / tick * tick;
    for (; time <= viewport->until && time < INT64_MAX; time = add_clamped(time, tick)) {
        struct label label =
            is_clock ? clock_label(summary, time, tick) : format_moment(time, tick);
        int column = viewport_column(viewport, time), x = timeline->gutter + column;
        if (column < 0 || x < line->cells ||
            column + (int)strlen(label.text) + 1 > viewport->columns)
            continue;
        line_fill(line, theme->rule, U'─', x);
        line_add(line, theme->rule, "▏");
        line_printf(line, theme->faint, "%s ", label.text);
    }
}

static void mark_range(const struct timeline *timeline, struct glyph *ruler, int first)
{
    const struct scope *scope = &timeline->view.ui->at.scope;
    const struct viewport *viewport = &timeline->viewport;
    int last = MIN(viewport_column(viewport, MIN(scope->until, viewport->until + 1) - 1),
                   viewport->columns - 1);
    for (int i = MAX(viewport_column(viewport, scope->from), first); i <= last; i++) {
        ruler[i - first].style = theme->warning;
        if (ruler[i - first].character == U'─')
            ruler[i - first].character = U'━';
    }
}

/* A label with a digit hidden would mislead, so the mark takes its whole place. */
static void clear_label(struct glyph *ruler, int column, int columns)
{
    if (ruler[column].character == U'▏' || ruler[column].character == U'─')
        return;
    while (ruler[column].character != U'▏')
        column--;
    for (column++;
         column < columns && ruler[column].character != U'─' && ruler[column].character != U'▏';
         column++)
        ruler[column] = (struct glyph){U'─', theme->rule};
}

static void draw_ruler(const struct timeline *timeline, struct line *line)
{
    const struct view *view = &timeline->view;
    const struct viewport *viewport = &timeline->viewport;
    const struct ui *ui = view->ui;
    view_add_title(view, view->type->name, line);
    int first = MAX(line->cells - timeline->gutter, 0);
    if (has_clock(ui))
        add_ticks(timeline, line);
    line_fill(line, theme->rule, U'─', MAX(line->cells, timeline->gutter + viewport->columns) + 1);
    if (first < viewport->columns) {
        /* From `first` on there is a glyph to a column. */
        struct glyph *ruler = ARRAY_LAST(line->glyphs) - (viewport->columns - first);
        int column = viewport_column(viewport, ui->at.moment - (ui->at.moment == viewport->until));
        bool has_mark = column >= first && column < viewport->columns;
        if (has_mark)
            clear_label(ruler, column - first, viewport->columns - first);
        if (ui_has_range(ui))
            mark_range(timeline, ruler, first);
        if (has_mark)
            ruler[column - first] = (struct glyph){U'▼', theme->key};
    }
    paint_line(view->box.y - 1, view->box.x, line);
}

static void count_lines(struct db *db, const struct viewport *whole, int64_t *counts)
{
    int64_t before = 0;
    for (int i = 0; i < whole->columns; i++) {
        int64_t last = i + 1 < whole->columns ? query_line_at(db, viewport_time(whole, i + 1) - 1)
                                              : db_summary(db)->output_lines;
        counts[i] = last - before;
        before = last;
    }
}

static void add_activity(struct timeline *timeline, struct line *line)
{
    const struct ui *ui = timeline->view.ui;
    int columns = timeline->viewport.columns;
    struct viewport whole = {0, MAX(ui->summary->duration, 1), columns};
    if (timeline->activity.count != (size_t)columns) {
        struct scope threads = {.until = INT64_MAX, .threads = ui->at.scope.threads};
        ARRAY_RESERVE(timeline->activity, columns);
        memset(timeline->activity.items, 0, (size_t)columns * sizeof(int64_t));
        if (is_only_logs(ui->summary))
            count_lines(ui->db, &whole, timeline->activity.items);
        else
            query_activity(ui->db, &threads, &whole, timeline->activity.items);
        timeline->activity.count = (size_t)columns;
    }
    const int64_t *counts = timeline->activity.items;
    int64_t most = 1;
    for (int i = 0; i < columns; i++)
        most = MAX(most, counts[i]);
    int first = viewport_column(&whole, timeline->viewport.from);
    int last = viewport_column(&whole, timeline->viewport.until - 1);
    int range_first = viewport_column(&whole, ui->at.scope.from);
    int range_last = viewport_column(&whole, MIN(ui->at.scope.until, whole.until) - 1);
    line_add(line, theme->key, first ? " " : "[");
    for (int i = 0; i < columns; i++) {
        int level = counts[i] > 0 ? 1 + (int)(6.99 * sqrt((double)counts[i] / (double)most)) : 0;
        struct style style = ui_has_range(ui) && i >= range_first && i <= range_last
                                 ? theme->warning
                             : i >= first && i <= last ? theme->accent
                                                       : theme->rule;
        if (i == first - 1 || i == last + 1)
            line_add(line, theme->key, i < first ? "[" : "]");
        else
            line_fill(line, style, U'▁' + level, line->cells + 1);
    }
    if (last >= columns - 1)
        line_add(line, theme->key, "]");
}

int overview_rows(const struct timeline *timeline)
{
    return timeline->view.box.height > 3 && timeline->gutter;
}

void timeline_draw_scales(struct timeline *timeline)
{
    const struct view *view = &timeline->view;
    struct line line = {0};
    draw_ruler(timeline, &line);
    line_clear(&line);
    if (overview_rows(timeline)) {
        int64_t span = timeline->viewport.until - timeline->viewport.from;
        line_printf(&line, theme->faint, "  %s",
                    has_clock(view->ui) ? format_duration(span).text : "in order");
        line_resize(&line, timeline->gutter - 1);
        add_activity(timeline, &line);
        paint_line(view->box.y, view->box.x, &line);
    }
    line_free(&line);
}
