/* Putting lines on the screen. Views draw in Unicode and full colour, and it is brought down to
 * what the terminal has here. What falls outside the screen is left out. */
#pragma once

#include "ui/screen/line.h"

struct box {
    int x, y, width, height;
};

/* Call after terminal_start. Picks the theme too. */
void paint_start(bool ascii);
struct box paint_screen(void);
void paint_begin(void);
void paint_line(int y, int x, const struct line *line);
/* Wraps it in the box. Gives how many rows it took. */
int paint_wrapped(struct box box, const struct line *line);
/* Shows the frame, with the text cursor on the last row at `cursor_x` unless that is negative. */
void paint_end(int cursor_x);
/* Replaces the last row at once, even in the middle of a frame. */
void paint_last_row_now(const struct line *line);
/* Makes the next frame rewrite the whole screen. */
void paint_afresh(void);
