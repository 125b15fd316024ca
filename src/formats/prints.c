#include "formats/prints.h"

#include "base/memory.h"
#include "base/unicode.h"
#include "base/units.h"
#include "values/stored.h"

#include <ctype.h>
#include <stdio.h>

/* uftrace keeps this much of a string, and adds "..." if there was more. */
enum {
    LONGEST_STRING = 95,
    MOST_ARGUMENTS = 16
};

/* Whether a comma and another argument, or nothing, comes next. */
static bool is_argument_end(struct text rest)
{
    if (!rest.size)
        return true;
    if (rest.size < 3 || !text_starts(rest, TEXT(", ")))
        return false;
    size_t word = 2;
    while (word < rest.size &&
           (isalnum((unsigned char)rest.data[word]) || strchr("_-.:", rest.data[word])))
        word++;
    return word == rest.size || strchr(word == 2 ? "\"'&{" : ",|{+", rest.data[word]);
}

/* Quotes inside a string are not escaped, so only what follows one tells whether it is the last. */
static struct text take_argument(struct text *list)
{
    char quote = 0;
    int depth = 0;
    size_t at = 0;
    for (; at < list->size && (quote || depth || list->data[at] != ','); at++) {
        char c = list->data[at];
        if (quote)
            quote = c == quote && is_argument_end(text_after(*list, at + 1)) ? '\0' : quote;
        else if (c == '"' || c == '\'')
            quote = c;
        else
            depth = MAX(depth + (c == '(' || c == '{') - (c == ')' || c == '}'), 0);
    }
    struct text argument = text_trim((struct text){list->data, at});
    *list = text_after(*list, at + 1);
    return argument;
}

/* The byte that an escape at the start of the text stands for, and its length; 0 if it is none. */
static size_t escape_at(struct text text, char *byte)
{
    static const char names[] = "ntrb0", meanings[] = "\n\t\r\b\0";
    if (text.size < 2 || text.data[0] != '\\')
        return 0;
    if (text.size >= 4 && text.data[1] == 'x' && hex_digit(text.data[2]) >= 0 &&
        hex_digit(text.data[3]) >= 0) {
        *byte = (char)(hex_digit(text.data[2]) * 16 + hex_digit(text.data[3]));
        return 4;
    }
    const char *name = memchr(names, text.data[1], sizeof names - 1);
    *byte = name ? meanings[name - names] : '\\';
    return name ? 2 : 0;
}

static void add_unescaped(struct buffer *out, struct text text, bool only_non_ascii)
{
    while (text.size) {
        char byte;
        size_t size = escape_at(text, &byte);
        if (!size || (only_non_ascii && (unsigned char)byte < 0x80)) {
            byte = text.data[0];
            size = 1;
        }
        buffer_add_char(out, byte);
        text = text_after(text, size);
    }
}

void add_spelled_arguments(struct buffer *arguments, struct text spelled)
{
    struct buffer readable = {0};
    for (int number = 1; spelled.size; number++) {
        struct text argument = take_argument(&spelled);
        if (memchr(argument.data, '\\', argument.size)) {
            readable.size = 0;
            add_unescaped(&readable, argument, true);
            if (utf8_is_valid(buffer_text(&readable)))
                argument = buffer_text(&readable);
        }
        char name[16] = {'a', 'r', 'g', (char)('0' + number % 10)};
        if (number > 9)
            snprintf(name, sizeof name, "arg%d", number);
        argument_add(arguments, text_of(name), argument);
    }
    buffer_free(&readable);
}

enum print_kind {
    PRINT_LINE,
    PRINT_STRING,
    PRINT_FORMAT,
    PRINT_CHARACTER,
    PRINT_BYTES
};

/* Arguments are counted from 1; a `stream` of 0 is stdout. */
static const struct printer {
    const char *name;
    enum print_kind kind;
    int stream, text;
} printers[] = {
    {"puts", PRINT_LINE, 0, 1},
    {"fputs", PRINT_STRING, 2, 1},
    {"printf", PRINT_FORMAT, 0, 1},
    {"vprintf", PRINT_FORMAT, 0, 1},
    {"fprintf", PRINT_FORMAT, 1, 2},
    {"vfprintf", PRINT_FORMAT, 1, 2},
    {"dprintf", PRINT_FORMAT, 1, 2},
    {"__printf_chk", PRINT_FORMAT, 0, 2},
    {"__fprintf_chk", PRINT_FORMAT, 1, 3},
    {"putchar", PRINT_CHARACTER, 0, 1},
    {"putc", PRINT_CHARACTER, 2, 1},
    {"fputc", PRINT_CHARACTER, 2, 1},
    {"fwrite", PRINT_BYTES, 4, 1},
    {"write", PRINT_BYTES, 1, 2},
};

