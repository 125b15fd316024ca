#include "base/unicode.h"
#include "ui/list.h"
#include "ui/outside.h"
#include "ui/parts.h"

enum {
    MOST_COPIED = 74000 /* bytes; terminals drop a sequence of more than 100,000 */
};

/* The innermost frame comes first, so that it is not what a deep stack loses. */
const char *copy_stack(struct view *view, struct buffer *text)
{
    struct ui *ui = view->ui;
    struct call call = ui->at.call, child;
    if (!call.id)
        return NULL;
    for (struct position at = ui_position(ui, &call); text->size <= MOST_COPIED;
         at = query_position_calling(ui->db, &call, &child)) {
        struct function place = place_of(ui, &call, at);
        if (is_unwound(&call))
            add_printable(text, text_of(place.name));
        else
            add_signature(text, ui->db, &call, LONGEST_VALUE);
        buffer_add(text, place.file ? TEXT("  at ") : TEXT(""));
        add_printable(text, text_of(place.file));
        if (place.file && place.line)
            buffer_printf(text, ":%lld", (long long)place.line);
        buffer_add_char(text, '\n');
        child = call;
        if (!child.parent || !query_call(ui->db, child.parent, &call))
            break;
    }
    return "stack";
}

const char *copy_row(struct view *view, struct buffer *text)
{
    if (!view->list.has_cursor)
        return NULL;
    struct line line = {0};
    list_format(view, view->list.cursor, true, &line);
    line_spell(&line, text);
    line_free(&line);
    return "row";
}

/* What is pasted into a shell or an editor must not act as keys. */
static void add_harmless(struct buffer *out, struct text text)
{
    while (text.size && out->size < MOST_COPIED) {
        const char *start = text.data;
        uint32_t character = utf8_take(&text);
        if (character == '\t' || character == '\n')
            buffer_add_char(out, (char)character);
        else
            add_printable(out, text_between(start, text.data));
    }
}

void copy_selection(struct view *view, int step UNUSED)
{
    struct buffer text = {0}, harmless = {0};
    const struct view_type *type = view->type;
    const char *what = !view_is_live(view) ? NULL
                       : type->copy        ? type->copy(view, &text)
                       : type->list        ? copy_row(view, &text)
                                           : copy_stack(view, &text);
    add_harmless(&harmless, text_trim(buffer_text(&text)));
    if (what) {
        terminal_copy(buffer_text(&harmless));
        ui_say(view->ui, "Sent %s %s to the terminal's clipboard.",
               harmless.size < MOST_COPIED ? "the" : "the start of the", what);
    } else {
        ui_say(view->ui, "Nothing is selected that could be copied.");
    }
    buffer_free(&text);
    buffer_free(&harmless);
}
