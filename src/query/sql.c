#include "query/sql.h"
#include "query/hiding.h"

#include "query/sql_functions.h"
#include "schema/layout.h"

#include <strings.h>

struct sql_query {
    struct db *db;
    sqlite3_stmt *statement;
    bool was_refused;
};

static void name_is_in_scope(sqlite3_context *context, int count, sqlite3_value **values)
{
    const struct scope *scope = ((struct db *)sqlite3_user_data(context))->sql_scope;
    const char *name = (const char *)sqlite3_value_text(values[count - 1]);
    sqlite3_result_int(context, scope && name && name_matches(scope->function, name));
}

/* folded(COLUMN, call_id): what that column of `calls` becomes, or NULL for a hidden call. */
static void folded(sqlite3_context *context, int count, sqlite3_value **values)
{
    struct db *db = sqlite3_user_data(context);
    const char *column = (const char *)sqlite3_value_text(values[0]);
    struct call call;
    if (!column || !query_call(db, sqlite3_value_int64(values[count - 1]), &call) || call.is_hidden)
        return;
    if (!strcmp(column, "self_ns"))
        query_fold_self(db, &call);
    int64_t number = !strcmp(column, "self_ns") ? call.self[MEASURE_WALL]
                     : !strcmp(column, "depth") ? call.depth
                     : call.parent              ? call.parent
                                                : UNKNOWN;
    if (number != UNKNOWN)
        sqlite3_result_int64(context, number);
}

static void add_folded_columns(struct db *db, struct buffer *sql)
{
    sqlite3_stmt *calls = DB_QUERY(db, "SELECT * FROM all_calls", 0);
    for (int i = 0; i < sqlite3_column_count(calls); i++) {
        const char *name = sqlite3_column_name(calls, i);
        if (!name)
            out_of_memory();
        buffer_add(sql, text_of(i ? ", " : ""));
        if (name_matches("parent_id\ndepth\nself_ns", name))
            buffer_printf(sql, "folded('%s', call_id) AS ", name);
        buffer_add(sql, text_of(name));
    }
}

static void add_run_and_threads(struct db *db, const struct scope *scope, struct buffer *sql)
{
    if (scope->run)
        buffer_printf(sql,
                      " AND EXISTS (SELECT 1 FROM main.run_root r JOIN main.call c ON c.id = "
                      "r.call WHERE r.run = %lld "
                      "AND call_id BETWEEN c.id AND c.id + c.descendants)",
                      (long long)scope->run);
    if (!scope->threads)
        return;
    buffer_printf(sql, " AND thread IN (SELECT name FROM main.thread WHERE id IN (0");
    for (uint32_t id = 1; id <= db->summary.threads.count; id++)
        if (scope->threads[id])
            buffer_printf(sql, ", %u", id);
    buffer_printf(sql, "))");
}

enum narrowing {
    AS_CALLS,
    BY_CALL,
    AS_MOMENTS,
    BY_TIME
};

static const struct {
    const char *view;
    enum narrowing how;
} narrowed[] = {
    {"calls", AS_CALLS},       {"arguments", BY_CALL}, {"results", BY_CALL},
    {"frames", BY_CALL},       {"output", AS_MOMENTS}, {"fragments", AS_MOMENTS},
    {"instants", AS_MOMENTS},  {"events", AS_MOMENTS}, {"system", AS_MOMENTS},
    {"variables", AS_MOMENTS}, {"counters", BY_TIME},
};

static void add_condition(struct db *db, const struct scope *scope, enum narrowing how,
                          struct buffer *sql)
{
    long long from = scope->from, until = scope->until;
    if (how == BY_CALL)
        buffer_printf(sql,
                      " WHERE EXISTS (SELECT 1 FROM temp.calls c WHERE c.call_id = v.call_id)");
    else if (how == AS_CALLS)
        buffer_printf(sql,
                      " WHERE coalesce(start_ns < %lld AND "
                      "(start_ns >= %lld OR start_ns + coalesce(duration_ns, 0) > %lld), 1)",
                      until, from, from);
    else
        buffer_printf(sql, " WHERE coalesce(time_ns >= %lld AND time_ns < %lld, 1)", from, until);
    if (how == AS_CALLS || how == AS_MOMENTS)
        add_run_and_threads(db, scope, sql);
    if (is_hiding(db) && how == AS_CALLS)
        buffer_printf(sql, " AND folded('depth', call_id) IS NOT NULL");
    if (scope->function && how == AS_CALLS)
        buffer_printf(sql, " AND named(function)");
    if (scope->function && how == AS_MOMENTS)
        buffer_printf(sql, " AND call_id IN (WITH RECURSIVE inside(id, last) AS (SELECT call_id, "
                           "last_descendant_id FROM temp.calls UNION ALL SELECT id + 1, last FROM "
                           "inside WHERE id < last) SELECT id FROM inside)");
}

/* `scope` is NULL for the whole trace. */
static void replace_views(struct db *db, const struct scope *scope)
{
    if (!db_ok(db))
        return;
    struct buffer sql = {0};
    for (size_t i = 0; i < COUNT_OF(narrowed); i++) {
        const char *view = narrowed[i].view;
        buffer_printf(&sql, "DROP VIEW IF EXISTS temp.%s; CREATE TEMP VIEW %s AS SELECT ", view,
                      view);
        if (scope && is_hiding(db) && narrowed[i].how == AS_CALLS)
            add_folded_columns(db, &sql);
        else
            buffer_add_char(&sql, '*');
        buffer_printf(&sql, " FROM (%s) v", view_select(schema_find(schema_objects, view)));
        if (scope)
            add_condition(db, scope, narrowed[i].how, &sql);
        buffer_add_char(&sql, ';');
    }
    db->sql_scope = scope;
    if (sqlite3_exec(db->connection, buffer_string(&sql), NULL, NULL, NULL))
        error_set(&db->error, "%s", sqlite3_errmsg(db->connection));
    buffer_free(&sql);
}

