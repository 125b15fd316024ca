#include "ui/prompt.h"

#include "analysis/bookmarks/state.h"
#include "base/unicode.h"
#include "ui/frame.h"

enum {
    MOST_HISTORY_BYTES = 1 << 16
};

struct editor {
    struct buffer text;
    size_t cursor; /* in bytes */
    struct buffer history;
    ARRAY(struct text) earlier;
    size_t recalled; /* the index of the one on show */
};

static size_t neighbour(const struct editor *editor, int step)
{
    size_t at = editor->cursor;
    if (step < 0 ? !at : at == editor->text.size)
        return at;
    do
        at += step;
    while (at && at < editor->text.size && (editor->text.data[at] & 0xc0) == 0x80);
    return at;
}

static size_t word_start(const struct editor *editor)
{
    size_t at = editor->cursor;
    while (at && editor->text.data[at - 1] == ' ')
        at--;
    while (at && editor->text.data[at - 1] != ' ')
        at--;
    return at;
}

/* Puts a character (0: nothing) in the place of the bytes from..until. */
static void replace(struct editor *editor, size_t from, size_t until, uint32_t character)
{
    struct buffer changed = {0};
    struct text text = buffer_text(&editor->text);
    buffer_add(&changed, (struct text){text.data, from});
    if (character)
        utf8_add(&changed, character);
    editor->cursor = changed.size;
    buffer_add(&changed, text_after(text, until));
    buffer_free(&editor->text);
    editor->text = changed;
}

static void recall(struct editor *editor, int step)
{
    if (step < 0 ? !editor->recalled : editor->recalled == editor->earlier.count)
        return;
    editor->recalled += step;
    bool is_past = editor->recalled < editor->earlier.count;
    editor->text.size = 0;
    utf8_add_valid(&editor->text, is_past ? editor->earlier.items[editor->recalled] : TEXT(""));
    editor->cursor = editor->text.size;
}

static void edit(struct editor *editor, const struct event *event)
{
    size_t at = editor->cursor;
    if (event->character)
        replace(editor, at, at, event->character);
    else if (event_is(event, "Backspace"))
        replace(editor, neighbour(editor, -1), at, 0);
    else if (event_is(event, "Delete Ctrl-D"))
        replace(editor, at, neighbour(editor, 1), 0);
    else if (event_is(event, "Ctrl-W"))
        replace(editor, word_start(editor), at, 0);
    else if (event_is(event, "Ctrl-U"))
        replace(editor, 0, at, 0);
    else if (event_is(event, "Ctrl-K"))
        replace(editor, at, editor->text.size, 0);
    else if (event_is(event, "Left Right"))
        editor->cursor = neighbour(editor, event_is(event, "Left") ? -1 : 1);
    else if (event_is(event, "Home Ctrl-A"))
        editor->cursor = 0;
    else if (event_is(event, "End Ctrl-E"))
        editor->cursor = editor->text.size;
    else if (event_is(event, "Up Down"))
        recall(editor, event_is(event, "Up") ? -1 : 1);
}

/* The message goes on whichever side of the caret has room. */
static void add_complaint(const struct prompt *prompt, int caret, int width, struct line *line)
{
    const char *message = prompt->complaint.message;
    int cells = (int)text_width(text_of(message));
    bool goes_before = caret + cells + 2 > width && caret > width / 2;
    line_fill(line, theme->plain, ' ', goes_before ? MAX(caret - cells - 1, 1) : MAX(caret, 1));
    if (goes_before) {
        line_add(line, theme->warning, message);
        line_resize(line, caret);
    }
    if (prompt->fault >= 0)
        line_add(line, theme->failure, "▼ ");
    if (!goes_before)
        line_add(line, theme->warning, message);
}

