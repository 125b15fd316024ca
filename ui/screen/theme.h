/* Styles by role. The terminal's own background is kept, so each reads on dark and on light. */
#pragma once

#include "console/console.h"

struct theme {
    struct style plain, strong, faint, rule, accent, key;
    struct style value, good, warning, failure;
    struct style keyword, string, number, comment;
    struct style header, tab, hit, range;
    struct style density, chosen_bar, failed_bar;
    struct style changed_bars[7]; /* from much less, through the same, to much more */
    const uint8_t *bar_colours;
    size_t bar_colour_count;
    uint32_t bar_text;
    uint32_t cursor_background; /* 0 to show the cursor's row reversed */
};

extern const struct theme *theme;

void theme_choose(int colour_count);
/* One function has one colour, in every view and every trace. */
struct style bar_style(const char *name);
/* The style as it looks on the cursor's row. */
struct style under_cursor(struct style style);
