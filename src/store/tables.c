#include "store/inserter.h"

#include "base/units.h"

static void write_threads(struct inserter *in, const struct build *build)
{
    insert_with(in, "INSERT INTO thread VALUES (NULL, ?, ?, ?, ?, ?)");
    for (size_t i = 0; i < build->threads.count; i++) {
        const struct thread_row *thread = &build->threads.items[i];
        const struct process *process = &build->trace->processes.items[thread->track->process - 1];
        put_text(in, text_of(thread->name), true);
        put_text(in, text_of(process->pid), false);
        put_text(in, text_of(thread->track->kind == LANE_ASYNC ? "" : thread->track->tid), false);
        put_text(in, text_of(process->name), false);
        put_integer(in, thread->calls);
        end_row(in);
    }
    insert_with(in, "INSERT INTO lane VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");
    for (size_t i = 0; i < build->lanes.count; i++) {
        const struct lane_row *lane = &build->lanes.items[i];
        put_row(in, (int64_t[]){lane->thread, lane->kind, lane->first_call, lane->call_count,
                                lane->depths, lane->start, lane->finish, lane->first_slice,
                                lane->slice_count, lane->first_hit, lane->hit_count,
                                lane->first_instant, lane->instant_count});
    }
}

struct function_sum {
    int64_t calls, total, self;
    bool ran;
};

/* By id; for the caller to free. */
static struct function_sum *sum_functions(const struct build *build)
{
    size_t count = build->functions.count;
    struct function_sum *sums = xcalloc(count + 1, sizeof *sums);
    for (size_t id = 1; id <= count; id++)
        sums[id] = (struct function_sum){UNKNOWN, UNKNOWN, UNKNOWN, false};
    struct subtotal_reader reader =
        subtotals_in(buffer_text(&build->function_totals), 0, (int64_t)count);
    for (struct subtotal subtotal; subtotal_next(&reader, &subtotal);) {
        bool is_timed = subtotal.measured & 1U << MEASURE_WALL;
        const struct amount *wall = &subtotal.amount[MEASURE_WALL];
        sums[subtotal.function] =
            (struct function_sum){subtotal.calls, is_timed ? wall->total : UNKNOWN,
                                  is_timed ? MAX(wall->self, 0) : UNKNOWN, true};
    }
    return sums;
}

/* Gives the number of calls in the trace. */
static int64_t write_functions(struct inserter *in, struct build *build)
{
    const struct trace *trace = build->trace;
    int64_t calls = build->aggregator.measured >> MEASURE_SAMPLES ? UNKNOWN : 0;
    struct function_sum *sums = sum_functions(build);
    insert_with(in, "INSERT INTO function VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");
    for (uint32_t id = 1; id <= build->functions.count; id++) {
        struct spread spread = build->functions.spreads.of[id];
        struct function_key key = function_key(trace, id);
        bool is_gap = id == trace->gap_function;
        bool has_spread = spread.count && !build->functions.has_totals[id];
        put_integer(in, id);
        put_text(in, key.name, true);
        put_text(in, key.file, false);
        put_amount(in, key.line && !is_gap ? key.line : UNKNOWN);
        put_integer(in, is_gap ? FUNCTION_GAP : sums[id].ran ? FUNCTION_RAN : FUNCTION_ONLY_NAMED);
        put_amount(in, sums[id].calls);
        put_amount(in, sums[id].total);
        put_amount(in, sums[id].self);
        put_amount(in, has_spread ? spread.min : UNKNOWN);
        put_amount(in, has_spread ? spread.median : UNKNOWN);
        put_amount(in, has_spread ? spread.p95 : UNKNOWN);
        put_amount(in, has_spread ? spread.max : UNKNOWN);
        put_amount(in, build->functions.first_start[id]);
        end_row(in);
        if (!is_gap)
            add_known(&calls, sums[id].calls);
    }
    free(sums);
    return calls;
}

static void write_source_lines(struct inserter *in, struct build *build)
{
    struct trace *trace = build->trace;
    size_t count = trace->source_lines.ends.count;
    ARRAY_RESERVE(trace->untimed_lines, count + 1);
    ARRAY_RESERVE(build->line_times.lines, count + 1);
    ARRAY_RESERVE(build->first_hits, count + 1);
    insert_with(in, "INSERT INTO source_line VALUES (NULL, ?, ?, ?, ?, ?, ?)");
    for (uint32_t id = 1; id <= count; id++) {
        struct function_key key = source_line_key(trace, id);
        struct line_time timed = build->line_times.lines.items[id],
                         more = trace->untimed_lines.items[id];
        put_text(in, key.file, true);
        put_integer(in, key.line);
        put_integer(in, add_clamped(timed.hits, more.hits));
        put_amount(in, more.open ? UNKNOWN : add_clamped(timed.total, more.total));
        put_amount(in, more.open ? UNKNOWN : add_clamped(timed.self, more.self));
        put_integer(in, build->first_hits.items[id]);
        end_row(in);
    }
    insert_with(in, "INSERT INTO statement VALUES (NULL, ?, ?)");
    for (uint32_t id = 1; id <= trace->statements.ends.count; id++) {
        struct statement_key key = statement_key(trace, id);
        put_row(in, (int64_t[]){key.source_line, key.column});
    }
}

