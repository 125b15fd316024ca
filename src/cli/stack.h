/* What the parts of `stack` share. */
#pragma once

#include "cli/question.h"

extern const struct option_spec option_stack_end;

typedef ARRAY(struct frame_row) frame_rows;

/* Adds the stack of a call at a time, or UNKNOWN, when it began that line of output, or 0. */
void stack_rows(struct db *db, int64_t id, int64_t time, int64_t line, frame_rows *rows);
void print_frames(struct question *question, const frame_rows *rows);
/* Both of those. `signal` is the one that the call died of, or NULL. */
void print_stack(struct question *question, int64_t id, int64_t time, int64_t line,
                 const char *signal);

/* ending.c */
void print_ending(struct question *question);
