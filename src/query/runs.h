/* Runs: the calls that served one request, job or test. Set a scope's `run` to narrow to one. */
#pragma once

#include "query/call.h"

struct run {
    int64_t id;
    int64_t call; /* its first root; an async run has one for each stretch of work */
    int64_t start, end;
    int64_t calls;
    int64_t total[MEASURE_COUNT]; /* of its roots; each may be UNKNOWN */
    struct buffer name;           /* plain text */
};

/* Runs are numbered from 1, in order of start. `run` starts as all zero; free its name when done.
 */
bool query_run(struct db *db, int64_t id, struct run *run);

/* Each is empty if it is not known, and is valid until the next query. */
struct run_ending {
    struct text outcome; /* "ok", "failed" or "unfinished" */
    struct text status;  /* such as "404" or "skipped" */
};

struct run_ending query_run_ending(struct db *db, int64_t id);

struct run_list {
    int64_t *items;
    size_t count, capacity;
};

/* The runs that overlap the scope and begin on one of its threads, the slowest first. */
void query_runs(struct db *db, const struct scope *scope, struct run_list *runs);
/* In order of start. */
void query_failed_runs(struct db *db, struct run_list *runs);
/* The failed run that ended last before a time, among the latest to begin; or 0. */
int64_t query_last_failed_run(struct db *db, int64_t time);
/* The calls that ended by an exception: in a run, or anywhere within a range of time. */
void query_throwers_of_run(struct db *db, const struct run *run, struct call_list *calls);
void query_throwers_between(struct db *db, int64_t from, int64_t to, struct call_list *calls);
/* Of the runs begun by a time whose names pass, the one that ends nearest to it; or 0. */
typedef bool run_test(struct text name, const void *context);
int64_t query_run_near(struct db *db, int64_t time, run_test *passes, const void *context);
/* The innermost run that a call is part of; 0 if there is none. */
int64_t query_run_of_call(struct db *db, int64_t call);