void sql_widen(struct db *db)
{
    if (db->sql_scope)
        replace_views(db, NULL);
}

void sql_narrow(struct db *db, const struct scope *scope)
{
    /* These fail only if they are there already, and in use. */
    sqlite3_create_function(db->connection, "folded", 2, SQLITE_UTF8, db, folded, NULL, NULL);
    sqlite3_create_function(db->connection, "named", 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC, db,
                            name_is_in_scope, NULL, NULL);
    replace_views(db, scope);
}

static bool is_among(const char *name, const char *const *names)
{
    while (*names && strcasecmp(name, *names))
        names++;
    return *names;
}

static int authorize(void *context, int action, const char *first, const char *second,
                     const char *database, const char *view)
{
    static const char *const pragmas[] = {"table_info",  "table_xinfo", "table_list",
                                          "index_list",  "index_info",  "integrity_check",
                                          "quick_check", NULL};
    static const char *const settings[] = {"application_id", "user_version", "page_count",
                                           "page_size", NULL};
    static const char *const unsafe[] = {"load_extension", "fts3_tokenizer", NULL};
    (void)database;
    (void)view;
    /* json_each and its like register themselves by a mock update of the schema table. */
    if (action == SQLITE_SELECT || action == SQLITE_READ || action == SQLITE_RECURSIVE ||
        (action == SQLITE_UPDATE && !strcmp(first, "sqlite_master")) ||
        (action == SQLITE_FUNCTION && !is_among(second, unsafe)) ||
        (action == SQLITE_PRAGMA &&
         (is_among(first, pragmas) || (!second && is_among(first, settings)))))
        return SQLITE_OK;
    ((struct sql_query *)context)->was_refused = true;
    return SQLITE_DENY;
}

static void note_failure(struct sql_query *query)
{
    struct db *db = query->db;
    int code = sqlite3_errcode(db->connection);
    if (query->was_refused)
        error_set(&db->error, "the trace is read-only: only SELECT and its like can run");
    else if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB)
        db_damaged(db, sqlite3_errmsg(db->connection));
    else
        error_set(&db->error, "%s", sqlite3_errmsg(db->connection));
}

static bool prepare(struct sql_query *query, const char *text, int *fault)
{
    struct db *db = query->db;
    const char *rest;
    if (sqlite3_prepare_v2(db->connection, text, -1, &query->statement, &rest)) {
#if SQLITE_VERSION_NUMBER >= 3038000
        *fault = sqlite3_error_offset(db->connection);
#endif
        note_failure(query);
        return false;
    }
    if (!query->statement)
        return FAIL(&db->error, "the query is empty");
    if (!sqlite3_stmt_readonly(query->statement)) {
        query->was_refused = true;
        note_failure(query);
        return false;
    }
    sqlite3_stmt *second = NULL;
    bool has_more = sqlite3_prepare_v2(db->connection, rest, -1, &second, NULL) || second;
    sqlite3_finalize(second);
    if (has_more)
        *fault = (int)(text_trim(text_of(rest)).data - text);
    return !has_more || FAIL(&db->error, "give one statement at a time");
}

struct sql_query *sql_open(struct db *db, const char *text, int *fault)
{
    struct sql_query *query = xcalloc(1, sizeof *query);
    query->db = db;
    *fault = -1;
    sql_add_functions(db);
    sqlite3_set_authorizer(db->connection, authorize, query);
    if (prepare(query, text, fault))
        return query;
    sql_close(query);
    return NULL;
}

void sql_place_error(struct db *db, const char *place, const char *key_path)
{
    struct error cause = db->error;
    db_clear_error(db);
    error_set(&db->error, "%s: %s (at %s)", place, cause.message, key_path);
}

int sql_column_count(const struct sql_query *query)
{
    return sqlite3_column_count(query->statement);
}

const char *sql_column_name(const struct sql_query *query, int column)
{
    const char *name = sqlite3_column_name(query->statement, column);
    if (!name)
        out_of_memory();
    return name;
}

bool sql_next_row(struct sql_query *query)
{
    int status = db_keep_going(query->db) ? sqlite3_step(query->statement) : SQLITE_DONE;
    if (status != SQLITE_ROW && status != SQLITE_DONE)
        note_failure(query);
    return status == SQLITE_ROW;
}

struct sql_value sql_value(const struct sql_query *query, int column)
{
    sqlite3_stmt *row = query->statement;
    switch (sqlite3_column_type(row, column)) {
    case SQLITE_INTEGER:
        return (struct sql_value){SQL_INTEGER, .integer = column_integer(row, column)};
    case SQLITE_FLOAT:
        return (struct sql_value){SQL_REAL, .real = sqlite3_column_double(row, column)};
    case SQLITE_TEXT:
        return (struct sql_value){SQL_TEXT, .bytes = column_bytes(row, column)};
    case SQLITE_BLOB:
        return (struct sql_value){SQL_BLOB, .bytes = column_bytes(row, column)};
    default:
        return (struct sql_value){.type = SQL_NULL};
    }
}

void sql_close(struct sql_query *query)
{
    sqlite3_finalize(query->statement);
    sqlite3_set_authorizer(query->db->connection, NULL, NULL);
    free(query);
}
