/* A row of styled text, measured in cells. Whatever is added is made printable. */
#pragma once

#include "base/buffer.h"
#include "base/memory.h"
#include "ui/screen/theme.h"

#include "base/pattern.h"

struct glyph {
    uint32_t character;
    struct style style;
};

/* All zero is an empty line. */
struct line {
    ARRAY(struct glyph) glyphs;
    int cells;
    /* It is going to be wrapped, so those who add to it leave nothing out; see line_limit. */
    bool is_unbounded;
    int hang; /* the cell under which its later rows begin then */
};

typedef ARRAY(struct line) line_list;

enum {
    LONGEST_LINE = 16000 /* cells: more than a screen holds */
};

/* The cell by which text should end that would usually end by `end`. */
static inline int line_limit(const struct line *line, int end)
{
    return line->is_unbounded ? LONGEST_LINE : end;
}

void line_clear(struct line *line);
void line_free(struct line *line);

void line_add_text(struct line *line, struct style style, struct text text);
void line_add(struct line *line, struct style style, const char *string);
__attribute__((format(printf, 3, 4))) void line_printf(struct line *line, struct style style,
                                                       const char *format, ...);
/* Adds the cells `from`..`from + cells` of another line. */
void line_add_part(struct line *line, const struct line *other, int from, int cells);
/* A column of exactly that width, with the text at its left or right. */
void line_add_left(struct line *line, struct style style, const char *string, int cells);
void line_add_right(struct line *line, struct style style, const char *string, int cells);

/* Repeats a character one cell wide until the line has that many cells. */
void line_fill(struct line *line, struct style style, uint32_t character, int cells);
/* Ends a longer line with an ellipsis. */
void line_cut(struct line *line, int cells);
/* Cuts or pads. */
void line_resize(struct line *line, int cells);
/* Does that, and gives it the look of the cursor's row. */
void line_put_under_cursor(struct line *line, int cells);

/* Adds as many rows as it takes, up to `most`, the later ones indented. It breaks after a space if
 * one is near. */
void line_wrap(const struct line *line, int width, int indent, size_t most, line_list *rows);
/* Puts a column of that width to the right of the rows, from cell `at` on, and wraps text in it. */
void line_list_add_column(line_list *rows, const struct line *text, int at, int width, size_t most);
void line_list_free(line_list *rows);
/* Adds its characters. */
void line_spell(const struct line *line, struct buffer *text);

/* Marks the matches among the glyphs from `first` on. `pattern` may be NULL. Gives the cell where
 * the first match begins, counted from that glyph, or -1. */
int line_highlight(struct line *line, size_t first, const struct regex *pattern);
bool line_matches(const struct line *line, const struct regex *pattern);
