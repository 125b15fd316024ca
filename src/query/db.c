/* Statements, their columns, and the failures that end a query. */

#include "query/internal.h"

#include "base/json.h"
#include "base/pattern.h"
#include "base/unicode.h"
#include "schema/layout.h"

#define POLL_INTERVAL (5 * MILLISECOND)

void db_note_failure(struct db *db)
{
    int code = sqlite3_errcode(db->connection), cause = sqlite3_system_errno(db->connection);
    if (code == SQLITE_NOMEM)
        out_of_memory();
    if ((code == SQLITE_CANTOPEN || code == SQLITE_IOERR) && cause)
        error_set(&db->error, "%s: %s", db->name, strerror(cause));
    db_damaged(db, sqlite3_errmsg(db->connection));
}

bool db_poll(struct db *db)
{
    if (db->cancelled && monotonic_now() >= db->next_poll) {
        db->next_poll = monotonic_now() + POLL_INTERVAL;
        if (db->cancelled(db->context))
            error_set(&db->error, "cancelled");
    }
    return db_ok(db);
}

sqlite3_stmt *db_prepare(struct db *db, const char *sql)
{
    sqlite3_stmt *statement = NULL;
    if (db_ok(db) &&
        sqlite3_prepare_v3(db->connection, sql, -1, SQLITE_PREPARE_PERSISTENT, &statement, NULL))
        db_note_failure(db);
    return statement;
}

sqlite3_stmt *db_bind(sqlite3_stmt *statement, const int64_t *values)
{
    sqlite3_reset(statement);
    for (int i = 0, count = sqlite3_bind_parameter_count(statement); i < count; i++)
        // NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): there is a value for each parameter
        sqlite3_bind_int64(statement, i + 1, values[i]);
    return statement;
}

sqlite3_stmt *db_statement(struct db *db, const char *sql, const int64_t *values)
{
    if (!db_ok(db))
        return NULL;
    sqlite3_stmt *statement = (sqlite3_stmt *)(intptr_t)map_get(&db->statements, (uintptr_t)sql);
    if (!statement && (statement = db_prepare(db, sql)))
        *map_at(&db->statements, (uintptr_t)sql) = (intptr_t)statement;
    return db_bind(statement, values);
}

bool db_step(struct db *db, sqlite3_stmt *statement)
{
    int status = statement && db_keep_going(db) ? sqlite3_step(statement) : SQLITE_DONE;
    if (status == SQLITE_NOMEM)
        out_of_memory();
    if (status != SQLITE_ROW && status != SQLITE_DONE)
        db_note_failure(db);
    return status == SQLITE_ROW;
}

int64_t db_integer(struct db *db, sqlite3_stmt *statement)
{
    return db_step(db, statement) ? column_integer(statement, 0) : 0;
}

int64_t first_not_before(struct db *db, int64_t low, int64_t end, int64_t *recent,
                         bool (*is_before)(struct db *db, int64_t id, const int64_t *sought),
                         const int64_t *sought)
{
    /* Steps grow away from the recent one until they pass it; from then on they halve what is left.
     */
    for (int64_t probe = *recent, step = 1; low < end; step = MIN(step * 4, MOST_ROWS)) {
        if (probe < low || probe >= end)
            probe = low + (end - low) / 2;
        bool goes_on = is_before(db, probe, sought);
        *(goes_on ? &low : &end) = probe + goes_on;
        probe += goes_on ? step : -step;
    }
    return *recent = low;
}

void *db_own(struct db *db, void *memory)
{
    return *ARRAY_ADD(db->owned) = memory;
}

int64_t column_amount(sqlite3_stmt *statement, int column)
{
    int64_t value = column_integer(statement, column);
    return value < 0 || (!value && sqlite3_column_type(statement, column) == SQLITE_NULL) ? UNKNOWN
                                                                                          : value;
}

struct text column_bytes(sqlite3_stmt *statement, int column)
{
    const char *data = sqlite3_column_blob(statement, column);
    if (!data && sqlite3_errcode(sqlite3_db_handle(statement)) == SQLITE_NOMEM)
        out_of_memory();
    return data ? (struct text){data, (size_t)sqlite3_column_bytes(statement, column)} : TEXT("");
}

const char *db_string(struct db *db, struct text bytes)
{
    struct buffer valid = {0};
    utf8_add_valid(&valid, bytes);
    return db_own(db, buffer_string(&valid));
}

const char *column_string(struct db *db, sqlite3_stmt *statement, int column, const char *otherwise)
{
    return sqlite3_column_type(statement, column) == SQLITE_NULL
               ? otherwise
               : db_string(db, column_bytes(statement, column));
}

const char *db_name(const struct db *db)
{
    return db->name;
}

const char *db_error(const struct db *db)
{
    return db_ok(db) ? pattern_failure() : db->error.message;
}

void db_clear_error(struct db *db)
{
    db->error.message[0] = '\0';
    pattern_clear_failure();
}

void db_on_wait(struct db *db, bool (*cancelled)(void *context), void *context)
{
    db->cancelled = cancelled;
    db->context = context;
}
