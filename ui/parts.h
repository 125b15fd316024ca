/* Pieces of text and drawing that several views use, so that they look alike. */
#pragma once

#include "query/values.h"
#include "ui/session.h"

enum {
    LONGEST_VALUE = 1000, /* cells, where a value gets one row */
    FARTHEST_CODE = 200   /* callers that are tried for source to stand in for a library's */
};

bool has_clock(const struct ui *ui);
/* Arguments, results or variables. */
bool has_values(const struct ui *ui);
/* Whether the trace holds the scope's measure at all. */
bool has_amounts(const struct ui *ui);
struct label amount_label(const struct ui *ui, int64_t amount);
/* A call's total, with ">" before it if the call never ended. Empty if it is not known. */
struct label call_amount_label(const struct ui *ui, const struct call *call);
/* A moment, as finely as suits the trace's length. Empty without a clock. */
struct label moment_label(const struct ui *ui, int64_t time);
struct label percent_label(int64_t part, int64_t whole);
const char *base_name(const char *path);
/* Cells enough for the threads' names, up to `most`; 0 if there is but one thread. */
int thread_column_width(const struct ui *ui, int most);

/* Leaves out as many of a name's modules and classes, from the first on, as it takes to fit. */
const char *name_to_fit(const char *name, int cells);
/* Adds what that leaves, after an ellipsis. */
void add_shortened(struct line *line, struct style style, const char *name, int cells);
/* For a name with values after it, all to end by cell `end`. It keeps a third of the room. */
void add_name_before(struct line *line, struct style style, const char *name, int value_cells,
                     int end);
/* `name(a=1) → result`, in colour. The name and then the values give way to end by cell `end`. */
void add_call_of(struct db *db, struct line *line, const struct call *call, int end);

/* These mark what the search matches. */
void add_name(const struct ui *ui, struct line *line, struct style style, uint32_t function);
/* For a name that ends its row or column, at cell `end`. */
void add_last_name(const struct ui *ui, struct line *line, uint32_t function, int end);
void add_call(const struct ui *ui, struct line *line, const struct call *call, int end);

/* A column for a thread's name, which keeps its end: that is often all that tells two apart. */
void add_thread(struct line *line, struct style style, const char *name, int cells);
/* Adds text in which tabs stand for spaces, counted from cell `margin`, up to cell `end`. */
void add_tabbed(struct line *line, struct style style, struct text text, int margin, int end);
/* Adds cells of `text`, leaving out its start if that brings cell `wanted` into sight. */
void add_around(struct line *line, const struct line *text, int wanted, int cells);
/* Columns for a moment and a thread, each if the trace and the width call for it. */
void add_when_and_where(const struct ui *ui, struct line *line, int64_t time, uint32_t lane,
                        int width);
/* The call's function, with the place where it stands if `at` has one. */
struct function place_of(const struct ui *ui, const struct call *call, struct position at);
/* "orders.py:88", or nothing. */
void add_location(struct line *line, const struct function *function, bool whole_path);
/* The same for where a frame stands; or if it has no source, its program or library. */
void add_frame_location(const struct ui *ui, struct line *line, const struct call *call,
                        struct position at, bool whole_path);
/* "price  orders.py:88", to end by cell `end`. The call may be 0. */
void add_call_place(const struct ui *ui, struct line *line, int64_t id, struct position at,
                    int end);
/* A meter for part / whole. */
void add_meter(struct line *line, int64_t part, int64_t whole, int cells);
/* "a › b › c", leaving out the first names if they do not fit. */
void add_path(const struct ui *ui, struct line *line, const uint32_t *functions, size_t count,
              int cells);

struct bar {
    uint32_t function;
    unsigned flags;    /* of enum call_flag */
    bool starts, ends; /* on screen */
    bool is_selected;
    bool is_aside;              /* not part of the scope's run */
    const char *figure;         /* shown after the name if there is room; may be NULL */
    const struct style *colour; /* in place of its function's; may be NULL */
};

void add_bar(const struct ui *ui, struct line *line, struct bar bar, int cells);

/* For indented rows: how many levels to leave out so that `depth` shows within `room` of them. */
int keep_depth_in_sight(int left_out, int depth, int room);
void add_indent(struct line *line, int depth, int left_out, int most_cells);
