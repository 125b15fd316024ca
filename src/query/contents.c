#include "query/contents.h"

#include "query/internal.h"
#include "query/writes.h"

bool query_has_traced_rows(struct db *db)
{
    return db->summary.calls > 0 &&
           db_integer(db,
                      DB_QUERY(db, "SELECT 1 FROM call WHERE coalesce(flags, 0) & ? = 0 LIMIT 1",
                               CALL_UNCOUNTED | CALL_GAP));
}

void query_writes(struct db *db, const struct scope *scope,
                  void (*visit)(void *context, const struct moment *write), void *context)
{
    sqlite3_stmt *row = DB_QUERY(db,
                                 "SELECT time, lane, call, stream, bytes, missing FROM " ALL_WRITES
                                 " WHERE time >= ? AND time < ? ORDER BY row, line",
                                 MAX(scope->from, 0), MIN(scope->until, db->summary.duration + 1));
    while (db_step(db, row)) {
        struct moment write = {.kind = MOMENT_WRITE,
                               .time = column_integer(row, 0),
                               .stream = column_stream(db, row, 3),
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
