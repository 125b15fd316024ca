/* Functions of a call_id. They see the whole trace, however the views are narrowed. */
#include "query/sql_functions.h"

#include "query/roles.h"
#include "query/values.h"

static bool call_given(sqlite3_context *context, sqlite3_value *value, struct call *call)
{
    struct db *db = sqlite3_user_data(context);
    int64_t id = sqlite3_value_int64(value);
    return id > 0 && id <= db->summary.call_rows && query_call(db, id, call);
}

static bool go_up(struct db *db, struct call *call)
{
    return call->parent && query_call(db, call->parent, call);
}

static void function_of(sqlite3_context *context, int count, sqlite3_value **given)
{
    struct call call;
    if (call_given(context, given[count - 1], &call))
        sqlite3_result_text(context, db_function(sqlite3_user_data(context), call.function)->name,
                            -1, SQLITE_STATIC);
}

static void parent_of(sqlite3_context *context, int count, sqlite3_value **given)
{
    struct call call;
    if (call_given(context, given[count - 1], &call) && call.parent)
        sqlite3_result_int64(context, call.parent);
}

static bool threw_known(struct db *db, const struct call *call, struct values *values)
{
    query_values(db, call->id, values);
    return values->exception.size;
}

/* A probe may learn what was thrown only further out, or have seen it only further in. */
static void exception(sqlite3_context *context, int count, sqlite3_value **given)
{
    struct db *db = sqlite3_user_data(context);
    struct values values = {0};
    struct call call, near;
    if (!call_given(context, given[count - 1], &call))
        return;
    bool is_known = threw_known(db, &call, &values), threw = is_known || call.flags & CALL_THREW;
    for (near = call; threw && !is_known && go_up(db, &near) && near.flags & CALL_THREW;)
        is_known = threw_known(db, &near, &values);
    for (near = call;
         threw && !is_known && query_last_child(db, &near, &near) && near.flags & CALL_THREW;)
        is_known = threw_known(db, &near, &values);
    if (threw)
        sqlite3_result_text(context, is_known ? buffer_string(&values.exception) : "(an exception)",
                            -1, SQLITE_TRANSIENT);
    values_free(&values);
}

static void is_own(sqlite3_context *context, int count, sqlite3_value **given)
{
    sqlite3_result_int(context,
                       query_file_is_own(sqlite3_user_data(context),
                                         (const char *)sqlite3_value_text(given[count - 1])));
}

static void call_around(sqlite3_context *context, int count, sqlite3_value **given)
{
    struct db *db = sqlite3_user_data(context);
    const char *glob = (const char *)sqlite3_value_text(given[count - 1]);
    struct call call;
    for (bool exists = glob && call_given(context, given[0], &call); exists && go_up(db, &call);) {
        if (name_matches(glob, db_function(db, call.function)->name)) {
            sqlite3_result_int64(context, call.id);
            return;
        }
    }
}

static void is_narrowed(sqlite3_context *context, int count, sqlite3_value **given)
{
    (void)count, (void)given;
    sqlite3_result_int(context, ((struct db *)sqlite3_user_data(context))->sql_scope != NULL);
}

static void own_call(sqlite3_context *context, int count, sqlite3_value **given)
{
    struct db *db = sqlite3_user_data(context);
    struct call call;
    bool exists = call_given(context, given[count - 1], &call);
    while (exists && !query_file_is_own(db, db_function(db, call.function)->file))
        exists = go_up(db, &call);
    if (exists)
        sqlite3_result_int64(context, call.id);
}

static void printer_of(sqlite3_context *context, int count, sqlite3_value **given)
{
    struct call call;
    if (call_given(context, given[count - 1], &call) &&
        query_own_call(sqlite3_user_data(context), call.id, DEED_OUTPUT, &call))
        sqlite3_result_int64(context, call.id);
}

static void common_call(sqlite3_context *context, int count, sqlite3_value **given)
{
    int64_t other = sqlite3_value_int64(given[count - 1]);
    struct call call;
    bool exists = other > 0 && call_given(context, given[0], &call);
    while (exists && (other < call.id || other - call.id > call.descendants))
        exists = go_up(sqlite3_user_data(context), &call);
    if (exists)
        sqlite3_result_int64(context, call.id);
}

static void run_of(sqlite3_context *context, int count, sqlite3_value **given)
{
    struct db *db = sqlite3_user_data(context);
    struct call call;
    int64_t run = 0;
    for (bool exists = db->summary.runs && call_given(context, given[count - 1], &call);
         exists && !run; exists = go_up(db, &call))
        run = db_integer(db, DB_QUERY(db, "SELECT run FROM run_root WHERE call = ?", call.id));
    if (run)
        sqlite3_result_int64(context, run);
}

const struct sql_function sql_call_functions[] = {
    {"exception", 1, exception, NULL},
    {"is_own", 1, is_own, NULL},
    {"call_around", 2, call_around, NULL},
    {"is_narrowed", 0, is_narrowed, NULL},
    {"function_of", 1, function_of, NULL},
    {"parent_of", 1, parent_of, NULL},
    {"own_call", 1, own_call, NULL},
    {"common_call", 2, common_call, NULL},
    {"run_of", 1, run_of, NULL},
    {"printer_of", 1, printer_of, NULL},
    {0},
};
