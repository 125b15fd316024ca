#include "query/scan.h"

#include "query/internal.h"

#include <pthread.h>

/* Handing rows to a function in the WHERE clause takes a third of the time of stepping through
 * them. Such a statement has the range as ?1 and ?2, and `hand(?3, id, ...)` gives true to stop. */
struct handing {
    struct db *db;
    int64_t next, end;
    bool (*take)(struct handing *handing, int64_t id, sqlite3_value **columns);
};

static const char handing_type[] = "handing";

static void hand(sqlite3_context *context, int count, sqlite3_value **values)
{
    struct handing *handing = count > 2 ? sqlite3_value_pointer(values[0], handing_type) : NULL;
    int64_t id = handing ? sqlite3_value_int64(values[1]) : 0;
    if (handing && (id < handing->next || id >= handing->end))
        db_damaged(handing->db, "rows are out of order");
    else if (handing && handing->take(handing, id, values + 2))
        return;
    sqlite3_result_int(context, 1);
}

static void hand_rows(struct handing *handing, const char *sql)
{
    struct db *db = handing->db;
    if (!map_get(&db->statements, (uintptr_t)sql))
        sqlite3_create_function(db->connection, "hand", -1, SQLITE_UTF8 | SQLITE_DIRECTONLY, NULL,
                                hand, NULL, NULL);
    sqlite3_stmt *statement = DB_QUERY(db, sql, handing->next, handing->end, 0);
    if (statement)
        sqlite3_bind_pointer(statement, 3, handing, handing_type, NULL);
    db_step(db, statement);
    sqlite3_reset(statement);
}

struct shape_handing {
    struct handing handing;
    struct call_shape *next;
};

static bool take_shape(struct handing *handing, int64_t id, sqlite3_value **columns)
{
    const struct summary *summary = &handing->db->summary;
    int64_t function = sqlite3_value_int64(columns[0]),
            descendants = sqlite3_value_int64(columns[1]);
    if (id != handing->next++ || function < 1 || function > summary->functions || descendants < 0 ||
        descendants > summary->call_rows - id)
        return db_damaged(handing->db, "a call is missing or out of range");
    *((struct shape_handing *)handing)->next++ = (struct call_shape){
        (uint32_t)function, (unsigned)sqlite3_value_int(columns[2]), descendants};
    return true;
}

bool query_shapes(struct db *db, int64_t first, int64_t end, struct call_shape *shapes)
{
    struct shape_handing reading = {{db, first, end, take_shape}, shapes};
    hand_rows(&reading.handing, "SELECT 1 FROM call WHERE id >= ?1 AND id < ?2 AND "
                                "hand(?3, id, function, descendants, flags)");
    return reading.handing.next == end ? db_ok(db) : db_damaged(db, "a call is missing");
}

void query_output_marks(struct db *db, int64_t first, int64_t end, bool *marks)
{
    sqlite3_stmt *row =
        DB_QUERY(db, "SELECT after_call FROM placement WHERE after_call >= ? AND after_call < ?",
                 first, end);
    while (db_step(db, row)) {
        int64_t id = column_integer(row, 0);
        if (id >= first && id < end)
            marks[id - first] = true;
    }
}

static sqlite3_stmt *values_between(struct db *db, int64_t first, int64_t end)
{
    return DB_QUERY(db,
                    "SELECT call, arguments, result, exception FROM call_value "
                    "WHERE call >= ? AND call < ? ORDER BY call",
                    first, end);
}

/* The call is 0 after the last. */
static struct stored_values next_values(struct db *db, sqlite3_stmt *row, int64_t first,
                                        int64_t end)
{
    if (!db_step(db, row))
        return (struct stored_values){0};
    int64_t id = column_integer(row, 0);
    if (id < first || id >= end) {
        db_damaged(db, "values are out of order");
        return (struct stored_values){0};
    }
    return (struct stored_values){id, column_bytes(row, 1), column_bytes(row, 2),
                                  column_bytes(row, 3)};
}

struct value_handing {
    struct handing handing;
    bool (*visit)(void *context, const struct stored_values *values);
    void *context;
};

static struct text value_bytes(sqlite3_value *value)
{
    const char *data = sqlite3_value_blob(value);
    return data ? (struct text){data, (size_t)sqlite3_value_bytes(value)} : TEXT("");
}

