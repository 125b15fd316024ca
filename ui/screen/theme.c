#include "ui/screen/theme.h"

#include "base/memory.h"

#define INDEXED(n) (COLOUR_INDEXED | (n))

enum {
    BLACK = COLOUR_INDEXED,
    RED,
    GREEN,
    YELLOW,
    BLUE,
    MAGENTA,
    CYAN,
    WHITE
};

/* Pale enough for black text. Red and strong blue are kept for failure and selection. */
static const uint8_t pastels[] = {109, 110, 115, 116, 144, 146, 150, 151,
                                  152, 153, 180, 182, 183, 186, 187, 223};
static const uint8_t primaries[] = {2, 3, 5, 6};

static const struct theme rich = {
    .strong = {.attributes = ATTRIBUTE_BOLD},
    .faint = {.foreground = INDEXED(244)},
    .rule = {.foreground = INDEXED(242)},
    .accent = {.foreground = INDEXED(32)},
    .key = {.foreground = INDEXED(32), .attributes = ATTRIBUTE_BOLD},
    .value = {.foreground = INDEXED(136)},
    .good = {.foreground = INDEXED(35)},
    .warning = {.foreground = INDEXED(166)},
    .failure = {.foreground = INDEXED(167), .attributes = ATTRIBUTE_BOLD},
    .keyword = {.foreground = INDEXED(134)},
    .string = {.foreground = INDEXED(71)},
    .number = {.foreground = INDEXED(37)},
    .comment = {.foreground = INDEXED(66), .attributes = ATTRIBUTE_ITALIC},
    .header = {INDEXED(253), INDEXED(24), 0},
    .tab = {INDEXED(231), INDEXED(32), ATTRIBUTE_BOLD},
    .hit = {INDEXED(16), INDEXED(220), 0},
    .range = {INDEXED(16), INDEXED(214), 0},
    .density = {.foreground = INDEXED(67)},
    .chosen_bar = {INDEXED(231), INDEXED(27), ATTRIBUTE_BOLD},
    .failed_bar = {INDEXED(16), INDEXED(210), 0},
    .changed_bars = {{INDEXED(16), INDEXED(75), 0},
                     {INDEXED(16), INDEXED(117), 0},
                     {INDEXED(16), INDEXED(153), 0},
                     {INDEXED(16), INDEXED(252), 0},
                     {INDEXED(16), INDEXED(224), 0},
                     {INDEXED(16), INDEXED(217), 0},
                     {INDEXED(16), INDEXED(203), 0}},
    .bar_colours = pastels,
    .bar_colour_count = COUNT_OF(pastels),
    .bar_text = INDEXED(16),
    .cursor_background = INDEXED(237),
};

static const struct theme basic = {
    .strong = {.attributes = ATTRIBUTE_BOLD},
    .faint = {.attributes = ATTRIBUTE_DIM},
    .rule = {.attributes = ATTRIBUTE_DIM},
    .accent = {.foreground = CYAN},
    .key = {.foreground = CYAN, .attributes = ATTRIBUTE_BOLD},
    .value = {.foreground = MAGENTA},
    .good = {.foreground = GREEN},
    .warning = {.foreground = RED},
    .failure = {.foreground = RED, .attributes = ATTRIBUTE_BOLD},
    .keyword = {.foreground = YELLOW},
    .string = {.foreground = GREEN},
    .number = {.foreground = CYAN},
    .comment = {.attributes = ATTRIBUTE_DIM},
    .header = {WHITE, BLUE, 0},
    .tab = {BLACK, CYAN, 0},
    .hit = {BLACK, YELLOW, 0},
    .range = {BLACK, YELLOW, 0},
    .density = {.foreground = CYAN},
    .chosen_bar = {WHITE, BLUE, ATTRIBUTE_BOLD},
    .failed_bar = {WHITE, RED, 0},
    .changed_bars = {{BLACK, CYAN, 0},
                     {BLACK, CYAN, 0},
                     {BLACK, CYAN, 0},
                     {BLACK, WHITE, 0},
                     {BLACK, RED, 0},
                     {BLACK, RED, 0},
                     {BLACK, RED, 0}},
    .bar_colours = primaries,
    .bar_colour_count = COUNT_OF(primaries),
    .bar_text = BLACK,
};

static const struct theme colourless = {
    .strong = {.attributes = ATTRIBUTE_BOLD},
    .faint = {.attributes = ATTRIBUTE_DIM},
    .rule = {.attributes = ATTRIBUTE_DIM},
    .key = {.attributes = ATTRIBUTE_BOLD},
    .warning = {.attributes = ATTRIBUTE_BOLD},
    .failure = {.attributes = ATTRIBUTE_BOLD},
    .comment = {.attributes = ATTRIBUTE_DIM},
    .header = {.attributes = ATTRIBUTE_REVERSE},
    .tab = {.attributes = ATTRIBUTE_REVERSE | ATTRIBUTE_BOLD},
    .hit = {.attributes = ATTRIBUTE_UNDERLINE | ATTRIBUTE_BOLD},
    .range = {.attributes = ATTRIBUTE_BOLD},
    .chosen_bar = {.attributes = ATTRIBUTE_REVERSE | ATTRIBUTE_BOLD},
    .failed_bar = {.attributes = ATTRIBUTE_BOLD},
};

const struct theme *theme = &colourless;

void theme_choose(int colour_count)
{
    theme = colour_count >= 256 ? &rich : colour_count >= 8 ? &basic : &colourless;
}

struct style bar_style(const char *name)
{
    if (!theme->bar_colour_count)
        return theme->plain;
    uint64_t hash = text_hash(text_of(name)) >> 16;
    return (struct style){theme->bar_text,
                          INDEXED(theme->bar_colours[hash % theme->bar_colour_count]), 0};
}

struct style under_cursor(struct style style)
{
    if (style.background)
        return style;
    if (!theme->cursor_background)
        return (struct style){0, 0, (style.attributes & ~ATTRIBUTE_DIM) | ATTRIBUTE_REVERSE};
    style.background = theme->cursor_background;
    if (!style.foreground || style.foreground == BLACK)
        style.foreground = INDEXED(255);
    else if (style.foreground == theme->faint.foreground)
        style.foreground = INDEXED(250);
    else if (style.foreground == theme->accent.foreground || style.foreground == BLUE)
        style.foreground = INDEXED(75);
    else if (style.foreground == theme->value.foreground)
        style.foreground = INDEXED(179);
    else if (style.foreground == theme->keyword.foreground)
        style.foreground = INDEXED(177);
    else if (style.foreground == theme->comment.foreground)
        style.foreground = INDEXED(109);
    return style;
}
