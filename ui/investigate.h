/* The views that look for faults, and the keys that open them from anywhere. */
#pragma once

#include "investigate/diff.h"
#include "ui/session.h"

extern const struct view_type step_view, findings_view, diff_view, timing_view, why_not_view,
    sql_view, bookmarks_view;

void open_step(struct view *view, int step);
void ask_for_value(struct view *view, int step);
void ask_for_condition(struct view *view, int step);
void ask_for_trace(struct view *view, int step);
void compare_calls(struct view *view, int step);
void ask_why_not(struct view *view, int step);
void ask_for_sql(struct view *view, int step);
void set_bookmark(struct view *view, int step);
void open_bookmarks(struct view *view, int step);

/* `left` is the other trace, or this one. What the options point to must last. */
void show_diff(struct ui *ui, struct db *left, const struct diff_options *options);

/* Opens a view whose question has changed, on its first row. */
void show_afresh(struct ui *ui, const struct view_type *type);
/* For lists that fetch as they go: how many rows to hold, so that the cursor is not near the end.
 */
int64_t rows_wanted(const struct view *view);
/* Adds text in which tabs stand for spaces, for up to `cells`. */
void add_tabbed(struct line *line, struct style style, struct text text, int cells);
/* Adds cells of `text`, leaving out its start if that brings cell `wanted` into sight. */
void add_around(struct line *line, const struct line *text, int wanted, int cells);
/* Columns for a moment and a thread, each if the trace and the width call for it. */
void add_when_and_where(const struct ui *ui, struct line *line, int64_t time, uint32_t lane,
                        int width);
