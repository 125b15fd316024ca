/* Asks a database what the commands and views do. */
#include "tests/fuzz/fuzz.h"

#include "export/export.h"
#include "query/lines.h"
#include "query/moments.h"
#include "query/output.h"
#include "query/runs.h"
#include "query/search.h"
#include "query/totals.h"
#include "query/tree.h"
#include "query/values.h"

#include <unistd.h>

enum {
    SOME = 40,
    COLUMNS = 30,
    DEPTHS = 4
};

static bool look_at_call(void *context, const struct call *call)
{
    struct db *db = context;
    struct buffer text = {0};
    struct call other;
    add_signature(&text, db, call, SOME);
    query_repeat(db, call);
    query_last_child(db, call, &other);
    query_line_of_call(db, call);
    query_line_in_place(db, call->id, call->id, SOME, call->id % 2);
    query_run_of_call(db, call->id);
    buffer_free(&text);
    return call->id < SOME;
}

static void look_at_scope(struct db *db, struct scope scope)
{
    struct totals_list totals = {0};
    struct source_line_list lines = {0};
    struct tree tree, callers;
    struct call_list slowest = {0};
    struct output_line line = {0};
    struct call call;
    query_totals(db, &scope, INT64_MAX, &totals);
    totals_sort(db, &totals, ORDER_NAME, scope.measure);
    query_tree(db, &scope, &tree);
    query_call(db, ARRAY_LAST(tree.nodes)->slowest, &call);
    tree_invert(db, &tree, NULL, &callers);
    tree_expand(&callers, (uint32_t)callers.nodes.count - 1);
    query_calls(db, &scope, look_at_call, db);
    query_lines(db, &scope, NULL, &lines);
    tree_free(&callers);
    tree_free(&tree);
    query_greatest_paths(db, &scope, DEPTHS, &tree);
    tree_free(&tree);
    query_slowest(db, &scope, (uint32_t)(db_summary(db)->functions > 0), DEPTHS, &slowest);
    query_next_line(
        db, &(struct output_filter){scope, &(struct stream_set){{(bool[]){0, 0, 1}, 0, 3}}, NULL},
        SOME, !scope.from, &line);
    output_line_free(&line);
    free(slowest.items);
    free(totals.items);
    free(lines.items);
}

static void look_at_moments(struct db *db)
{
    const struct summary *summary = db_summary(db);
    struct viewport viewport = {0, summary->duration + 1, COLUMNS};
    struct cell cells[DEPTHS * COLUMNS];
    int64_t marks[COLUMNS];
    struct output_line line = {0};
    struct instant instant = {0};
    struct run run = {0};
    struct hit hit;
    size_t counter_count;
    const struct counter *counters = query_counters(db, &counter_count);
    if (counter_count)
        query_counter_values(db, counters, &viewport, (double[COLUMNS]){0});
    query_activity(db, &WHOLE_TRACE, &viewport, marks);
    for (uint32_t id = 1; id <= SOME; id++) {
        if (id <= summary->lanes.count) {
            query_timeline(db, id, &viewport, NULL, 0, DEPTHS, cells);
            query_instant_marks(db, id, &viewport, marks);
        }
        query_line(db, id, &line);
        query_instant(db, id, &instant);
        query_run(db, id, &run);
        query_hit(db, id, &hit);
    }
    output_line_free(&line);
    instant_free(&instant);
    buffer_free(&run.name);
}

/* Only one writer, since each takes as long as all the rest. */
static void export_one(struct db *db)
{
    static const struct writer *const writers[] = {
        &writer_asciicast, &writer_chrome,     &writer_folded, &writer_otlp,
        &writer_pprof,     &writer_speedscope, &writer_svg};
    const struct summary *summary = db_summary(db);
    struct scope scope = {.until = INT64_MAX, .measure = default_measure(db)};
    char *path = xformat("%s/exported", fuzz_directory);
    size_t pick = (size_t)summary->call_rows + (size_t)summary->duration / 1000;
    export_run(&(struct export){.db = db, .summary = summary, .scope = &scope, .path = path},
               writers[pick % COUNT_OF(writers)]);
    unlink(path);
    free(path);
}

void ask_database(bool is_ours)
{
    struct error error = {0};
    struct db *db = db_open(db_path, "db", &error);
    if (db) {
        int64_t duration = db_summary(db)->duration;
        look_at_scope(db, (struct scope){.until = INT64_MAX, .measure = default_measure(db)});
        look_at_scope(db, (struct scope){.from = duration / 3, .until = duration / 2 + 1});
        look_at_scope(db, (struct scope){.until = INT64_MAX, .run = 1});
        look_at_moments(db);
        if (db_error(db))
            error_set(&error, "%s", db_error(db));
        else
            export_one(db);
        db_close(db);
    }
    if (is_ours && failed(&error)) {
        tell("%s", error.message);
        abort();
    }
}
