/* Adds rows through SQL, for the tables that are small or have an index. */
#pragma once

#include "store/build.h"
#include "store/payload.h"
#include "store/schema.h"

/* One prepared statement, whose parameters are set from left to right. */
struct inserter {
    struct build *build;
    sqlite3 *db;
    sqlite3_stmt *statement;
    int bound;
    struct buffer text;
};

void insert_with(struct inserter *in, const char *sql);
void put_integer(struct inserter *in, int64_t value);
/* UNKNOWN is NULL. */
void put_amount(struct inserter *in, int64_t value);
/* Empty text is NULL unless it is `required`. */
void put_text(struct inserter *in, struct text text, bool required);
void end_row(struct inserter *in);
/* A whole row of integers. */
void put_row(struct inserter *in, const int64_t *values);
void copy_spool(struct inserter *in, const struct spool *spool, const char *sql);
/* Valid until the next. */
struct payload payload_at(struct inserter *in, int64_t offset);

/* counters.c */
void write_counters(struct inserter *in, const struct build *build);

/* runs.c */
void write_runs(struct inserter *in, struct build *build);
