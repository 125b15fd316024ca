/* Which tracks are on screen, and how many rows each gets. Only those are read. */
#include "ui/parts.h"
#include "ui/views/timeline.h"

void timeline_measure(struct timeline *timeline)
{
    const struct ui *ui = timeline->view.ui;
    int width = timeline->view.box.width;
    timeline->gutter = width < 40 ? 0 : width < 100 ? 12 : MIN(width / 7, 26);
    if (timeline->gutter > 12 && timeline->tracks.count == 1)
        timeline->gutter = 12;
    timeline->viewport = (struct viewport){
        .from = ui->at.window_from,
        .until = ui->at.window_until ? ui->at.window_until : MAX(ui->summary->duration, 1),
        .columns = MAX(width - timeline->gutter - 1, 1),
    };
}

static bool has_instants(struct timeline *timeline, uint32_t lane)
{
    struct instant instant = {0};
    const struct viewport *viewport = &timeline->viewport;
    bool has = timeline->view.ui->summary->instants &&
               query_instant_from(timeline->view.db, lane, viewport->from, false, &instant) &&
               instant.time <= viewport->until;
    instant_free(&instant);
    return has;
}

/* It must be cheap, since it is asked of every track. */
static bool may_be_active(const struct timeline *timeline, size_t track)
{
    const struct lane *lane = timeline->tracks.items[track].lane;
    return !lane || track == timeline->current ||
           (lane->start <= timeline->viewport.until && lane->end >= timeline->viewport.from);
}

bool track_is_active(struct timeline *timeline, size_t track)
{
    const struct lane *lane = timeline->tracks.items[track].lane;
    if (!may_be_active(timeline, track))
        return false;
    if (!lane || track == timeline->current)
        return true;
    struct db *db = timeline->view.db;
    const struct viewport *viewport = &timeline->viewport;
    struct call call;
    int64_t next = query_first_call_from(db, lane->id, viewport->from);
    return (next < lane->first_call + lane->call_count && query_call(db, next, &call) &&
            call.start <= viewport->until) ||
           query_call_at(db, lane->id, viewport->from, 0, &call) ||
           has_instants(timeline, lane->id);
}

static bool row_is_empty(const struct cell *cells, int columns)
{
    for (int i = 0; i < columns; i++)
        if (cells[i].call || cells[i].density)
            return false;
    return true;
}

static int choose_first_depth(struct timeline *timeline, const struct lane *lane, int rows)
{
    const struct call *call = &timeline->view.ui->at.call;
    if (!call->id || call->lane != lane->id)
        return 0;
    int beyond = MIN(rows / 3, lane->depths - 1 - call->depth);
    if (!call->descendants)
        beyond = 0;
    int least = MAX(call->depth + beyond - rows + 1, 0), most = MAX(call->depth - rows / 3, least);
    timeline->first_depth = call->depth + beyond < rows ? 0 : timeline->first_depth;
    return timeline->first_depth = MAX(least, MIN(timeline->first_depth, most));
}

static void add_call_stripes(struct timeline *timeline, size_t track, int rows)
{
    const struct lane *lane = timeline->tracks.items[track].lane;
    const struct call *call = &timeline->view.ui->at.call;
    int columns = timeline->viewport.columns;
    int first = track == timeline->current ? choose_first_depth(timeline, lane, rows) : 0;
    int count = MAX(MIN(rows + 1, lane->depths - first), 1);
    size_t start = timeline->cells.count;
    timeline->cells.count += (size_t)count * columns;
    ARRAY_RESERVE(timeline->cells, timeline->cells.count);
    struct cell *cells = timeline->cells.items + start;
    memset(cells, 0, (size_t)count * columns * sizeof *cells);
    query_timeline(timeline->view.db, lane->id, &timeline->viewport, first, count, cells);

    int least = call->id && call->lane == lane->id ? call->depth - first + 1 : 1;
    while (count > MAX(least, 1) && row_is_empty(cells + (count - 1) * columns, columns))
        count--;
    for (int i = 0; i < MIN(count, rows); i++)
        *ARRAY_ADD(timeline->stripes) = (struct stripe){
            .track = track,
            .depth = first + i,
            .cells = start + (size_t)i * columns,
            .above = i ? 0 : first,
            .deeper = i == rows - 1 && count > rows,
        };
}

