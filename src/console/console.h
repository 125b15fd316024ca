/* Bytes and escape sequences to the styled lines that a terminal would have left.
 *
 * Lines are as wide as their text. Each belongs to one stream, and each stream has its own cursor
 * and pen, so a partial line on stdout is never mixed with or erased by stderr. Once the other
 * of those two has printed a whole line after a partial one, more text for that goes below. */
#pragma once

#include "base/text.h"
#include "trace/model.h"

enum attribute {
    ATTRIBUTE_BOLD = 1,
    ATTRIBUTE_DIM = 2,
    ATTRIBUTE_ITALIC = 4,
    ATTRIBUTE_UNDERLINE = 8,
    ATTRIBUTE_BLINK = 16,
    ATTRIBUTE_REVERSE = 32,
    ATTRIBUTE_HIDDEN = 64,
    ATTRIBUTE_STRIKE = 128,
    ATTRIBUTE_MISSING = 256, /* not the program's text, but a mark where the trace lacks it */
};

/* A colour is 0 for the default, COLOUR_INDEXED | 0..255, or COLOUR_RGB | 0xRRGGBB. */
enum {
    COLOUR_INDEXED = 1 << 24,
    COLOUR_RGB = 2 << 24
};

struct style {
    uint32_t foreground, background, attributes;
};

/* Who wrote some bytes. The console only carries and compares it. */
struct origin {
    int64_t time;
    int64_t call;       /* 0 outside any call */
    int64_t after_call; /* the last call that had started on the lane */
    uint32_t lane, at;  /* `at` is the call's position, or 0 */
};

/* A stretch of a line with one style and one origin. */
struct console_segment {
    size_t size; /* in bytes */
    struct style style;
    struct origin origin;
};

struct console_line {
    uint32_t stream;
    struct text text; /* valid UTF-8 with no control code but tab */
    /* They add up to the text. An empty line has one of size 0, for the write that made it. */
    const struct console_segment *segments;
    size_t segment_count;
};

/* Lines are handed over in order, once no cursor can come back to them. */
typedef void console_line_function(void *context, const struct console_line *line);

struct console *console_new(console_line_function *take, void *context);
void console_write(struct console *console, uint32_t stream, struct text bytes,
                   const struct origin *origin);
/* Marks bytes that were written but are not in the trace. `count` may be UNKNOWN. */
void console_missing(struct console *console, uint32_t stream, int64_t count,
                     const struct origin *origin);
/* Hands over the remaining lines and frees the console. */
void console_finish(struct console *console);
