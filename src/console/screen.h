/* The rows of each stream that a cursor can still reach, and their order among the streams. */
#pragma once

#include "console/escapes.h"
#include "console/row.h"

enum {
    HELD_ROWS = 256,
    HELD_BYTES = 4 << 20
};

struct cursor {
    int64_t row; /* may be past the last, since a row is made only when written to */
    int column;
};

/* Another stream has ended a later line since this one last printed. */
struct overtaking {
    bool has_happened;
    int column;       /* of the cursor at that time */
    int64_t since;    /* this one's last write before it */
    int64_t own_line; /* when that write's lane first ended such a line, or INT64_MAX */
};

/* Rows are numbered from 0 and held from `first` up to `end`. */
struct screen {
    struct console *console;
    uint32_t stream;
    struct row rows[HELD_ROWS];
    int64_t first, end;
    int64_t top;      /* the cursor cannot go above this row */
    bool has_page;    /* `top` is known to be the terminal's first row */
    bool at_home;     /* the last thing done was to move to the top left corner */
    bool draws_lines; /* small letters stand for the VT100's line drawing characters */
    struct overtaking overtaking;
    struct cursor cursor, saved;
    struct ink ink;
    struct style saved_style;
    uint32_t last_character;
    struct scanner scanner;
};

/* Makes the row if need be. */
struct row *screen_cursor_row(struct screen *screen);
void screen_put_character(struct screen *screen, uint32_t code);
void screen_line_feed(struct screen *screen);

/* What moves the cursor or erases. */
void screen_escape(struct screen *screen, uint32_t code);
void screen_sequence(struct screen *screen, const struct sequence *sequence);

static inline struct row *screen_row(struct screen *screen, int64_t number)
{
    return &screen->rows[(uint64_t)number % HELD_ROWS];
}