static bool take_values(struct handing *handing, int64_t id, sqlite3_value **columns)
{
    const struct value_handing *reading = (struct value_handing *)handing;
    handing->next = id + 1;
    return reading->visit(reading->context, &(struct stored_values){id, value_bytes(columns[0]),
                                                                    value_bytes(columns[1]),
                                                                    value_bytes(columns[2])});
}

void query_each_value(struct db *db, int64_t first, int64_t end,
                      bool (*visit)(void *context, const struct stored_values *values),
                      void *context)
{
    struct value_handing reading = {{db, first, end, take_values}, visit, context};
    hand_rows(&reading.handing, "SELECT 1 FROM call_value WHERE call >= ?1 AND call < ?2 AND "
                                "hand(?3, call, arguments, result, exception)");
}

static void each_long_call(struct db *db, int64_t first, int64_t end, int64_t shortest,
                           call_and_values_visitor *visit, void *context)
{
    sqlite3_stmt *row =
        DB_QUERY(db, "SELECT id FROM call WHERE id >= ? AND id < ? AND duration >= ? ORDER BY id",
                 first, end, shortest);
    for (struct call call; db_step(db, row) && query_call(db, column_integer(row, 0), &call);) {
        struct stored_values values =
            next_values(db, values_between(db, call.id, call.id + 1), call.id, call.id + 1);
        values.call = call.id;
        if (!visit(context, &call, &values))
            return;
    }
}

void query_each_call(struct db *db, int64_t first, int64_t end, int64_t shortest,
                     call_and_values_visitor *visit, void *context)
{
    if (shortest > 0) {
        each_long_call(db, first, end, shortest, visit, context);
        return;
    }
    sqlite3_stmt *row = values_between(db, first, end);
    struct stored_values values = next_values(db, row, first, end);
    struct call call;
    for (struct call_reader calls = calls_between(db, first, end); calls_next(db, &calls, &call);) {
        bool has_values = values.call == call.id;
        if (!visit(context, &call, has_values ? &values : &(struct stored_values){.call = call.id}))
            return;
        if (has_values)
            values = next_values(db, row, call.id + 1, end);
    }
}

void query_each_text(struct db *db, bool (*visit)(void *context, int64_t number, struct text text),
                     void *context)
{
    sqlite3_stmt *row = DB_QUERY(db, "SELECT id, text FROM line ORDER BY id", 0);
    while (db_step(db, row))
        if (!visit(context, column_integer(row, 0), column_bytes(row, 1)))
            return;
}

struct job {
    void (*work)(void *context);
    void *context;
};

static void *do_job(void *job)
{
    ((struct job *)job)->work(((struct job *)job)->context);
    return NULL;
}

void query_both(struct db *const *dbs, void (*work)(void *context), void *const *contexts)
{
    /* Whoever asks whether to cancel may look at either database. */
    bool (*cancelled[])(void *context) = {dbs[0]->cancelled, dbs[1]->cancelled};
    dbs[0]->cancelled = dbs[1]->cancelled = NULL;
    struct job job = {work, contexts[1]};
    pthread_t thread;
    bool is_beside = dbs[0] != dbs[1] && !pthread_create(&thread, NULL, do_job, &job);
    work(contexts[0]);
    if (is_beside)
        pthread_join(thread, NULL);
    else
        do_job(&job);
    dbs[0]->cancelled = cancelled[0];
    dbs[1]->cancelled = cancelled[1];
    if (cancelled[0] && cancelled[0](dbs[0]->context))
        error_set(&dbs[0]->error, "cancelled");
}

bool query_has_values(struct db *db)
{
    return db_step(db, DB_QUERY(db, "SELECT 1 FROM call_value LIMIT 1", 0));
}

const char *query_source_after(struct db *db, const char *path)
{
    sqlite3_stmt *row =
        DB_QUERY(db, "SELECT path FROM source WHERE path > ? ORDER BY path LIMIT 1", 0);
    if (row)
        sqlite3_bind_text(row, 1, path, -1, SQLITE_TRANSIENT);
    const char *next = db_step(db, row) ? column_string(db, row, 0, NULL) : NULL;
    return next && strcmp(next, path) > 0 ? next : NULL;
}
