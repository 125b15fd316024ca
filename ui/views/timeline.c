/* Calls over time, a lane to a thread: the tracks, and moving among them. */
#include "ui/views/timeline.h"

#include "ui/call_search.h"
#include "ui/page.h"
#include "ui/parts.h"
#include "ui/views/details.h"

#include <limits.h>
#include <math.h>

static struct timeline *timeline_of(struct view *view)
{
    return (struct timeline *)view;
}

static const char *lacks(const struct summary *summary)
{
    return summary->call_rows || summary->instants || (summary->lanes.count && summary->duration)
               ? NULL
               : "This trace has no timeline: it does not say when calls were made.";
}

static const struct lane *current_lane(const struct timeline *timeline)
{
    return timeline->tracks.count ? timeline->tracks.items[timeline->current].lane : NULL;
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
    const regex_t *filter = pattern_regex(&view->filter);
    return thread->id && scope_has_thread(&view->ui->at.scope, thread->id) &&
           (passes(filter, name ? name : thread->name) || passes(filter, thread->process));
}

static void load(struct view *view)
{
    struct timeline *timeline = timeline_of(view);
    const struct summary *summary = view->ui->summary;
    size_t counter_count = 0, next = 0;
    const struct counter *counters = query_counters(view->db, &counter_count);
    timeline->tracks.count = timeline->activity.count = timeline->current = 0;
    for (size_t i = 0; i <= summary->lanes.count; i++) {
        const struct lane *lane = i < summary->lanes.count ? &summary->lanes.items[i] : NULL;
        for (; next < counter_count && (!lane || counters[next].thread < lane->thread); next++)
            if (is_wanted(view, counters[next].thread, counters[next].name))
                *ARRAY_ADD(timeline->tracks) = (struct track){.counter = &counters[next]};
        if (lane && is_wanted(view, lane->thread, NULL))
            *ARRAY_ADD(timeline->tracks) = (struct track){.lane = lane};
    }
    find_current(timeline);
    const struct scope *scope = &view->ui->at.scope;
    if (!view->ui->at.window_until && ui_has_range(view->ui) &&
        view->ui->at.selection == FIRST_SELECTION)
        ui_set_window(view->ui, scope->from, scope->until - scope->from);
}

static int64_t span_of(const struct timeline *timeline)
{
    return timeline->viewport.until - timeline->viewport.from;
}

/* Pans to the selection if it is out of sight. */
static void reveal(struct timeline *timeline)
{
    struct ui *ui = timeline->view.ui;
    const struct place *at = &ui->at;
    timeline_measure(timeline);
    int64_t from = timeline->viewport.from, span = span_of(timeline);
    int64_t length = at->moment == at->call.start ? at->call.end - at->call.start : 0;
    length = length > span ? 0 : length;
    if (at->moment < from || at->moment + length > from + span || at->moment == from + span)
        from = at->moment - (span - length) / 2;
    ui_set_window(ui, from, span);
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
    if (at->window_selection == at->selection || at->selection == FIRST_SELECTION)
        return;
    timeline_measure(timeline);
    int64_t length = at->call.end - at->call.start, span = span_of(timeline);
    if (at->call.id && (length < span / 16 || (length > span && at->moment == at->call.start)))
        ui_fit_window(view->ui, CONTEXT);
    reveal(timeline);
}

static void draw(struct view *view)
{
    struct timeline *timeline = timeline_of(view);
    timeline_measure(timeline);
    timeline_arrange(timeline, view->box.height - overview_rows(timeline));
    timeline_draw_scales(timeline);
    timeline_draw_stripes(timeline);
}

/* Keeps the moment if the call was running then. */
static void choose_call(struct timeline *timeline, const struct call *call, int64_t moment)
{
    bool is_inside = moment >= call->start && moment < call->end;
    ui_select(timeline->view.ui, &timeline->view, call->id, is_inside ? moment : call->start);
    reveal(timeline);
}

