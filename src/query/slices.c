#include "query/slices.h"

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

bool slice_holding(struct db *db, const struct lane *lane, int64_t call, struct slice *slice)
{
    struct slice between = {0, lane->first_call, lane_end_id(lane)};
    int64_t low = 0, high = db_ok(db) ? db->slices.items[lane->id - 1].count : 0;
    while (low < high && slice_at(db, lane, (low + high) / 2, slice)) {
        if (slice->end <= call) {
            low = (low + high) / 2 + 1;
            between.first = slice->end;
        } else if (slice->first > call) {
            high = (low + high) / 2;
            between.end = slice->first;
        } else {
            return true;
        }
    }
    *slice = between;
    return db_ok(db);
}

static struct subtotal_reader read_subtotals(struct db *db, const char *sql, int64_t id,
                                             int64_t base)
{
    sqlite3_stmt *row = DB_QUERY(db, sql, id);
    return subtotals_in(db_step(db, row) ? column_bytes(row, 0) : TEXT(""), base,
                        db->summary.functions);
}

struct subtotal_reader slice_subtotals(struct db *db, const struct slice *slice)
{
    return read_subtotals(db, "SELECT paths FROM slice WHERE id = ?", slice->id, slice->first - 1);
}

bool subtotals_next(struct db *db, struct subtotal_reader *reader, struct subtotal *subtotal)
{
    return subtotal_next(reader, subtotal)
               ? db_keep_going(db)
               : reader->is_damaged && db_damaged(db, "totals are out of range");
}

const struct time_bucket *query_buckets(struct db *db, size_t *count)
{
    if (!db->buckets.count) {
        sqlite3_stmt *row = DB_QUERY(db,
                                     "SELECT id, start, finish, typeof(functions) = 'blob', "
                                     "typeof(paths) = 'blob' FROM era ORDER BY id",
                                     0);
        while (db_step(db, row))
            *ARRAY_ADD(db->buckets) = (struct time_bucket){
                column_integer(row, 0), column_integer(row, 1), column_integer(row, 2),
                column_integer(row, 3), column_integer(row, 4)};
        db->buckets.count = db_ok(db) ? db->buckets.count : 0;
    }
    *count = db->buckets.count;
    return db->buckets.items;
}

struct subtotal_reader bucket_subtotals(struct db *db, const struct time_bucket *bucket,
                                        bool by_function)
{
    return read_subtotals(db,
                          by_function ? "SELECT functions FROM era WHERE id = ?"
                                      : "SELECT paths FROM era WHERE id = ?",
                          bucket->id, 0);
}
