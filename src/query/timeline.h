/* A stretch of time as a grid of cells. The cost follows the grid's size, not the trace's. */
#pragma once

#include "query/call.h"

/* Column c covers from + c * (until - from) / columns up to the next column. */
struct viewport {
    int64_t from, until;
    int columns;
};

/* Clamped to -1..columns. */
int viewport_column(const struct viewport *viewport, int64_t time);
int64_t viewport_time(const struct viewport *viewport, int column);

struct cell {
    /* A call at least one cell wide covers most of it. If not, `call` is 0. */
    int64_t call;
    uint32_t function;
    unsigned flags; /* of enum call_flag */
    bool starts;    /* the call begins in this cell */
    /* How much of it narrower calls fill: 0 for none, else 1..255. */
    uint8_t density;
};

/* Fills cells[(depth - first_depth) * columns + column]. With a glob, which may be NULL, only the
 * functions that it names are shown, and all their calls are read. */
void query_timeline(struct db *db, uint32_t lane, const struct viewport *viewport, const char *glob,
                    int first_depth, int depths, struct cell *cells);

/* How many calls start in each column, on the scope's threads. For an overview; ask once a size. */
void query_activity(struct db *db, const struct scope *scope, const struct viewport *viewport,
                    int64_t *counts);

/* How a row of cells is laid out, wherever it is drawn. */

/* Where the bar, the shading or the blank that starts in this column ends. */
static inline int cells_stretch_end(const struct cell *row, int column, int columns)
{
    int end = column + 1;
    while (end < columns && row[end].call == row[column].call &&
           (row[end].call || !row[end].density == !row[column].density))
        end++;
    return end;
}

static inline bool cells_are_empty(const struct cell *row, int columns)
{
    return !row->call && !row->density && cells_stretch_end(row, 0, columns) == columns;
}

/* For a cell with no call: 0 for blank, and 1 to 3 for light to dark. */
static inline int cell_shade(const struct cell *cell)
{
    return cell->density ? 1 + cell->density * 3 / 256 : 0;
}
