#include "ui/screen/line.h"

#include "base/pattern.h"
#include "base/unicode.h"

/* A bound on the work that one name or value can cause. */
enum {
    MOST_BYTES = 1 << 18
};

void line_clear(struct line *line)
{
    line->glyphs.count = 0;
    line->cells = 0;
}

void line_free(struct line *line)
{
    free(line->glyphs.items);
    *line = (struct line){0};
}

static void add_glyph(struct line *line, struct style style, uint32_t character)
{
    *ARRAY_ADD(line->glyphs) = (struct glyph){character, style};
    line->cells += character_width(character);
}

static void add_spelled_out(struct line *line, struct style style, struct text character)
{
    struct buffer spelled = {0};
    add_printable(&spelled, character);
    for (size_t i = 0; i < spelled.size; i++)
        add_glyph(line, style, (unsigned char)spelled.data[i]);
    buffer_free(&spelled);
}

void line_add_text(struct line *line, struct style style, struct text text)
{
    bool is_cut = text.size > MOST_BYTES;
    for (text.size = MIN(text.size, MOST_BYTES); text.size;) {
        const char *start = text.data;
        uint32_t character = utf8_take(&text);
        if (is_unprintable(character))
            add_spelled_out(line, style, text_between(start, text.data));
        else
            add_glyph(line, style, character);
    }
    if (is_cut)
        add_glyph(line, style, U'…');
}

void line_add(struct line *line, struct style style, const char *string)
{
    line_add_text(line, style, text_of(string));
}

void line_printf(struct line *line, struct style style, const char *format, ...)
{
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    line_add_text(line, style, buffer_text(&text));
    buffer_free(&text);
}

void line_add_part(struct line *line, const struct line *other, int from, int cells)
{
    int at = 0, until = from + cells;
    for (size_t i = 0; i < other->glyphs.count && at <= until; i++) {
        struct glyph glyph = other->glyphs.items[i];
        int end = at + character_width(glyph.character);
        if (at >= from && end <= until && end > from)
            add_glyph(line, glyph.style, glyph.character);
        else if (end > from && at < until) /* half of a wide character */
            add_glyph(line, glyph.style, ' ');
        at = end;
    }
}

void line_add_left(struct line *line, struct style style, const char *string, int cells)
{
    int end = line->cells + MAX(cells, 0);
    if (cells > 0)
        line_add_text(line, style, text_fit(text_of(string), (size_t)cells + 2));
    line_cut(line, end);
    line_fill(line, style, ' ', end);
}

void line_add_right(struct line *line, struct style style, const char *string, int cells)
{
    int end = line->cells + cells;
    line_fill(line, style, ' ', end - (int)text_width(text_of(string)));
    line_add_left(line, style, string, end - line->cells);
}

void line_fill(struct line *line, struct style style, uint32_t character, int cells)
{
    while (line->cells < cells)
        add_glyph(line, style, character);
}

void line_cut(struct line *line, int cells)
{
    if (line->cells <= cells)
        return;
    struct style style = {0};
    while (line->glyphs.count && line->cells >= cells) {
        struct glyph last = line->glyphs.items[--line->glyphs.count];
        line->cells -= character_width(last.character);
        style = last.style;
    }
    if (cells > 0 && !(line->glyphs.count && ARRAY_LAST(line->glyphs)->character == U'…'))
        add_glyph(line, style, U'…');
}

void line_resize(struct line *line, int cells)
{
    line_cut(line, cells);
    line_fill(line, theme->plain, ' ', cells);
}

void line_put_under_cursor(struct line *line, int cells)
{
    line_resize(line, cells);
    for (size_t i = 0; i < line->glyphs.count; i++)
        line->glyphs.items[i].style = under_cursor(line->glyphs.items[i].style);
}

/* How many glyphs go on a row: up to a space near its end, or else up to a dot, slash or bracket.
 */
static size_t count_fitting(const struct glyph *glyphs, size_t count, int room)
{
    size_t after_space = 0, after_mark = 0;
    int cells = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t character = glyphs[i].character;
        cells += character_width(character);
        if (cells > room)
            return after_space ? after_space : after_mark ? after_mark : MAX(i, 1);
        if (character == ' ' && cells > room * 2 / 3)
            after_space = i + 1;
        if (character < 0x80 && strchr(" ./({[", (int)character) && cells > room / 2)
            after_mark = i + 1;
    }
    return count;
}

void line_wrap(const struct line *line, int width, int indent, size_t most, line_list *rows)
{
    size_t done = 0;
    do {
        struct line *row = ARRAY_ADD(*rows);
        *row = (struct line){0};
        line_fill(row, theme->plain, ' ', done ? indent : 0);
        size_t count = line->glyphs.count - done;
        if (count && --most)
            count = count_fitting(line->glyphs.items + done, count, width - row->cells);
        for (; count; count--, done++)
            add_glyph(row, line->glyphs.items[done].style, line->glyphs.items[done].character);
        line_cut(row, width);
    } while (done < line->glyphs.count);
}

void line_list_add_column(line_list *rows, const struct line *text, int at, int width, size_t most)
{
    line_list parts = {0};
    line_wrap(text, width, MIN(text->hang, width / 3), most, &parts);
    for (size_t i = 0; i < parts.count; i++) {
        if (i == rows->count)
            *ARRAY_ADD(*rows) = (struct line){0};
        line_fill(&rows->items[i], theme->plain, ' ', at);
        line_add_part(&rows->items[i], &parts.items[i], 0, width);
    }
    line_list_free(&parts);
}

void line_list_free(line_list *rows)
{
    while (rows->count)
        line_free(&rows->items[--rows->count]);
    free(rows->items);
    *rows = (line_list){0};
}

static void spell_from(const struct line *line, size_t first, struct buffer *text)
{
    for (size_t i = first; i < line->glyphs.count; i++)
        utf8_add(text, line->glyphs.items[i].character);
}

void line_spell(const struct line *line, struct buffer *text)
{
    spell_from(line, 0, text);
}

int line_highlight(struct line *line, size_t first, const struct regex *pattern)
{
    enum {
        MOST_MATCHES = 500
    };
    if (!pattern)
        return -1;
    struct buffer text = {0};
    spell_from(line, first, &text);
    const char *start = buffer_string(&text);
    struct text rest = buffer_text(&text);
    struct glyph *glyph = line->glyphs.items + first;
    int first_cell = -1;
    for (int count = 0; rest.size && count < MOST_MATCHES; count++) {
        struct text match = pattern_find(pattern, start, rest.data);
        if (!match.data)
            break;
        if (first_cell < 0)
            first_cell = (int)text_width(text_between(start, match.data));
        for (const char *end = MAX(match.data + match.size, rest.data + 1);
             rest.size && rest.data < end; glyph++) {
            if (rest.data >= match.data && match.size)
                glyph->style = theme->hit;
            utf8_take(&rest);
        }
    }
    buffer_free(&text);
    return first_cell;
}

bool line_matches(const struct line *line, const struct regex *pattern)
{
    struct buffer text = {0};
    line_spell(line, &text);
    bool matches = pattern_matches(pattern, buffer_string(&text));
    buffer_free(&text);
    return matches;
}
