/* The keys that take the selection out of the browser: to the clipboard, or to an editor. */
#pragma once

#include "ui/session.h"

void copy_selection(struct view *view, int step);
/* These serve as a view's `copy`. */
const char *copy_row(struct view *view, struct buffer *text);
const char *copy_stack(struct view *view, struct buffer *text);

void open_in_editor(struct view *view, int step);
/* What `locate` is for a view that has none. */
struct position locate_selection(struct view *view);
