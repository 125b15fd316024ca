#include "query/timeline.h"

#include "query/internal.h"
#include "query/search.h"
#include "schema/layout.h"

#include <limits.h>
#include <math.h>

static double span_of(const struct viewport *viewport)
{
    return (double)MAX(add_clamped(viewport->until, -viewport->from), 1);
}

/* In columns, and not clamped. */
static double position(const struct viewport *viewport, int64_t time)
{
    return (double)add_clamped(time, -viewport->from) * viewport->columns / span_of(viewport);
}

static int clamp_column(double column, int least, int most)
{
    return column < least ? least : column > most ? most : (int)floor(column);
}

int viewport_column(const struct viewport *viewport, int64_t time)
{
    return clamp_column(position(viewport, time), -1, viewport->columns);
}

int64_t viewport_time(const struct viewport *viewport, int column)
{
    int64_t span = add_clamped(viewport->until, -viewport->from),
            columns = MAX(viewport->columns, 1);
    /* Rounded up, so that the time lies in that column. */
    return add_clamped(viewport->from,
                       span / columns * column + (span % columns * column + columns - 1) / columns);
}

struct tile {
    int64_t first, end; /* its calls */
    int64_t start, finish, around, depth;
    struct text busy; /* valid until the next tile is read */
};

/* Goes down through a lane's tiles until they are small enough, or to the calls themselves. */
struct descent {
    struct db *db;
    const struct lane *lane;
    const struct viewport *viewport;
    int64_t few_calls; /* a tile with no more is small enough, however wide */
    void (*use_tile)(struct descent *descent, const struct tile *tile);
    void (*use_calls)(struct descent *descent, const struct tile *tile);
};

/* The tile of that level which holds a call. */
static bool read_tile(struct db *db, const struct lane *lane, int level, int64_t call,
                      struct tile *tile)
{
    struct record record;
    int64_t stored[TILE_INTEGERS] = {0};
    tile->first = call - (call - lane->first_call) % tile_calls(level);
    tile->end = MIN(tile->first + tile_calls(level), lane_end_id(lane));
    if (!btree_row(db, &db->tiles, tile_id(tile->end - 1, level), &record))
        return false;
    record_integers(&record, stored, TILE_INTEGERS);
    tile->start = stored[TILE_START];
    tile->finish = stored[TILE_FINISH];
    tile->around = stored[TILE_AROUND];
    tile->depth = MIN(MAX(stored[TILE_DEPTH], 0), MAX_DEPTH);
    tile->busy = record_bytes(&record);
    return (is_time(db, tile->start) && is_time(db, tile->finish)) ||
           db_damaged(db, "a tile is out of range");
}

/* Gives false once past the viewport. */
static bool descend(struct descent *descent, int level, int64_t first)
{
    struct tile tile;
    if (!read_tile(descent->db, descent->lane, level, first, &tile))
        return false;
    const struct viewport *viewport = descent->viewport;
    if (tile.finish < viewport->from || tile.start >= viewport->until)
        return tile.start < viewport->until;
    if ((double)(tile.finish - tile.start) * viewport->columns <= span_of(viewport) ||
        tile.end - tile.first <= descent->few_calls) {
        descent->use_tile(descent, &tile);
    } else if (!level) {
        descent->use_calls(descent, &tile);
    } else {
        for (; first < tile.end; first += tile_calls(level - 1))
            if (!descend(descent, level - 1, first))
                return false;
    }
    return true;
}

static void descend_lane(struct descent *descent)
{
    int level = 0;
    while (tile_calls(level) < descent->lane->call_count)
        level++;
    if (descent->lane->call_count)
        descend(descent, level, descent->lane->first_call);
}

/* Shares an amount among the columns that a stretch of time touches. */
static void spread_over(const struct viewport *viewport, int64_t start, int64_t end, double amount,
                        float *columns)
{
    double left = position(viewport, start), right = position(viewport, end);
    for (int column = clamp_column(left, 0, viewport->columns);
         column < viewport->columns && (column < right || column == floor(left)); column++)
        columns[column] +=
            (float)(right > left
                        ? amount * (MIN(right, column + 1) - MAX(left, column)) / (right - left)
                        : amount);
}

struct painting {
    struct descent descent;
    int first_depth, depths;
    struct cell *cells;
    float *filled;    /* beside the cells */
    int64_t *painted; /* by row: the last call */
};

