#include "console/escapes.h"

#include "base/memory.h"

enum {
    SET_FOREGROUND = 38,
    SET_BACKGROUND = 48,
    SET_UNDERLINE_COLOUR = 58,
    MODE_RGB = 2,
    MODE_INDEXED = 5
};

static const struct {
    uint16_t set, cleared;
} attribute_codes[] = {
    [1] = {ATTRIBUTE_BOLD, 0},
    [2] = {ATTRIBUTE_DIM, 0},
    [3] = {ATTRIBUTE_ITALIC, 0},
    [4] = {ATTRIBUTE_UNDERLINE, 0},
    [5] = {ATTRIBUTE_BLINK, 0},
    [6] = {ATTRIBUTE_BLINK, 0},
    [7] = {ATTRIBUTE_REVERSE, 0},
    [8] = {ATTRIBUTE_HIDDEN, 0},
    [9] = {ATTRIBUTE_STRIKE, 0},
    [21] = {ATTRIBUTE_UNDERLINE, 0},
    [22] = {0, ATTRIBUTE_BOLD | ATTRIBUTE_DIM},
    [23] = {0, ATTRIBUTE_ITALIC},
    [24] = {0, ATTRIBUTE_UNDERLINE},
    [25] = {0, ATTRIBUTE_BLINK},
    [27] = {0, ATTRIBUTE_REVERSE},
    [28] = {0, ATTRIBUTE_HIDDEN},
    [29] = {0, ATTRIBUTE_STRIKE},
};

static uint32_t channel(int value)
{
    return (uint32_t)MIN(value, 255);
}

/* Reads "5;N" or "2;R;G;B", and gives the number of parameters used. */
static int take_colour(uint32_t *colour, const int *parameters, int count, bool has_colons)
{
    if (count >= 2 && parameters[0] == MODE_INDEXED) {
        *colour = COLOUR_INDEXED | channel(parameters[1]);
        return 2;
    }
    if (count < 4 || parameters[0] != MODE_RGB)
        return count;
    /* The standard's own form has a colour space first: 38:2::R:G:B. */
    const int *rgb = parameters + (has_colons && count > 4 ? 2 : 1);
    *colour = COLOUR_RGB | channel(rgb[0]) << 16 | channel(rgb[1]) << 8 | channel(rgb[2]);
    return 4;
}

static void apply_code(struct style *style, int code)
{
    int tens = code / 10, colour = code % 10;
    if (!code) {
        *style = (struct style){0};
    } else if (code < (int)COUNT_OF(attribute_codes)) {
        style->attributes |= attribute_codes[code].set;
        style->attributes &= ~(uint32_t)attribute_codes[code].cleared;
    } else if (tens == 3 || tens == 4) {
        *(tens == 3 ? &style->foreground : &style->background) =
            colour == 9 ? 0 : COLOUR_INDEXED | colour;
    } else if ((tens == 9 || tens == 10) && colour < 8) {
        *(tens == 9 ? &style->foreground : &style->background) = COLOUR_INDEXED | (8 + colour);
    }
}

void style_apply(struct style *style, const struct sequence *sequence)
{
    for (int i = 0; i < sequence->count;) {
        int code = sequence->parameters[i++], parts = 0;
        const int *rest = sequence->parameters + i;
        while (i + parts < sequence->count && sequence->after_colon >> (i + parts) & 1)
            parts++;
        if (code == SET_FOREGROUND || code == SET_BACKGROUND || code == SET_UNDERLINE_COLOUR) {
            uint32_t unused, *colour = code == SET_FOREGROUND   ? &style->foreground
                                       : code == SET_BACKGROUND ? &style->background
                                                                : &unused;
            int used = take_colour(colour, rest, parts ? parts : sequence->count - i, parts);
            i += parts ? 0 : used;
        } else {
            apply_code(style, code == 4 && parts && !rest[0] ? 24 : code);
        }
        i += parts;
    }
}