/* Selects what the current track has at that time, or else near it on screen. */
static void choose_at(struct timeline *timeline, int64_t time, int depth)
{
    struct ui *ui = timeline->view.ui;
    const struct lane *lane = current_lane(timeline);
    struct call call;
    timeline_measure(timeline);
    if (lane && query_call_near(ui->db, lane->id, time, depth, &call) &&
        call.end >= timeline->viewport.from && call.start < timeline->viewport.until) {
        ui_select(ui, &timeline->view, call.id, MAX(call.start, MIN(time, call.end - 1)));
    } else {
        ui_select(ui, &timeline->view, 0, time);
        ui->at.lane = lane ? lane->id : ui->at.lane;
    }
    ui->at.window_selection = ui->at.selection;
}

/* The middle of what shows of the selected call, unless a moment inside it was chosen. */
static int64_t anchor(const struct timeline *timeline)
{
    const struct place *at = &timeline->view.ui->at;
    int64_t from = timeline->viewport.from, until = timeline->viewport.until;
    if (at->call.id && at->moment == at->call.start && at->call.end >= from &&
        at->call.start <= until) {
        from = MAX(from, at->call.start);
        until = MIN(until, at->call.end);
    } else if (at->moment >= from && at->moment <= until) {
        return at->moment;
    }
    return from + (until - from) / 2;
}

static bool change_track(struct timeline *timeline, int step, int depth)
{
    for (size_t i = timeline->current + step; i < timeline->tracks.count; i += step) {
        if (track_is_active(timeline, i)) {
            int64_t time = anchor(timeline);
            timeline->current = i;
            choose_at(timeline, time, depth);
            timeline->depth = timeline->view.ui->at.call.depth;
            return true;
        }
    }
    return false;
}

static void move_by_track(struct view *view, int step)
{
    change_track(timeline_of(view), step, 0);
}

static void move_by_page(struct view *view, int step)
{
    for (int i = MAX(view->box.height / 4, 1); i && change_track(timeline_of(view), step, 0);)
        i--;
}

static bool find_child(struct timeline *timeline, struct call *child)
{
    struct db *db = timeline->view.db;
    const struct place *at = &timeline->view.ui->at;
    const struct call *call = &at->call;
    int64_t time = MAX(at->moment, timeline->viewport.from);
    if (!call->descendants)
        return false;
    if (query_call_at(db, call->lane, time, call->depth + 1, child) && child->parent == call->id)
        return true;
    int64_t next = query_first_call_from(db, call->lane, time);
    if (next <= call->id)
        return query_first_child(db, call, child);
    return (query_call(db, next, child) && child->parent == call->id) ||
           query_last_child(db, call, child);
}

static void move_by_level(struct view *view, int step)
{
    struct timeline *timeline = timeline_of(view);
    const struct place *at = &view->ui->at;
    struct call call;
    if (step > 0 ? find_child(timeline, &call)
                 : at->call.parent && query_call(view->db, at->call.parent, &call)) {
        choose_call(timeline, &call, at->moment);
        timeline->depth = call.depth;
    } else {
        change_track(timeline, step, 0);
    }
}

/* The sibling, or past the last one the nearest cousin. */
static bool find_neighbour(struct timeline *timeline, struct call *call, int step)
{
    struct db *db = timeline->view.db;
    while (!(step > 0 ? query_next_sibling : query_previous_sibling)(db, call, call))
        if (!call->parent || !query_call(db, call->parent, call))
            return false;
    while (call->depth < timeline->depth &&
           (step > 0 ? query_first_child : query_last_child)(db, call, call))
        continue;
    return true;
}

static bool find_call_beside_moment(struct timeline *timeline, struct call *call, int step)
{
    const struct lane *lane = current_lane(timeline);
    struct db *db = timeline->view.db;
    int64_t id = query_first_call_from(db, lane->id, timeline->view.ui->at.moment) - (step < 0);
    return id >= lane->first_call && id < lane->first_call + lane->call_count &&
           query_call(db, id, call) &&
           (!call->depth || query_call_at(db, lane->id, call->start, 0, call));
}

