#include "values/format.h"

#include "base/memory.h"
#include "base/unicode.h"
#include "base/units.h"

void add_value(struct buffer *out, struct text json)
{
    struct buffer scratch = {0};
    struct text value = json_unquote(json, &scratch);
    add_printable(out, value.size ? value : json);
    buffer_free(&scratch);
}

struct argument_cursor arguments_begin(struct text arguments)
{
    struct argument_cursor cursor = {.json = json_over(arguments)};
    json_open(&cursor.json, '{');
    return cursor;
}

bool arguments_next(struct argument_cursor *cursor)
{
    struct text key;
    if (!json_next_key(&cursor->json, &key)) {
        buffer_free(&cursor->name);
        buffer_free(&cursor->value);
        return false;
    }
    cursor->name.size = 0;
    add_printable(&cursor->name, json_unescape(key, &cursor->value));
    cursor->is_positional =
        text_starts(key, TEXT("arg")) && parse_integer(text_after(key, 3), &(int64_t){0});
    cursor->value.size = 0;
    add_value(&cursor->value, json_take(&cursor->json));
    return true;
}

/* Cuts what was added from `start` on. */
static void shorten(struct buffer *out, size_t start, size_t cells)
{
    struct text added = text_after(buffer_text(out), start);
    if (!cells || text_fit(added, cells).size == added.size)
        return;
    struct text mark = unicode_is_shown() ? TEXT("…") : TEXT("...");
    out->size = start + text_fit(added, cells - MIN(cells, text_width(mark))).size;
    buffer_add(out, mark);
}

void add_arguments(struct buffer *out, struct text arguments, size_t value_cells)
{
    size_t first = out->size;
    for (struct argument_cursor cursor = arguments_begin(arguments); arguments_next(&cursor);) {
        if (out->size > first)
            buffer_add(out, TEXT(", "));
        if (!cursor.is_positional) {
            buffer_add(out, buffer_text(&cursor.name));
            buffer_add_char(out, '=');
        }
        size_t start = out->size;
        buffer_add(out, buffer_text(&cursor.value));
        shorten(out, start, value_cells);
    }
}

void add_call_values(struct buffer *out, struct text arguments, struct text result,
                     struct text exception, size_t value_cells)
{
    if (arguments.size || result.size || exception.size) {
        buffer_add_char(out, '(');
        add_arguments(out, arguments, value_cells);
        buffer_add_char(out, ')');
    }
    if (result.size) {
        buffer_add(out, unicode_is_shown() ? TEXT(" → ") : TEXT(" -> "));
        size_t start = out->size;
        add_value(out, result);
        shorten(out, start, value_cells);
    }
    if (exception.size) {
        buffer_add(out, TEXT(" raised "));
        size_t start = out->size;
        add_printable(out, exception);
        shorten(out, start, value_cells * 2);
    }
}
