/* The whole screen: header, tabs, panes and status line. */
#pragma once

#include "ui/session.h"

enum {
    TABS_ROW = 1
};

/* Decides which panes show and where. */
void frame_lay_out(struct ui *ui);
/* header.c */
void draw_header(const struct ui *ui, int width);

struct prompt_rows {
    line_list above; /* these cover the rows above the status line */
    struct line last;
    int cursor_x;
};

/* With a `prompt`, that takes the place of the status line. */
void frame_draw(struct ui *ui, const struct prompt_rows *prompt);
/* The view whose tab is at that column, or NULL. */
const struct view_type *frame_tab_at(const struct ui *ui, int x);
