#include "console/screen.h"

#include "base/unicode.h"
#include "base/units.h"

#include <assert.h>
#include <stdio.h>
#include <uchar.h>

struct console {
    ARRAY(struct screen *) screens;   /* by stream; NULL until it is written to */
    ARRAY(struct screen *) holding;   /* those that hold rows, which are few */
    struct screen *owners[HELD_ROWS]; /* the screen of each held row, in the order made */
    uint64_t first, end;
    size_t bytes;
    struct buffer character;
    console_line_function *take;
    void *context;
};

struct console *console_new(console_line_function *take, void *context)
{
    struct console *console = xcalloc(1, sizeof *console);
    console->take = take;
    console->context = context;
    return console;
}

/* So that neither memory nor the work for each line grows with the number of streams. */
static void stop_holding(struct screen *screen)
{
    struct console *console = screen->console;
    size_t index = 0;
    while (console->holding.items[index] != screen)
        index++;
    console->holding.items[index] = console->holding.items[--console->holding.count];
    for (int64_t row = 0; row < MIN(screen->end, HELD_ROWS); row++)
        row_free(screen_row(screen, row));
}

static void hand_over_oldest(struct console *console)
{
    struct screen *screen = console->owners[console->first++ % HELD_ROWS];
    assert(screen->first < screen->end);
    struct row *row = screen_row(screen, screen->first++);
    struct console_line line = row_line(row, screen->stream);
    if (line.text.size || row->ended)
        console->take(console->context, &line);
    console->bytes -= row->counted;
    row_clear(row);
    if (screen->first == screen->end)
        stop_holding(screen);
    if (screen->cursor.row < screen->first)
        screen->cursor = (struct cursor){screen->end, 0};
}

struct row *screen_cursor_row(struct screen *screen)
{
    struct console *console = screen->console;
    for (; screen->end <= screen->cursor.row; screen->end++) {
        if (console->end - console->first == HELD_ROWS)
            hand_over_oldest(console);
        if (screen->first == screen->end)
            *ARRAY_ADD(console->holding) = screen;
        console->owners[console->end++ % HELD_ROWS] = screen;
    }
    screen->at_home = false;
    return screen_row(screen, screen->cursor.row);
}

static void move_last_row_down(struct screen *screen)
{
    struct console *console = screen->console;
    struct screen *moved = screen;
    uint64_t at = console->end;
    do {
        assert(at > console->first);
        struct screen **owner = &console->owners[--at % HELD_ROWS], *displaced = *owner;
        *owner = moved;
        moved = displaced;
    } while (moved != screen);
}

/* Keeps new text from standing above older lines. A row that is drawn again from its start, as a
 * progress bar is, moves below them; one that is added to, as a prompt is, ends where it stands. */
static void catch_up(struct screen *screen)
{
    struct cursor at = screen->cursor;
    const struct row *row = screen_row(screen, at.row);
    struct overtaking overtaking = screen->overtaking;
    screen->overtaking = (struct overtaking){0};
    /* Neither a buffer that was flushed in mid-line nor a race of threads should split one. */
    int64_t now = screen->ink.origin.time;
    bool was_left = now > overtaking.own_line || now >= add_clamped(overtaking.since, SECOND);
    if (at.row != screen->end - 1 || at.row < screen->first || row->ended)
        return;
    if (!at.column && !row->wrapped)
        move_last_row_down(screen);
    else if (was_left && at.column >= row->width && at.column == overtaking.column)
        screen->cursor = (struct cursor){screen->end, 0};
}

/* The cursor's row, with room at the cursor for at least one character. */
static struct row *row_to_write(struct screen *screen)
{
    if (screen->overtaking.has_happened)
        catch_up(screen);
    struct row *row = screen_cursor_row(screen);
    if (screen->cursor.column >= ROW_COLUMNS) {
        row_wrap(row);
        screen->cursor.column = 0;
    }
    return row;
}

static void advance(struct screen *screen, struct row *row, int columns)
{
    struct console *console = screen->console;
    screen->cursor.column += columns;
    console->bytes = console->bytes - row->counted + row_bytes(row);
    row->counted = row_bytes(row);
    while (console->bytes > HELD_BYTES)
        hand_over_oldest(console);
}

static void put_ascii(struct screen *screen, struct text text)
{
    screen->last_character = (unsigned char)text.data[text.size - 1];
    while (text.size) {
        struct row *row = row_to_write(screen);
        size_t size = MIN(text.size, (size_t)(ROW_COLUMNS - screen->cursor.column));
        row_put_ascii(row, screen->cursor.column, (struct text){text.data, size}, &screen->ink);
        advance(screen, row, (int)size);
        text = text_after(text, size);
    }
}

void screen_put_character(struct screen *screen, uint32_t code)
{
    struct buffer *character = &screen->console->character;
    code = is_unprintable(code) ? REPLACEMENT_CHARACTER : code;
    int width = character_width(code);
    character->size = 0;
    utf8_add(character, code);
    screen->last_character = width ? code : 0;
    struct row *row = row_to_write(screen);
    row_put(row, screen->cursor.column, buffer_text(character), width, &screen->ink);
    advance(screen, row, width);
}

static void put_line_drawing(struct screen *screen, struct text text)
{
    static const char16_t from_backquote[] = u"◆▒␉␌␍␊°±␤␋┘┐┌└┼⎺⎻─⎼⎽├┤┴┬│≤≥π≠£·";
    for (size_t i = 0; i < text.size; i++) {
        unsigned char code = text.data[i];
        screen_put_character(screen, code < '`' ? code : from_backquote[code - '`']);
    }
}

