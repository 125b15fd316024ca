/* One line that a cursor can still change.
 *
 * Most lines are only added to, so a row is kept as text and segments, ready to hand over. The
 * first overwrite turns it into cells. Only the last ROW_COLUMNS can be overwritten, as if a very
 * wide terminal had wrapped the rest; that bounds the cost of every operation. */
#pragma once

#include "base/buffer.h"
#include "base/memory.h"
#include "console/console.h"

enum {
    ROW_COLUMNS = 1024,
    TAB_COLUMNS = 8
};

struct ink {
    struct style style;
    struct origin origin;
};

/* All zero is an empty row. */
struct row {
    struct buffer text;
    ARRAY(struct console_segment) segments;
    size_t wrapped; /* bytes of `text` that are before column 0 */
    int width;
    ARRAY(struct cell) cells; /* if there are any, they follow all of `text` */
    bool ended;               /* by a line feed, so it counts even when empty */
    struct origin ending;
    size_t counted; /* for the owner's sum of row_bytes */
};

void row_put_ascii(struct row *row, int column, struct text text, const struct ink *ink);
/* One character, or a tab, of `width` columns. With none it joins the character before. */
void row_put(struct row *row, int column, struct text character, int width, const struct ink *ink);
/* Blanks the columns from `start` up to `end`. */
void row_erase(struct row *row, int start, int end, const struct origin *origin);
/* Inserts blanks at a column, or for a negative count deletes characters there. */
void row_shift(struct row *row, int column, int count, const struct origin *origin);
/* Puts all that the row holds out of reach, before column 0. */
void row_wrap(struct row *row);
/* Its text and segments, valid until the row changes. */
struct console_line row_line(struct row *row, uint32_t stream);
/* Empties it, and keeps a little memory for the next line. */
void row_clear(struct row *row);
void row_free(struct row *row);

static inline size_t row_bytes(const struct row *row)
{
    return row->text.size + row->segments.count * sizeof *row->segments.items;
}

static inline int columns_to_tab_stop(int column)
{
    return TAB_COLUMNS - column % TAB_COLUMNS;
}
