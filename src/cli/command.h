/* A command's one record gives its parsing, its help and its handler. */
#pragma once

#include "base/memory.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>

enum {
    EXIT_USAGE = 2
};

struct option_spec {
    const char *name;
    char letter;       /* 0 for none */
    const char *value; /* what help calls its value; NULL if it takes none */
    const char *help;
};

struct given_option {
    const struct option_spec *spec;
    const char *value;
};

struct invocation {
    const struct command *command;
    char **operands; /* ends with NULL */
    int operand_count;
    ARRAY(struct given_option) options; /* in the order given */
};

struct question;

struct command {
    const char *name, *operands, *summary;
    int least_operands, most_operands;
    bool runs_program;                        /* options end at the first operand */
    const struct option_spec *const *options; /* ends with NULL */
    /* One of these. The second is for a query that needs nothing checked before its trace is
     * opened. */
    int (*run)(const struct invocation *invocation);
    int (*answer)(struct question *question);
    bool merges_operands; /* for `answer`: they are all files, where otherwise the first is */
};

#define OPTIONS(...) ((const struct option_spec *const[]){__VA_ARGS__, NULL})

extern const struct command command_browse, command_calls, command_help_topics, command_coverage,
    command_export, command_lens, command_lines, command_runs, command_info, command_load,
    command_output, command_sql, command_stack, command_timeline, command_top, command_tree;
/* Ends with NULL. */
extern const struct command *const record_commands[];
extern const struct command *const investigate_commands[];

/* main.c: every command that has a name; NULL past the last, or for an unknown name. */
const struct command *command_at(size_t index);
const struct command *command_named(const char *name);
/* plugin.c: becomes tracetui-NAME from PATH, where argv[1] is NAME. Gives -1 if there is none or a
 * file has that name; otherwise it could not be run, and this is the exit status. */
int run_plugin(char **argv);
/* help.c */
void print_overview(FILE *to);

bool option_given(const struct invocation *invocation, const struct option_spec *spec);
/* The last value given, or NULL. */
const char *option_value(const struct invocation *invocation, const struct option_spec *spec);

/* Tells the user what is wrong and where help is. Gives EXIT_USAGE. */
__attribute__((format(printf, 2, 3))) int usage_error(const struct invocation *invocation,
                                                      const char *format, ...);

void command_help(const struct command *command);

/* Gives -1 if the command should run; otherwise help or a mistake was printed, and this is the exit
 * status. argv[0] is the command's name. */
int command_parse(const struct command *command, int argc, char **argv,
                  struct invocation *invocation);
