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

struct run_ending query_run_ending(struct db *db, int64_t id)
{
    sqlite3_stmt *row = DB_QUERY(db, "SELECT outcome, status FROM runs WHERE run = ?", id);
    return db_step(db, row) ? (struct run_ending){column_bytes(row, 0), column_bytes(row, 1)}
                            : (struct run_ending){0};
}

void query_failed_runs(struct db *db, struct run_list *runs)
{
    /* The view is slow to ask about every run. */
    static const char sql[] =
        "SELECT run FROM runs WHERE outcome = 'failed' AND run IN ("
        "SELECT run FROM run_outcome WHERE outcome = ? UNION "
        "SELECT run FROM run_root WHERE call IN (SELECT call FROM thrown)) ORDER BY run";
    sqlite3_stmt *row = db->summary.runs ? DB_QUERY(db, sql, OUTCOME_FAILED) : NULL;
    for (runs->count = 0; db_step(db, row);)
        *ARRAY_ADD(*runs) = column_integer(row, 0);
}

int64_t query_last_failed_run(struct db *db, int64_t time)
{
    static const char sql[] =
        "SELECT id FROM (SELECT id, finish FROM run WHERE start <= ?1 ORDER BY id DESC LIMIT 1000) "
        "WHERE finish <= ?1 AND (SELECT outcome FROM runs WHERE run = id) = 'failed' "
        "ORDER BY finish DESC";
    return db_integer(db, DB_QUERY(db, sql, time));
}

static void read_calls(struct db *db, sqlite3_stmt *row, struct call_list *calls)
{
    struct call call;
    for (calls->count = 0; db_step(db, row) && query_call(db, column_integer(row, 0), &call);)
        *ARRAY_ADD(*calls) = call;
}

void query_throwers_of_run(struct db *db, const struct run *run, struct call_list *calls)
{
    static const char sql[] =
        "SELECT t.call FROM run_root o CROSS JOIN call c ON c.id = o.call CROSS JOIN thrown t "
        "ON t.call BETWEEN c.id AND c.id + c.descendants WHERE o.run = ?";
    read_calls(db, DB_QUERY(db, sql, run->id), calls);
}

void query_throwers_between(struct db *db, int64_t from, int64_t to, struct call_list *calls)
{
    static const char sql[] = "SELECT call FROM thrown CROSS JOIN call c ON c.id = call "
                              "WHERE c.start + c.duration BETWEEN ? AND ?";
    read_calls(db, DB_QUERY(db, sql, from, to), calls);
}

int64_t query_run_near(struct db *db, int64_t time, run_test *passes, const void *context)
{
    enum {
        FARTHEST = 20000
    };
    sqlite3_stmt *row =
        DB_QUERY(db, "SELECT id, finish, name FROM run WHERE start <= ? ORDER BY id DESC LIMIT ?",
                 time, FARTHEST);
    int64_t best = 0, least = INT64_MAX;
    while (db_step(db, row)) {
        int64_t end = column_integer(row, 1);
        if (is_time(db, end) && llabs(end - time) < least &&
            passes(column_bytes(row, 2), context)) {
            best = column_integer(row, 0);
            least = llabs(end - time);
        }
    }
    return best;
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
