#include "ui/screen/paint.h"

#include "base/unicode.h"
#include "ui/screen/colour.h"

#include <curses.h>
#include <wchar.h>

static int colour_count;
static bool ascii_only;

void paint_start(bool ascii)
{
    const char *no_colour = getenv("NO_COLOR");
    bool coloured = !(no_colour && *no_colour) && has_colors() && start_color() == OK &&
                    use_default_colors() == OK;
    colour_count = coloured ? COLORS : 0;
    ascii_only = ascii || !unicode_is_shown();
    theme_choose(colour_count);
}

static wchar_t shown_as(uint32_t character)
{
    static const wchar_t drawn[] = L"─━│▏▌▶▸▾▼›»→←↑↓…·×µ◆✗╱░▒▓█▁▂▃▄▅▆▇▉▊▋▍▎";
    static const char plain[] = "-=||!>+-v>>><^v~.xu*!/.:%#_.,-=+*###||";
    _Static_assert(COUNT_OF(drawn) == COUNT_OF(plain), "each needs its stand-in");
    if (character < 0x80)
        return (wchar_t)character;
    const wchar_t *place = ascii_only ? wcschr(drawn, (wchar_t)character) : NULL;
    if (place)
        return (unsigned char)plain[place - drawn];
    return unicode_is_shown() && wcwidth((wchar_t)character) >= 0 ? (wchar_t)character : '?';
}

static void use_style(WINDOW *window, struct style style)
{
    static const struct {
        unsigned ours;
        attr_t theirs;
    } known[] = {{ATTRIBUTE_BOLD, A_BOLD},       {ATTRIBUTE_DIM, A_DIM},
                 {ATTRIBUTE_ITALIC, A_ITALIC},   {ATTRIBUTE_UNDERLINE, A_UNDERLINE},
                 {ATTRIBUTE_REVERSE, A_REVERSE}, {ATTRIBUTE_STRIKE | ATTRIBUTE_HIDDEN, A_DIM}};
    attr_t attributes = A_NORMAL;
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (style.attributes & known[i].ours)
            attributes |= known[i].theirs;
    int foreground = nearest_colour(style.foreground, colour_count);
    int background = nearest_colour(style.background, colour_count);
    int pair = foreground < 0 && background < 0 ? 0 : alloc_pair(foreground, background);
    pair = MAX(pair, 0);
    (wattr_set)(window, attributes, 0, &pair);
}

static void put_line(WINDOW *window, int y, int x, const struct line *line)
{
    if (wmove(window, y, x) == ERR)
        return;
    int end = getmaxx(window);
    for (size_t i = 0; i < line->glyphs.count; i++) {
        const struct glyph *glyph = &line->glyphs.items[i];
        int width = character_width(glyph->character);
        if (x + width > end || x == end)
            break;
        if (!i || memcmp(&glyph->style, &glyph[-1].style, sizeof glyph->style))
            use_style(window, glyph->style);
        wchar_t shown[] = {shown_as(glyph->character), '?'};
        waddnwstr(window, shown, shown[0] == '?' ? width : 1);
        x += width;
    }
}

struct box paint_screen(void)
{
    return (struct box){0, 0, COLS, LINES};
}

void paint_begin(void)
{
    erase();
}

void paint_line(int y, int x, const struct line *line)
{
    put_line(stdscr, y, x, line);
}

int paint_wrapped(struct box box, const struct line *line)
{
    line_list rows = {0};
    if (box.height > 0)
        line_wrap(line, box.width, 0, (size_t)box.height, &rows);
    int count = (int)rows.count;
    for (int i = 0; i < count; i++)
        paint_line(box.y + i, box.x, &rows.items[i]);
    line_list_free(&rows);
    return count;
}

void paint_end(int cursor_x)
{
    leaveok(stdscr, cursor_x < 0);
    move(LINES - 1, MAX(0, MIN(cursor_x, COLS - 1)));
    refresh();
    curs_set(cursor_x >= 0);
}

void paint_last_row_now(const struct line *line)
{
    WINDOW *row = newwin(1, COLS, LINES - 1, 0);
    if (!row)
        return;
    put_line(row, 0, 0, line);
    wrefresh(row);
    delwin(row);
}

void paint_afresh(void)
{
    clearok(curscr, true);
}
