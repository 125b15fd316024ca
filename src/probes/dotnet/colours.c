/* Console sends colours only to a terminal. Elsewhere they are taken from the calls that set them.
 */
#include "probes/dotnet/dotnet.h"

#include "probes/console/console.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

enum {
    FOREGROUND = 30,
    BACKGROUND = 40,
    DEFAULT = 9,
    BRIGHT = 60,
};

enum paint paint_of(const char *type, const char *method)
{
    if (strcmp(type, "System.Console") || isatty(STDOUT_FILENO))
        return PAINT_NONE;
    return !strcmp(method, "set_ForegroundColor")   ? PAINT_FOREGROUND
           : !strcmp(method, "set_BackgroundColor") ? PAINT_BACKGROUND
           : !strcmp(method, "ResetColor")          ? PAINT_RESET
                                                    : PAINT_NONE;
}

/* A ConsoleColor has blue in its lowest bit, where a terminal has red; -1 is the default. */
static int offset_of(int64_t colour)
{
    if (colour < 0 || colour > 15)
        return DEFAULT;
    return (int)((colour >> 2 & 1) | (colour & 2) | (colour & 1) << 2) + (colour & 8 ? BRIGHT : 0);
}

void paint(struct method *method, const struct site *site)
{
    int saved = errno;
    char escape[16] = "\033[39;49m";
    if (method->paint != PAINT_RESET) {
        struct value values[1 + ARGUMENTS_MOST] = {0};
        arguments_find(method, site, values);
        snprintf(escape, sizeof escape, "\033[%dm",
                 (method->paint == PAINT_FOREGROUND ? FOREGROUND : BACKGROUND) +
                     offset_of(values[1].type ? value_integer(values[1]) : -1));
    }
    console_style(escape);
    errno = saved;
}
