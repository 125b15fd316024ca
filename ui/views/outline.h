/* The run as an outline that folds: lanes, calls, repeats, and output in its place. Each row is
 * found from its neighbour in a few look-ups, so the outline is never built. */
#pragma once

#include "base/map.h"
#include "query/output.h"
#include "ui/session.h"

/* What a row's `id` is. For a line, `call` and `after` give its place, as in query_line_in_place.
 */
enum outline_kind {
    OUTLINE_LANE,
    OUTLINE_CALL,
    OUTLINE_REPEAT, /* the id of its first call */
    OUTLINE_LINE
};

/* Needs only `ui` set to begin with. */
struct outline {
    struct ui *ui;
    struct map turned;   /* rows that the user folded or unfolded */
    bool calls_are_shut; /* unless turned */
    struct output_line line;
    ARRAY(int64_t) way_up;
};

bool outline_step(struct outline *outline, struct row *row, int step, bool from_edge);
bool outline_is_open(const struct outline *outline, struct row row);
void outline_set_open(struct outline *outline, struct row row, bool is_open);
/* The repeat that a call is folded into; its count is 1 if there is none. */
struct repeat outline_repeat(const struct outline *outline, const struct call *call);
/* The row that folds this one away. False for a lane. */
bool outline_parent(const struct outline *outline, struct row *row);
/* Whether the scope lets the call have a row. */
bool outline_holds(const struct outline *outline, const struct call *call);
/* Within a run, only its own calls and their output have rows. */
bool outline_is_in_run(const struct outline *outline, struct row row);
struct row row_of_call(const struct call *call);
void outline_free(struct outline *outline);
