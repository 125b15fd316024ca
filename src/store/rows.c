/* Calls are most of a database, so their rows are kept short. SQLite lets a row end early, and
 * gives the columns that it lacks their defaults. The table therefore has first what every call
 * needs, and then what is 0 for a call with no children, and then the rarer measures; a row ends
 * after its last column that is no default. The parent is stored as a distance, which mostly fits
 * one byte. What only some calls have, their values and their frame, is in tables of its own. */

#include "store/rows.h"

#include "base/unicode.h"

#include <assert.h>

enum {
    AHEAD = 16,            /* rows */
    STACK_SIZE = 256 << 10 /* all of it counts against a limit on memory */
};

static struct row *row_in(char *ring, size_t row_size, int64_t id)
{
    return (struct row *)(ring + (size_t)id % RING_ROWS * row_size);
}

static struct row *row_of(const struct rows *rows, int64_t id)
{
    return row_in(rows->ring, rows->row_size, id);
}

/* Puts the columns after the key in the table's order, and gives how many must be stored. */
static int arrange(const int64_t *column, int measures, int64_t *stored)
{
    bool is_compensated = measures > MEASURE_COMPENSATED && column[CALL_MEASURES] != UNKNOWN;
    stored[STORED_FUNCTION] = column[CALL_FUNCTION];
    stored[STORED_DEPTH] = column[CALL_DEPTH];
    stored[STORED_UP] = column[CALL_UP];
    stored[STORED_START] = column[CALL_START];
    stored[STORED_DURATION] = column[CALL_DURATION];
    stored[STORED_COMPENSATED] = is_compensated ? column[CALL_MEASURES] : UNKNOWN;
    stored[STORED_DESCENDANTS] = column[CALL_DESCENDANTS];
    stored[STORED_BELOW] = column[CALL_BELOW];
    stored[STORED_COMPENSATED_BELOW] = is_compensated ? column[CALL_MEASURES + 1] : 0;
    stored[STORED_FLAGS] = column[CALL_FLAGS];
    int count = STORED_CPU;
    for (int i = call_column(MEASURE_CPU); i < call_column(measures); i++)
        stored[count++] = column[i];
    while (count > STORED_CPU && stored[count - 1] == UNKNOWN)
        count--;
    while (count <= STORED_CPU && count > STORED_DESCENDANTS && !stored[count - 1])
        count--;
    return count == STORED_DESCENDANTS && !is_compensated ? STORED_COMPENSATED : count;
}

static struct function_call function_call_in(const struct row *row, int64_t id)
{
    return (struct function_call){id, row->column[CALL_START], row->column[CALL_DURATION],
                                  (uint32_t)row->column[CALL_FUNCTION],
                                  (unsigned)row->column[CALL_FLAGS]};
}

static void write_sites(struct rows *rows)
{
    struct text sites = buffer_text(&rows->sites);
    if (sites.size)
        bulk_add(&rows->call_sites, (rows->last_site - 1) / CALL_SITES_A_ROW + 1, NULL, 0, &sites,
                 1, 0);
    rows->sites.size = 0;
}

static void add_site(struct rows *rows, int64_t id, uint32_t position)
{
    int64_t before_row = (id - 1) & -(int64_t)CALL_SITES_A_ROW;
    if (rows->last_site <= before_row) {
        write_sites(rows);
        rows->last_site = before_row;
    }
    if (id - rows->last_site > 1)
        buffer_repeat(&rows->sites, 1, (size_t)(id - rows->last_site - 1));
    utf8_add(&rows->sites, position + 1);
    rows->last_site = id;
}

static void encode_batch(void *context, size_t slot)
{
    struct rows *rows = context;
    /* Copies, since the other thread keeps writing beside these. */
    struct row_batch batch = rows->batches[slot];
    char *ring = rows->ring;
    size_t row_size = rows->row_size;
    int measures = rows->measures;
    for (int64_t id = batch.first; id <= batch.last; id++) {
        const struct row *row = row_in(ring, row_size, id);
        const int64_t *column = row->column;
        if (row->called_from)
            add_site(rows, id, (uint32_t)row->called_from);
        if (column[CALL_FLAGS] & CALL_THREW)
            bulk_add(&rows->thrown, id, NULL, 0, NULL, 0, 0);
        int64_t stored[STORED_COLUMNS];
        bulk_add(&rows->calls, id, stored, arrange(column, measures, stored), NULL, 0, 0);
        tiles_add(&rows->tiles, id, (size_t)column[CALL_DEPTH], column[CALL_START],
                  column[CALL_START] + column[CALL_DURATION]);
    }
    if (batch.ends_lane)
        tiles_end_lane(&rows->tiles);
    for (int64_t id = batch.first; id <= batch.last; id++) {
        functions_expect(
            rows->functions,
            (uint32_t)row_in(ring, row_size, MIN(id + AHEAD, batch.last))->column[CALL_FUNCTION]);
        struct function_call call = function_call_in(row_in(ring, row_size, id), id);
        functions_add_call(rows->functions, &call);
    }
    for (size_t i = 0; i < batch.retracted.count; i++)
        functions_add_call(rows->functions, &batch.retracted.items[i]);
}

