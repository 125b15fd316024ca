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

/* "ok", "failed" or "unfinished"; empty if it is not known. Valid until the next. */
struct text query_run_outcome(struct db *db, int64_t id);

struct run_list {
    int64_t *items;
    size_t count, capacity;
};

/* The runs that overlap the scope and begin on one of its threads, the slowest first. */
void query_runs(struct db *db, const struct scope *scope, struct run_list *runs);
/* The innermost run that a call is part of; 0 if there is none. */
int64_t query_run_of_call(struct db *db, int64_t call);
