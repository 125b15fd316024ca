#include "query/contents.h"

#include "query/internal.h"

#include <math.h>

bool query_has_traced_rows(struct db *db)
{
    return db->summary.calls > 0 &&
           db_integer(db,
                      DB_QUERY(db, "SELECT 1 FROM call WHERE coalesce(flags, 0) & ? = 0 LIMIT 1",
                               CALL_UNCOUNTED | CALL_GAP));
}

static const struct thread *thread_in_scope(struct db *db, const struct scope *scope,
                                            const struct counter *counter)
{
    const char *pid = db_thread(db, counter->thread)->pid;
    for (size_t id = counter->thread; id && id <= db->summary.threads.count; id++) {
        const struct thread *thread = db_thread(db, (int64_t)id);
        if (!strcmp(thread->pid, pid) && scope_has_thread(scope, thread->id))
            return thread;
    }
    return NULL;
}

void query_readings(struct db *db, const struct scope *scope,
                    void (*visit)(void *context, const struct reading *reading), void *context)
{
    size_t count;
    const struct counter *counters = query_counters(db, &count);
    for (size_t i = 0; i < count && scope->from <= db->summary.duration; i++) {
        struct reading reading = {&counters[i], thread_in_scope(db, scope, &counters[i]), 0, 0};
        sqlite3_stmt *row = DB_QUERY(
            db,
            "SELECT time, value FROM reading WHERE counter = ?1 AND time < ?3 AND time >= "
            "coalesce((SELECT max(time) FROM reading WHERE counter = ?1 AND time <= ?2), 0) "
            "ORDER BY time, position",
            counters[i].id, scope->from, scope->until);
        while (reading.thread && db_step(db, row)) {
            reading.time = MAX(column_integer(row, 0), scope->from);
            reading.value = sqlite3_column_double(row, 1);
            if (is_time(db, reading.time) && isfinite(reading.value))
                visit(context, &reading);
            else
                db_damaged(db, "a counter is out of range");
        }
    }
}

void query_writes(struct db *db, const struct scope *scope,
                  void (*visit)(void *context, const struct moment *write), void *context)
{
    sqlite3_stmt *row = DB_QUERY(db,
                                 "SELECT time, lane, call, stream, bytes, missing FROM write "
                                 "WHERE time >= ? AND time < ? ORDER BY id",
                                 MAX(scope->from, 0), MIN(scope->until, db->summary.duration + 1));
    while (db_step(db, row)) {
        struct moment write = {.kind = MOMENT_WRITE,
                               .time = column_integer(row, 0),
                               .stream = column_integer(row, 3) == STREAM_STDERR ? STREAM_STDERR
                                                                                 : STREAM_STDOUT,
                               .text = column_bytes(row, 4),
                               .missing = column_amount(row, 5)};
        if (scope_has_thread(scope, db_lane(db, column_integer(row, 1))->thread) &&
            ((!scope->function && !scope->run) ||
             query_root_in_scope(db, scope, column_integer(row, 2))))
            visit(context, &write);
    }
}

void query_stored_sources(struct db *db,
                          void (*visit)(void *context, struct text path, struct text content),
                          void *context)
{
    for (sqlite3_stmt *row = DB_QUERY(db, "SELECT path, content FROM source", 0); db_step(db, row);)
        visit(context, column_bytes(row, 0), column_bytes(row, 1));
}

void query_statements(struct db *db,
                      void (*visit)(void *context, const struct statement *statement),
                      void *context)
{
    sqlite3_stmt *row = DB_QUERY(db,
                                 "SELECT s.id, l.id, l.file, l.line, s.position FROM statement s "
                                 "CROSS JOIN source_line l ON l.id = s.source_line ORDER BY s.id",
                                 0);
    while (db_step(db, row))
        visit(context, &(struct statement){column_integer(row, 0), (uint32_t)column_integer(row, 1),
                                           column_bytes(row, 2), column_integer(row, 3),
                                           column_integer(row, 4)});
}
