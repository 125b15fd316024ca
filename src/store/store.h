/* Turns events into a trace database. Nothing appears under its name until it is whole. */
#pragma once

#include "base/error.h"
#include "trace/trace.h"

struct store_options {
    bool replace; /* a file of that name, if there is one */
    /* Shorter calls stay in the totals, but get no row unless a moment is tied to them. */
    int64_t min_duration;
    /* How many calls a slice sums up; 0 for the usual. Tests reach every summary with few calls by
     * it. */
    int64_t grain;
    /* Called now and then from store_finish; may be NULL. */
    void (*progress)(void *context, const char *stage, int64_t done, int64_t total);
    void *context;
};

/* NULL on failure. This and all later failures go to `error`, which must outlive the trace. */
struct trace *store_create(const char *path, const struct store_options *options,
                           struct error *error);
/* Call before each file's events. Files have threads and clocks of their own. */
void store_begin_file(struct trace *trace, const char *name);
/* Writes the database, unless the error is set already, and frees the trace either way. */
bool store_finish(struct trace *trace);

struct draft;
/* Brings a copy of a database up from an older format version, keeping every row and id. */
void store_upgrade(const struct draft *draft, int version, const char *name, struct error *error);
