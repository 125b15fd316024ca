#include "ui/prompt.h"

#include "base/unicode.h"
#include "ui/frame.h"

struct editor {
    struct buffer text;
    size_t cursor;   /* in bytes */
    size_t recalled; /* the index of the answer on show */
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

static void recall(const struct ui *ui, struct editor *editor, int step)
{
    if (step < 0 ? !editor->recalled : editor->recalled == ui->answers.count)
        return;
    editor->recalled += step;
    bool is_past = editor->recalled < ui->answers.count;
    buffer_set(&editor->text, text_of(is_past ? ui->answers.items[editor->recalled] : ""));
    editor->cursor = editor->text.size;
}

static void edit(const struct ui *ui, struct editor *editor, const struct event *event)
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
        recall(ui, editor, event_is(event, "Up") ? -1 : 1);
}

static void draw(struct ui *ui, const char *label, const struct editor *editor)
{
    struct line whole = {0}, shown = {0};
    struct text text = buffer_text(&editor->text);
    line_printf(&whole, theme->key, " %s", label);
    int cursor = whole.cells + (int)text_width((struct text){text.data, editor->cursor});
    line_add_text(&whole, theme->plain, text);
    int width = paint_screen().width, hidden = MAX(cursor - width + 2, 0);
    line_add_part(&shown, &whole, hidden, width);
    frame_draw(ui, &shown, cursor - hidden);
    line_free(&whole);
    line_free(&shown);
}

const char *prompt_ask(struct ui *ui, const char *label, const char *initial)
{
    struct editor editor = {.recalled = ui->answers.count};
    buffer_set(&editor.text, text_of(initial));
    editor.cursor = editor.text.size;
    for (;;) {
        draw(ui, label, &editor);
        struct event event = terminal_wait();
        ui->busy_since = monotonic_now();
        if (event_is(&event, "Enter"))
            return *ARRAY_ADD(ui->answers) = buffer_string(&editor.text);
        if (event.kind == EVENT_HANGUP || event_is(&event, "Esc Ctrl-C") ||
            (event_is(&event, "Backspace") && !editor.text.size))
            break;
        edit(ui, &editor, &event);
    }
    buffer_free(&editor.text);
    return NULL;
}
