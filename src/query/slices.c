#include "query/slices.h"

#include "base/varint.h"
#include "schema/layout.h"

bool slice_at(struct db *db, const struct lane *lane, int64_t index, struct slice *slice)
{
    if (!db_ok(db) || index < 0 || index >= db->slices.items[lane->id - 1].count)
        return false;
    slice->id = db->slices.items[lane->id - 1].first + index;
    sqlite3_stmt *row =
        DB_QUERY(db, "SELECT first_call, call_count FROM slice WHERE id = ?", slice->id);
    if (!db_step(db, row))
        return db_damaged(db, "a slice is missing");
    slice->first = column_integer(row, 0);
    slice->end = add_clamped(slice->first, column_integer(row, 1));
    return (slice->first >= lane->first_call && slice->first <= slice->end &&
            slice->end <= lane_end_id(lane)) ||
           db_damaged(db, "a slice is out of range");
}

int64_t slice_holding(struct db *db, const struct lane *lane, int64_t call)
{
    int64_t low = 0, high = db_ok(db) ? db->slices.items[lane->id - 1].count : 0;
    for (struct slice slice; low < high && slice_at(db, lane, (low + high) / 2, &slice);) {
        if (slice.end <= call)
            low = (low + high) / 2 + 1;
        else
            high = (low + high) / 2;
    }
    return low;
}

struct slice_reader slice_read(struct db *db, const struct slice *slice)
{
    sqlite3_stmt *row = DB_QUERY(db, "SELECT nodes FROM slice WHERE id = ?", slice->id);
    struct text nodes = db_step(db, row) ? column_bytes(row, 0) : TEXT("");
    const unsigned char *bytes = (const unsigned char *)nodes.data;
    return (struct slice_reader){bytes, bytes + nodes.size, 0};
}

static uint64_t take(struct db *db, struct slice_reader *reader)
{
    uint64_t value;
    if (!varint_get(&reader->at, reader->end, &value))
        db_damaged(db, "a slice is cut short");
    return value;
}

bool slice_next(struct db *db, struct slice_reader *reader, struct share *share)
{
    if (reader->at == reader->end || !db_keep_going(db))
        return false;
    uint64_t depth = take(db, reader), function = take(db, reader), mask = take(db, reader);
    if (depth > reader->deepest_next || depth >= MAX_DEPTH ||
        function - 1 >= (uint64_t)db->summary.functions)
        return db_damaged(db, "a slice is out of range");
    reader->deepest_next = depth + 1;
    share->depth = depth;
    share->function = (uint32_t)function;
    share->calls = mask & SLICE_HAS_CALLS ? (int64_t)(take(db, reader) & INT64_MAX) : UNKNOWN;
    share->measured = mask & (SLICE_HAS_CALLS - 1);
    share->taken = 0;
    for (unsigned left = share->measured; left; left &= left - 1) {
        int measure = __builtin_ctz(left);
        share->total[measure] = (int64_t)(take(db, reader) & INT64_MAX);
        share->self[measure] = (int64_t)unzigzag(take(db, reader));
        share->most[measure] = (int64_t)(take(db, reader) & INT64_MAX);
        if (measure == MEASURE_WALL) {
            share->longest_call = (int64_t)(take(db, reader) & INT32_MAX);
            share->next_longest = (int64_t)(take(db, reader) & INT64_MAX);
        }
    }
    return db_ok(db);
}