static void move_by_instant(struct view *view, int step)
{
    struct ui *ui = view->ui;
    const struct lane *lane = current_lane(timeline_of(view));
    struct instant instant = {0};
    int64_t next = ui->at.instant + step;
    if (lane && (ui->at.instant
                     ? query_instant(view->db, next, &instant) && instant.lane == lane->id
                     : query_instant_from(view->db, lane->id, ui->at.moment, step < 0, &instant))) {
        ui_select(ui, view, instant.call, instant.time);
        ui->at.instant = instant.id;
        ui->at.lane = lane->id;
        reveal(timeline_of(view));
    } else {
        ui_say(ui, "No %s instant on this lane.", step < 0 ? "earlier" : "later");
    }
    instant_free(&instant);
}

static void move_sideways(struct view *view, int step)
{
    struct timeline *timeline = timeline_of(view);
    struct ui *ui = view->ui;
    const struct lane *lane = current_lane(timeline);
    struct call call = ui->at.call;
    if (!lane) {
        int64_t time =
            ui->at.moment + step * MAX(span_of(timeline) / timeline->viewport.columns, 1);
        ui_select(ui, view, 0, MAX(0, MIN(time, ui->summary->duration)));
        reveal(timeline);
    } else if (!lane->call_count) {
        move_by_instant(view, step);
    } else if (call.id ? find_neighbour(timeline, &call, step)
                       : find_call_beside_moment(timeline, &call, step)) {
        choose_call(timeline, &call, call.start);
    }
}

static void move_to_edge(struct view *view, int step)
{
    struct timeline *timeline = timeline_of(view);
    const struct lane *lane = current_lane(timeline);
    struct call call;
    if (!lane || !lane->call_count ||
        !query_call(view->db, lane->first_call + (step > 0 ? lane->call_count - 1 : 0), &call))
        return;
    while (call.depth < timeline->depth && query_first_child(view->db, &call, &call))
        continue;
    while (call.depth > timeline->depth && query_call(view->db, call.parent, &call))
        continue;
    choose_call(timeline, &call, call.start);
}

/* What the Call pane describes should be on screen. */
static void move_window(struct timeline *timeline, int64_t from, int64_t span)
{
    const struct place *at = &timeline->view.ui->at;
    ui_set_window(timeline->view.ui, from, span);
    timeline_measure(timeline);
    int64_t start = at->call.id ? at->call.start : at->moment;
    int64_t end = at->call.id ? at->call.end : at->moment;
    if (end < at->window_from || start > at->window_until)
        choose_at(timeline, at->window_from + span_of(timeline) / 2, timeline->depth);
}

static void pan(struct view *view, int step)
{
    struct timeline *timeline = timeline_of(view);
    int64_t span = span_of(timeline);
    move_window(timeline, timeline->viewport.from + step * MAX(span / 4, 1), span);
}

static void zoom_around(struct timeline *timeline, int64_t time, double share, int step)
{
    int64_t span = span_of(timeline);
    span = step < 0 ? MAX(span / 2, SHORTEST_WINDOW) : MIN(span, MAX_TIME / 2) * 2;
    move_window(timeline, time - (int64_t)(share * (double)span), span);
}

static void zoom(struct view *view, int step)
{
    zoom_around(timeline_of(view), anchor(timeline_of(view)), 0.5, step);
}

static void fit_call(struct view *view, int step UNUSED)
{
    ui_remember(view->ui);
    ui_fit_window(view->ui, 1);
    if (view->ui->at.view != view->type)
        view->ui->at.view = view->type;
}

static void fit_all(struct view *view, int step UNUSED)
{
    struct ui *ui = view->ui;
    const struct scope *scope = &ui->at.scope;
    int64_t until = MIN(scope->until, ui->summary->duration);
    bool shows_range = ui->at.window_from == scope->from && ui->at.window_until == until;
    ui_remember(ui);
    ui_set_window(ui, scope->from, shows_range ? INT64_MAX : until - scope->from);
}

