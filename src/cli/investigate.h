/* What the commands that look for faults share. */
#pragma once

#include "cli/question.h"

extern const struct command command_bookmarks, command_diff, command_find, command_history,
    command_origin, command_step, command_system, command_why_not;

/* Ways to name one place in a trace. */
extern const struct option_spec option_at_call, option_at_line, option_at_time;
#define PLACE_OPTIONS &option_at_call, &option_at_line, &option_at_time

struct spot {
    int64_t time, call, line; /* the last two are 0 for none */
};

bool place_is_given(const struct invocation *invocation);
/* Gives an exit status, after telling the user if it is not 0. */
int read_place(struct question *question, struct spot *spot);

/* Reads a repeatable list of `names` with commas between, into a bit for each that is not in it;
 * 0 if the option was not given. False after telling the user. */
bool read_kinds(const struct invocation *invocation, const struct option_spec *spec,
                const char *const *names, unsigned *left_out);

/* A second trace. NULL after telling the user. */
struct db *open_other(const struct invocation *invocation, const char *path);
/* Gives `status`, or EXIT_FAILURE after telling the user that a query of it failed. */
int close_other(struct db *db, int status);

/* Two cells: the thread and the function of a call or, for call 0, the thread of `lane`. */
void cells_of_call(struct question *question, int64_t id, uint32_t lane, bool with_values);
/* JSON as it is, but cut to a readable length in a table. */
void cell_value(struct question *question, struct text json);

/* diff_timing.c */
extern const struct option_spec option_threshold, option_rank;
/* Gives an exit status; `got_slower` says whether any function passed the threshold upwards. */
int answer_timing(struct question *question, struct db *right, bool *got_slower);
