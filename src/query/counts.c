#include "query/counts.h"

#include "base/units.h"
#include "query/output.h"
#include "query/totals.h"

struct counts query_counts(struct db *db)
{
    const struct summary *summary = db_summary(db);
    bool is_timed = summary->clock != CLOCK_KIND_ORDER && (summary->call_rows || summary->duration);
    return (struct counts){is_timed ? summary->duration : UNKNOWN, summary->calls,
                           query_function_count(db), summary->output_lines,
                           (int64_t)summary->threads.count};
}

struct counts query_counts_within(struct db *db, const struct scope *scope)
{
    struct counts whole = query_counts(db), counts = {UNKNOWN, .calls = MIN(whole.calls, 0)};
    if (whole.duration != UNKNOWN)
        counts.duration = MAX(MIN(scope->until, whole.duration) - MAX(scope->from, 0), 0);
    for (uint32_t id = 1; id <= whole.threads; id++)
        counts.threads += scope_has_thread(scope, id);
    struct totals_list totals = {0};
    query_totals(db, scope, -1, &totals);
    counts.functions = (int64_t)totals.count;
    for (size_t i = 0; i < totals.count; i++)
        counts.calls = add_clamped(counts.calls, MAX(totals.items[i].calls, 0));
    free(totals.items);
    struct output_line line = {0};
    while (query_next_line(db, &(struct output_filter){.scope = *scope}, line.number, false, &line))
        counts.lines++;
    output_line_free(&line);
    return counts;
}
