/* The run call by call. Under a filter it is a flat list of the calls that pass. */
#include "base/unicode.h"
#include "query/search.h"
#include "ui/call_search.h"
#include "ui/list.h"
#include "ui/outside.h"
#include "ui/parts.h"
#include "ui/views/outline.h"

enum {
    AMOUNT_CELLS = 9
};

struct calls {
    struct view view;
    struct outline outline;
    bool is_flat;
    bool *wanted;   /* the functions of the flat list; NULL if none passes */
    int base_depth; /* the levels of indentation that are left out */
};

static struct calls *calls_of(struct view *view)
{
    return (struct calls *)view;
}

static const char *lacks(const struct summary *summary)
{
    return summary->call_rows ? NULL : "This trace holds no single calls.";
}

static bool step_call(struct view *view, struct row *row, int step, bool from_edge)
{
    struct calls *calls = calls_of(view);
    struct call call;
    if (!calls->is_flat)
        return outline_step(&calls->outline, row, step, from_edge);
    int64_t id = !from_edge ? row->id : step > 0 ? 0 : INT64_MAX;
    if (!calls->wanted ||
        !query_find_call(view->db, &view->ui->at.scope, calls->wanted, id, step < 0, &call))
        return false;
    *row = row_of_call(&call);
    return true;
}

static const struct output_fragment *read_line(struct calls *calls, struct row row)
{
    struct output_line *line = &calls->outline.line;
    if (!query_line(calls->view.db, row.id, line))
        return NULL;
    for (size_t i = 0; i < line->fragments.count; i++)
        if (query_shown_call(calls->view.db, line->fragments.items[i].call) == row.call)
            return &line->fragments.items[i];
    return line->fragments.items;
}

static void moved(struct view *view)
{
    struct ui *ui = view->ui;
    struct row row = view->list.cursor;
    struct call call;
    if (row.kind == OUTLINE_LINE) {
        const struct output_fragment *fragment = read_line(calls_of(view), row);
        ui_select(ui, view, row.call, fragment ? fragment->time : 0);
        ui->at.line = row.id;
        if (fragment)
            ui->at.top =
                (struct stack_moment){row.call, fragment->time, fragment->offset ? 0 : row.id, 0};
        ui->at.lane = (uint32_t)row.lane;
    } else if (row.kind == OUTLINE_LANE
                   ? query_call_near(view->db, (uint32_t)row.id, ui->at.scope.from, 0, &call)
                   : query_call(view->db, row.id, &call)) {
        ui_select(ui, view, call.id, call.start);
    }
}

static void follow(struct view *view)
{
    struct calls *calls = calls_of(view);
    const struct place *at = &view->ui->at;
    struct call call = at->call;
    if (!call.id && !(at->lane && query_call_near(view->db, at->lane, at->moment, 0, &call)))
        return;
    struct row row = row_of_call(&call);
    if (calls->is_flat) {
        row.id--;
        if (step_call(view, &row, 1, false))
            list_go(view, row);
    } else if (outline_holds(&calls->outline, &call)) {
        list_go(view, row);
        while (outline_parent(&calls->outline, &row))
            outline_set_open(&calls->outline, row, true);
        list_changed(view);
    }
}

static void load(struct view *view)
{
    struct calls *calls = calls_of(view);
    calls->outline.ui = view->ui;
    calls->is_flat = view->filter.typed || view->ui->at.scope.function;
    free(calls->wanted);
    calls->wanted = calls->is_flat ? match_functions(view->ui, pattern_regex(&view->filter),
                                                     view->ui->at.scope.function)
                                   : NULL;
    view->list.has_cursor = false;
    follow(view);
    list_settle(view);
    if (view->list.has_cursor && view->list.cursor.id != view->ui->at.call.id)
        moved(view);
}

/* Finer than elsewhere, where calls come thick and fast. */
static struct label start_label(const struct ui *ui, int64_t time)
{
    int64_t step = MAX(ui->summary->duration / ui->summary->call_rows, MICROSECOND);
    return step < MIN(ui->summary->duration / 1000, MILLISECOND) ? format_moment(time, step)
                                                                 : moment_label(ui, time);
}

