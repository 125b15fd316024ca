/* Scrolling, searching and drawing for views that are rows. It only ever asks for the rows around
 * the cursor, so a list may be of any length. */
#pragma once

#include "ui/view.h"

enum {
    LIST_MARGIN = 3 /* cells at the left of each row, for the cursor */
};

extern const struct binding list_keys[];

/* Call when rows have come or gone. */
void list_changed(struct view *view);
/* Moves the cursor without calling `moved`, and centres it unless it is on screen already. */
void list_go(struct view *view, struct row row);
/* Gives the list a cursor if it has rows, and none if not. */
void list_settle(struct view *view);
void list_move(struct view *view, int rows);
/* For Enter, in a list whose `moved` selects the row's call. */
void list_go_to_timeline(struct view *view, int step);
bool list_is_cursor(const struct view *view, struct row row);

/* A row's text, with what the search matches marked. */
void list_format(struct view *view, struct row row, bool is_whole, struct line *line);
void list_draw(struct view *view);
/* Adds "3 of 1,930" to the note of a list with a count. */
void list_note_position(struct view *view);
/* Whether it may have rows that are yet to be fetched. */
bool list_has_more(const struct view *view);

/* For a list with a count. The first searches the rows as they are shown. */
bool list_find(struct view *view, const struct regex *pattern, int step);
typedef bool row_matcher(struct view *view, int64_t index, const struct regex *pattern);
bool list_find_by(struct view *view, row_matcher *matches, const struct regex *pattern, int step);
/* Gives true for a click on the row that had the cursor already. */
bool list_mouse(struct view *view, const struct event *event);
void list_free(struct list *list);
