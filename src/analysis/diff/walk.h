/* Walks a pair of lanes, or of calls, in step. */
#pragma once

#include "analysis/diff/align.h"
#include "analysis/diff/diff.h"
#include "query/values.h"

/* What all the walks of one diff share. */
struct comparison {
    const struct diff_options *options;
    struct overlooked overlooked;
    struct diff_input inputs[SIDES];
    struct matching matching;
    struct values values[SIDES];
    struct buffer texts[SIDES];
    struct changes changes[SIDES];
    int64_t unlike[SIDES]; /* the calls at which the latest look ahead stopped */
};

/* The pairs of calls that it is inside, outermost first. All zero is a walk that is over. */
struct walk {
    struct frame *items;
    size_t count, capacity;
};

void walk_lanes(struct walk *walk, struct comparison *comparison, struct lane_pair pair);
void walk_calls(struct walk *walk, struct comparison *comparison, const struct call calls[SIDES]);
/* Leaves the times unset. */
bool walk_next(struct walk *walk, struct comparison *comparison, struct difference *difference);
void walk_free(struct walk *walk);

/* One argument of a pair of calls. */
struct argument_pair {
    struct text name, values[SIDES]; /* as in JSON; a value is empty if that call lacks it */
};

/* Reads both calls' values into the comparison. */
void read_value_pair(struct comparison *comparison, int64_t left, int64_t right);
/* Counts as `argument` does in a difference. False past the last. */
bool argument_pair(const struct comparison *comparison, int index, struct argument_pair *pair);

/* diff.c: sets the times, and gives whether it is in the options' scope. */
bool place_difference(struct comparison *comparison, struct difference *difference);

/* overlooked.c. The first gives whether the pair counted. */
bool count_noisy_call(struct comparison *comparison, int64_t left, int64_t right, bool in_arguments,
                      bool in_ending);
void count_partial_call(struct comparison *comparison, int64_t left, int64_t right);
/* Does both for that many pairs in a row. */
void count_in_alike_calls(struct comparison *comparison, int64_t left, int64_t right,
                          int64_t count);
void count_in_alike_lines(struct comparison *comparison, const struct cursor cursors[SIDES],
                          const struct diff_event events[SIDES]);
