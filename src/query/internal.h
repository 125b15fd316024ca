/* What the files of the query layer share. */
#pragma once

#include "base/buffer.h"
#include "base/map.h"
#include "query/btree.h"
#include "query/call.h"

#include <sqlite3.h>

struct slice_range {
    int64_t first, count;
};

struct counted_repeats {
    size_t count; /* ever */
    struct counted_repeat {
        int64_t parent;
        struct repeat repeat;
    } latest[64];
};

struct db {
    sqlite3 *connection;
    char *name;
    int64_t version; /* of its format */
    struct error error;
    bool (*cancelled)(void *context);
    void *context;
    int64_t next_poll;
    unsigned work;

    struct summary summary;
    ARRAY(struct slice_range) slices; /* by lane */
    ARRAY(struct time_bucket) buckets;
    int measures; /* one more than the last that the trace holds */
    struct map statements, file_names, position_files;
    struct roles *roles;     /* NULL until they are asked for */
    struct folding *folding; /* NULL unless calls are hidden */
    int suspensions;         /* of that */
    struct counted_repeats counted_repeats;
    struct function **functions; /* by id, as they are asked for */
    ARRAY(struct counter) counters;
    bool has_counters, has_sql_functions;
    const struct scope *sql_scope; /* what the views are narrowed to, or NULL */
    int64_t gap_function;          /* 0 if the trace has no gaps */
    ARRAY(void *) owned;
    struct btree calls, values, tiles, function_rows, lines, line_blocks, placements, single_values,
        events, hits, readings, value_rows, frames, call_sites, changes, change_index;
    ARRAY(const char *) event_kinds;
    int64_t system_kind;         /* its index among those */
    uint32_t *system_order;      /* indexes of the system events, by time; NULL until asked for */
    struct map statement_places; /* see lines.c */
    int64_t recent_hit, recent_change, recent_listed, last_listed;
    const struct thread_state *states;
    size_t state_count;
    int64_t last_value, last_frame, last_call_sites;
    struct kept_value *kept_values;
    struct buffer expanded, scanned_arguments, scanned_result;
    int64_t placement_count, recent_placement, recent_instant, recent_reading;
    const struct lane *recent_lane;
};

/* A prepared statement, kept by the address of its text, with its parameters set to `values`. It is
 * NULL after a failure, which db_step accepts. */
sqlite3_stmt *db_statement(struct db *db, const char *sql, const int64_t *values);
#define DB_QUERY(db, sql, ...) db_statement((db), (sql), (const int64_t[]){__VA_ARGS__})
/* The same in two steps, for a statement that the caller finalizes. */
sqlite3_stmt *db_prepare(struct db *db, const char *sql);
sqlite3_stmt *db_bind(sqlite3_stmt *statement, const int64_t *values);
/* Whether there is another row. */
bool db_step(struct db *db, sqlite3_stmt *statement);
/* The first column of the first row; 0 if there is none. */
int64_t db_integer(struct db *db, sqlite3_stmt *statement);

/* The first id from `low` up to `end` that is not before `sought`; or `end`. It takes few probes if
 * that lies near `*recent`, which it then replaces. */
int64_t first_not_before(struct db *db, int64_t low, int64_t end, int64_t *recent,
                         bool (*is_before)(struct db *db, int64_t id, const int64_t *sought),
                         const int64_t *sought);

static inline bool db_damaged(struct db *db, const char *what)
{
    return FAIL(&db->error, "%s: the database is damaged (%s)", db->name, what);
}

/* Takes the cause from the connection. */
void db_note_failure(struct db *db);

/* Frees it at db_close. */
void *db_own(struct db *db, void *memory);

static inline bool db_ok(const struct db *db)
{
    return !failed(&db->error);
}

/* Asks whether to cancel, if it is time to. */
bool db_poll(struct db *db);

/* Call in long loops that run no SQL. False once the query should stop. */
static inline bool db_keep_going(struct db *db)
{
    enum {
        POLL_WORK = 64 /* few, since a pattern can take milliseconds over one row */
    };
    return ++db->work % POLL_WORK ? db_ok(db) : db_poll(db);
}

static inline bool is_time(const struct db *db, int64_t time)
{
    return time >= 0 && time <= db->summary.duration;
}

static inline int64_t column_integer(sqlite3_stmt *statement, int column)
{
    return sqlite3_column_int64(statement, column);
}

