#include "query/moments.h"

#include "base/unicode.h"
#include "query/internal.h"

#include <math.h>

bool query_instant(struct db *db, int64_t id, struct instant *instant)
{
    sqlite3_stmt *row =
        DB_QUERY(db, "SELECT lane, time, call, name, arguments FROM instant WHERE id = ?", id);
    if (!db_step(db, row))
        return false;
    if (!is_time(db, column_integer(row, 1)))
        return db_damaged(db, "an instant is out of range");
    instant->id = id;
    instant->lane = db_lane(db, column_integer(row, 0))->id;
    instant->time = column_integer(row, 1);
    instant->call = column_integer(row, 2);
    instant->name.size = 0;
    utf8_add_valid(&instant->name, column_bytes(row, 3));
    column_json(db, row, 4, &instant->arguments);
    return db_ok(db);
}

static sqlite3_stmt *nearest_instant(struct db *db, uint32_t lane, int64_t time, bool backwards)
{
    return DB_QUERY(
        db,
        backwards
            ? "SELECT id, time FROM instant WHERE lane = ? AND time < ? ORDER BY time DESC, id "
              "DESC LIMIT 1"
            : "SELECT id, time FROM instant WHERE lane = ? AND time >= ? ORDER BY time, id LIMIT 1",
        lane, time);
}

bool query_instant_from(struct db *db, uint32_t lane, int64_t time, bool backwards,
                        struct instant *instant)
{
    return query_instant(db, db_integer(db, nearest_instant(db, lane, time, backwards)), instant);
}

void instant_free(struct instant *instant)
{
    buffer_free(&instant->name);
    buffer_free(&instant->arguments);
}

bool query_instant_marks(struct db *db, uint32_t lane, const struct viewport *viewport,
                         int64_t *ids)
{
    bool any = false;
    memset(ids, 0, (size_t)MAX(viewport->columns, 0) * sizeof *ids);
    for (int column = 0; db->summary.instants && column < viewport->columns; column++) {
        sqlite3_stmt *row = nearest_instant(db, lane, viewport_time(viewport, column), false);
        if (!db_step(db, row))
            break;
        column = MAX(viewport_column(viewport, column_integer(row, 1)), column);
        if (column < viewport->columns) {
            ids[column] = column_integer(row, 0);
            any = true;
        }
    }
    return any;
}

const struct counter *query_counters(struct db *db, size_t *count)
{
    if (!db->has_counters) {
        sqlite3_stmt *row =
            DB_QUERY(db, "SELECT id, thread, name, min, max FROM counter ORDER BY thread, name", 0);
        for (db->counters.count = 0; db_step(db, row);)
            *ARRAY_ADD(db->counters) = (struct counter){
                (uint32_t)column_integer(row, 0), db_thread(db, column_integer(row, 1))->id,
                column_string(db, row, 2, "?"), sqlite3_column_double(row, 3),
                sqlite3_column_double(row, 4)};
        db->has_counters = db_ok(db);
    }
    *count = db->counters.count;
    return db->counters.items;
}

void query_counter_values(struct db *db, uint32_t counter, const struct viewport *viewport,
                          double *values)
{
    /* From the right, since a reading also serves every column back to its own. */
    int64_t time = INT64_MAX;
    double value = NAN;
    for (int column = viewport->columns; column-- > 0; values[column] = value) {
        int64_t end = viewport_time(viewport, column + 1);
        if (time < end)
            continue;
        sqlite3_stmt *row =
            DB_QUERY(db,
                     "SELECT time, value FROM reading WHERE counter = ? AND time < ? "
                     "ORDER BY time DESC, position DESC LIMIT 1",
                     counter, end);
        bool found = db_step(db, row);
        time = found ? column_integer(row, 0) : INT64_MIN;
        value = found ? sqlite3_column_double(row, 1) : NAN;
    }
}

size_t query_flows(struct db *db, int64_t call, struct flow_link *links, size_t room)
{
    sqlite3_stmt *row = DB_QUERY(db,
                                 "SELECT cause, 1 FROM flow WHERE effect = ?1 UNION ALL "
                                 "SELECT effect, 0 FROM flow WHERE cause = ?1",
                                 call);
    size_t count = 0;
    while (count < room && db_step(db, row))
        links[count++] = (struct flow_link){column_integer(row, 0), column_integer(row, 1)};
    return count;
}
