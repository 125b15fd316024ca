/* What the columns of a user's query mean, and its rows held in memory, to be browsed. */
#pragma once

#include "base/buffer.h"
#include "query/sql.h"

enum {
    RESULT_MOST_ROWS = 100000,
    RESULT_MOST_BYTES = 64 << 20
};

/* A column's name says how a person should see its numbers. */
enum column_kind {
    COLUMN_PLAIN,
    COLUMN_CALL,     /* call_id */
    COLUMN_MOMENT,   /* time_ns, start_ns, end_ns */
    COLUMN_DURATION, /* any other name that ends in _ns */
    COLUMN_SHARE,    /* share: a part of 1 */
};

enum column_kind column_kind(const char *name);
/* The name without the _ns or _id that its kind makes needless. */
struct text column_heading(const char *name);
/* Adds a value as a person reads it; it may hold control codes. */
void add_sql_value(struct buffer *out, enum column_kind kind, struct sql_value value);

static inline bool sql_is_number(struct sql_value value)
{
    return value.type == SQL_INTEGER || value.type == SQL_REAL;
}

static inline double sql_number(struct sql_value value)
{
    return value.type == SQL_INTEGER ? (double)value.integer : value.real;
}

/* All zero is an empty one. */
struct result {
    ARRAY(char *) names;
    size_t rows;
    bool is_cut; /* the query has more rows than are held */
    ARRAY(struct held_value) values;
    struct buffer bytes;
};

/* Replaces the contents. Check db_error afterwards. */
void result_read(struct result *result, struct sql_query *query);
struct sql_value result_value(const struct result *result, size_t row, size_t column);
/* As SQL orders values, but with NULL as the least. */
int sql_compare(struct sql_value a, struct sql_value b);
void result_free(struct result *result);
