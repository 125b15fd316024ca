#include "base/files.h"
#include "store/inserter.h"
#include "store/pairing.h"
#include "store/spans.h"

#include <errno.h>
#include <libgen.h>
#include <unistd.h>

enum {
    USUAL_GRAIN = 12288
};

struct trace *store_create(const char *path, const struct store_options *options,
                           struct error *error)
{
    /* Scratch data goes beside the database: /tmp may be small, or memory itself. */
    char *copy = xstrdup(path);
    const char *directory = dirname(copy);
    struct trace *trace = NULL;
    if (access(directory, W_OK | X_OK)) {
        error_set(error, "%s: %s", path, strerror(errno));
    } else if (draft_can_become(path, options->replace, error)) {
        trace = xcalloc(1, sizeof *trace);
        trace->path = xstrdup(path);
        trace->options = *options;
        trace->options.grain = options->grain ? options->grain : USUAL_GRAIN;
        trace->error = error;
        trace->width = EVENT_MEASURES;
        trace_stream(trace, TEXT("stdout"));
        trace_stream(trace, TEXT("stderr"));
        intern_add(&trace->event_kinds, TEXT(INSTANT_KIND));
        scratch_open(&trace->scratch, directory, error);
        sorter_open(&trace->readings, &trace->scratch, READING_FIELDS, 2, SMALL_SORT_MEMORY);
    }
    free(copy);
    return trace;
}

static void end_file(struct trace *trace)
{
    if (!trace->files.count)
        return;
    async_finish(trace);
    for (size_t i = ARRAY_LAST(trace->files)->first_track; i < trace->tracks.count; i++) {
        spans_finish(trace, trace->tracks.items[i]);
        if (!trace_failed(trace))
            pairing_finish(trace, trace->tracks.items[i]);
    }
}

void store_begin_file(struct trace *trace, const char *name)
{
    end_file(trace);
    *ARRAY_ADD(trace->files) = (struct file){.name = xstrdup(name),
                                             .first_track = trace->tracks.count,
                                             .first_time = INT64_MAX,
                                             .last_time = INT64_MIN};
}

static uint32_t ask(struct trace *trace, sqlite3 *db, const char *sql, const char *parameter)
{
    sqlite3_stmt *statement = NULL;
    if (!sqlite3_prepare_v2(db, sql, -1, &statement, NULL) && parameter)
        sqlite3_bind_text(statement, 1, parameter, -1, SQLITE_STATIC);
    if (!statement || sqlite3_step(statement) != SQLITE_ROW)
        note_sqlite_error(db, trace->path, trace->error);
    uint32_t answer = (uint32_t)sqlite3_column_int64(statement, 0);
    sqlite3_finalize(statement);
    return answer;
}

struct named_table {
    const char *name;
    struct bulk_table *table;
};

static void create_schema(struct build *build, const struct draft *draft,
                          const struct named_table *tables, size_t count)
{
    struct trace *trace = build->trace;
    sqlite3 *db = connect_to_draft(draft, trace->path, trace->error);
    add_schema(db, 0, trace->path, trace->error);
    pages_open(&build->pages, draft->fd, ask(trace, db, "PRAGMA page_count", NULL), trace->path,
               trace->error);
    for (size_t i = 0; i < count; i++)
        bulk_open(
            tables[i].table, &build->pages,
            ask(trace, db, "SELECT rootpage FROM sqlite_schema WHERE name = ?", tables[i].name));
    sqlite3_close(db);
}

static void finish_functions(void *functions, size_t slot)
{
    (void)slot;
    functions_finish(functions);
}

/* What is left once every call has its row. */
static void write_summaries(struct build *build)
{
    struct worker worker;
    worker_open(&worker, finish_functions, &build->functions, 2);
    worker_give(&worker);
    write_output(build);
    write_readings(build);
    write_flows(build);
    write_change_index(&build->changes);
    buckets_write(&build->buckets, build->rows.measures, &build->function_totals);
    worker_close(&worker);
    if (failed(&build->functions.error))
        error_set(build->trace->error, "%s", build->functions.error.message);
}