static void mark_window(struct view *view, int step UNUSED)
{
    ui_narrow(view->ui, timeline_of(view)->viewport.from, timeline_of(view)->viewport.until);
}

static bool find(struct view *view, const regex_t *pattern, int step)
{
    return select_next_match(view->ui, pattern, NULL, step);
}

static void click_stripe(struct timeline *timeline, const struct stripe *stripe, int column)
{
    struct view *view = &timeline->view;
    int64_t time = viewport_time(&timeline->viewport, column);
    int64_t call = stripe->kind ? 0 : timeline->cells.items[stripe->cells + column].call;
    struct call found;
    if (call && call == view->ui->at.call.id && timeline->current == stripe->track) {
        fit_call(view, 1);
        return;
    }
    timeline->current = stripe->track;
    timeline->depth = stripe->depth;
    if (call && query_call(view->db, call, &found))
        choose_call(timeline, &found, MAX(time, found.start + 1));
    else
        choose_at(timeline, time, stripe->kind ? INT_MAX : stripe->depth);
    if (stripe->kind == STRIPE_INSTANTS) {
        view->ui->at.moment = time;
        move_by_instant(view, 1);
    }
}

static bool mouse(struct view *view, const struct event *event)
{
    struct timeline *timeline = timeline_of(view);
    const struct viewport *viewport = &timeline->viewport;
    struct viewport whole = {0, MAX(view->ui->summary->duration, 1), viewport->columns};
    int column = MAX(0, MIN(event->x - timeline->gutter, viewport->columns - 1));
    int row = event->y - overview_rows(timeline), pressed = timeline->pressed_column - 1;
    const struct viewport *scale = row < 0 && event->y >= 0 ? &whole : viewport;
    timeline->pressed_column = event->kind == EVENT_PRESS ? column + 1 : 0;
    if (event->kind == EVENT_WHEEL && event->x < timeline->gutter)
        change_track(timeline, event->step, 0);
    else if (event->kind == EVENT_WHEEL)
        zoom_around(timeline, viewport_time(viewport, column), (double)column / viewport->columns,
                    event->step);
    else if (event->kind != EVENT_RELEASE || pressed < 0)
        return true;
    else if (abs(column - pressed) > 1)
        ui_narrow(view->ui, viewport_time(scale, MIN(column, pressed)),
                  viewport_time(scale, MAX(column, pressed) + 1));
    else if (scale == &whole)
        move_window(timeline, viewport_time(scale, column) - span_of(timeline) / 2,
                    span_of(timeline));
    else if (row >= 0 && row < (int)timeline->stripes.count)
        click_stripe(timeline, &timeline->stripes.items[row], column);
    return true;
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
    query_counter_values(view->db, counter->id, &(struct viewport){at->moment, at->moment + 1, 1},
                         &value);
    page->title = "Counter";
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
    free(timeline->activity.items);
}

static const struct binding keys[] = {
    {"+ =", "- _", zoom, "Zoom in or out", "zoom"},
    {"Left h", "Right l", move_sideways, "Go to the previous or next call", "calls"},
    {"Up k", "Down j", move_by_level, "Go to the caller or a callee, then on to a lane", NULL},
    {"K", "J", move_by_track, "Go to the lane above or below", NULL},
    {"PgUp", "PgDn Space", move_by_page, "Move by several lanes", NULL},
    {"Home g", "End G", move_to_edge, "Go to the lane's first or last call", NULL},
    {"H Shift-Left", "L Shift-Right", pan, "Pan", NULL},
    {",", ".", move_by_instant, "Go to the previous or next instant", NULL},
    {"Enter f", NULL, fit_call, "Zoom to the selected call", NULL},
    {"a", NULL, fit_all, "Zoom to the range, or to the whole run", "all"},
    {"M", NULL, mark_window, "Narrow every view to the time on screen", "mark"},
    {0},
};

const struct view_type timeline_view = {
    .name = "Timeline",
    .size = sizeof(struct timeline),
    .keys = keys,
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
    .mouse = mouse,
    .free = free_timeline,
};
