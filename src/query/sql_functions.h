/* The functions that tracetui adds to a user's SQL; see tracetui-lens(5). */
#pragma once

#include "query/internal.h"

struct sql_function {
    const char *name;
    int arguments; /* -1 for any number */
    void (*call)(sqlite3_context *context, int count, sqlite3_value **values);
    void (*finish)(sqlite3_context *context); /* only for an aggregate, whose step is `call` */
};

/* Ends with an empty one. Each is given the database as its user data. */
extern const struct sql_function sql_call_functions[];

/* The first adds the tables too. */
void sql_add_functions(struct db *db);
void sql_add_tables(struct db *db);
