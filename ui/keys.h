/* The keys that work everywhere, and finding what a key or a click does. */
#pragma once

#include "ui/session.h"

extern const struct binding global_keys[];

/* palette.c */
void ask_for_action(struct view *view, int step);

/* What a key does in a view, or with no view, everywhere; NULL for nothing. */
const struct binding *keys_find(const struct view_type *type, const struct event *event);
void keys_handle(struct ui *ui, const struct event *event);
/* As many hints for the focused view as fit; help and quit come first. */
void keys_add_hints(const struct ui *ui, struct line *line, int width);
