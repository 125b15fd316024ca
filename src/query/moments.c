#include "query/moments.h"

#include "base/unicode.h"
#include "query/internal.h"
#include "schema/layout.h"

bool query_instant(struct db *db, int64_t id, struct instant *instant)
{
    sqlite3_stmt *row =
        DB_QUERY(db, "SELECT lane, time, call, name, fields FROM event WHERE id = ?", id);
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
    set_strict_json(db, column_bytes(row, 4), &instant->arguments);
    return db_ok(db);
}

int64_t query_throw_after(struct db *db, int64_t id)
{
    return db_integer(db, DB_QUERY(db,
                                   "SELECT id FROM event WHERE id > ? AND id < ? AND name GLOB "
                                   "'throw *' ORDER BY id LIMIT 1",
                                   id, (EVENT_KIND_INSTANT + 1) * (int64_t)MOST_ROWS));
}

static int64_t instant_time(struct db *db, int64_t id)
{
    struct record record;
    int64_t stored[EVENT_ROW_INTEGERS] = {0};
    if (btree_row(db, &db->events, id, &record))
        record_integers(&record, stored, EVENT_ROW_INTEGERS);
    return stored[EVENT_ROW_TIME];
}

static bool is_before(struct db *db, int64_t id, const int64_t *time)
{
    return instant_time(db, id) < *time;
}

/* 0 if there is none. */
static int64_t nearest_instant(struct db *db, uint32_t lane_id, int64_t time, bool backwards)
{
    const struct lane *lane = db_lane(db, lane_id);
    int64_t first = lane->first_instant, end = first + lane->instant_count;
    int64_t id =
        first_not_before(db, first, end, &db->recent_instant, is_before, &time) - backwards;
    return id >= first && id < end ? id : 0;
}

bool query_instant_from(struct db *db, uint32_t lane, int64_t time, bool backwards,
                        struct instant *instant)
{
    return query_instant(db, nearest_instant(db, lane, time, backwards), instant);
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
        int64_t id = nearest_instant(db, lane, viewport_time(viewport, column), false);
        if (!id)
            break;
        column = MAX(viewport_column(viewport, instant_time(db, id)), column);
        if (column < viewport->columns) {
            ids[column] = id;
            any = true;
        }
    }
    return any;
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
