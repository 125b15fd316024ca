/* The secrets on a command line: the values of `curl -u` and its kin, which a table lists, and of
 * options and variables with a secret's name. */
#pragma once

#include "values/names.h"

/* The table is a run of entries, and then an empty string. An entry is these strings, each with its
 * NUL. In the two lists each word has a space on both sides. */
enum command_column {
    COMMAND_PROGRAMS,
    COMMAND_SUBCOMMAND, /* or empty */
    COMMAND_OPTIONS,
    COMMAND_FLAGS,  /* letters that take no value, and so may come before an option's in one word */
    COMMAND_TRAITS, /* of the letters below */
    COMMAND_COLUMNS
};

enum command_trait {
    COMMAND_ATTACHED = 'a', /* a one-letter option that stands alone has no value */
    COMMAND_WRAPS = 'w'     /* its first operand begins another command */
};

/* The table must outlive the masker. */
void masker_set_commands(struct masker *masker, const char *table);

enum {
    COMMAND_MOST_ENTRIES = 6
};

/* What has been seen of one command. All zero is its start. */
struct command_line {
    struct command_match {
        const char *entry;
        bool awaits_subcommand;
    } matches[COMMAND_MOST_ENTRIES];
    unsigned char count, next;
};

/* What counts as a secret besides those of the table. */
enum command_reach {
    REACH_TABLE,
    REACH_OPTIONS,    /* the word after --password */
    REACH_ASSIGNMENTS /* that, and all after TOKEN= or --password= */
};

/* Takes the next word. Gives where its secret starts, which lasts to its end; `size` if it has
 * none.
 */
size_t command_take_word(struct masker *masker, struct command_line *line, enum command_reach reach,
                         const char *word, size_t size);

/* For commands in a text, however they are quoted. */
void command_find_secrets(struct masker *masker, const char *text, size_t size,
                          const struct finder *finder);
