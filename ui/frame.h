/* The whole screen: header, tabs, panes and status line. */
#pragma once

#include "ui/session.h"

enum {
    TABS_ROW = 1
};

/* Decides which panes show and where. */
void frame_lay_out(struct ui *ui);
/* With a `prompt`, that takes the place of the status line. */
void frame_draw(struct ui *ui, const struct line *prompt, int cursor_x);
/* The view whose tab is at that column, or NULL. */
const struct view_type *frame_tab_at(const struct ui *ui, int x);
