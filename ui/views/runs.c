/* Requests, jobs and tests: those that failed, and then the slowest. Picking one narrows every
 * view to it. */
#include "analysis/runs.h"
#include "base/map.h"
#include "ui/list.h"
#include "ui/parts.h"
#include "ui/runs.h"

enum {
    TOTAL_CELLS = 9,
    METER_CELLS = 8,
    CALLS_CELLS = 8,
    WIDE = 60,
    WIDE_FOR_METER = 96,
    RUNS_FOR_SCALE = 100, /* the longest ones, among which the greatest amount is sought */
    ENDING_CELLS = sizeof "failed 500"
};

struct runs {
    struct view view;
    struct run_list ids;
    struct run run; /* the one last read */
    int64_t greatest;
    size_t failures;
};

static struct runs *runs_of(struct view *view)
{
    return (struct runs *)view;
}

static const char *lacks(const struct summary *summary)
{
    return summary->runs ? NULL : "This trace marks no runs. A rule can; see tracetui-rules(5).";
}

static const struct run *read_run(struct view *view, int64_t index)
{
    struct runs *runs = runs_of(view);
    return index < (int64_t)runs->ids.count &&
                   query_run(view->db, runs->ids.items[index], &runs->run)
               ? &runs->run
               : NULL;
}

/* A request takes its time while it awaits too, when none of its calls is running. */
static int64_t amount_of(const struct ui *ui, const struct run *run)
{
    enum measure measure = ui->at.scope.measure;
    return measure == MEASURE_WALL && run->total[measure] != UNKNOWN ? run->end - run->start
                                                                     : run->total[measure];
}

static void moved(struct view *view)
{
    const struct run *run = read_run(view, view->list.cursor.id);
    if (run)
        ui_select_run(view->ui, view, run->id);
}

static void put_failures_first(struct runs *runs)
{
    struct run_list failed = {0}, rest = {0};
    struct map is_failed = {0};
    query_failed_runs(runs->view.db, &failed);
    for (size_t i = 0; i < failed.count; i++)
        *map_at(&is_failed, (uint64_t)failed.items[i]) = 1;
    runs->failures = 0;
    for (size_t i = 0; i < runs->ids.count; i++)
        if (map_get(&is_failed, (uint64_t)runs->ids.items[i]))
            runs->ids.items[runs->failures++] = runs->ids.items[i];
        else
            *ARRAY_ADD(rest) = runs->ids.items[i];
    for (size_t i = 0; i < rest.count; i++)
        runs->ids.items[runs->failures + i] = rest.items[i];
    map_free(&is_failed);
    free(failed.items);
    free(rest.items);
}

static void load(struct view *view)
{
    struct runs *runs = runs_of(view);
    struct scope scope = view->ui->at.scope;
    int64_t picked = scope.run;
    if (picked) /* the others must stay within reach */
        scope =
            (struct scope){.until = INT64_MAX, .threads = scope.threads, .measure = scope.measure};
    query_runs(view->db, &scope, &runs->ids);
    runs->greatest = 0;
    for (int64_t i = 0; i < RUNS_FOR_SCALE && read_run(view, i); i++)
        runs->greatest = MAX(runs->greatest, amount_of(view->ui, &runs->run));
    put_failures_first(runs);
    size_t kept = 0;
    for (size_t i = 0; i < runs->ids.count && !ui_should_stop(view->ui); i++) {
        if (view->filter.typed && !(read_run(view, (int64_t)i) &&
                                    passes(&view->filter.regex, buffer_string(&runs->run.name))))
            continue;
        if (runs->ids.items[i] == picked)
            list_go(view, (struct row){.id = (int64_t)kept});
        runs->ids.items[kept++] = runs->ids.items[i];
    }
    runs->ids.count = kept;
    view->list.count = (int64_t)kept;
    list_settle(view);
    moved(view);
}

