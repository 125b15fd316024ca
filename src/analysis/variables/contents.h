/* What a variable holds at a moment. An object is spelled when a variable is set to it, and later
 * changes of its fields and items are recorded on their own, so they are put in here. */
#pragma once

#include "query/variables.h"

/* An object as it was last spelled. */
struct spelled {
    struct text spelling;
    struct point when;
    int64_t identity;
};

/* Adds the spelling that it has at `point`. */
void add_contents(struct buffer *out, struct db *db, struct spelled object, struct point point);
/* The same for the value that a change gave. Adds nothing if it was a deletion. */
void add_value_at(struct buffer *out, struct db *db, const struct change *change,
                  struct point point);
/* How many items a list has by then, given how many it had when it was spelled. */
int64_t length_at(struct db *db, struct spelled list, int64_t length, struct point point);

/* Whether it is the spelling of a function, a class or a module. */
bool is_code(struct text spelling);

struct variable {
    struct change change; /* that last set it */
    char *name, *value;   /* the value is its spelling at that moment */
};

struct variables {
    struct variable *items;
    size_t count, capacity;
};

/* Those of a call, in the order in which they were first set: its locals or, at the top level of a
 * module, the globals. Replaces the list's contents. */
void frame_variables(struct db *db, int64_t call, struct point point, struct variables *list);
void variables_free(struct variables *list);
