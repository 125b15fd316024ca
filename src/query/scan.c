#include "query/scan.h"

#include "query/internal.h"

bool query_shapes(struct db *db, int64_t first, int64_t end, struct call_shape *shapes)
{
    sqlite3_stmt *row = DB_QUERY(
        db, "SELECT function, descendants, flags FROM call WHERE id >= ? AND id < ? ORDER BY id",
        first, end);
    for (int64_t id = first; id < end; id++) {
        if (!db_step(db, row))
            return db_damaged(db, "a call is missing");
        int64_t function = column_integer(row, 0), descendants = column_integer(row, 1);
        if (function < 1 || function > db->summary.functions || descendants < 0 ||
            descendants > db->summary.call_rows - id)
            return db_damaged(db, "a call is out of range");
        shapes[id - first] =
            (struct call_shape){(uint32_t)function, (unsigned)column_integer(row, 2), descendants};
    }
    return true;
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

void query_each_value(struct db *db, int64_t first, int64_t end,
                      bool (*visit)(void *context, const struct stored_values *values),
                      void *context)
{
    sqlite3_stmt *row = values_between(db, first, end);
    struct stored_values values = next_values(db, row, first, end);
    while (values.call && visit(context, &values))
        values = next_values(db, row, values.call + 1, end);
}

void query_each_call(struct db *db, int64_t first, int64_t end,
                     bool (*visit)(void *context, const struct call *call,
                                   const struct stored_values *values),
                     void *context)
{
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
