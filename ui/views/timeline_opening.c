/* A stray event, or samples on another clock, can leave the work in a sliver of the timeline. */
#include "ui/views/timeline.h"

enum {
    COLUMNS = 128,
    LEAST_GAP = COLUMNS * 3 / 4,
    MOST_LANES = 256,
    MOST_ZOOMS = 8
};

struct survey {
    bool is_busy[COLUMNS], has_bar[COLUMNS];
    int first, last; /* of the busy columns, among those asked for; first > last if none */
};

static void survey(struct timeline *timeline, const struct viewport *viewport, int from, int until,
                   struct survey *found)
{
    struct cell row[COLUMNS];
    *found = (struct survey){.first = COLUMNS, .last = -1};
    for (size_t i = 0; i < timeline->tracks.count; i++) {
        const struct lane *lane = timeline->tracks.items[i].lane;
        if (lane)
            query_timeline(timeline->view.db, lane->id, viewport, NULL, 0, 1, row);
        for (int column = 0; lane && column < COLUMNS; column++) {
            found->has_bar[column] |= row[column].call != 0;
            found->is_busy[column] |= row[column].call || row[column].density;
        }
    }
    for (int column = from; column < until; column++) {
        found->first = found->is_busy[column] ? MIN(found->first, column) : found->first;
        found->last = found->is_busy[column] ? column : found->last;
    }
}

static void narrow(struct viewport *viewport, const struct survey *found)
{
    struct viewport wide = *viewport;
    viewport->from = viewport_time(&wide, found->first);
    viewport->until = MIN(viewport_time(&wide, found->last + 1), wide.until);
}

/* Whether all but the column at one end lies beyond a wide gap, and has most of the calls. */
static bool leave_out_end(struct timeline *timeline, struct viewport *viewport, bool is_early)
{
    struct survey found;
    int64_t starts[COLUMNS], rest = 0;
    int end = is_early ? 0 : COLUMNS - 1;
    survey(timeline, viewport, is_early, COLUMNS - !is_early, &found);
    if (found.first > found.last || found.has_bar[end] ||
        (is_early ? found.first : end - found.last) < LEAST_GAP)
        return false;
    query_activity(timeline->view.db, &timeline->view.ui->at.scope, viewport, starts);
    for (int column = found.first; column <= found.last; column++)
        rest += starts[column];
    if (starts[end] > rest)
        return false;
    narrow(viewport, &found);
    return true;
}

/* The call that we selected for a start may be one of the strays. */
static void select_work(struct timeline *timeline, const struct viewport *viewport)
{
    struct ui *ui = timeline->view.ui;
    struct call first = {.start = INT64_MAX}, call;
    if (ui->has_moved || (ui->at.call.end >= viewport->from && ui->at.call.start < viewport->until))
        return;
    for (size_t i = 0; i < timeline->tracks.count; i++) {
        const struct lane *lane = timeline->tracks.items[i].lane;
        if (lane &&
            query_call(ui->db, query_first_call_from(ui->db, lane->id, viewport->from), &call) &&
            call.lane == lane->id && call.start < MIN(first.start, viewport->until))
            first = call;
    }
    if (first.id)
        ui_select(ui, NULL, first.id, first.start);
    ui->has_moved = false;
}

void timeline_open_on_work(struct timeline *timeline)
{
    struct ui *ui = timeline->view.ui;
    struct viewport viewport = {0, ui->summary->duration, COLUMNS};
    if (timeline->tracks.count > MOST_LANES || viewport.until < COLUMNS ||
        (!leave_out_end(timeline, &viewport, true) && !leave_out_end(timeline, &viewport, false)))
        return;
    /* Between two clocks the gap may be years, and the work far less than a column. */
    for (int zooms = 0; zooms < MOST_ZOOMS && viewport.until - viewport.from >= COLUMNS; zooms++) {
        struct survey found;
        survey(timeline, &viewport, 0, COLUMNS, &found);
        if (found.first > found.last)
            break;
        narrow(&viewport, &found);
    }
    select_work(timeline, &viewport);
    ui_set_window(ui, viewport.from, viewport.until - viewport.from);
}
