/* Tables of some calls only. A WHERE on the view `calls` reads every row of a trace; these pass
 * over the slices that have none of the functions, and read the rest straight from the pages. */
#include "base/json.h"
#include "query/hiding.h"
#include "query/search.h"
#include "query/sql_functions.h"

#define COLUMNS                                                                         \
    "call_id, parent_id, last_descendant_id, thread, function, function_id, start_ns, " \
    "duration_ns, self_ns, unfinished"

enum column {
    CALL_ID,
    PARENT_ID,
    LAST_DESCENDANT_ID,
    THREAD,
    FUNCTION,
    FUNCTION_ID,
    START,
    DURATION,
    SELF,
    UNFINISHED,
    FUNCTION_IDS /* the argument of calls_of */
};

struct table {
    sqlite3_vtab base;
    struct db *db;
    bool is_of_functions;
};

struct cursor {
    sqlite3_vtab_cursor base;
    struct call_ids ids;
    size_t next;
    struct call call; /* its id is 0 after the last */
};

static struct table *table_of(sqlite3_vtab_cursor *cursor)
{
    return (struct table *)cursor->pVtab;
}

static int connect_table(sqlite3 *connection, void *db, int count, const char *const *words,
                         sqlite3_vtab **made, char **error)
{
    (void)count, (void)error;
    struct table *table = xcalloc(1, sizeof *table);
    *table = (struct table){.db = db, .is_of_functions = !strcmp(words[0], "calls_of")};
    int status = sqlite3_declare_vtab(connection, table->is_of_functions
                                                      ? "CREATE TABLE t(" COLUMNS ", ids HIDDEN)"
                                                      : "CREATE TABLE t(" COLUMNS ")");
    if (status)
        free(table);
    else
        *made = &table->base;
    return status;
}

static int disconnect(sqlite3_vtab *table)
{
    free(table);
    return SQLITE_OK;
}

static int plan(sqlite3_vtab *table, sqlite3_index_info *info)
{
    /* So dear that it is not read again for each row of another table. */
    info->estimatedCost = 1e12;
    for (int i = 0; i < info->nConstraint; i++) {
        if (info->aConstraint[i].iColumn != FUNCTION_IDS)
            continue;
        info->aConstraintUsage[i] = (struct sqlite3_index_constraint_usage){1, true};
        return info->aConstraint[i].usable ? SQLITE_OK : SQLITE_CONSTRAINT;
    }
    (void)table;
    return SQLITE_OK;
}

static int open_cursor(sqlite3_vtab *table, sqlite3_vtab_cursor **made)
{
    (void)table;
    *made = xcalloc(1, sizeof(struct cursor));
    return SQLITE_OK;
}

static int close_cursor(sqlite3_vtab_cursor *cursor)
{
    free(((struct cursor *)cursor)->ids.items);
    free(cursor);
    return SQLITE_OK;
}

static int next_row(sqlite3_vtab_cursor *base)
{
    struct cursor *cursor = (struct cursor *)base;
    struct db *db = table_of(base)->db;
    if (cursor->next == cursor->ids.count ||
        !query_call(db, cursor->ids.items[cursor->next++], &cursor->call))
        cursor->call.id = 0;
    else
        query_fold_self(db, &cursor->call);
    return db_ok(db) ? SQLITE_OK : SQLITE_ERROR;
}

/* By function id, for the caller to free; NULL if the list names none. */
static bool *listed_functions(const struct db *db, sqlite3_value *list)
{
    struct json json = json_list(text_of((const char *)sqlite3_value_text(list)));
    bool *listed = NULL;
    for (struct text element; json_list_next(&json, &element);) {
        int64_t id = json_integer(element, 0);
        if (id < 1 || id > db->summary.functions)
            continue;
        if (!listed)
            listed = xcalloc((size_t)db->summary.functions + 1, sizeof *listed);
        listed[id] = true;
    }
    return listed;
}

static int first_row(sqlite3_vtab_cursor *base, int plan_number, const char *plan_text, int count,
                     sqlite3_value **arguments)
{
    (void)plan_number, (void)plan_text;
    struct cursor *cursor = (struct cursor *)base;
    struct db *db = table_of(base)->db;
    const struct scope *scope = db->sql_scope ? db->sql_scope : &WHOLE_TRACE;
    bool *listed = count ? listed_functions(db, arguments[0]) : NULL;
    cursor->next = cursor->ids.count = 0;
    if (listed || !table_of(base)->is_of_functions)
        query_call_ids(db, scope, listed, !listed, &cursor->ids);
    free(listed);
    return next_row(base);
}

static int is_at_end(sqlite3_vtab_cursor *cursor)
{
    return !((struct cursor *)cursor)->call.id;
}

static int give_column(sqlite3_vtab_cursor *cursor, sqlite3_context *context, int column)
{
    struct db *db = table_of(cursor)->db;
    const struct call *call = &((struct cursor *)cursor)->call;
    const int64_t numbers[] = {[CALL_ID] = call->id,
                               [PARENT_ID] = call->parent ? call->parent : UNKNOWN,
                               [LAST_DESCENDANT_ID] = call->id + call->descendants,
                               [FUNCTION_ID] = call->function,
                               [START] =
                                   db->summary.clock == CLOCK_KIND_ORDER ? UNKNOWN : call->start,
                               [DURATION] = call->total[MEASURE_WALL],
                               [SELF] = call->self[MEASURE_WALL],
                               [UNFINISHED] = (call->flags & CALL_UNFINISHED) != 0,
                               [FUNCTION_IDS] = UNKNOWN};
    if (column == THREAD)
        sqlite3_result_text(context, db_thread(db, db_lane(db, call->lane)->thread)->name, -1,
                            SQLITE_STATIC);
    else if (column == FUNCTION)
        sqlite3_result_text(context, db_function(db, call->function)->name, -1, SQLITE_STATIC);
    else if (numbers[column] != UNKNOWN)
        sqlite3_result_int64(context, numbers[column]);
    return SQLITE_OK;
}

static int give_row_id(sqlite3_vtab_cursor *cursor, sqlite3_int64 *id)
{
    *id = ((struct cursor *)cursor)->call.id;
    return SQLITE_OK;
}

void sql_add_tables(struct db *db)
{
    static const sqlite3_module module = {.xConnect = connect_table,
                                          .xBestIndex = plan,
                                          .xDisconnect = disconnect,
                                          .xOpen = open_cursor,
                                          .xClose = close_cursor,
                                          .xFilter = first_row,
                                          .xNext = next_row,
                                          .xEof = is_at_end,
                                          .xColumn = give_column,
                                          .xRowid = give_row_id};
    if (sqlite3_create_module(db->connection, "calls_of", &module, db) ||
        sqlite3_create_module(db->connection, "calls_that_threw", &module, db))
        error_set(&db->error, "%s", sqlite3_errmsg(db->connection));
}
