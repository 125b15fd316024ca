#include "store/rows.h"

#include "base/intern.h"
#include "base/json.h"
#include "base/unicode.h"
#include "store/payload.h"

enum {
    ARGUMENTS,
    RESULT,
    EXCEPTION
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

static void write_values(struct rows *rows, int64_t id, const struct row *row)
{
    struct payload first = payload_load(rows->scratch, row->opening, &rows->opening);
    struct payload last = payload_load(rows->scratch, row->closing, &rows->closing);
    last.text[ARGUMENTS] =
        merge_arguments(&rows->merged, first.text[ARGUMENTS], last.text[ARGUMENTS]);
    int count = 0;
    for (int i = 0; i < PAYLOAD_TEXTS; i++) {
        if (!last.text[i].size)
            last.text[i] = first.text[i].size ? first.text[i] : NO_TEXT;
        if (last.text[i].size)
            count = i + 1;
    }
    if (count > EXCEPTION) {
        rows->exception.size = 0;
        utf8_add_valid(&rows->exception, last.text[EXCEPTION]);
        last.text[EXCEPTION] = buffer_text(&rows->exception);
    }
    if (count)
        bulk_add(&rows->values, id, NULL, 0, last.text, count, 0);
}

static void write_oldest(struct rows *rows)
{
    int64_t id = ++rows->written;
    struct row *row = row_of(rows, id);
    int64_t *column = row->column;
    int count = CALL_MEASURES + 2 * (rows->measures - 1);
    if (row->is_open) {
        /* The widest value, so that the update fits where the row is. */
        column[CALL_DESCENDANTS] = INT64_MAX;
        for (int measure = 0; measure < rows->measures; measure++)
            column[call_column(measure) + 1] = INT64_MAX;
    }
    while (count > CALL_MEASURES && column[count - 1] == UNKNOWN)
        count--;
    count -= count == CALL_MEASURES && !column[CALL_FLAGS];
    bulk_add(&rows->calls, id, column + 1, count - 1, NULL, 0, 0);
    tiles_add(&rows->tiles, id, (size_t)column[CALL_DEPTH], column[CALL_START],
              column[CALL_START] + column[CALL_DURATION]);
    if (row->opening >= 0 || row->closing >= 0)
        write_values(rows, id, row);
}

struct row *rows_add(struct rows *rows)
{
    if (rows->last_id - rows->written == WINDOW_ROWS)
        while (rows->last_id - rows->written > WINDOW_ROWS - WINDOW_ROWS / 16)
            write_oldest(rows);
    struct row *row = row_of(rows, ++rows->last_id);
    row->is_open = true;
    return row;
}

void rows_complete(struct rows *rows, int64_t id, const int64_t *below)
{
    if (id <= rows->written) {
        int64_t update[2 + MEASURE_COUNT] = {id, rows->last_id - id};
        memcpy(update + 2, below, (size_t)rows->measures * sizeof *below);
        spool_add(&rows->updates, rows->scratch, update, 2 + rows->measures);
        return;
    }
    struct row *row = row_of(rows, id);
    row->is_open = false;
    row->column[CALL_DESCENDANTS] = rows->last_id - id;
    for (int measure = 0; measure < rows->measures; measure++) {
        int64_t *total = &row->column[call_column(measure)];
        total[1] = *total == UNKNOWN ? UNKNOWN : below[measure];
    }
}

bool rows_retract(struct rows *rows, int64_t id)
{
    bool possible = id == rows->last_id && id > rows->written;
    rows->last_id -= possible;
    return possible;
}

void rows_end_lane(struct rows *rows)
{
    while (rows->written < rows->last_id)
        write_oldest(rows);
    tiles_end_lane(&rows->tiles);
}

void rows_free(struct rows *rows)
{
    free(rows->window);
    tiles_free(&rows->tiles);
    spool_free(&rows->updates, rows->scratch);
    buffer_free(&rows->opening);
    buffer_free(&rows->closing);
    buffer_free(&rows->merged);
    buffer_free(&rows->exception);
}
