/* Two runs, or two calls, side by side: each difference under the calls that lead to it. */
#pragma once

#include "ui/investigate.h"
#include "ui/page.h"

enum {
    MOST_CONTEXT = 12 /* callers shown above one difference */
};

enum diff_row_kind {
    ROW_THREAD,
    ROW_CONTEXT, /* an event that the runs have in common */
    ROW_SAME,    /* stands for `same_count` of them */
    ROW_DIFFERENCE
};

struct diff_row {
    enum diff_row_kind kind;
    int depth;
    int64_t number; /* of the last difference up to here */
    struct difference difference;
};

struct diff_view {
    struct view view;
    struct db *dbs[SIDES];
    struct diff_options options;
    struct diff *diff;
    bool hides_values;
    int side;            /* that Enter goes to */
    int64_t marked_call; /* waits for a second one to be compared with */

    ARRAY(struct diff_row) rows;
    int64_t differences;
    struct map shown;      /* the right run's calls that have a row since the last thread's */
    uint32_t lanes[SIDES]; /* of that thread */
    struct difference_text text;
};

/* diff_rows.c */

/* Adds a difference and the rows that lead to it. */
void add_diff_rows(struct diff_view *self, const struct difference *difference);
void format_diff_row(struct view *view, struct row row, int width, struct line *line);
void format_whole_diff_row(struct view *view, struct row row, int width, size_t most,
                           line_list *lines);
void format_diff_heading(struct view *view, int width, struct line *line);
void describe_difference(struct view *view, struct page *page);
