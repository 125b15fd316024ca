/* Moving among calls and through time, by key and by mouse. */
#include "ui/views/timeline.h"

#include <limits.h>

void timeline_reveal(struct timeline *timeline)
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

/* Keeps the moment if the call was running then. */
static void choose_call(struct timeline *timeline, const struct call *call, int64_t moment)
{
    bool is_inside = moment >= call->start && moment < call->end;
    ui_select(timeline->view.ui, &timeline->view, call->id, is_inside ? moment : call->start);
    timeline_reveal(timeline);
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
    return (query_call(db, next, child) && child->parent == call->id && !child->is_hidden) ||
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

/* Goes down by first or by last children, as far as the depth that the user chose. */
static void descend(struct timeline *timeline, struct call *call, bool by_last)
{
    struct db *db = timeline->view.db;
    if (by_last && call->depth < timeline->depth &&
        query_call(db, query_shown_call(db, call->id + call->descendants), call))
        while (call->depth > timeline->depth && query_call(db, call->parent, call))
            continue;
    while (call->depth < timeline->depth && query_first_child(db, call, call))
        continue;
}

/* The sibling, or past the last one the nearest cousin. */
static bool find_neighbour(struct timeline *timeline, struct call *call, int step)
{
    struct db *db = timeline->view.db;
    while (!(step > 0 ? query_next_sibling : query_previous_sibling)(db, call, call))
        if (!call->parent || !query_call(db, call->parent, call))
            return false;
    descend(timeline, call, step < 0);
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
        timeline_reveal(timeline_of(view));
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
        timeline_reveal(timeline);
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
    descend(timeline, &call, false);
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

bool timeline_mouse(struct view *view, const struct event *event)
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

const struct binding timeline_keys[] = {
    {"+ =", "- _", zoom, "Zoom in or out", "zoom"},
    {"Left h", "Right l", move_sideways, "Go to the previous or next call", "calls"},
    {"Up k", "Down j", move_by_level, "Go to the caller or a callee, or on to a lane", NULL},
    {"K", "J", move_by_track, "Go to the lane above or below", NULL},
    {"PgUp", "PgDn Space", move_by_page, "Move by several lanes", NULL},
    {"Home g", "End G", move_to_edge, "Go to the lane's first or last call", NULL},
    {"H Shift-Left", "L Shift-Right", pan, "Pan", NULL},
    {",", ".", move_by_instant, "Go to the previous or next instant", NULL},
    {"Enter", NULL, fit_call, "Zoom to the selected call", NULL},
    {"a", NULL, fit_all, "Zoom to the range, or to the whole run", "all"},
    {"M", NULL, mark_window, "Narrow every view to the time on screen", "mark"},
    {0},
};
