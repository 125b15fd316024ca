#include "cli/destination.h"

#include "analysis/closed_library.h"
#include "base/files.h"
#include "base/unicode.h"
#include "cli/deaths.h"
#include "cli/question.h"
#include "query/runs.h"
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
    line.size = 0;
    if (db_property(db, "exit") && add_include_advice(&line, db))
        tell_printable(&line);
    struct run_list failed = {0};
    query_failed_runs(db, &failed);
    if (failed.count)
        tell("%s of %s runs failed; see where with: tracetui %s",
             format_count((int64_t)failed.count).text, format_count(summary->runs).text, path);
    free(failed.items);
    buffer_free(&line);
    db_close(db);
}
