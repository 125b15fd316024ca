/* A trace database, opened read-only and not trusted. What it hands out lives until db_close, is
 * valid UTF-8, and may hold control codes: pass it through add_printable before showing it.
 *
 * A query that fails or is cancelled gives an empty or partial answer and sets db_error. */
#pragma once

#include "base/error.h"
#include "base/memory.h"
#include "trace/model.h"

struct db;

struct thread {
    uint32_t id;
    const char *pid, *tid;
    const char *name;    /* never empty, and no other thread has it */
    const char *process; /* may be empty */
    int64_t calls;
};

/* One stack of calls over time. A thread has a main lane, and more for spans that do not nest. */
struct lane {
    uint32_t id, thread;
    enum lane_kind kind;
    int64_t first_call, call_count; /* its calls' ids are consecutive, each parent first */
    int depths;                     /* one more than its deepest call's depth */
    int64_t start, end;
    int64_t first_hit, hit_count; /* of source lines; their ids are consecutive too */
    int64_t first_instant, instant_count;
};

struct function {
    uint32_t id;
    const char *name;
    const char *file; /* NULL if not known */
    int64_t line;     /* 0 if not known */
    bool is_gap;      /* the stand-in for time that was not recorded */
};

struct property {
    const char *key, *value;
};

struct notice {
    const char *kind, *place; /* the place of the first; may be NULL */
    int64_t count;
};

/* Threads, lanes and streams are numbered from 1, in the order to show them: items[id - 1]. */
struct summary {
    int64_t duration; /* all times lie in 0..duration */
    enum clock_kind clock;
    int64_t origin;    /* time 0 on that clock */
    unsigned measured; /* 1 << measure for each that the trace holds */
    int64_t calls;     /* counted calls, with or without a row; UNKNOWN if it has only samples */
    int64_t call_rows; /* ids run from 1 to this */
    int64_t functions, output_lines, instants, flows, runs, hits; /* so do theirs */
    int64_t system_events, changes;
    bool has_sampled_lines; /* their times are known, but not that any other did not run */
    bool has_lines;         /* whether it says which source lines ran */
    ARRAY(struct thread) threads;
    ARRAY(struct lane) lanes;
    ARRAY(const char *) streams; /* their names, and after the last of them NULL */
    ARRAY(struct property) properties;
    ARRAY(struct notice) notices;
};

/* Whether the file starts like an SQLite database. */
bool db_recognise(const char *path);
/* NULL on failure. `name` is what messages call it. */
struct db *db_open(const char *path, const char *name, struct error *error);
void db_close(struct db *db);

/* Its format version, if that is not the present one; else 0. */
int db_older_version(const struct db *db);
struct draft;
/* Fills an empty draft with the file's pages. `name` is what messages call the draft. */
bool db_copy_file(struct db *db, const struct draft *draft, const char *name, struct error *error);

const char *db_name(const struct db *db);
const struct summary *db_summary(const struct db *db);
/* These never give NULL: an id that the database lacks sets the error and gives a blank. */
const struct lane *db_lane(struct db *db, int64_t id);
const struct thread *db_thread(struct db *db, int64_t id);
const struct function *db_function(struct db *db, int64_t id);
const char *db_stream(struct db *db, int64_t id);
/* How many functions ran. */
int64_t query_function_count(struct db *db);
/* NULL if absent. */
const char *db_property(const struct db *db, const char *key);
const char *summary_property(const struct summary *summary, const char *key);

/* NULL while all is well. After a failure queries do nothing until db_clear_error. */
const char *db_error(const struct db *db);
void db_clear_error(struct db *db);
/* Long queries call `cancelled` every few milliseconds, and stop if it gives true. */
void db_on_wait(struct db *db, bool (*cancelled)(void *context), void *context);
