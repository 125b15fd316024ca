#include "query/runs.h"

#include "base/unicode.h"
#include "query/internal.h"

bool query_run(struct db *db, int64_t id, struct run *run)
{
    sqlite3_stmt *row = DB_QUERY(db, "SELECT call, start, finish, name FROM run WHERE id = ?", id);
    if (!db_step(db, row))
        return false;
    *run = (struct run){id, column_integer(row, 0), column_integer(row, 1), column_integer(row, 2),
                        .name = run->name};
    run->name.size = 0;
    utf8_add_valid(&run->name, column_bytes(row, 3));
    memset(run->total, 0xff, sizeof run->total);
    struct call root;
    for (row = run_roots(db, id);
         db_step(db, row) && query_call(db, column_integer(row, 0), &root);) {
        run->calls += root.descendants + 1;
        for (int measure = 0; measure < MEASURE_COUNT; measure++)
            if (root.total[measure] != UNKNOWN)
                run->total[measure] = add_clamped(MAX(run->total[measure], 0), root.total[measure]);
    }
    return (run->calls && is_time(db, run->start) && is_time(db, run->end)) ||
           db_damaged(db, "a run is out of range");
}

struct text query_run_outcome(struct db *db, int64_t id)
{
    sqlite3_stmt *row = DB_QUERY(db, "SELECT outcome FROM runs WHERE run = ?", id);
    return db_step(db, row) ? column_bytes(row, 0) : NO_TEXT;
}

sqlite3_stmt *run_roots(struct db *db, int64_t run)
{
    return DB_QUERY(db, "SELECT call FROM run_root WHERE run = ? ORDER BY call", run);
}

void query_runs(struct db *db, const struct scope *scope, struct run_list *runs)
{
    sqlite3_stmt *row =
        DB_QUERY(db,
                 "SELECT id, call FROM run WHERE start < ?2 AND (start >= ?1 OR finish > ?1) "
                 "ORDER BY finish - start DESC, id",
                 scope->from, scope->until);
    struct call root;
    for (runs->count = 0; db_step(db, row);) {
        if ((scope->threads || scope->only_thread || scope->function) &&
            !(query_call(db, column_integer(row, 1), &root) &&
              scope_has_thread(scope, db_lane(db, root.lane)->thread) &&
              (!scope->function ||
               name_matches(scope->function, db_function(db, root.function)->name))))
            continue;
        *ARRAY_ADD(*runs) = column_integer(row, 0);
    }
}

int64_t query_run_of_call(struct db *db, int64_t call)
{
    int64_t run = 0;
    for (struct call outer = {.parent = call};
         !run && db->summary.runs && query_call(db, outer.parent, &outer);)
        run = db_integer(db, DB_QUERY(db, "SELECT run FROM run_root WHERE call = ?", outer.id));
    return run;
}

bool scope_has_call(struct db *db, const struct scope *scope, int64_t call)
{
    struct call root;
    return !scope->run ||
           (query_call(
                db,
                db_integer(
                    db, DB_QUERY(db, "SELECT max(call) FROM run_root WHERE run = ? AND call <= ?",
                                 scope->run, call)),
                &root) &&
            call <= root.id + root.descendants);
}
