#include "cli/destination.h"

#include "base/files.h"
#include "base/unicode.h"
#include "cli/question.h"
#include "query/totals.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

const struct option_spec option_output = {"output", 'o', "DB",
                                          "write here, not to the next free trace.db"};
const struct option_spec option_force = {"force", 'f', NULL, "replace the file if it exists"};

char *destination_path(const struct invocation *invocation)
{
    const char *given = option_value(invocation, &option_output);
    struct error error = {0};
    if (given && (!*given || !strcmp(given, "-"))) {
        tell("-o needs the name of a file");
        return NULL;
    }
    if (given && !draft_can_become(given, option_given(invocation, &option_force), &error)) {
        tell("%s", error.message);
        return NULL;
    }
    char *path = xstrdup(given ? given : "trace.db");
    struct stat status;
    for (int number = 2; !given && !lstat(path, &status); number++) {
        free(path);
        path = xformat("trace-%d.db", number);
    }
    return path;
}

static int64_t count_samples(struct db *db)
{
    struct totals_list totals = {0};
    int64_t samples = 0;
    query_totals(db, &(struct scope){.until = INT64_MAX, .measure = MEASURE_SAMPLES}, -1, &totals);
    for (size_t i = 0; i < totals.count; i++)
        samples = add_clamped(samples, MAX(totals.items[i].self[MEASURE_SAMPLES], 0));
    free(totals.items);
    return samples;
}

static void add_count(struct buffer *list, int64_t count, const char *noun)
{
    buffer_printf(list, "%s%s %s%s", list->size ? ", " : "", format_count(count).text, noun,
                  count == 1 ? "" : "s");
}

void tell_dropped(struct db *db)
{
    const char *dropped = db_property(db, "dropped"), *last = db_property(db, "last");
    if (dropped)
        tell("dropped from the timeline: %s", dropped);
    else if (last)
        tell("only the last %s were kept", last);
}

void destination_report(const char *path)
{
    struct error error = {0};
    struct db *db = db_open(path, path, &error);
    if (!db) {
        tell("%s", error.message);
        return;
    }
    const struct summary *summary = db_summary(db);
    struct buffer line = {0};
    if (summary->calls != UNKNOWN)
        add_count(&line, summary->calls, "call");
    int64_t samples = summary->measured & 1U << MEASURE_SAMPLES ? count_samples(db) : 0;
    if (samples)
        add_count(&line, samples, "sample");
    add_count(&line, (int64_t)summary->threads.count, "thread");
    if (summary->output_lines) {
        add_count(&line, summary->output_lines, "line");
        buffer_add(&line, TEXT(" of output"));
    }
    tell_notices(db);
    tell_dropped(db);
    tell("wrote %s: %s", path, buffer_string(&line));
    buffer_free(&line);
    db_close(db);
}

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
