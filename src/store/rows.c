/* Calls are most of a database, so their rows are kept short. SQLite lets a row end early, and
 * gives the columns that it lacks their defaults. The table therefore has first what every call
 * needs, and then what is 0 for a call with no children, and then the rarer measures; a row ends
 * after its last column that is no default. The parent is stored as a distance, which mostly fits
 * one byte. What only some calls have, their values and their frame, is in tables of its own. */

#include "store/rows.h"

#include "base/intern.h"
#include "base/json.h"
#include "base/unicode.h"
#include "store/payload.h"

#include <assert.h>

enum {
    AHEAD = 16 /* rows */
};

/* Arguments given at a call's end add to those from its start, and replace any of the same name. */
static struct text merge_arguments(struct buffer *merged, struct text first, struct text last)
{
    if (!first.size || !last.size || text_equal(first, last))
        return last.size ? last : first;
    struct intern replaced = {0};
    struct text key;
    struct json json = json_over(last);
    for (json_open(&json, '{'); json_next_key(&json, &key); json_take(&json))
        intern_add(&replaced, key);
    if (!replaced.ends.count)
        return first;
    buffer_set(merged, TEXT("{"));
    json = json_over(first);
    for (json_open(&json, '{'); json_next_key(&json, &key);) {
        if (json_take(&json).size && !intern_find(&replaced, key)) {
            buffer_add(merged, text_between(key.data - 1, json.at));
            buffer_add_char(merged, ',');
        }
    }
    buffer_add(merged, text_after(last, 1));
    intern_free(&replaced);
    return buffer_text(merged);
}

static void write_frame(struct rows *rows, int64_t id, struct frame_facts frame, int64_t duration)
{
    int64_t columns[FRAME_COLUMNS] = {[FRAME_AT] = frame.at,
                                      [FRAME_CALLED_FROM] = frame.called_from,
                                      [FRAME_PARKED] = MIN(frame.parked, duration)};
    int count = FRAME_COLUMNS;
    while (count && !columns[count - 1])
        count--;
    if (count)
        bulk_add(&rows->frames, id, columns, count, NULL, 0, 0);
}

/* Joins a call's two payloads, and gives the texts as they are to be stored. */
static struct payload join_payloads(struct rows *rows, const struct row *row,
                                    struct frame_facts *frame)
{
    struct payload first = payload_load(rows->scratch, row->opening, &rows->opening);
    struct payload last = payload_load(rows->scratch, row->closing, &rows->closing);
    struct text *text = last.text;
    if (first.text[PAYLOAD_FRAME].size || text[PAYLOAD_FRAME].size) {
        *frame = payload_frame(&first, &last);
        text[PAYLOAD_FRAME] = (struct text){(const char *)frame, sizeof *frame};
    }
    text[PAYLOAD_ARGUMENTS] =
        merge_arguments(&rows->merged, first.text[PAYLOAD_ARGUMENTS], text[PAYLOAD_ARGUMENTS]);
    for (int i = 0; i <= PAYLOAD_EXCEPTION; i++)
        text[i] = text[i].size ? text[i] : first.text[i];
    text[PAYLOAD_ARGUMENTS] =
        store_arguments(rows->value_table, text[PAYLOAD_ARGUMENTS], &rows->arguments);
    text[PAYLOAD_RESULT] = store_value(rows->value_table, text[PAYLOAD_RESULT], &rows->result);
    if (text[PAYLOAD_EXCEPTION].size) {
        rows->exception.size = 0;
        utf8_add_valid(&rows->exception, text[PAYLOAD_EXCEPTION]);
        text[PAYLOAD_EXCEPTION] = buffer_text(&rows->exception);
    }
    return last;
}

static void write_payloads(struct rows *rows, int64_t id, const struct row *row)
{
    struct text key = {(const char *)(int64_t[]){row->opening, row->closing}, 2 * sizeof(int64_t)};
    struct text known = memo_find(&rows->stored, key);
    int64_t put_off = rows->value_table->put_off;
    struct frame_facts frame;
    struct payload stored = known.data ? payload_unpack(known) : join_payloads(rows, row, &frame);
    if (!known.data && put_off == rows->value_table->put_off && !rows->stored.resting)
        memo_add(&rows->stored, key, payload_pack(&stored, &rows->packed));
    if (stored.text[PAYLOAD_FRAME].size)
        write_frame(rows, id, payload_frame(&stored, &stored), row->column[CALL_DURATION]);
    int count = 0;
    for (int i = 0; i <= PAYLOAD_EXCEPTION; i++) {
        if (stored.text[i].size)
            count = i + 1;
        else
            stored.text[i] = NO_TEXT;
    }
    if (count)
        bulk_add(&rows->values, id, NULL, 0, stored.text, count, 0);
}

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

void rows_open(struct rows *rows, struct scratch *scratch, int measures,
               struct functions *functions, struct value_table *value_table)
{
    rows->value_table = value_table;
    rows->functions = functions;
    rows->scratch = scratch;
    rows->measures = measures;
    rows->row_size = sizeof(struct row) - (size_t)(MEASURE_COUNT - measures) * 2 * sizeof(int64_t);
    rows->ring = xmalloc(RING_ROWS * rows->row_size + sizeof(struct row));
    worker_open(&rows->worker, encode_batch, rows, BATCHES);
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
    for (int64_t id = batch->first; id <= last; id++) {
        const struct row *row = row_of(rows, id);
        if (row->opening >= 0 || row->closing >= 0)
            write_payloads(rows, id, row);
    }
    rows->written = last;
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

void rows_end_lane(struct rows *rows)
{
    while (rows->last_id - rows->written > BATCH_ROWS)
        write_up_to(rows, rows->written + BATCH_ROWS, false);
    write_up_to(rows, rows->last_id, true);
}

void rows_finish(struct rows *rows)
{
    worker_close(&rows->worker);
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
    buffer_free(&rows->opening);
    buffer_free(&rows->closing);
    buffer_free(&rows->merged);
    buffer_free(&rows->arguments);
    buffer_free(&rows->result);
    buffer_free(&rows->exception);
    buffer_free(&rows->packed);
    memo_free(&rows->stored);
}