static void shade(struct painting *painting, int64_t row, int64_t start, int64_t end, double share)
{
    const struct viewport *viewport = painting->descent.viewport;
    double cells = (double)(end - start) * viewport->columns / span_of(viewport);
    spread_over(viewport, start, end, cells * share + 1e-9,
                painting->filled + row * viewport->columns);
}

static void paint_call(struct painting *painting, const struct call *call, bool may_shade)
{
    const struct viewport *viewport = painting->descent.viewport;
    int row = call->depth - painting->first_depth;
    if (row < 0 || row >= painting->depths || call->is_hidden)
        return;
    painting->painted[row] = call->id;
    if ((double)(call->end - call->start) * viewport->columns < span_of(viewport)) {
        if (may_shade)
            shade(painting, row, call->start, call->end, 1);
        return;
    }
    int first = clamp_column(position(viewport, call->start) + 0.5, -1, viewport->columns);
    int end = clamp_column(position(viewport, call->end) + 0.5, 0, viewport->columns);
    for (int column = MAX(first, 0); column < end; column++)
        painting->cells[row * viewport->columns + column] =
            (struct cell){call->id, call->function, call->flags, column == first, 0};
}

/* Moves to the call's parent or, if a tile knows an ancestor that is no shallower than `depth`, to
 * the farthest such. That makes the way up a deep recursion logarithmic. */
static bool climb(struct db *db, const struct lane *lane, int64_t depth, struct call *call)
{
    int64_t id = call->parent;
    struct tile tile;
    for (int level = 0; !is_hiding(db) && call->depth - depth > TILE_CALLS &&
                        tile_calls(level) < lane->call_count &&
                        read_tile(db, lane, level, call->id, &tile) && tile.depth > depth;
         level++)
        id = MIN(id, tile.around);
    return query_call(db, id, call) && call->lane == lane->id;
}

/* Paints a call and its ancestors, as far as they are new and in sight. */
static void paint_around(struct painting *painting, int64_t id, bool may_shade)
{
    const struct descent *descent = &painting->descent;
    int64_t deepest = (int64_t)painting->first_depth + painting->depths - 1;
    struct call call;
    bool exists = query_call(descent->db, id, &call) && call.lane == descent->lane->id;
    for (; exists && call.depth >= painting->first_depth;
         exists = climb(descent->db, descent->lane, deepest, &call)) {
        if (call.depth <= deepest &&
            painting->painted[call.depth - painting->first_depth] == call.id)
            return;
        paint_call(painting, &call, may_shade);
    }
}

static void paint_tile(struct descent *descent, const struct tile *tile)
{
    struct painting *painting = (struct painting *)descent;
    int64_t rows =
        MIN(painting->depths, tile->depth + (int64_t)tile->busy.size - painting->first_depth);
    for (int64_t row = 0; row < rows; row++) {
        int64_t index = painting->first_depth + row - tile->depth;
        shade(painting, row, tile->start, tile->finish,
              index < 0 ? 1 : ((unsigned char)tile->busy.data[index] - 1) / 254.0);
    }
    if (tile->depth > painting->first_depth)
        paint_around(painting, tile->around, false);
}

static void paint_calls(struct descent *descent, const struct tile *tile)
{
    struct painting *painting = (struct painting *)descent;
    struct call call;
    for (int64_t id = tile->first; id < tile->end && query_call(descent->db, id, &call) &&
                                   call.start < descent->viewport->until;
         id++) {
        if (call.id == tile->first)
            paint_around(painting, call.parent, true);
        paint_call(painting, &call, true);
    }
}

/* Paints the stack at one moment of a stretch, as if it stood so throughout. */
static void paint_sample(struct painting *painting, int64_t start, int64_t end)
{
    const struct descent *descent = &painting->descent;
    struct call call;
    for (bool exists = query_call_at(descent->db, descent->lane->id, start + (end - start) / 2,
                                     painting->first_depth + painting->depths - 1, &call);
         exists && call.depth >= painting->first_depth;
         exists = query_call(descent->db, call.parent, &call)) {
        paint_call(painting, &call, false);
        shade(painting, call.depth - painting->first_depth, start, end, 1);
    }
}

/* Tiles know only the depths as stored. So with calls hidden, each column's calls are read, or if
 * they are too many, a few moments of it. */