static void write_values(void *context, size_t slot)
{
    struct rows *rows = context;
    const struct row_batch *batch = &rows->batches[slot];
    char *ring = rows->ring;
    size_t row_size = rows->row_size;
    for (int64_t id = batch->first, last = batch->has_payloads ? batch->last : 0; id <= last;
         id++) {
        const struct row *row = row_in(ring, row_size, id);
        if (row->opening >= 0 || row->closing >= 0)
            call_values_add(&rows->values, id, row->opening, row->closing,
                            row->column[CALL_DURATION]);
    }
}

void rows_open(struct rows *rows, struct scratch *scratch, int measures,
               struct functions *functions, struct value_table *value_table)
{
    call_values_open(&rows->values, scratch, value_table);
    rows->functions = functions;
    rows->scratch = scratch;
    rows->measures = measures;
    rows->row_size = sizeof(struct row) - (size_t)(MEASURE_COUNT - measures) * 2 * sizeof(int64_t);
    rows->ring = xmalloc(RING_ROWS * rows->row_size + sizeof(struct row));
    worker_open(&rows->worker, encode_batch, rows, BATCHES);
    worker_open(&rows->value_worker, write_values, rows, BATCHES);
    rows->value_worker.stack_size = STACK_SIZE;
}

static struct row_batch *next_batch(struct rows *rows)
{
    return &rows->batches[worker_slot(&rows->worker)];
}

static void write_up_to(struct rows *rows, int64_t last, bool ends_lane)
{
    assert(last >= rows->written && last - rows->written <= BATCH_ROWS);
    struct row_batch *batch = next_batch(rows);
    batch->first = rows->written + 1;
    batch->last = last;
    batch->ends_lane = ends_lane;
    batch->has_payloads = rows->last_with_payload >= batch->first;
    rows->has_given_values |= batch->has_payloads;
    rows->written = last;
    worker_give(&rows->value_worker);
    worker_give(&rows->worker);
    next_batch(rows)->retracted.count = 0;
}

struct row *rows_add(struct rows *rows)
{
    if (rows->last_id - rows->written == WINDOW_ROWS)
        write_up_to(rows, rows->written + BATCH_ROWS, false);
    struct row *row = row_of(rows, ++rows->last_id);
    worker_reclaim(row_of(rows, rows->last_id + AHEAD));
    worker_reclaim(&row_of(rows, rows->last_id + AHEAD)->column[CALL_DEPTH]);
    /* Should it be written while open: the widest value, so that the update fits where it is. */
    row->column[CALL_DESCENDANTS] = INT64_MAX;
    for (int measure = 0; measure < rows->measures; measure++)
        row->column[call_column(measure) + 1] = INT64_MAX;
    return row;
}

void rows_complete(struct rows *rows, int64_t id, const int64_t *below)
{
    assert(id >= 1 && id <= rows->last_id);
    if (id <= rows->written) {
        int64_t update[2 + MEASURE_COUNT] = {id, rows->last_id - id};
        memcpy(update + 2, below, (size_t)rows->measures * sizeof *below);
        spool_add(&rows->updates, rows->scratch, update, 2 + rows->measures);
        return;
    }
    struct row *row = row_of(rows, id);

    row->column[CALL_DESCENDANTS] = rows->last_id - id;
    for (int measure = 0; measure < rows->measures; measure++) {
        int64_t *total = &row->column[call_column(measure)];
        total[1] = *total == UNKNOWN ? UNKNOWN : below[measure];
    }
}

bool rows_retract(struct rows *rows, int64_t id)
{
    if (id != rows->last_id || id <= rows->written)
        return false;
    struct row_batch *batch = next_batch(rows);
    *ARRAY_ADD(batch->retracted) = function_call_in(row_of(rows, rows->last_id--), 0);
    if (batch->retracted.count == BATCH_ROWS)
        write_up_to(rows, rows->written, false);
    return true;
}

struct text rows_store_value(struct rows *rows, struct text json, struct buffer *stored)
{
    if (value_stays_in_place(json))
        return json;
    if (rows->has_given_values)
        worker_wait(&rows->value_worker);
    rows->has_given_values = false;
    return store_value(rows->values.value_table, json, stored);
}

void rows_end_lane(struct rows *rows)
{
    while (rows->last_id - rows->written > BATCH_ROWS)
        write_up_to(rows, rows->written + BATCH_ROWS, false);
    write_up_to(rows, rows->last_id, true);
}

void rows_finish(struct rows *rows)
{
    worker_close(&rows->worker);
    worker_close(&rows->value_worker);
    if (failed(&rows->values.error))
        error_set(rows->scratch->error, "%s", rows->values.error.message);
    write_sites(rows);
    tiles_finish(&rows->tiles);
}

void rows_free(struct rows *rows)
{
    free(rows->ring);
    for (size_t i = 0; i < BATCHES; i++)
        free(rows->batches[i].retracted.items);
    tiles_free(&rows->tiles);
    spool_free(&rows->updates, rows->scratch);
    buffer_free(&rows->sites);
    call_values_free(&rows->values);
}