static void add_gutter(struct view *view, int64_t time, const char *amount, struct line *line)
{
    const struct ui *ui = view->ui;
    if (has_clock(ui) && view->box.width >= 70)
        line_add_right(line, theme->faint, start_label(ui, time).text,
                       (int)strlen(start_label(ui, ui->summary->duration).text));
    if (has_amounts(ui) && view->box.width >= 40)
        line_add_right(line, theme->plain, amount, AMOUNT_CELLS + 1);
    line_add(line, theme->plain, line->cells ? "  " : "");
}

static void add_level(struct calls *calls, int depth, const char *marker, struct line *line)
{
    add_indent(line, depth, calls->base_depth, calls->view.box.width);
    line_add(line, theme->accent, marker);
}

static const char *fold_marker(struct calls *calls, struct row row)
{
    return outline_is_open(&calls->outline, row) ? "▾ " : "▸ ";
}

static bool has_rows_inside(struct view *view, const struct call *call)
{
    struct call child;
    return query_first_child(view->db, call, &child) ||
           (view->ui->summary->output_lines && query_line_of_call(view->db, call));
}

static void format_lane(struct view *view, struct row row, struct line *line)
{
    const struct lane *lane = db_lane(view->db, row.id);
    const struct thread *thread = db_thread(view->db, lane->thread);
    line_add(line, theme->accent, fold_marker(calls_of(view), row));
    line_add(line, theme->key, thread->name);
    if (lane->kind == LANE_OVERLAP)
        line_add(line, theme->accent, " (overlapping)");
    if (*thread->process && strcmp(thread->process, thread->name))
        line_printf(line, theme->faint, "   %s", thread->process);
}

static void format_line(struct view *view, struct row row, int width, struct line *line)
{
    struct calls *calls = calls_of(view);
    const struct output_fragment *fragment = read_line(calls, row);
    const struct output_line *output = &calls->outline.line;
    struct call call = {.depth = -1};
    if (!fragment || (row.call && !query_call(view->db, row.call, &call)))
        return;
    add_gutter(view, fragment->time, "", line);
    add_level(calls, call.depth + 1, "", line);
    line_add(line, output->stream == STREAM_STDERR ? theme->failure : theme->good, "▌ ");
    line->hang = line->cells;
    if (!is_console(output->stream))
        line_printf(line, theme->faint, "%s: ", base_name(db_stream(view->db, output->stream)));
    for (size_t i = 0; i < output->segments.count && line->cells <= line_limit(line, width); i++) {
        const struct output_segment *segment = &output->segments.items[i];
        bool is_own =
            query_shown_call(view->db, output->fragments.items[segment->fragment].call) == row.call;
        struct style style = is_own ? segment->style : theme->faint;
        struct text rest = text_fit(
            (struct text){output->text.data + segment->offset, segment->size}, LONGEST_VALUE);
        for (const char *tab; (tab = text_find(rest, TEXT("\t")));
             rest = text_between(tab + 1, rest.data + rest.size)) {
            line_add_text(line, style, text_between(rest.data, tab));
            line_add(line, style, "  ");
        }
        line_add_text(line, style, rest);
    }
}

static void format_repeat(struct view *view, struct row row, const struct call *call, int width,
                          struct line *line)
{
    struct calls *calls = calls_of(view);
    struct repeat repeat = outline_repeat(&calls->outline, call);
    bool is_known = repeat.total != UNKNOWN && view->ui->at.scope.measure == MEASURE_WALL;
    add_gutter(view, call->start, is_known ? format_duration(repeat.total).text : "", line);
    add_level(calls, call->depth, fold_marker(calls, row), line);
    struct label count = format_count(repeat.count);
    add_last_name(view->ui, line, call->function, width - 2 - (int)strlen(count.text));
    line_printf(line, theme->key, " ×%s", count.text);
}