/* UNKNOWN for NULL, and for anything else below 0. */
int64_t column_amount(sqlite3_stmt *statement, int column);
struct text column_bytes(sqlite3_stmt *statement, int column);
/* As valid UTF-8 that lives until db_close. */
const char *db_string(struct db *db, struct text bytes);
/* The same for a column; `otherwise` for NULL. */
const char *column_string(struct db *db, sqlite3_stmt *statement, int column,
                          const char *otherwise);

/* file.c */
void db_connect(struct db *db, const char *path);

/* schema.c */
void db_adopt_schema(struct db *db);

/* values.c: stored JSON with the values that it refers to put in. It may lie in `memory`. */
struct text json_in_full(struct db *db, struct text stored, struct buffer *memory);
/* Replaces the buffer's contents with the same, as strict JSON. */
void set_strict_json(struct db *db, struct text stored, struct buffer *json);
/* Each takes a reference to a row of `value`, such as [7]. */
int64_t referred_id(struct text reference);
void add_referred(struct db *db, struct text reference, struct buffer *out);
void forget_values(struct db *db);

/* summary.c */
void read_summary(struct db *db);
/* Always the id of one of the trace's streams. */
uint32_t column_stream(struct db *db, sqlite3_stmt *statement, int column);

/* changes.c: the integers of a change's row, with its texts still to be taken. */
bool change_record(struct db *db, int64_t id, int64_t *stored, struct record *record);
/* hiding.c */

enum fold {
    FOLD_NEVER,
    FOLD_IF_RECURSIVE,
    FOLD_ALWAYS
};

static inline bool is_hiding(const struct db *db)
{
    return db->folding && !db->suspensions;
}

/* `caller` is the function of the nearest call around it that is shown, or 0. */
static inline bool is_folded(enum fold fold, uint32_t function, uint32_t caller)
{
    return caller && (fold == FOLD_ALWAYS || (fold == FOLD_IF_RECURSIVE && function == caller));
}

enum fold fold_of(const struct db *db, uint32_t function);
/* Turns a stored call into the one that query_call gives. */
bool fold_call(struct db *db, struct call *call);
void folding_free(struct folding *folding);

/* libraries.c: by function id, whether it is a library's or built in; for the caller to free. */
bool *library_functions(struct db *db);

/* A script that is installed as a command has no suffix. */
static inline bool is_command_file(const char *file)
{
    return file && !strchr(basename(file), '.');
}

/* call.c */

/* As query_call, with nothing hidden. */
bool stored_call(struct db *db, int64_t id, struct call *call);

/* The columns of a call's row up to `count`, by their STORED_ names. Only the function is checked.
 */
bool call_columns(struct db *db, int64_t id, int64_t *stored, int count);

static inline int64_t lane_end_id(const struct lane *lane)
{
    return lane->first_call + lane->call_count;
}

/* The index of the first lane whose key, which must not fall from one to the next, is greater. */
static inline size_t first_lane_past(const struct db *db, int64_t (*key)(const struct lane *lane),
                                     int64_t value)
{
    size_t low = 0, high = db->summary.lanes.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (key(&db->summary.lanes.items[middle]) <= value)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static inline bool is_counted(const struct call *call)
{
    return is_counted_call(call->flags);
}

/* scope.c */

/* By function id, whether the glob names it; for the caller to free. NULL for no glob. */
bool *functions_named(struct db *db, const char *glob);

/* The calls of a lane that overlap a scope: those with ids from `first` up to `end`, which start in
 * it, and `around` with its ancestors, which were running when it began. */
struct selection {
    const struct lane *lane;
    int64_t first, end, around;
    int64_t root; /* for a run, the call that all of them are or lie below; else 0 */
    size_t depth; /* of that root; ancestors above it are not part of the scope */
};

struct selections {
    struct selection *items; /* for the caller to free */
    size_t count, capacity;
};

/* In order of id. */
struct selections select_calls(struct db *db, const struct scope *scope);
/* runs.c: the rows of a run's roots. */
sqlite3_stmt *run_roots(struct db *db, int64_t run);
/* The part of a call's total that lies in the range. Only wall time is known moment by moment;
 * other measures are cut in proportion. */
int64_t part_inside(const struct scope *scope, const struct call *call, int64_t total);
bool is_whole_time(const struct db *db, const struct scope *scope);
/* And all threads. */
bool is_whole_trace(const struct db *db, const struct scope *scope);