static enum stream stream_named(struct text argument)
{
    if (text_equal(argument, TEXT("1")) || text_equal(argument, TEXT("&_IO_2_1_stdout_")))
        return STREAM_STDOUT;
    if (text_equal(argument, TEXT("2")) || text_equal(argument, TEXT("&_IO_2_1_stderr_")))
        return STREAM_STDERR;
    return 0;
}

static bool add_quoted(struct buffer *out, struct text argument)
{
    bool is_quoted = argument.size >= 2 && (*argument.data == '"' || *argument.data == '\'');
    if (is_quoted)
        add_unescaped(out, (struct text){argument.data + 1, argument.size - 2}, false);
    return is_quoted;
}

/* Puts each recorded value in place of its conversion. Gives whether there was any conversion. */
static bool fill_format(struct buffer *out, struct text format, const struct text *values)
{
    bool converts = false;
    for (size_t at = 0, end; at < format.size; at = end) {
        end = at + 1;
        if (format.data[at] != '%' || (end < format.size && format.data[end] == '%')) {
            buffer_add_char(out, format.data[at]);
            end += format.data[at] == '%';
            continue;
        }
        converts = true;
        while (end < format.size && !strchr("diouxXeEfFgGaAcspnm", format.data[end++]))
            continue;
        if (!values->size)
            buffer_add(out, text_between(format.data + at, format.data + end));
        else if (!add_quoted(out, *values++))
            buffer_add(out, values[-1]);
    }
    return converts;
}

/* For fwrite and write, whose sizes follow their text. */
static int64_t byte_count(const struct printer *printer, const struct text *arguments)
{
    int64_t size, count = 1;
    if (!parse_integer(arguments[printer->text + 1], &size) || size < 0 ||
        (printer->stream > printer->text && !parse_integer(arguments[printer->text + 2], &count)) ||
        __builtin_mul_overflow(size, count, &size))
        return UNKNOWN;
    return MAX(size, UNKNOWN);
}

static void print(struct trace *trace, uint32_t thread, int64_t time, const struct printer *printer,
                  const struct text *arguments, struct written written)
{
    struct buffer text = {0}, filled = {0};
    if (!add_quoted(&text, arguments[printer->text]))
        written.missing = printer->kind == PRINT_CHARACTER ? 1 : UNKNOWN;
    if (text.size == LONGEST_STRING + 3 && text_ends(buffer_text(&text), TEXT("..."))) {
        text.size = LONGEST_STRING;
        written.missing = UNKNOWN;
    }
    int64_t count = printer->kind == PRINT_BYTES ? byte_count(printer, arguments) : UNKNOWN;
    if (count != UNKNOWN) {
        text.size = MIN(text.size, (size_t)count);
        written.missing = count - (int64_t)text.size;
    }
    if (printer->kind == PRINT_LINE && !written.missing)
        buffer_add_char(&text, '\n');
    if (printer->kind == PRINT_FORMAT)
        written.inexact = fill_format(&filled, buffer_text(&text), arguments + printer->text + 1);
    written.bytes = buffer_text(printer->kind == PRINT_FORMAT ? &filled : &text);
    trace_write(trace, thread, time, &written);
    if (printer->kind == PRINT_LINE && written.missing)
        trace_write(trace, thread, time,
                    &(struct written){.stream = written.stream, .bytes = TEXT("\n")});
    buffer_free(&text);
    buffer_free(&filled);
}

void add_libc_print(struct trace *trace, uint32_t thread, int64_t time, struct text function,
                    struct text spelled)
{
    if (text_ends(function, TEXT("_unlocked")))
        function.size -= strlen("_unlocked");
    const struct printer *printer = printers;
    while (!text_equal(function, text_of(printer->name)))
        if (++printer == printers + COUNT_OF(printers))
            return;
    struct text arguments[MOST_ARGUMENTS + 2] = {TEXT("1"), spelled};
    for (int i = 1; printer->kind != PRINT_LINE && i <= MOST_ARGUMENTS && spelled.size; i++)
        arguments[i] = take_argument(&spelled);
    enum stream stream = stream_named(arguments[printer->stream]);
    if (stream)
        print(trace, thread, time, printer, arguments, (struct written){.stream = stream});
}