static void format(struct view *view, struct row row, int width, struct line *line)
{
    struct calls *calls = calls_of(view);
    struct call call;
    if (row.kind == OUTLINE_LANE) {
        format_lane(view, row, line);
    } else if (row.kind == OUTLINE_LINE) {
        format_line(view, row, width, line);
    } else if (!query_call(view->db, row.id, &call)) {
        return;
    } else if (row.kind == OUTLINE_REPEAT) {
        format_repeat(view, row, &call, width, line);
    } else {
        add_gutter(view, call.start, call_amount_label(view->ui, &call).text, line);
        if (!calls->is_flat)
            add_level(calls, call.depth,
                      has_rows_inside(view, &call) ? fold_marker(calls, row) : "  ", line);
        add_call(view->ui, line, &call, width);
    }
}

static void draw(struct view *view)
{
    struct calls *calls = calls_of(view);
    const struct call *call = &view->ui->at.call;
    calls->base_depth = keep_depth_in_sight(calls->base_depth, call->depth, view->box.width / 6);
    if (view->list.has_cursor && call->id && !(call->flags & CALL_UNCOUNTED))
        line_printf(&view->note, theme->faint, "%s of %s", format_count(call->id).text,
                    format_count(view->ui->summary->call_rows).text);
}

static bool can_fold(struct view *view, struct row row)
{
    struct call call;
    if (!view->list.has_cursor || calls_of(view)->is_flat || row.kind == OUTLINE_LINE)
        return false;
    return row.kind != OUTLINE_CALL ||
           (query_call(view->db, row.id, &call) && has_rows_inside(view, &call));
}

static void fold(struct view *view, int step)
{
    struct outline *outline = &calls_of(view)->outline;
    struct row row = view->list.cursor;
    if (can_fold(view, row) && outline_is_open(outline, row) != (step > 0)) {
        outline_set_open(outline, row, step > 0);
        list_changed(view);
    } else if (step > 0 && can_fold(view, row)) {
        list_move(view, 1);
    } else if (step < 0 && view->list.has_cursor && !calls_of(view)->is_flat &&
               outline_parent(outline, &row) && outline_is_in_run(outline, row)) {
        list_go(view, row);
        moved(view);
    }
}

static void fold_all(struct view *view, int step)
{
    struct outline *outline = &calls_of(view)->outline;
    map_clear(&outline->turned);
    outline->calls_are_shut = step > 0;
    follow(view);
    list_changed(view);
}

static void move_by_sibling(struct view *view, int step)
{
    struct call call = view->ui->at.call;
    if (call.id &&
        (step > 0 ? query_next_sibling : query_previous_sibling)(view->db, &call, &call) &&
        outline_holds(&calls_of(view)->outline, &call))
        ui_select(view->ui, NULL, call.id, call.start);
}

static bool find(struct view *view, const struct regex *pattern, int step)
{
    return select_next_match(view->ui, pattern, calls_of(view)->wanted, step);
}

static void free_calls(struct view *view)
{
    outline_free(&calls_of(view)->outline);
    free(calls_of(view)->wanted);
}

static const struct binding keys[] = {
    {"Enter", NULL, list_go_to_timeline, "Go to this call on the timeline", "timeline"},
    {"Left h", "Right l", fold, "Fold or go to the caller; unfold", "fold"},
    {"+ =", "- _", fold_all, "Unfold all, or fold all but the way here", NULL},
    {"K", "J", move_by_sibling, "Step over, to the previous or next sibling", NULL},
    {0},
};

const struct view_type calls_view = {
    .name = "Calls",
    .size = sizeof(struct calls),
    .keys = keys,
    .list = &(const struct list_type){.format = format, .step = step_call, .moved = moved},
    .has_details = true,
    .has_filter = true,
    .lacks = lacks,
    .load = load,
    .follow = follow,
    .draw = draw,
    .copy = copy_stack,
    .find = find,
    .free = free_calls,
};
