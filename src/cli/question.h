/* What the query commands share: their common options, the open trace and the cells they print. */
#pragma once

#include "cli/command.h"
#include "cli/table.h"
#include "query/changes.h"
#include "query/frames.h"
#include "query/hiding.h"
#include "query/roles.h"
#include "query/states.h"
#include "query/totals.h"

extern const struct option_spec option_format, option_from, option_until, option_thread,
    option_function, option_run, option_timing, option_measure, option_limit, option_depth,
    option_hide, option_hide_libraries, option_collapse_recursion;

#define HIDING_OPTIONS &option_hide, &option_hide_libraries, &option_collapse_recursion
#define SCOPE_OPTIONS \
    &option_from, &option_until, &option_thread, &option_function, &option_run, HIDING_OPTIONS
#define MEASURE_OPTIONS &option_timing, &option_measure

struct question {
    const struct invocation *invocation;
    struct db *db;
    const struct summary *summary;
    struct scope scope;
    bool is_narrowed, was_loaded;
    enum measure timing; /* the scope's measure if it is a time, for keys that end in _ns */
    enum table_format format;
    int64_t limit, depths; /* INT64_MAX for all */
    struct table table;
    int64_t first_stack; /* the innermost call of the first stack that was printed, or 0 */
};

/* Opens the first `files` operands, reads the common options and gives `answer`'s exit status, or
 * that of whatever went wrong. */
int ask(const struct invocation *invocation, int files, int (*answer)(struct question *question));

/* These give false after telling the user; the exit status is then EXIT_USAGE. */

/* Leaves `value` as it is if the option was not given. */
bool read_count(const struct invocation *invocation, const struct option_spec *spec, int64_t least,
                int64_t *value);
/* `choices` ends with NULL. Leaves `choice` as it is if the option was not given. */
bool read_choice(const struct invocation *invocation, const struct option_spec *spec,
                 const char *const *choices, int *choice);
bool read_moment(const struct question *question, const struct option_spec *spec, int64_t *time);

/* Every value of the option with `separator` between, for the caller to free; NULL for none. */
char *joined_values(const struct invocation *invocation, const struct option_spec *spec,
                    char separator);

/* Whether another row should be printed. */
bool wants_rows(const struct question *question);
/* Where the trace cannot give any, tells the user why a list of single calls is empty. */
void tell_if_no_calls(const struct question *question);
void tell_notices(struct db *db);

/* These add a cell to the question's table. */

void cell_moment(struct question *question, int64_t time);
void cell_measured(struct question *question, enum measure measure, int64_t amount);
void cell_count(struct question *question, int64_t count);
/* 0 is null. */
void cell_id(struct question *question, int64_t id);
/* Three cells: a table's "name (file:line)" takes the place of the first. */
void cells_of_function(struct question *question, const struct function *function, int indent);
#define FUNCTION_COLUMNS                                    \
    {"function", "function", false}, {"file", NULL, false}, \
    {                                                       \
        "line", NULL, true                                  \
    }

/* The nearest frame of the program's own code at a moment. These columns follow one for its id. */
#define OWN_CALL_COLUMNS                                                                \
    {"function", "function", false}, {"at_file", NULL, false}, {"at_line", NULL, true}, \
    {                                                                                   \
        "innermost_call_id", NULL, true                                                 \
    }
void cells_of_own_call(struct question *question, struct stack_moment moment, enum deed deed);

/* `calls` and `stack` print the same rows. */
void open_call_table(struct question *question);
void print_call(struct question *question, const struct call *call, int indent);

struct frame_row {
    struct call call;
    struct position at;
    const char *signal;               /* that it died of, or NULL */
    const struct thread_state *state; /* of its thread, or NULL */
    struct point point;               /* for its variables */
    int64_t others;                   /* threads that are just like this one */
};

void print_frame(struct question *question, const struct frame_row *row, int depth, bool is_last);

/* top.c: its table, in that order. */
void print_totals(struct question *question, enum totals_order order);

/* info.c and output.c, for `tracetui FILE` with no terminal. */
int answer_info(struct question *question);
int answer_output(struct question *question);