static void draw(struct ui *ui, const struct prompt *prompt, const struct editor *editor)
{
    struct line whole = {0};
    struct prompt_rows rows = {0};
    struct text text = buffer_text(&editor->text);
    line_printf(&whole, theme->key, " %s", prompt->label);
    line_add_text(&whole, theme->plain, (struct text){text.data, editor->cursor});
    int width = paint_screen().width, hidden = MAX(whole.cells - width + 2, 0);
    rows.cursor_x = whole.cells - hidden;
    line_add_text(&whole, theme->plain, text_after(text, editor->cursor));
    line_add_part(&rows.last, &whole, hidden, width);
    if (failed(&prompt->complaint))
        add_complaint(prompt, prompt->fault >= 0 ? rows.cursor_x : 0, width, &rows.above);
    else if (prompt->help)
        line_printf(&rows.above, theme->faint, " %s", prompt->help);
    if (rows.above.cells)
        line_resize(&rows.above, width);
    frame_draw(ui, &rows);
    line_free(&whole);
    line_free(&rows.above);
    line_free(&rows.last);
}

static void read_history(const struct ui *ui, const struct prompt *prompt, struct editor *editor)
{
    if (prompt->history)
        state_read(prompt->history, &editor->history, &(struct error){0});
    for (struct text rest = buffer_text(&editor->history); rest.size;) {
        const char *end = text_find(rest, TEXT("\n"));
        struct text line = end ? text_between(rest.data, end) : rest;
        *ARRAY_ADD(editor->earlier) = text_trim(line);
        rest = text_after(rest, line.size + 1);
    }
    /* Where nothing can be stored, the session's answers still come back. */
    for (size_t i = 0; !editor->history.size && i < ui->answers.count; i++)
        *ARRAY_ADD(editor->earlier) = text_of(ui->answers.items[i]);
    editor->recalled = editor->earlier.count;
}

static bool add_to_history(void *answer, struct buffer *history, struct error *error UNUSED)
{
    struct buffer newer = {0};
    struct text old = buffer_text(history);
    for (const char *end; (end = text_find(old, TEXT("\n")));
         old = text_after(old, (size_t)(end - old.data) + 1))
        if (old.size < MOST_HISTORY_BYTES &&
            !text_equal(text_between(old.data, end), text_of(answer)))
            buffer_add(&newer, text_between(old.data, end + 1));
    buffer_printf(&newer, "%s\n", (const char *)answer);
    buffer_free(history);
    *history = newer;
    return true;
}

static bool take_keys(struct ui *ui, struct prompt *prompt, struct editor *editor)
{
    for (;;) {
        draw(ui, prompt, editor);
        struct event event = terminal_wait();
        ui->busy_since = monotonic_now();
        if (event.kind == EVENT_KEY)
            prompt->complaint.message[0] = '\0';
        if (event_is(&event, "Enter"))
            return true;
        if (event.kind == EVENT_HANGUP || event_is(&event, "Esc Ctrl-C") ||
            (event_is(&event, "Backspace") && !editor->text.size))
            return false;
        edit(editor, &event);
    }
}

bool prompt_run(struct ui *ui, struct prompt *prompt)
{
    struct editor editor = {0};
    buffer_set(&editor.text, text_of(prompt->text));
    editor.cursor = failed(&prompt->complaint) && prompt->fault >= 0
                        ? MIN((size_t)prompt->fault, editor.text.size)
                        : editor.text.size;
    read_history(ui, prompt, &editor);
    bool is_answered = take_keys(ui, prompt, &editor);
    if (is_answered)
        prompt->text = *ARRAY_ADD(ui->answers) = text_copy(buffer_text(&editor.text));
    if (is_answered && prompt->history && *prompt->text)
        state_change(prompt->history, add_to_history, (void *)prompt->text, &(struct error){0});
    buffer_free(&editor.text);
    buffer_free(&editor.history);
    free(editor.earlier.items);
    return is_answered;
}

const char *prompt_ask(struct ui *ui, const char *label, const char *initial)
{
    struct prompt prompt = {.label = label, .text = initial};
    return prompt_run(ui, &prompt) ? prompt.text : NULL;
}
