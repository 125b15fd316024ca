/* Calls over time, a lane to a thread: its tracks, and keeping up with the other views. */
#include "ui/views/timeline.h"

#include "base/unicode.h"
#include "ui/call_search.h"
#include "ui/page.h"
#include "ui/parts.h"
#include "ui/views/details.h"

#include <math.h>

static const char *lacks(const struct summary *summary)
{
    return summary->call_rows || summary->instants || (summary->lanes.count && summary->duration)
               ? NULL
               : "This trace has no timeline: it does not say when calls were made.";
}

static void find_current(struct timeline *timeline)
{
    for (size_t i = 0; i < timeline->tracks.count; i++)
        if (timeline->tracks.items[i].lane &&
            timeline->tracks.items[i].lane->id == timeline->view.ui->at.lane)
            timeline->current = i;
}

static bool is_wanted(const struct view *view, uint32_t id, const char *name)
{
    const struct thread *thread = db_thread(view->db, id);
    const struct regex *filter = pattern_regex(&view->filter);
    return thread->id && scope_has_thread(&view->ui->at.scope, thread->id) &&
           (passes(filter, name ? name : thread->name) || passes(filter, thread->process));
}

static void add_track(struct timeline *timeline, struct track track, const char *name)
{
    int cells = (int)text_width(text_fit(text_of(name), 100)) +
                2 * (track.lane && track.lane->kind == LANE_OVERLAP);
    *ARRAY_ADD(timeline->tracks) = track;
    timeline->longest_name = MAX(timeline->longest_name, cells);
}

static void load(struct view *view)
{
    struct timeline *timeline = timeline_of(view);
    const struct summary *summary = view->ui->summary;
    size_t counter_count = 0, next = 0;
    const struct counter *counters = query_counters(view->db, &counter_count);
    timeline->tracks.count = timeline->activity.count = timeline->current = 0;
    timeline->patched = (struct viewport){0};
    for (size_t i = 0; i <= summary->lanes.count; i++) {
        const struct lane *lane = i < summary->lanes.count ? &summary->lanes.items[i] : NULL;
        for (; next < counter_count && (!lane || counters[next].thread < lane->thread); next++)
            if (is_wanted(view, counters[next].thread, counters[next].name))
                add_track(timeline, (struct track){.counter = &counters[next]},
                          counters[next].name);
        if (lane && is_wanted(view, lane->thread, NULL))
            add_track(timeline, (struct track){.lane = lane},
                      db_thread(view->db, lane->thread)->name);
    }
    find_current(timeline);
    const struct scope *scope = &view->ui->at.scope;
    if (view->ui->at.window_until || view->ui->has_moved)
        return;
    if (ui_has_range(view->ui))
        ui_set_window(view->ui, scope->from, scope->until - scope->from);
    else if (!summary->output_lines)
        timeline_open_on_work(timeline);
}

static void follow(struct view *view)
{
    enum {
        CONTEXT = 6 /* times the length of a call that was too small to see */
    };
    struct timeline *timeline = timeline_of(view);
    const struct place *at = &view->ui->at;
    find_current(timeline);
    timeline->depth = at->call.depth;
    if (at->window_selection == at->selection || !view->ui->has_moved)
        return;
    timeline_measure(timeline);
    int64_t length = at->call.end - at->call.start, span = span_of(timeline);
    if (at->call.id && (length < span / 16 || (length > span && at->moment == at->call.start)))
        ui_fit_window(view->ui, CONTEXT);
    timeline_reveal(timeline);
}

static void draw(struct view *view)
{
    struct timeline *timeline = timeline_of(view);
    timeline_measure(timeline);
    timeline_arrange(timeline, view->box.height - overview_rows(timeline));
    timeline_draw_scales(timeline);
    timeline_draw_stripes(timeline);
}

static bool find(struct view *view, const struct regex *pattern, int step)
{
    return select_next_match(view->ui, pattern, NULL, step);
}

static void describe(struct view *view, struct page *page)
{
    struct timeline *timeline = timeline_of(view);
    const struct place *at = &view->ui->at;
    if (!timeline->tracks.count || current_lane(timeline)) {
        describe_selection(view->ui, page);
        return;
    }
    const struct counter *counter = timeline->tracks.items[timeline->current].counter;
    double value = NAN;
    query_counter_values(view->db, counter, &(struct viewport){at->moment, at->moment + 1, 1},
                         &value);
    page->title = "Counter";
    page->is_of_moment = true;
    struct line *line = page_add(page, 0);
    line_add(line, theme->strong, counter->name);
    if (!isnan(value))
        line_printf(line, theme->value, " = %.15g", value);
    line_printf(page_add(page, 0), theme->faint, "from %.15g to %.15g over the whole run",
                counter->min, counter->max);
}

static void free_timeline(struct view *view)
{
    struct timeline *timeline = timeline_of(view);
    free(timeline->tracks.items);
    free(timeline->stripes.items);
    free(timeline->cells.items);
    free(timeline->patches.items);
    free(timeline->activity.items);
}

const struct view_type timeline_view = {
    .name = "Timeline",
    .size = sizeof(struct timeline),
    .keys = timeline_keys,
    .above = &output_view,
    .has_details = true,
    .has_filter = true,
    .draws_title = true,
    .lacks = lacks,
    .load = load,
    .follow = follow,
    .draw = draw,
    .find = find,
    .describe = describe,
    .mouse = timeline_mouse,
    .free = free_timeline,
};
