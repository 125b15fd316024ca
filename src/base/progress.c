#include "base/progress.h"

#include "base/buffer.h"
#include "base/memory.h"
#include "base/unicode.h"
#include "base/units.h"

#include <stdio.h>
#include <unistd.h>

#define PROGRESS_INTERVAL (100 * MILLISECOND)

static struct {
    int64_t next;
    bool is_shown;
} progress;

void progress_show(void *context, const char *stage, int64_t done, int64_t total)
{
    enum {
        BAR = 24,
        STAGE_CELLS = 40
    };
    (void)context;
    int64_t now = monotonic_now();
    if (!progress.next)
        progress.next = isatty(STDERR_FILENO) ? now + 2 * PROGRESS_INTERVAL : INT64_MAX;
    if (now < progress.next)
        return;
    progress.next = now + PROGRESS_INTERVAL;
    progress.is_shown = true;
    struct buffer name = {0}, line = {0};
    add_printable(&name, text_of(stage));
    buffer_printf(&line, "\r%.*s ", TEXT_ARGS(text_fit(buffer_text(&name), STAGE_CELLS)));
    if (total > 0) {
        double share = MIN((double)done / (double)total, 1);
        for (int i = 0; i < BAR; i++)
            buffer_add(&line, text_of(unicode_is_shown() ? (i < share * BAR ? "█" : "░")
                                                         : (i < share * BAR ? "#" : ".")));
        buffer_printf(&line, " %3.0f%%", share * 100);
    } else {
        buffer_printf(&line, "%s MB", format_count(MAX(done, 0) >> 20).text);
    }
    fprintf(stderr, "%s\033[K", buffer_string(&line));
    buffer_free(&name);
    buffer_free(&line);
}

void progress_clear(void)
{
    if (progress.is_shown)
        fputs("\r\033[K", stderr);
    progress.is_shown = false;
}
