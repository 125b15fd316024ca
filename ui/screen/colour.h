/* Any colour, as near as a terminal can show it. */
#pragma once

#include <stdint.h>

enum {
    DIRECT_COLOURS = 1 << 24
};

/* The number that a terminal with that many colours knows it by; -1 for the default. */
int nearest_colour(uint32_t colour, int colour_count);
