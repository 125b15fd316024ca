/* Lenses (tracetui-lens(5)): rules that say what to capture, and SQL that says what to show. */
#pragma once

#include "query/sql.h"
#include "rules/rules.h"

/* A table, or a view that tables share. */
struct lens_query {
    char *name, *about; /* `about` is NULL if the file says nothing */
    char *sql, *key_path;
    ARRAY(int) lines; /* for each line of `sql`, the line of the file that it came from */
};

struct lens_queries {
    struct lens_query *items;
    size_t count, capacity;
};

struct lens {
    char *name, *about;
    char *path;    /* NULL if it is built in */
    char *mistake; /* why it cannot be used, or NULL; only in a list */
    bool has_rules;
    struct lens_queries views, tables;
};

struct lens_list {
    struct lens *items;
    size_t count, capacity;
};

/* file.c. The lens has its name and path already. */
bool lens_parse(struct lens *lens, struct text json, struct rules *rules, struct error *error);
void lens_free(struct lens *lens);

/* catalog.c */

/* `name` is a path if it has a slash. Adds the lens's rules to `rules`, unless that is NULL. Free
 * the lens even if this fails. */
bool lens_open(struct lens *lens, const char *name, struct rules *rules, struct error *error);
/* The built-in lenses and the user's: those that the trace was recorded with, and then by name. */
struct lens_list lens_list(const struct db *db);
void lens_list_free(struct lens_list *list);
bool lens_was_recorded(const struct db *db, const char *name);

static inline bool lens_lacks_rules(const struct db *db, const struct lens *lens)
{
    return lens->has_rules && !lens_was_recorded(db, lens->name);
}

/* table.c */

/* NULL if there is none. */
const struct lens_query *lens_table(const struct lens *lens, const char *name);
/* NULL on failure, with db_error giving the file and line. */
struct sql_query *lens_query_open(struct db *db, const struct lens *lens,
                                  const struct lens_query *table);
