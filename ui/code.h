/* Source code as Source and Step show it: in colour, with what the call at hand made of each line.
 */
#pragma once

#include "analysis/step/turns.h"
#include "ui/session.h"

/* All zero but for `ui` to begin with. */
struct listing {
    struct ui *ui;
    struct sources sources;
    struct call_lines lines; /* of the call at hand */
    struct stop stop;
    struct point point;
    int64_t definition;                 /* the line that defines its function; 0 at the top level */
    const struct source_file *surveyed; /* the file that `statements` is of */
    struct map statements;              /* the lines that can run */
};

const struct source_file *listing_file(struct listing *self, const char *path);
/* Makes a stop the one at hand. With NULL there is none. */
void listing_go(struct listing *self, const struct stop *stop);
void listing_free(struct listing *self);

/* Whether the line is one that the call at hand did not run. */
bool listing_skips(struct listing *self, const struct source_file *file, int64_t number);
/* Whether the line is in the function of the call at hand, and in none inside that. */
bool listing_owns(const struct listing *self, int64_t number);
/* Adds code in colour, up to cell `end`. Gives the cell where it ends, but for a last comment. */
int add_tokens(struct line *code, struct tokenizer tokens, struct style style, int end);
/* Adds a line, from cell `shift` on, and then the values that it set, all to end by cell `end`. It
 * has syntax colours unless the style is faint. */
void add_code(struct listing *self, struct line *line, const struct source_file *file,
              int64_t number, struct style style, int shift, int end);
/* For a title: the turn of the loop, and the file's name, with a warning if the text is not the
 * trace's own. */
void add_listing_note(struct listing *self, struct line *line, const char *path);
/* Selects the run of a line that belongs with the moment, if it has one. */
void listing_select(struct listing *self, int64_t number);
/* Selects the next or previous turn of the loop around the line at hand. */
void listing_turn(struct listing *self, int step);
