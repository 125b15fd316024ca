#include "base/error.h"

#include "base/buffer.h"
#include "base/unicode.h"

#include <stdarg.h>
#include <stdio.h>

void error_set(struct error *error, const char *format, ...)
{
    if (failed(error))
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
}

void tell(const char *format, ...)
{
    struct buffer raw = {0}, safe = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&raw, format, arguments);
    va_end(arguments);
    add_printable(&safe, buffer_text(&raw));
    fprintf(stderr, "tracetui: %s\n", buffer_string(&safe));
    buffer_free(&raw);
    buffer_free(&safe);
}

void tell_lines(const char *text)
{
    for (const char *end; text && *text; text = end + !!*end) {
        end = strchrnul(text, '\n');
        tell("%.*s", (int)(end - text), text);
    }
}
