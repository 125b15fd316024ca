/* How much a trace, or a part of it, holds. */
#pragma once

#include "query/scope.h"

/* The duration and the calls may be UNKNOWN. */
struct counts {
    int64_t duration, calls, functions, lines, threads;
};

struct counts query_counts(struct db *db);
/* This takes a pass over the scope's output. */
struct counts query_counts_within(struct db *db, const struct scope *scope);
