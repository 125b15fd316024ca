/* Writes the rows of `call`. A row comes before its descendants but needs their sums, so the latest
 * wait in a window. One that leaves it while still open is completed afterwards, by an update. */
#pragma once

#include "base/worker.h"
#include "store/call_values.h"
#include "store/functions.h"
#include "store/tiles.h"

/* From the window, rows go in batches to a second thread, which encodes them and adds them to
 * their functions; and to a third, which writes their values. */
enum {
    WINDOW_ROWS = 4096,
    BATCH_ROWS = 1024,
    BATCHES = 12,
    RING_ROWS = WINDOW_ROWS + BATCHES * BATCH_ROWS
};

struct row {
    int64_t opening, closing; /* payloads */
    int64_t called_from;      /* up to MOST_CALL_SITE */
    int64_t column[CALL_COLUMNS];
};

struct row_batch {
    int64_t first, last;
    bool ends_lane, has_payloads;
    ARRAY(struct function_call) retracted;
};

struct rows {
    struct scratch *scratch;
    int measures;
    size_t row_size; /* without the columns of measures that the trace lacks */
    char *ring;
    int64_t last_id, written;
    struct spool updates;      /* id, descendants, then what lies below for each measure */
    int64_t last_with_payload; /* set by whoever fills a row */
    bool has_given_values;     /* since their thread was last waited for */
    struct call_values values;

    struct worker worker, value_worker;
    struct row_batch batches[BATCHES];
    struct bulk_table calls, call_sites, thrown;
    struct buffer sites; /* of the calls up to `last_site`, in the row that is being filled */
    int64_t last_site;
    struct tiles tiles;
    struct functions *functions;
};

void rows_open(struct rows *rows, struct scratch *scratch, int measures,
               struct functions *functions, struct value_table *value_table);
/* The row for the next id, to be filled. */
struct row *rows_add(struct rows *rows);
void rows_complete(struct rows *rows, int64_t id, const int64_t *below);
/* Takes a call's row back, if it is the last one and not yet written. */
bool rows_retract(struct rows *rows, int64_t id);
/* store_value, for one that is not a call's. */
struct text rows_store_value(struct rows *rows, struct text json, struct buffer *stored);
void rows_end_lane(struct rows *rows);
/* Waits until all are in their table. */
void rows_finish(struct rows *rows);
void rows_free(struct rows *rows);
