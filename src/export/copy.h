/* A smaller database. It is built afresh by replaying the scope into the store, so what is left
 * out never reaches the file. */
#pragma once

#include "base/map.h"
#include "export/profile.h"
#include "query/changes.h"
#include "trace/trace.h"

/* What a thread's totals hold beyond its rows: samples with no time, calls too short for a row. */
struct remainder {
    struct profile profile; /* each copied call is taken off its path */
    struct map children;    /* nodes, by parent and function */
    function_path open;     /* nodes, by depth */
    int64_t *covered;       /* by node: wall time that its rows took off their self for no row */
};

struct copy {
    struct export *export;
    struct trace *trace;
    ARRAY(uint32_t) functions, threads; /* the copy's ids, by the original's; 0 until needed */
    struct map statements;              /* the same */
    struct map positions;               /* the same, plus 1 */
    const struct lane *lane;
    uint32_t track; /* the copy's lane */
    struct remainder remainder;
    struct map hits;      /* how many were copied, by the copy's statement */
    struct map unflushed; /* see query_unflushed_lines */
    int64_t calls_cut;
    bool has_events, has_values;
    struct change_texts change;
};

/* database.c */
uint32_t copy_function(struct copy *copy, uint32_t id);
uint32_t copy_thread(struct copy *copy, uint32_t id);

/* remainder.c */
void remainder_begin(struct copy *copy, uint32_t thread);
void remainder_take(struct copy *copy, const struct replayed *call, int64_t covered);
void remainder_end(struct copy *copy, uint32_t thread);

/* facts.c */

/* A thread's or process's name, less the command line's arguments if they are to be left out. */
struct text copy_name(const struct copy *copy, const char *name);
void copy_facts(struct copy *copy);
void copy_source(struct copy *copy);
/* Call after the replay. */
void copy_line_totals(struct copy *copy);
