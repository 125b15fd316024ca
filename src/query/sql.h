/* A user's own SQL, which may only read. */
#pragma once

#include "base/text.h"
#include "query/scope.h"

enum sql_type {
    SQL_NULL,
    SQL_INTEGER,
    SQL_REAL,
    SQL_TEXT,
    SQL_BLOB
};

struct sql_value {
    enum sql_type type;
    int64_t integer;
    double real;
    struct text bytes; /* valid until the next row; text need not be valid UTF-8 */
};

struct sql_query;

/* From now on the views of calls and moments hold only the scope's. It must outlive the queries. */
void sql_narrow(struct db *db, const struct scope *scope);
void sql_widen(struct db *db);

/* NULL, with db_error set, if it is not one statement that only reads. `fault` is then the offset
 * in `text` of the word at fault, or -1. */
struct sql_query *sql_open(struct db *db, const char *text, int *fault);
/* Puts the place where the SQL was written before db_error. */
void sql_place_error(struct db *db, const char *place, const char *key_path);
int sql_column_count(const struct sql_query *query);
const char *sql_column_name(const struct sql_query *query, int column);
bool sql_next_row(struct sql_query *query);
struct sql_value sql_value(const struct sql_query *query, int column);
void sql_close(struct sql_query *query);
