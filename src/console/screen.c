#include "console/screen.h"

enum {
    PAGE_ROWS = 200
};

static int64_t highest_row(const struct screen *screen)
{
    return MAX(screen->top, screen->first);
}

static void move_to_row(struct screen *screen, int64_t row)
{
    int64_t lowest = screen->has_page ? MAX(screen->end, screen->top + PAGE_ROWS) : screen->end;
    screen->cursor.row = MAX(MIN(row, lowest), highest_row(screen));
}

static void move_to_column(struct screen *screen, int column)
{
    screen->cursor.column = MAX(MIN(column, ROW_COLUMNS - 1), 0);
}

/* Clearing the screen erases nothing: what comes next goes below what was there. */
static void turn_page(struct screen *screen, bool has_page)
{
    screen->top = screen->end;
    screen->has_page = has_page;
    screen->cursor = (struct cursor){screen->end, 0};
}

static void move_to(struct screen *screen, int row, int column)
{
    bool is_home = !row && !column;
    if (screen->top < screen->first || screen->end - screen->top > PAGE_ROWS)
        screen->has_page = false;
    if (screen->has_page) {
        move_to_row(screen, screen->top + row);
    } else if (is_home) {
        turn_page(screen, true);
    } else {
        /* What stood at that place is not known, so this gets a line of its own. */
        screen->saved.row += screen->saved.row == screen->end;
        screen->cursor.row = screen->end;
    }
    move_to_column(screen, column);
    screen->at_home = is_home;
}

static void save_cursor(struct screen *screen)
{
    screen->saved = screen->cursor;
    screen->saved_style = screen->ink.style;
}

static void restore_cursor(struct screen *screen)
{
    screen->ink.style = screen->saved_style;
    screen->cursor = screen->saved.column < 0 || screen->saved.row < highest_row(screen)
                         ? (struct cursor){screen->end, 0}
                         : screen->saved;
    move_to_row(screen, screen->cursor.row);
}

static void erase(struct screen *screen, int64_t row, int start, int end)
{
    if (row < screen->end)
        row_erase(screen_row(screen, row), start, end, &screen->ink.origin);
}

static void remove_row(struct screen *screen, int64_t row)
{
    erase(screen, row, 0, INT32_MAX);
    screen_row(screen, row)->ended = false;
}

static void erase_in_line(struct screen *screen, int mode)
{
    struct cursor at = screen->cursor;
    if (mode <= 2)
        erase(screen, at.row, mode ? 0 : at.column, mode == 1 ? at.column + 1 : INT32_MAX);
}

static void erase_in_display(struct screen *screen, int mode, bool at_home)
{
    if (mode == 2 || (!mode && at_home)) {
        turn_page(screen, true);
    } else if (mode <= 1) {
        erase_in_line(screen, mode);
        for (int64_t row = screen->cursor.row + 1; !mode && row < screen->end; row++)
            remove_row(screen, row);
    }
}

static void swap_rows(struct screen *screen, int64_t a, int64_t b)
{
    struct row kept = *screen_row(screen, a);
    *screen_row(screen, a) = *screen_row(screen, b);
    *screen_row(screen, b) = kept;
}

static void delete_rows(struct screen *screen, int count)
{
    for (int64_t row = screen->cursor.row; row < screen->end; row++) {
        remove_row(screen, row);
        if (row + count < screen->end)
            swap_rows(screen, row, row + count);
    }
    screen->cursor.column = 0;
}

static void insert_rows(struct screen *screen, int count)
{
    int64_t at = screen->cursor.row, end = screen->end;
    if (at >= end)
        return;
    screen->cursor.row = end + count - 1;
    screen_cursor_row(screen);
    at = MAX(at, screen->first);
    for (int64_t row = end - 1; row >= at; row--)
        swap_rows(screen, row, row + count);
    screen->cursor = (struct cursor){at, 0};
}

static void shift(struct screen *screen, int count)
{
    struct cursor at = screen->cursor;
    if (at.row < screen->end)
        row_shift(screen_row(screen, at.row), at.column, count, &screen->ink.origin);
}

static void repeat(struct screen *screen, int count)
{
    while (screen->last_character && count-- && screen->cursor.column < ROW_COLUMNS)
        screen_put_character(screen, screen->last_character);
}

static void set_private_modes(struct screen *screen, const struct sequence *sequence)
{
    for (int i = 0; i < sequence->count; i++) {
        int mode = sequence->parameters[i];
        bool is_alternate_screen = mode == 47 || mode == 1047 || mode == 1049;
        if (is_alternate_screen)
            turn_page(screen, sequence->final == 'h');
    }
}

static void move(struct screen *screen, const struct sequence *sequence, int count)
{
    struct cursor at = screen->cursor;
    char final = sequence->final;
    if (strchr("AFk", final))
        move_to_row(screen, at.row - count);
    if (strchr("BEe", final))
        move_to_row(screen, at.row + count);
    if (strchr("EF", final))
        move_to_column(screen, 0);
    if (strchr("Ca", final))
        move_to_column(screen, at.column + count);
    if (strchr("Dj", final))
        move_to_column(screen, at.column - count);
    if (strchr("G`", final))
        move_to_column(screen, count - 1);
    if (strchr("Hf", final))
        move_to(screen, count - 1, MAX(sequence->parameters[1], 1) - 1);
    if (final == 'd')
        move_to(screen, count - 1, at.column);
}

void screen_sequence(struct screen *screen, const struct sequence *sequence)
{
    int mode = sequence->parameters[0], count = MIN(MAX(mode, 1), ROW_COLUMNS);
    if (sequence->marker == '?' && strchr("hl", sequence->final))
        set_private_modes(screen, sequence);
    if (sequence->marker || sequence->intermediate)
        return;
    if (sequence->final == 'm') {
        style_apply(&screen->ink.style, sequence);
        return;
    }
    bool at_home = screen->at_home;
    screen->at_home = false;
    switch (sequence->final) {
    case 'K':
        erase_in_line(screen, mode);
        break;
    case 'J':
        erase_in_display(screen, mode, at_home);
        break;
    case 'X':
        erase(screen, screen->cursor.row, screen->cursor.column, screen->cursor.column + count);
        break;
    case '@':
    case 'P':
        shift(screen, sequence->final == '@' ? count : -count);
        break;
    case 'L':
        insert_rows(screen, MIN(count, PAGE_ROWS));
        break;
    case 'M':
        delete_rows(screen, count);
        break;
    case 'b':
        repeat(screen, count);
        break;
    case 's':
        save_cursor(screen);
        break;
    case 'u':
        restore_cursor(screen);
        break;
    default:
        move(screen, sequence, count);
    }
}

void screen_escape(struct screen *screen, uint32_t code)
{
    if (code == '7') {
        save_cursor(screen);
    } else if (code == '8') {
        restore_cursor(screen);
    } else if (code == 'M') {
        move_to_row(screen, screen->cursor.row - 1);
    } else if (code == 'D' || code == 'E') {
        int column = code == 'D' ? screen->cursor.column : 0;
        screen_line_feed(screen);
        screen->cursor.column = column;
    } else if (code == 'c') {
        turn_page(screen, true);
        screen->ink.style = (struct style){0};
    }
}