static void put_tab(struct screen *screen)
{
    struct row *row = row_to_write(screen);
    int width = columns_to_tab_stop(screen->cursor.column);
    if (screen->cursor.column >= row->width)
        row_put(row, screen->cursor.column, TEXT("\t"), width, &screen->ink);
    advance(screen, row, width);
}

static void overtake(struct screen *other, struct origin origin)
{
    struct overtaking *overtaking = &other->overtaking;
    if (!overtaking->has_happened)
        *overtaking = (struct overtaking){
            .has_happened = true, .since = other->ink.origin.time, .own_line = INT64_MAX};
    if (origin.lane == other->ink.origin.lane && origin.time >= overtaking->since)
        overtaking->own_line = MIN(overtaking->own_line, origin.time);
    overtaking->column = other->cursor.column;
}

static void overtake_others(const struct screen *screen)
{
    const struct console *console = screen->console;
    /* Only stdout and stderr share a terminal. */
    if (!is_console(screen->stream) || console->owners[(console->end - 1) % HELD_ROWS] != screen)
        return;
    for (size_t i = 0; i < console->holding.count; i++)
        if (console->holding.items[i] != screen && is_console(console->holding.items[i]->stream))
            overtake(console->holding.items[i], screen->ink.origin);
}

void screen_line_feed(struct screen *screen)
{
    struct row *row = screen_cursor_row(screen);
    overtake_others(screen);
    row->ended = true;
    row->ending = screen->ink.origin;
    /* A terminal would go on, but then binary data could garble all that follows. */
    screen->draws_lines = false;
    screen->cursor = (struct cursor){screen->cursor.row + 1, 0};
}

static void control(struct screen *screen, uint32_t code)
{
    if (code == '\n' || code == '\v' || code == '\f')
        screen_line_feed(screen);
    else if (code == '\r')
        screen->cursor.column = 0;
    else if (code == '\b')
        screen->cursor.column -= screen->cursor.column > 0;
    else if (code == '\t')
        put_tab(screen);
}

static struct screen *screen_for(struct console *console, uint32_t stream,
                                 const struct origin *origin)
{
    ARRAY_RESERVE(console->screens, (size_t)stream + 1);
    struct screen *screen = console->screens.items[stream];
    if (!screen) {
        screen = console->screens.items[stream] = xcalloc(1, sizeof *screen);
        screen->console = console;
        screen->stream = stream;
        screen->saved.column = -1;
    }
    screen->ink.origin = *origin;
    return screen;
}

void console_write(struct console *console, uint32_t stream, struct text bytes,
                   const struct origin *origin)
{
    struct screen *screen = screen_for(console, stream, origin);
    while (bytes.size) {
        struct token token = scanner_next(&screen->scanner, &bytes);
        if (token.kind == TOKEN_ASCII && screen->draws_lines)
            put_line_drawing(screen, token.text);
        else if (token.kind == TOKEN_ASCII)
            put_ascii(screen, token.text);
        else if (token.kind == TOKEN_CONTROL)
            control(screen, token.code);
        else if (token.kind == TOKEN_CHARACTER)
            screen_put_character(screen, token.code);
        else if (token.kind == TOKEN_SEQUENCE)
            screen_sequence(screen, &screen->scanner.sequence);
        else if (token.kind == TOKEN_CHARSET)
            screen->draws_lines = token.code == '0';
        else if (token.kind == TOKEN_ESCAPE)
            screen_escape(screen, token.code);
    }
}

void console_missing(struct console *console, uint32_t stream, int64_t count,
                     const struct origin *origin)
{
    struct screen *screen = screen_for(console, stream, origin);
    char mark[96] = "[output missing]";
    if (count != UNKNOWN)
        snprintf(mark, sizeof mark, "[%s byte%s missing]", format_count(count).text,
                 count == 1 ? "" : "s");
    screen->cursor.column = screen_cursor_row(screen)->width;
    screen->ink.style = (struct style){.attributes = ATTRIBUTE_MISSING};
    put_ascii(screen, text_of(mark));
    /* The missing bytes may have ended the line, a colour or a sequence, or moved the cursor. */
    screen->scanner = (struct scanner){0};
    screen->ink.style = (struct style){0};
    screen->cursor = (struct cursor){screen->end, 0};
    screen->top = screen->end;
    screen->has_page = screen->draws_lines = false;
}

static void finish_screen(struct screen *screen)
{
    if (screen->scanner.state == SCAN_CHARACTER)
        screen_put_character(screen, REPLACEMENT_CHARACTER);
    /* Blank rows below the cursor are what a redraw left over. */
    for (int64_t i = screen->end - 1; i >= screen->cursor.row; i--) {
        struct row *row = screen_row(screen, i);
        if (row->width || row->text.size)
            break;
        row->ended = false;
    }
}

void console_finish(struct console *console)
{
    for (size_t i = 0; i < console->screens.capacity; i++)
        if (console->screens.items[i])
            finish_screen(console->screens.items[i]);
    while (console->first < console->end)
        hand_over_oldest(console);
    assert(!console->holding.count);
    for (size_t i = 0; i < console->screens.capacity; i++)
        free(console->screens.items[i]);
    free(console->screens.items);
    free(console->holding.items);
    buffer_free(&console->character);
    free(console);
}
