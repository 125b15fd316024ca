#include "ui/prompt.h"

#include "analysis/bookmarks/state.h"
#include "base/unicode.h"
#include "ui/frame.h"

enum {
    MOST_HISTORY_BYTES = 1 << 16,
    MOST_CHOICES = 10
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

static void add_choices(struct prompt *prompt, const char *typed, line_list *rows)
{
    line_list choices = {0};
    prompt->list_choices(prompt->context, typed, &choices);
    prompt->choice = MIN(prompt->choice, MAX(choices.count, 1) - 1);
    size_t shown = MIN(choices.count, (size_t)MIN(MOST_CHOICES, MAX(paint_screen().height - 2, 1)));
    size_t first = prompt->choice < shown ? 0 : prompt->choice + 1 - MAX(shown, 1);
    struct line rule = {0};
    line_printf(&rule, theme->rule, "─ %zu of %zu ", prompt->choice + !!shown, choices.count);
    line_fill(&rule, theme->rule, U'─', paint_screen().width);
    *ARRAY_ADD(*rows) = rule;
    for (size_t i = first; i < first + shown; i++) {
        struct line line = {0};
        line_add(&line, theme->key, i == prompt->choice ? " ▶ " : "   ");
        line_add_part(&line, &choices.items[i], 0, choices.items[i].cells);
        if (i == prompt->choice)
            line_put_under_cursor(&line, paint_screen().width);
        *ARRAY_ADD(*rows) = line;
    }
    line_list_free(&choices);
}

static void draw(struct ui *ui, struct prompt *prompt, struct editor *editor)
{
    struct line whole = {0}, note = {0};
    struct prompt_rows rows = {0};
    if (prompt->list_choices)
        add_choices(prompt, buffer_string(&editor->text), &rows.above);
    struct text text = buffer_text(&editor->text);
    line_printf(&whole, theme->key, " %s", prompt->label);
    line_add_text(&whole, theme->plain, (struct text){text.data, editor->cursor});
    int width = paint_screen().width, hidden = MAX(whole.cells - width + 2, 0);
    rows.cursor_x = whole.cells - hidden;
    line_add_text(&whole, theme->plain, text_after(text, editor->cursor));
    line_add_part(&rows.last, &whole, hidden, width);
    if (failed(&prompt->complaint))
        add_complaint(prompt, prompt->fault >= 0 ? rows.cursor_x : 0, width, &note);
    else if (prompt->help && rows.above.count <= 1)
        line_printf(&note, theme->faint, " %s", prompt->help);
    if (note.cells)
        *ARRAY_ADD(rows.above) = note;
    for (size_t i = 0; i < rows.above.count; i++)
        line_resize(&rows.above.items[i], width);
    frame_draw(ui, &rows);
    line_free(&whole);
    line_list_free(&rows.above);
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
        if (prompt->list_choices && event_is(&event, "Up Down Tab")) {
            prompt->choice += event_is(&event, "Up") ? -!!prompt->choice : 1;
        } else if (event.kind == EVENT_KEY) {
            prompt->choice = 0;
            edit(editor, &event);
        }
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
