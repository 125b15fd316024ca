/* The views that look for faults, and the keys that open them from anywhere. */
#pragma once

#include "analysis/diff/diff.h"
#include "ui/session.h"

extern const struct view_type step_view, findings_view, diff_view, timing_view, why_not_view,
    sql_view, bookmarks_view, system_view;

void open_step(struct view *view, int step);
void change_frame(struct view *view, int step);
void ask_for_value(struct view *view, int step);
void ask_for_condition(struct view *view, int step);
void ask_for_trace(struct view *view, int step);
void compare_calls(struct view *view, int step);
void ask_why_not(struct view *view, int step);
void ask_for_sql(struct view *view, int step);
void show_system(struct view *view, int step);
void show_what_failed(struct view *view, int step);
void set_bookmark(struct view *view, int step);
void open_bookmarks(struct view *view, int step);

/* `left` is the other trace, or this one. What the options point to must last. */
void show_diff(struct ui *ui, struct db *left, const struct diff_options *options);
