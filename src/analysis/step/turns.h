/* The lines that one call ran, as seen from a moment in it: which run of each line belongs with
 * that moment, and which turn each loop around it is on. */
#pragma once

#include "analysis/sources.h"
#include "analysis/step/stepping.h"
#include "base/map.h"

struct line_run {
    int64_t hit, line;
};

/* Indexes into the runs. */
struct run_range {
    size_t from, until;
};

struct loop {
    int64_t first_line, last_header_line, last_line;
    struct run_range whole, turn;
    int64_t number, count; /* of turns, from 1, as far as the runs reach */
};

/* All zero to begin with. Of a very long call it holds the part around the moment. */
struct call_lines {
    int64_t call;
    const struct source_file *file; /* NULL unless it has runs */
    const char *path;
    ARRAY(struct line_run) runs;
    bool has_start, has_end;
    struct map ran; /* by line */
    size_t now;
    ARRAY(struct loop) loops; /* around `now`, the outermost first; each has several turns */
};

/* Moves to a stop. The runs are only read again if it lies outside them. */
void call_lines_go(struct call_lines *self, struct sources *sources, const struct stop *stop);
void call_lines_free(struct call_lines *self);

/* Whether the call is known not to have run the line. */
bool call_lines_skipped(const struct call_lines *self, int64_t line);
/* Puts up to `most` hits of a line into `hits`, from the turn at hand of each loop around both it
 * and the moment: the latest first, and then the next. Gives how many. */
size_t call_lines_hits(const struct call_lines *self, int64_t line, int64_t *hits, size_t most);
/* The hit of the same line in the next or previous turn of the innermost loop, or else the start of
 * that turn. 0 if there is no such turn. */
int64_t call_lines_turn(const struct call_lines *self, bool backwards);
