#include "console/row.h"

#include "base/unicode.h"

enum {
    KEPT_BYTES = 4096
};

struct cell {
    struct ink ink;
    unsigned char size; /* 0 in the later columns of a wide character or tab */
    char bytes[15];
};

static bool segment_has_ink(const struct console_segment *segment, const struct ink *ink)
{
    return !memcmp(&segment->origin, &ink->origin, sizeof ink->origin) &&
           !memcmp(&segment->style, &ink->style, sizeof ink->style);
}

static void append(struct row *row, struct text text, const struct ink *ink)
{
    buffer_add(&row->text, text);
    if (row->segments.count && segment_has_ink(ARRAY_LAST(row->segments), ink))
        ARRAY_LAST(row->segments)->size += text.size;
    else
        *ARRAY_ADD(row->segments) = (struct console_segment){text.size, ink->style, ink->origin};
}

static void blank(struct cell *cell)
{
    cell->size = 1;
    cell->bytes[0] = ' ';
}

/* Makes `column` start a character, by blanking any that lies across it. */
static void split_at(struct row *row, int column)
{
    struct cell *cells = row->cells.items;
    if (column >= row->width || cells[column].size)
        return;
    for (int i = column + 1; i < row->width && !cells[i].size; i++)
        blank(&cells[i]);
    for (; column > 0 && !cells[column].size; column--)
        blank(&cells[column]);
    blank(&cells[column]);
}

static void fill_blank(struct row *row, int start, int end, const struct origin *origin)
{
    for (int i = start; i < end; i++)
        row->cells.items[i] = (struct cell){{.origin = *origin}, 1, " "};
}

static void set_width(struct row *row, int width)
{
    ARRAY_RESERVE(row->cells, width);
    row->cells.count = row->width = width;
}

static void join(struct row *row, int column, struct text mark)
{
    while (column > 0 && !row->cells.items[column - 1].size)
        column--;
    if (!column)
        return;
    struct cell *cell = &row->cells.items[column - 1];
    if (cell->size + mark.size <= sizeof cell->bytes) {
        memcpy(cell->bytes + cell->size, mark.data, mark.size);
        cell->size += mark.size;
    }
}

static void put_cells(struct row *row, int column, struct text character, int width,
                      const struct ink *ink)
{
    int old_width = row->width;
    if (!width) {
        join(row, MIN(column, old_width), character);
        return;
    }
    split_at(row, column);
    split_at(row, column + width);
    set_width(row, MAX(old_width, column + width));
    fill_blank(row, old_width, column, &ink->origin);
    struct cell *cells = row->cells.items + column;
    for (int i = 0; i < width; i++)
        cells[i] = (struct cell){.ink = *ink};
    memcpy(cells->bytes, character.data, character.size);
    cells->size = character.size;
}

/* Cuts the text back to what is wrapped. */
static void drop_reachable_text(struct row *row)
{
    while (row->text.size > row->wrapped) {
        struct console_segment *segment = ARRAY_LAST(row->segments);
        size_t size = MIN(segment->size, row->text.size - row->wrapped);
        row->text.size -= size;
        segment->size -= size;
        row->segments.count -= !segment->size;
    }
}

static void unpack(struct row *row)
{
    if (row->text.size == row->wrapped)
        return;
    size_t segment = row->segments.count, start = row->text.size;
    while (start > row->wrapped)
        start -= row->segments.items[--segment].size;
    row->width = 0;
    for (; segment < row->segments.count; start += row->segments.items[segment++].size) {
        const struct console_segment *from = &row->segments.items[segment];
        struct ink ink = {from->style, from->origin};
        const char *text = row->text.data;
        struct text rest = text_between(text + MAX(start, row->wrapped), text + start + from->size);
        while (rest.size) {
            const char *at = rest.data;
            uint32_t code = utf8_take(&rest);
            int width = code == '\t' ? columns_to_tab_stop(row->width) : character_width(code);
            put_cells(row, row->width, text_between(at, rest.data), width, &ink);
        }
    }
    drop_reachable_text(row);
}

static bool can_append(const struct row *row, int column)
{
    return column == row->width && !row->cells.count;
}

void row_put(struct row *row, int column, struct text character, int width, const struct ink *ink)
{
    if (can_append(row, column)) {
        append(row, character, ink);
        row->width += width;
    } else {
        unpack(row);
        put_cells(row, column, character, width, ink);
    }
}

void row_put_ascii(struct row *row, int column, struct text text, const struct ink *ink)
{
    if (can_append(row, column)) {
        append(row, text, ink);
        row->width += (int)text.size;
        return;
    }
    unpack(row);
    for (size_t i = 0; i < text.size; i++)
        put_cells(row, column + (int)i, (struct text){text.data + i, 1}, 1, ink);
}

void row_erase(struct row *row, int start, int end, const struct origin *origin)
{
    if (start >= row->width)
        return;
    if (!start && end >= row->width) {
        drop_reachable_text(row);
        set_width(row, 0);
        return;
    }
    unpack(row);
    split_at(row, start);
    split_at(row, end);
    if (end >= row->width)
        set_width(row, start);
    else
        fill_blank(row, start, end, origin);
}

void row_shift(struct row *row, int column, int count, const struct origin *origin)
{
    int from = count < 0 ? column - count : column, to = count < 0 ? column : column + count;
    int moved = MIN(row->width - from, ROW_COLUMNS - to);
    if (moved <= 0) {
        row_erase(row, column, row->width, origin);
        return;
    }
    unpack(row);
    split_at(row, column);
    split_at(row, from);
    split_at(row, from + moved);
    set_width(row, to + moved);
    memmove(row->cells.items + to, row->cells.items + from, moved * sizeof *row->cells.items);
    fill_blank(row, column, to, origin);
}

void row_wrap(struct row *row)
{
    for (size_t i = 0; i < row->cells.count; i++) {
        const struct cell *cell = &row->cells.items[i];
        if (cell->size)
            append(row, (struct text){cell->bytes, cell->size}, &cell->ink);
    }
    row->wrapped = row->text.size;
    set_width(row, 0);
}

static bool is_invisible(const struct cell *cell)
{
    const struct style *style = &cell->ink.style;
    return cell->size == 1 && cell->bytes[0] == ' ' && !style->background &&
           !(style->attributes & (ATTRIBUTE_REVERSE | ATTRIBUTE_UNDERLINE));
}

struct console_line row_line(struct row *row, uint32_t stream)
{
    /* Spaces at the end of an overwritten line were there to wipe it. */
    while (row->cells.count && is_invisible(ARRAY_LAST(row->cells)))
        row->cells.count--;
    row_wrap(row);
    if (!row->segments.count)
        *ARRAY_ADD(row->segments) = (struct console_segment){.origin = row->ending};
    return (struct console_line){stream, buffer_text(&row->text), row->segments.items,
                                 row->segments.count};
}

void row_clear(struct row *row)
{
    if (row->text.capacity + row->segments.capacity * sizeof *row->segments.items > KEPT_BYTES)
        row_free(row);
    row->text.size = row->segments.count = row->cells.count = row->wrapped = row->counted = 0;
    row->width = 0;
    row->ended = false;
}

void row_free(struct row *row)
{
    buffer_free(&row->text);
    free(row->segments.items);
    free(row->cells.items);
    *row = (struct row){0};
}