/* Gives how many rows it took. */
static int add_track(struct timeline *timeline, size_t track, int rows)
{
    const struct lane *lane = timeline->tracks.items[track].lane;
    size_t before = timeline->stripes.count;
    bool instants = lane && (rows > 1 || !lane->call_count) && has_instants(timeline, lane->id);
    if (lane && (lane->call_count || !instants))
        add_call_stripes(timeline, track, rows - instants);
    if (!lane || instants)
        *ARRAY_ADD(timeline->stripes) =
            (struct stripe){.track = track, .kind = lane ? STRIPE_INSTANTS : STRIPE_COUNTER};
    return (int)(timeline->stripes.count - before);
}

struct neighbours {
    ARRAY(size_t) tracks; /* the nearest first */
    size_t more;          /* beyond those, roughly */
};

static struct neighbours find_neighbours(struct timeline *timeline, int step, int most)
{
    enum {
        MOST_LOOKS = 300
    };
    struct neighbours found = {0};
    int looks = 0;
    for (size_t i = timeline->current + step; i < timeline->tracks.count; i += step) {
        if (!may_be_active(timeline, i))
            continue;
        if ((int)found.tracks.count >= most || ++looks > MOST_LOOKS)
            found.more++;
        else if (track_is_active(timeline, i))
            *ARRAY_ADD(found.tracks) = i;
    }
    return found;
}

static int compare_stripes(const void *left, const void *right)
{
    const struct stripe *a = left, *b = right;
    return a->track != b->track ? COMPARE(a->track, b->track)
           : a->kind != b->kind ? COMPARE(a->kind, b->kind)
                                : COMPARE(a->depth, b->depth);
}

/* The rows that a track could use, as far as is known without reading it. */
static int appetite(const struct timeline *timeline, size_t track, int most)
{
    const struct lane *lane = timeline->tracks.items[track].lane;
    return lane ? MAX(MIN(lane->depths, most), 1) : 1;
}

/* Shares rows among the tracks around the current one, staying with those shown last time. */
static void add_neighbours(struct timeline *timeline, const struct neighbours *above,
                           const struct neighbours *below, int rows)
{
    int all = (int)(above->tracks.count + below->tracks.count), share = rows > 2 ? 2 : 1;
    int left = rows, ups = 0, downs = 0;
    int kept_for_below = below->tracks.count && rows > 1 ? 1 : 0;
    for (; ups < (int)above->tracks.count && left > kept_for_below; ups++) {
        if (ups && above->tracks.items[ups] < timeline->top)
            break;
        left -= appetite(timeline, above->tracks.items[ups], share);
    }
    for (; downs < (int)below->tracks.count && left > 0; downs++)
        left -= appetite(timeline, below->tracks.items[downs], share);
    for (; ups + downs < all && left > 0; ups++)
        left -= appetite(timeline, above->tracks.items[ups], share);

    timeline->top = ups ? above->tracks.items[ups - 1] : timeline->current;
    timeline->tracks_above = above->tracks.count - ups + above->more;
    timeline->tracks_below = below->tracks.count - downs + below->more;
    int wanted = 0;
    for (int i = 0; i < ups + downs; i++)
        wanted += appetite(timeline,
                           i < ups ? above->tracks.items[i] : below->tracks.items[i - ups], share);
    for (int i = 0, waiting = ups + downs; waiting; i++, waiting--) {
        size_t track = i < ups ? above->tracks.items[i] : below->tracks.items[i - ups];
        wanted -= appetite(timeline, track, share);
        int most = MAX(MIN(rows - wanted, MAX(rows / waiting, share) * 2), 1);
        rows -= rows > 0 ? add_track(timeline, track, most) : 0;
    }
}

void timeline_arrange(struct timeline *timeline, int rows)
{
    timeline->stripes.count = timeline->cells.count = 0;
    timeline->tracks_above = timeline->tracks_below = 0;
    if (!timeline->tracks.count || rows < 1)
        return;
    struct neighbours above = find_neighbours(timeline, -1, rows);
    struct neighbours below = find_neighbours(timeline, 1, rows);
    int others = (int)(above.tracks.count + below.tracks.count);
    rows -= add_track(timeline, timeline->current, rows - MIN(others * 2, rows / 3));
    add_neighbours(timeline, &above, &below, rows);
    sort_items(timeline->stripes.items, timeline->stripes.count, sizeof(struct stripe),
               compare_stripes);
    free(above.tracks.items);
    free(below.tracks.items);
}