static void write_bulk_tables(struct build *build, const struct draft *draft)
{
    const struct named_table tables[] = {
        {"call", &build->rows.calls},
        {"call_value", &build->rows.values.table},
        {"tile", &build->rows.tiles.table},
        {"slice", &build->aggregator.table},
        {"era", &build->buckets.table},
        {"slowest", &build->functions.slowest},
        {"write", &build->output.writes},
        {"line", &build->output.lines},
        {"line_block", &build->output.blocks},
        {"placement", &build->output.placements},
        {"hit", &build->hits},
        {"event", build->events},
        {"value", &build->values.table},
        {"frame", &build->rows.values.frames},
        {"call_site", &build->rows.call_sites},
        {"thrown", &build->rows.thrown},
        {"write_position", &build->output.write_positions},
        {"write_lines", &build->output.write_lines},
        {"line_position", &build->output.line_positions},
        {"flow", &build->flows},
        {"flow_by_cause", &build->flow_indexes[0]},
        {"flow_by_effect", &build->flow_indexes[1]},
        {"reading", &build->readings},
        {"change", &build->changes.table},
        {"change_index", &build->changes.index},
    };
    create_schema(build, draft, tables, COUNT_OF(tables));
    size_t kinds = build->trace->event_kinds.ends.count;
    for (size_t kind = 1; kind < kinds; kind++)
        bulk_open(&build->events[kind], &build->pages, build->events->root);
    for (size_t i = 0; i < build->tracks.count; i++)
        build->events_in_all += build->tracks.items[i]->ordered.count +
                                build->tracks.items[i]->spans.count +
                                build->tracks.items[i]->stragglers.count;
    for (size_t i = 0; i < build->tracks.count && !trace_failed(build->trace); i++)
        lay_out_track(build, build->tracks.items[i]);
    rows_finish(&build->rows);
    value_table_forget(&build->values);
    for (size_t kind = 1; kind < kinds; kind++)
        bulk_join(build->events, &build->events[kind]);
    write_summaries(build);
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        bulk_close(tables[i].table);
    pages_close(&build->pages);
}

static struct build *build_new(struct trace *trace)
{
    struct build *build = xcalloc(1, sizeof *build);
    struct scratch *scratch = &trace->scratch;
    build->trace = trace;
    rows_open(&build->rows, scratch, 1 + (trace->width - EVENT_MEASURES) / 2, &build->functions,
              &build->values);
    build->events = xcalloc(trace->event_kinds.ends.count, sizeof *build->events);
    align_clocks(build);
    arrange_threads(build);
    buckets_open(&build->buckets, trace, build->duration);
    aggregator_open(&build->aggregator, &build->buckets, trace->options.grain,
                    build->rows.measures);
    functions_open(&build->functions, trace->functions.ends.count, scratch->directory);
    sorter_open(&build->writes, scratch, WRITE_FIELDS, WRITE_ARRIVAL + 1, SMALL_SORT_MEMORY);
    sorter_open(&build->steps, scratch, STEP_FIELDS, STEP_KIND + 1, SMALL_SORT_MEMORY);
    sorter_open(&build->roots, scratch, ROOT_FIELDS, ROOT_CALL + 1, SMALL_SORT_MEMORY);
    changes_open(&build->changes, scratch);
    return build;
}

static void build_free(struct build *build)
{
    struct scratch *scratch = &build->trace->scratch;
    rows_free(&build->rows);
    aggregator_free(&build->aggregator);
    buckets_close(&build->buckets);
    functions_close(&build->functions);
    buffer_free(&build->function_totals);
    sorter_close(&build->writes);
    sorter_close(&build->steps);
    sorter_close(&build->roots);
    changes_close(&build->changes);
    line_times_free(&build->line_times);
    free(build->first_hits.items);
    free(build->series);
    spool_free(&build->repeats, scratch);
    spool_free(&build->fragments, scratch);
    for (size_t i = 0; i < build->threads.count; i++)
        free(build->threads.items[i].name);
    free(build->threads.items);
    free(build->tracks.items);
    free(build->lanes.items);
    free(build->stack.items);
    free(build->unbound_steps.items);
    buffer_free(&build->payload);
    buffer_free(&build->closing);
    buffer_free(&build->name);
    buffer_free(&build->fields);
    free(build->events);
    free(build);
}

static void write_database(struct trace *trace)
{
    struct build *build = build_new(trace);
    struct draft draft;
    if (!trace_failed(trace) && draft_open(&draft, trace->path, trace->error)) {
        write_bulk_tables(build, &draft);
        if (!trace_failed(trace)) {
            sqlite3 *db = connect_to_draft(&draft, trace->path, trace->error);
            execute(db, "BEGIN", trace->path, trace->error);
            write_tables(build, db);
            execute(db, "COMMIT", trace->path, trace->error);
            sqlite3_close(db);
        }
        draft_close(&draft, trace->path, trace->options.replace, trace->error);
    }
    build_free(build);
}

bool store_finish(struct trace *trace)
{
    end_file(trace);
    memo_free(&trace->payloads.offsets);
    buffer_free(&trace->payloads.packed);
    if (!trace_failed(trace))
        write_database(trace);
    bool written = !trace_failed(trace);
    sorter_close(&trace->readings);

    known_lines_free(trace->known_lines);
    catalog_free(trace);
    scratch_close(&trace->scratch);
    free(trace->path);
    free(trace);
    return written;
}
