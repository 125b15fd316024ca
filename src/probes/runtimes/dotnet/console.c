/* What the written bytes do not tell of the console: the colours that Console sends only to a
 * terminal, which call logged what ILogger prints from a thread of its own, and what a test runner
 * keeps back. */
#include "probes/runtimes/dotnet/dotnet.h"

#include "probes/console/console.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    FOREGROUND = 30,
    BACKGROUND = 40,
    DEFAULT = 9,
    BRIGHT = 60,
    WRITER_UNITS = 256, /* Console writes no more at once */
};

/* A message in the logger's queue. It is found by its text. */
struct logged {
    struct object_entry object_entry;
    struct claims claims;
};

static PROBE_LOCAL struct logged *printing;

enum console_part console_part_of(const char *type, const char *method)
{
    static const struct {
        const char *type, *method;
        enum console_part part;
    } parts[] = {
        {"System.Console", "set_ForegroundColor", CONSOLE_FOREGROUND},
        {"System.Console", "set_BackgroundColor", CONSOLE_BACKGROUND},
        {"System.Console", "ResetColor", CONSOLE_RESET},
        {"Microsoft.Extensions.Logging.Console.LogMessageEntry", ".ctor", CONSOLE_LOG},
        {"Microsoft.Extensions.Logging.Console.AnsiLogConsole", "Write", CONSOLE_PRINT_LOGGED},
        {"NUnit.Framework.Internal.Execution.TextCapture", "Write", CONSOLE_CAPTURE},
        {"NUnit.Framework.Internal.Execution.TextCapture", "WriteLine", CONSOLE_CAPTURE_LINE},
        {"Xunit.Sdk.TestOutputHelper", "QueueTestOutput", CONSOLE_CAPTURE},
        {WRITER_TYPE, "Write", CONSOLE_WRITE},
        {WRITER_TYPE, "WriteSpan", CONSOLE_WRITE_SPAN},
        {WRITER_TYPE, "WriteAsync", CONSOLE_WRITE_ASYNC},
        {WRITER_TYPE, "WriteLineAsync", CONSOLE_WRITE_LINE_ASYNC},
    };
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        if (!strcmp(type, parts[i].type) && !strcmp(method, parts[i].method))
            return parts[i].part <= CONSOLE_RESET && isatty(STDOUT_FILENO) ? CONSOLE_NONE
                                                                           : parts[i].part;
    return CONSOLE_NONE;
}

/* A ConsoleColor has blue in its lowest bit, where a terminal has red; -1 is the default. */
static int offset_of(int64_t colour)
{
    if (colour < 0 || colour > 15)
        return DEFAULT;
    return (int)((colour >> 2 & 1) | (colour & 2) | (colour & 1) << 2) + (colour & 8 ? BRIGHT : 0);
}

static void paint(int ground, struct value colour)
{
    char escape[16];
    snprintf(escape, sizeof escape, "\033[%dm",
             ground + offset_of(colour.type ? value_integer(colour) : -1));
    console_style(escape);
}

/* What was not written went elsewhere, as after Console.SetOut, or nowhere. */
static void forget(struct probe_thread *thread, struct logged *logged)
{
    if (thread)
        console_withdraw(thread, &logged->claims, 0);
    if (!logged->claims.first)
        free(logged);
}

static void forget_dropped(struct object_entry *object_entry)
{
    struct probe_thread *thread = probe_begin();
    forget(thread, (struct logged *)object_entry);
    if (thread)
        probe_end(thread);
}

/* A claim must not straddle two writes, so it is made in the pieces that Console will write. */
static void claim_logged(struct value message, bool is_error)
{
    size_t count;
    const char16_t *units = value_units(message, &count);
    struct probe_thread *thread = count ? probe_begin() : NULL;
    if (!thread)
        return;
    struct logged *logged = calloc(1, sizeof *logged);
    for (size_t from = 0, to, end = WRITER_UNITS; logged && from < count;
         from = to, end += WRITER_UNITS) {
        char bytes[4 * WRITER_UNITS];
        to = end < count ? end - is_high_surrogate(units[end - 1]) : count;
        console_claim(thread, &logged->claims, is_error ? STDERR_FILENO : STDOUT_FILENO, bytes,
                      utf8_of(bytes, sizeof bytes, units + from, to - from));
    }
    probe_end(thread);
    pthread_mutex_lock(&object_map_lock);
    if (logged)
        object_entry_add(&logged->object_entry, value_followed(message).at, forget_dropped);
    pthread_mutex_unlock(&object_map_lock);
}

static void begin_printing(struct value message)
{
    pthread_mutex_lock(&object_map_lock);
    if ((printing = (struct logged *)object_entry_find(value_followed(message).at, forget_dropped)))
        object_entry_remove(&printing->object_entry);
    pthread_mutex_unlock(&object_map_lock);
    console_flushing = printing ? &printing->claims : NULL;
}

/* `text` is a string or a character. */
static void capture(struct value text, bool ends_line)
{
    size_t count = 1;
    const char16_t *units = text.type && text.type->element == ELEMENT_CHAR
                                ? (const char16_t *)text.at
                                : value_units(text, &count);
    for (size_t from = 0, to; from < count; from = to) {
        char bytes[4 * WRITER_UNITS];
        size_t end = from + WRITER_UNITS;
        to = end < count ? end - is_high_surrogate(units[end - 1]) : count;
        console_captured(bytes, utf8_of(bytes, sizeof bytes, units + from, to - from));
    }
    if (ends_line)
        console_captured("\n", 1);
}

void console_left(struct probe_thread *thread, const struct method *method)
{
    if (method->console_part != CONSOLE_PRINT_LOGGED || !printing)
        return;
    forget(thread, printing);
    printing = NULL;
    console_flushing = NULL;
}

void console_entered(struct method *method, const struct site *site)
{
    int saved = errno;
    struct value values[1 + ARGUMENTS_MOST] = {0};
    arguments_find(method, site, values);
    switch (method->console_part) {
    case CONSOLE_FOREGROUND:
    case CONSOLE_BACKGROUND:
        paint(method->console_part == CONSOLE_FOREGROUND ? FOREGROUND : BACKGROUND, values[1]);
        break;
    case CONSOLE_RESET:
        console_style("\033[39;49m");
        break;
    case CONSOLE_LOG:
        claim_logged(values[1], value_integer(values[2]));
        break;
    case CONSOLE_PRINT_LOGGED:
        begin_printing(values[1]);
        break;
    case CONSOLE_CAPTURE:
    case CONSOLE_CAPTURE_LINE:
        capture(values[1], method->console_part == CONSOLE_CAPTURE_LINE);
        break;
    default:
        writer_entered(method, site, values);
    }
    errno = saved;
}