static void paint_shown(struct painting *painting)
{
    enum {
        MOST_READ = 256,
        SAMPLES = 8
    };
    struct descent *descent = &painting->descent;
    const struct viewport *viewport = descent->viewport;
    struct tile tile = {.end =
                            query_first_call_from(descent->db, descent->lane->id, viewport->from)};
    struct call call;
    if (query_call_at(descent->db, descent->lane->id, viewport->from, INT_MAX, &call))
        paint_around(painting, call.id, true);
    for (int column = 0; column < viewport->columns && db_ok(descent->db); column++) {
        int64_t from = viewport_time(viewport, column), until = viewport_time(viewport, column + 1);
        tile.first = tile.end;
        tile.end = query_first_call_from(descent->db, descent->lane->id, until);
        if (tile.end - tile.first <= MOST_READ) {
            paint_calls(descent, &tile);
            continue;
        }
        for (int64_t i = 0, step = MAX((until - from) / SAMPLES, 1);
             i < SAMPLES && from + i * step < until; i++)
            paint_sample(painting, from + i * step, from + (i + 1) * step);
        if (query_call_at(descent->db, descent->lane->id, until - 1, INT_MAX, &call))
            paint_around(painting, call.id, false);
    }
}

static bool paint_found(void *context, const struct call *call)
{
    struct painting *painting = context;
    if (call->lane == painting->descent.lane->id)
        paint_call(painting, call, true);
    return true;
}

static void paint_named(struct painting *painting, const char *glob)
{
    const struct descent *descent = &painting->descent;
    struct scope scope = {.from = descent->viewport->from,
                          .until = descent->viewport->until,
                          .function = glob,
                          .only_thread = descent->lane->thread};
    query_calls(descent->db, &scope, paint_found, painting);
}

void query_timeline(struct db *db, uint32_t lane, const struct viewport *viewport, const char *glob,
                    int first_depth, int depths, struct cell *cells)
{
    size_t count = (size_t)MAX(depths, 0) * (size_t)MAX(viewport->columns, 0);
    if (!count)
        return;
    memset(cells, 0, count * sizeof *cells);
    struct painting painting = {{db, db_lane(db, lane), viewport, 0, paint_tile, paint_calls},
                                MAX(first_depth, 0),
                                depths,
                                cells,
                                xcalloc(count, sizeof(float)),
                                xcalloc((size_t)depths, sizeof *painting.painted)};
    if (glob)
        paint_named(&painting, glob);
    else if (is_hiding(db))
        paint_shown(&painting);
    else
        descend_lane(&painting.descent);
    for (size_t i = 0; i < count; i++)
        if (!cells[i].call && painting.filled[i] > 0)
            cells[i].density = (uint8_t)(1 + 254 * MIN(painting.filled[i], 1));
    free(painting.filled);
    free(painting.painted);
}

struct counting {
    struct descent descent;
    float *starts;
};

static void count_tile(struct descent *descent, const struct tile *tile)
{
    spread_over(descent->viewport, tile->start, tile->finish, (double)(tile->end - tile->first),
                ((struct counting *)descent)->starts);
}

static void count_calls(struct descent *descent, const struct tile *tile)
{
    struct call call;
    for (int64_t id = tile->first; id < tile->end && query_call(descent->db, id, &call); id++)
        spread_over(descent->viewport, call.start, call.start, 1,
                    ((struct counting *)descent)->starts);
}

void query_activity(struct db *db, const struct scope *scope, const struct viewport *viewport,
                    int64_t *counts)
{
    /* What holds a tiny share of all calls may be smeared, which bounds the work for many lanes. */
    enum {
        SHARES = 1024
    };
    int columns = MAX(viewport->columns, 0);
    struct counting counting = {
        {db, NULL, viewport, db->summary.call_rows / SHARES, count_tile, count_calls},
        xcalloc((size_t)columns, sizeof(float))};
    for (size_t i = 0; i < db->summary.lanes.count; i++) {
        counting.descent.lane = &db->summary.lanes.items[i];
        if (scope_has_thread(scope, counting.descent.lane->thread))
            descend_lane(&counting.descent);
    }
    for (int column = 0; column < columns; column++)
        counts[column] = llroundf(counting.starts[column]);
    free(counting.starts);
}