static void write_positions(struct inserter *in, const struct trace *trace)
{
    insert_with(in, "INSERT INTO position VALUES (NULL, ?, ?)");
    for (uint32_t id = 1; id <= trace->positions.ends.count; id++) {
        struct function_key key = position_key(trace, id);
        put_text(in, key.file, true);
        put_integer(in, key.line);
        end_row(in);
    }
}

static void write_names(struct inserter *in, const char *sql, const struct intern *names,
                        int64_t first_id)
{
    insert_with(in, sql);
    for (uint32_t i = 0; i < names->ends.count; i++) {
        put_integer(in, first_id + i);
        put_text(in, intern_text(names, i + 1), true);
        end_row(in);
    }
}

/* The file is worth naming only where there are several. */
static void put_place(struct inserter *in, const struct trace *trace, const struct noticed *notice)
{
    const char *file = trace->files.count > 1 && notice->file ? notice->file : "";
    char *place = xformat("%s%s%s", file, *file && notice->place ? ", " : "",
                          notice->place ? notice->place : "");
    put_text(in, text_of(place), false);
    free(place);
}

static void write_facts(struct inserter *in, const struct trace *trace)
{
    insert_with(in, "INSERT INTO property VALUES (NULL, ?, ?)");
    for (uint32_t id = 1; id <= trace->properties.count; id++) {
        put_text(in, intern_text(&trace->property_keys, id), true);
        put_text(in, text_of(trace->properties.items[id - 1]), true);
        end_row(in);
    }
    insert_with(in, "INSERT INTO notice VALUES (NULL, ?, ?, ?)");
    for (uint32_t id = 1; id <= trace->notices.count; id++) {
        put_text(in, intern_text(&trace->notice_kinds, id), true);
        put_integer(in, trace->notices.items[id - 1].count);
        put_place(in, trace, &trace->notices.items[id - 1]);
        end_row(in);
    }
    insert_with(in, "INSERT OR IGNORE INTO source VALUES (?, ?)");
    for (uint32_t id = 1; id <= trace->sources.count; id++) {
        put_text(in, intern_text(&trace->source_paths, id), true);
        put_text(in, payload_at(in, trace->sources.items[id - 1]).text[0], true);
        end_row(in);
    }
}

static void complete_calls(struct inserter *in, const struct build *build)
{
    struct buffer sql = {0};
    buffer_printf(&sql, "UPDATE call SET descendants = ?2, below = ?3");
    for (int measure = 1; measure < build->rows.measures; measure++)
        buffer_printf(&sql, ", %s_below = CASE WHEN %s NOT NULL THEN ?%d END",
                      measure_column(measure), measure_column(measure), 3 + measure);
    buffer_printf(&sql, " WHERE id = ?1");
    copy_spool(in, &build->rows.updates, buffer_string(&sql));
    buffer_free(&sql);
}

void write_tables(struct build *build, sqlite3 *db)
{
    struct inserter in = {.build = build, .db = db};
    complete_calls(&in, build);
    write_threads(&in, build);
    int64_t calls = write_functions(&in, build);
    copy_spool(&in, &build->repeats, "INSERT INTO repeat VALUES (?, ?, ?, ?, nullif(?, -1))");
    copy_spool(&in, &build->fragments, "INSERT OR IGNORE INTO fragment VALUES (?, ?, ?, ?, ?, ?)");
    write_counters(&in, build);
    write_runs(&in, build);
    write_source_lines(&in, build);
    write_positions(&in, build->trace);
    write_names(&in, "INSERT INTO stream VALUES (?, ?)", &build->trace->streams, STREAM_STDOUT);
    write_names(&in, "INSERT INTO event_kind VALUES (?, ?)", &build->trace->event_kinds,
                EVENT_KIND_INSTANT);
    write_facts(&in, build->trace);
    insert_with(&in, "INSERT INTO trace VALUES (?, ?, ?, ?, nullif(?, -1), ?)");
    put_row(&in, (int64_t[]){build->duration, build->clock, build->origin,
                             build->aggregator.measured, calls, build->trace->gap_function});
    sqlite3_finalize(in.statement);
    buffer_free(&in.text);
}
