/* Writes the rows of `call`. A row comes before its descendants but needs their sums, so the latest
 * wait in a window. One that leaves it while still open is completed afterwards, by an update. */
#pragma once

#include "spill/spool.h"
#include "store/tiles.h"

enum {
    WINDOW_ROWS = 4096
};

struct row {
    int64_t opening, closing; /* payloads */
    bool is_open;
    int64_t column[CALL_COLUMNS];
};

struct rows {
    struct bulk_table calls, values;
    struct tiles tiles;
    struct scratch *scratch;
    struct row *window;
    int64_t last_id, written;
    int measures;
    struct spool updates; /* id, descendants, then what lies below for each measure */
    struct buffer opening, closing, merged, exception;
};

static inline struct row *row_of(const struct rows *rows, int64_t id)
{
    return &rows->window[id % WINDOW_ROWS];
}

/* The row for the next id, to be filled. */
struct row *rows_add(struct rows *rows);
void rows_complete(struct rows *rows, int64_t id, const int64_t *below);
/* Takes a call's row back, if it is the last one and not yet written. */
bool rows_retract(struct rows *rows, int64_t id);
void rows_end_lane(struct rows *rows);
void rows_free(struct rows *rows);
