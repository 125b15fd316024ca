/* Which tracks are on screen, and how many rows each gets. Only those are read. */
#include "query/output.h"
#include "ui/clock.h"
#include "ui/parts.h"
#include "ui/views/timeline.h"

void timeline_measure(struct timeline *timeline)
{
    const struct ui *ui = timeline->view.ui;
    int width = timeline->view.box.width;
    timeline->gutter =
        width < 40 ? 0 : MAX(MIN(MIN(width / 5, 28), timeline->longest_name + 2), 12);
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

/* Idle threads keep their place while there is room, so that the others do not jump about. */
static bool always_shows(const struct timeline *timeline, size_t track)
{
    const struct lane *lane = timeline->tracks.items[track].lane;
    return !lane || track == timeline->current || is_only_logs(timeline->view.ui->summary) ||
           (lane->kind == LANE_MAIN &&
            timeline->tracks.count * 4 <= (size_t)timeline->view.box.height);
}

/* It must be cheap, since it is asked of every track. */
static bool may_be_active(const struct timeline *timeline, size_t track)
{
    const struct lane *lane = timeline->tracks.items[track].lane;
    return always_shows(timeline, track) ||
           (lane->start <= timeline->viewport.until && lane->end >= timeline->viewport.from);
}

bool track_is_active(struct timeline *timeline, size_t track)
{
    const struct lane *lane = timeline->tracks.items[track].lane;
    if (!may_be_active(timeline, track))
        return false;
    if (always_shows(timeline, track))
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

/* A log's lane has no calls, so the columns in which it has lines are shaded. */
static void shade_lines(struct timeline *timeline, uint32_t lane, struct cell *row)
{
    struct db *db = timeline->view.db;
    const struct viewport *viewport = &timeline->viewport;
    struct output_filter filter = {.scope = {.from = viewport->from,
                                             .until = add_clamped(viewport->until, 1),
                                             .only_thread = db_lane(db, lane)->thread}};
    struct output_line line = {0};
    for (int column = 0; column < viewport->columns; column++) {
        int64_t before = query_line_at(db, viewport_time(viewport, column) - 1);
        if (!query_next_line(db, &filter, before, false, &line))
            break;
        int found = viewport_column(viewport, line.fragments.items->time);
        column = MIN(MAX(column, found), viewport->columns - 1);
        row[column].density = UINT8_MAX;
    }
    output_line_free(&line);
}

/* Gives where those rows begin among the timeline's cells. */
static size_t read_cells(struct timeline *timeline, uint32_t lane, int first_depth, int depths)
{
    size_t columns = (size_t)timeline->viewport.columns, start = timeline->cells.count;
    for (size_t i = 0; i < timeline->patches.count; i++) {
        const struct patch *patch = &timeline->patches.items[i];
        int skipped = first_depth - patch->first_depth;
        if (patch->lane == lane && skipped >= 0 && skipped + depths <= patch->depths)
            return patch->cells + skipped * columns;
    }
    *ARRAY_ADD(timeline->patches) = (struct patch){lane, first_depth, depths, start};
    timeline->cells.count += depths * columns;
    ARRAY_RESERVE(timeline->cells, timeline->cells.count);
    memset(timeline->cells.items + start, 0, depths * columns * sizeof(struct cell));
    if (is_only_logs(timeline->view.ui->summary))
        shade_lines(timeline, lane, timeline->cells.items + start);
    else
        query_timeline(timeline->view.db, lane, &timeline->viewport, NULL, first_depth, depths,
                       timeline->cells.items + start);
    return start;
}

static void forget_stale_cells(struct timeline *timeline)
{
    enum {
        MOST_CELLS = 1 << 17
    };
    const struct viewport *now = &timeline->viewport, *then = &timeline->patched;
    if (now->from != then->from || now->until != then->until || now->columns != then->columns ||
        timeline->cells.count > MOST_CELLS)
        timeline->cells.count = timeline->patches.count = 0;
    timeline->patched = *now;
}

static void add_call_stripes(struct timeline *timeline, size_t track, int rows)
{
    const struct lane *lane = timeline->tracks.items[track].lane;
    const struct call *call = &timeline->view.ui->at.call;
    int columns = timeline->viewport.columns;
    int first = track == timeline->current ? choose_first_depth(timeline, lane, rows) : 0;
    int count = MAX(MIN(rows + 1, lane->depths - first), 1);
    size_t start = read_cells(timeline, lane->id, first, count);
    const struct cell *cells = timeline->cells.items + start;

    int least = call->id && call->lane == lane->id ? call->depth - first + 1 : 1;
    while (count > MAX(least, 1) && cells_are_empty(cells + (count - 1) * columns, columns))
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
static int appetite(const struct timeline *timeline, size_t track)
{
    const struct lane *lane = timeline->tracks.items[track].lane;
    return lane ? MAX(lane->depths, 1) : 1;
}

struct guest {
    size_t track;
    int appetite;
};

struct guests {
    ARRAY(struct guest) all;
    int rows_left; /* once each has had the least that is of use */
};

/* Takes the nearest neighbours from `first` on, until `spared` rows are left or `limit` is passed.
 * Gives the index of the first that it did not take. */
static size_t invite(const struct timeline *timeline, const struct neighbours *from, size_t first,
                     size_t limit, int spared, struct guests *guests)
{
    size_t i = first;
    for (; i < from->tracks.count && guests->rows_left > spared; i++) {
        size_t track = from->tracks.items[i];
        if (i && track < limit)
            break;
        *ARRAY_ADD(guests->all) = (struct guest){track, appetite(timeline, track)};
        guests->rows_left -= MIN(appetite(timeline, track), 2);
    }
    return i;
}

static int compare_appetites(const void *left, const void *right)
{
    const struct guest *a = left, *b = right;
    return a->appetite != b->appetite ? COMPARE(a->appetite, b->appetite)
                                      : COMPARE(b->track, a->track);
}

/* Shares rows among the tracks around the current one, staying with those shown last time. */
static void add_neighbours(struct timeline *timeline, const struct neighbours *above,
                           const struct neighbours *below, int rows)
{
    struct guests guests = {.rows_left = rows};
    int spared = below->tracks.count && rows > 1 ? 2 - (rows < 4) : 0;
    size_t ups = invite(timeline, above, 0, timeline->top, spared, &guests);
    size_t downs = invite(timeline, below, 0, 0, 0, &guests);
    ups = invite(timeline, above, ups, 0, 0, &guests);
    timeline->top = ups && above->tracks.items ? above->tracks.items[ups - 1] : timeline->current;
    timeline->tracks_above = above->tracks.count - ups + above->more;
    timeline->tracks_below = below->tracks.count - downs + below->more;

    /* The modest go first, so that what they leave goes to the deep. */
    sort_items(guests.all.items, guests.all.count, sizeof(struct guest), compare_appetites);
    for (size_t i = 0; i < guests.all.count; i++)
        rows -= add_track(timeline, guests.all.items[i].track, rows / (int)(guests.all.count - i));
    free(guests.all.items);
}

void timeline_arrange(struct timeline *timeline, int rows)
{
    forget_stale_cells(timeline);
    timeline->stripes.count = 0;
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
