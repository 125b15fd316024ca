#include "query/scan.h"

#include "base/json.h"
#include "query/hiding.h"
#include "query/internal.h"
#include "schema/layout.h"

#include <pthread.h>

bool query_shapes(struct db *db, int64_t first, int64_t end, struct call_shape *shapes)
{
    int64_t stored[STORED_FLAGS + 1];
    for (int64_t id = first; id < end && call_columns(db, id, stored, COUNT_OF(stored)); id++) {
        if ((uint64_t)stored[STORED_DESCENDANTS] > (uint64_t)(db->summary.call_rows - id))
            return db_damaged(db, "a call is out of range");
        bool is_hidden = query_shown_call(db, id) != id;
        shapes[id - first] = (struct call_shape){
            (uint32_t)stored[STORED_FUNCTION], (unsigned)MAX(stored[STORED_FLAGS], 0),
            is_hidden ? 0 : stored[STORED_DESCENDANTS], is_hidden};
    }
    return db_ok(db);
}

static struct stored_values values_in(struct db *db, struct record record)
{
    struct stored_values values = {.call = record.key};
    values.arguments = json_in_full(db, record_bytes(&record), &db->scanned_arguments);
    values.result = json_in_full(db, record_bytes(&record), &db->scanned_result);
    values.exception = record_bytes(&record);
    return values;
}

/* Those of the first call from `id` on that has any. The call is INT64_MAX if there is none. */
static struct stored_values values_from(struct db *db, int64_t id)
{
    struct record record;
    return btree_from(db, &db->values, id, &record) ? values_in(db, record)
                                                    : (struct stored_values){.call = INT64_MAX};
}

void query_each_value(struct db *db, int64_t first, int64_t end,
                      bool (*visit)(void *context, const struct stored_values *values),
                      void *context)
{
    struct stored_values values = values_from(db, first);
    while (values.call < end && visit(context, &values))
        values = values_from(db, values.call + 1);
}

static bool referred_may_match(struct db *db, struct sieve *sieve, struct text reference)
{
    int64_t id = referred_id(reference), *miss = &sieve->misses[id % COUNT_OF(sieve->misses)];
    if (id && *miss == id)
        return false;
    db->scanned_result.size = 0;
    add_referred(db, reference, &db->scanned_result);
    if (sieve->may_match(sieve->context, buffer_text(&db->scanned_result)))
        return true;
    *miss = id;
    return false;
}

static bool arguments_may_match(struct db *db, struct sieve *sieve, struct text stored)
{
    bool has_references = json_is(stored, REFERENCE_MARK);
    struct json json = json_over(text_after(stored, has_references));
    json_open(&json, '{');
    for (struct text name; json_next_key(&json, &name);) {
        struct text value = json_take(&json);
        if (sieve->may_match(sieve->context, name) ||
            (has_references && json_is(value, '[') ? referred_may_match(db, sieve, value)
                                                   : sieve->may_match(sieve->context, value)))
            return true;
    }
    return stored.size && json.status;
}

static bool result_may_match(struct db *db, struct sieve *sieve, struct text stored)
{
    return json_is(stored, REFERENCE_MARK)
               ? referred_may_match(db, sieve, text_after(stored, 1))
               : stored.size && sieve->may_match(sieve->context, stored);
}

static bool row_may_match(struct db *db, struct sieve *sieve, struct record record)
{
    return arguments_may_match(db, sieve, record_bytes(&record)) ||
           result_may_match(db, sieve, record_bytes(&record)) || record_bytes(&record).size;
}

void query_sift_values(struct db *db, int64_t first, int64_t end, struct sieve *sieve,
                       bool (*visit)(void *context, const struct stored_values *values),
                       void *context)
{
    for (struct record record; btree_from(db, &db->values, first, &record) && record.key < end;
         first = record.key + 1) {
        sieve->reached = record.key;
        if (!row_may_match(db, sieve, record))
            continue;
        struct stored_values values = values_in(db, record);
        if (!visit(context, &values))
            return;
    }
}

void query_each_call(struct db *db, int64_t first, int64_t end, int64_t shortest,
                     call_and_values_visitor *visit, void *context)
{
    struct stored_values values = {0};
    struct call call;
    for (int64_t id = first; id < end && query_call(db, id, &call); id++) {
        if (call.end - call.start < shortest) {
            id += call.descendants;
            continue;
        }
        if (values.call < id)
            values = values_from(db, id);
        if (!visit(context, &call,
                   values.call == id ? &values : &(struct stored_values){.call = id}))
            return;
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

bool query_has_arguments(struct db *db)
{
    return db_step(db, DB_QUERY(db,
                                "SELECT 1 FROM call_value "
                                "WHERE coalesce(arguments, result) IS NOT NULL LIMIT 1",
                                0));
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