static void add_ending(struct view *view, int64_t run, struct line *line)
{
    struct run_ending ending = query_run_ending(view->db, run);
    bool is_ok = text_equal(ending.outcome, TEXT("ok"));
    struct style style = is_ok                                        ? theme->faint
                         : text_equal(ending.outcome, TEXT("failed")) ? theme->failure
                                                                      : theme->warning;
    int end = line->cells + ENDING_CELLS;
    bool shows_status = ending.status.size && (is_ok || is_digit(*ending.status.data));
    if (!is_ok || !shows_status)
        line_printf(line, style, "%.*s%s", TEXT_ARGS(ending.outcome), shows_status ? " " : "");
    if (shows_status)
        line_add_text(line, style, ending.status);
    line_fill(line, theme->plain, ' ', MAX(end, line->cells + 1));
}

static int start_cells(const struct ui *ui)
{
    return has_clock(ui) ? MAX((int)strlen(moment_label(ui, ui->summary->duration).text), 5) + 2
                         : 0;
}

/* With the space before it. */
static int meter_cells(int width)
{
    return width >= WIDE_FOR_METER ? 1 + METER_CELLS : 0;
}

static void heading(struct view *view, int width, struct line *line)
{
    enum measure measure = view->ui->at.scope.measure;
    line_add_right(line, theme->faint, measure == MEASURE_WALL ? "duration" : measure_name(measure),
                   TOTAL_CELLS);
    if (width >= WIDE) {
        line_add_right(line, theme->faint, "calls", meter_cells(width) + CALLS_CELLS);
        line_add_right(line, theme->faint, "start", start_cells(view->ui));
    }
    line_printf(line, theme->faint, "  %-*srun", ENDING_CELLS, "outcome");
}

static void format(struct view *view, struct row row, int width, struct line *line)
{
    const struct ui *ui = view->ui;
    const struct run *run = read_run(view, row.id);
    if (!run)
        return;
    int64_t total = amount_of(ui, run);
    line_add_right(line, theme->strong, amount_label(ui, total).text, TOTAL_CELLS);
    if (meter_cells(width)) {
        line_add(line, theme->plain, " ");
        add_meter(line, total, runs_of(view)->greatest, METER_CELLS);
    }
    if (width >= WIDE) {
        line_add_right(line, theme->faint, format_short_count(run->calls).text, CALLS_CELLS);
        line_add_right(line, theme->faint, moment_label(ui, run->start).text, start_cells(ui));
    }
    line_add(line, theme->plain, "  ");
    add_ending(view, run->id, line);
    line->hang = line->cells;
    add_shortened(line, run->id == ui->at.scope.run ? theme->range : theme->plain,
                  buffer_string(&runs_of(view)->run.name), line_limit(line, width) - line->cells);
}

static void pick(struct view *view, int step UNUSED)
{
    struct ui *ui = view->ui;
    const struct run *run = read_run(view, view->list.cursor.id);
    if (!run)
        return;
    moved(view);
    ui_go_to_selection(ui);
    ui_narrow_to_run(ui, run->id);
}

static void draw(struct view *view)
{
    if (runs_of(view)->failures)
        line_printf(&view->note, theme->failure, "%s failed   ",
                    format_count((int64_t)runs_of(view)->failures).text);
    list_note_position(view);
}

static void free_runs(struct view *view)
{
    free(runs_of(view)->ids.items);
    buffer_free(&runs_of(view)->run.name);
}

static const struct binding keys[] = {
    {"Enter", NULL, pick, "Narrow every view to this run, and go to its raise", "narrow to it"},
    {0},
};

const struct view_type runs_view = {
    .name = "Runs",
    .size = sizeof(struct runs),
    .keys = keys,
    .list = &(const struct list_type){.format = format, .heading = heading, .moved = moved},
    .has_details = true,
    .has_filter = true,
    .lacks = lacks,
    .load = load,
    .draw = draw,
    .free = free_runs,
};
