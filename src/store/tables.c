#include "store/build.h"

#include "base/unicode.h"
#include "base/units.h"
#include "store/payload.h"

/* One prepared statement, whose parameters are set from left to right. */
struct inserter {
    struct build *build;
    sqlite3 *db;
    sqlite3_stmt *statement;
    int bound;
    struct buffer text;
};

void note_sqlite_error(struct trace *trace, sqlite3 *db)
{
    int code = sqlite3_errcode(db), cause = sqlite3_system_errno(db);
    bool is_system = (code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && cause;
    error_set(trace->error, "%s: %s", trace->path,
              is_system ? strerror(cause) : sqlite3_errmsg(db));
}

static void check(struct inserter *in, int status)
{
    if (status != SQLITE_OK && status != SQLITE_DONE)
        note_sqlite_error(in->build->trace, in->db);
}

static void prepare(struct inserter *in, const char *sql)
{
    sqlite3_finalize(in->statement);
    check(in, sqlite3_prepare_v2(in->db, sql, -1, &in->statement, NULL));
}

static void put_integer(struct inserter *in, int64_t value)
{
    sqlite3_bind_int64(in->statement, ++in->bound, value);
}

static void put_amount(struct inserter *in, int64_t value)
{
    if (value == UNKNOWN)
        sqlite3_bind_null(in->statement, ++in->bound);
    else
        put_integer(in, value);
}

/* Empty text is NULL unless it is `required`. */
static void put_text(struct inserter *in, struct text text, bool required)
{
    in->text.size = 0;
    utf8_add_valid(&in->text, text);
    check(in, sqlite3_bind_text64(in->statement, ++in->bound,
                                  text.size || required ? buffer_string(&in->text) : NULL,
                                  in->text.size, SQLITE_TRANSIENT, SQLITE_UTF8));
}

static void run(struct inserter *in)
{
    if (!trace_failed(in->build->trace))
        check(in, sqlite3_step(in->statement));
    sqlite3_reset(in->statement);
    in->bound = 0;
}

static void run_integers(struct inserter *in, const int64_t *values)
{
    for (int i = 0, count = sqlite3_bind_parameter_count(in->statement); i < count; i++)
        put_integer(in, values[i]);
    run(in);
}

static void copy_spool(struct inserter *in, const struct spool *spool, const char *sql)
{
    struct spool_reader reader;
    prepare(in, sql);
    spool_reader_open(&reader, spool, &in->build->trace->scratch);
    for (const int64_t *record; (record = spool_next(&reader));)
        run_integers(in, record);
    spool_reader_close(&reader);
}

static struct payload load(struct inserter *in, int64_t offset)
{
    return payload_load(&in->build->trace->scratch, offset, &in->build->payload);
}

static void write_threads(struct inserter *in, const struct build *build)
{
    prepare(in, "INSERT INTO thread VALUES (NULL, ?, ?, ?, ?, ?)");
    for (size_t i = 0; i < build->threads.count; i++) {
        const struct thread_row *thread = &build->threads.items[i];
        const struct process *process = &build->trace->processes.items[thread->track->process - 1];
        put_text(in, text_of(thread->name), true);
        put_text(in, text_of(process->pid), false);
        put_text(in, text_of(thread->track->kind == LANE_ASYNC ? "" : thread->track->tid), false);
        put_text(in, text_of(process->name), false);
        put_integer(in, thread->calls);
        run(in);
    }
    prepare(in, "INSERT INTO lane VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)");
    for (size_t i = 0; i < build->lanes.count; i++) {
        const struct lane_row *lane = &build->lanes.items[i];
        run_integers(in, (int64_t[]){lane->thread, lane->kind, lane->first_call, lane->call_count,
                                     lane->depths, lane->start, lane->finish, lane->first_slice,
                                     lane->slice_count});
    }
}

/* Gives the number of calls in the trace. */
static int64_t write_functions(struct inserter *in, struct build *build)
{
    const struct trace *trace = build->trace;
    int64_t calls = build->tally.measured >> MEASURE_SAMPLES ? UNKNOWN : 0;
    struct spread spread;
    uint32_t spread_of = spreads_next(&build->spreads, &spread);
    prepare(in, "INSERT INTO function VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");
    for (uint32_t id = 1; id <= trace->functions.ends.count; id++) {
        const struct function_tally *tally = &build->tally.functions[id];
        struct function_key key = function_key(trace, id);
        bool is_gap = id == trace->gap_function, has_spread = id == spread_of;
        put_integer(in, id);
        put_text(in, key.name, true);
        put_text(in, key.file, false);
        put_amount(in, key.line && !is_gap ? key.line : UNKNOWN);
        put_integer(in, is_gap ? FUNCTION_GAP : tally->used ? FUNCTION_RAN : FUNCTION_ONLY_NAMED);
        put_amount(in, tally->calls);
        put_amount(in, tally->total);
        put_amount(in, tally->total == UNKNOWN ? UNKNOWN : MAX(tally->self, 0));
        put_amount(in, has_spread ? spread.min : UNKNOWN);
        put_amount(in, has_spread ? spread.median : UNKNOWN);
        put_amount(in, has_spread ? spread.p95 : UNKNOWN);
        put_amount(in, has_spread ? spread.max : UNKNOWN);
        put_amount(in, tally->first_start);
        run(in);
        if (has_spread)
            spread_of = spreads_next(&build->spreads, &spread);
        if (tally->calls != UNKNOWN && !is_gap)
            calls = add_clamped(MAX(calls, 0), tally->calls);
    }
    return calls;
}

static void write_instants(struct inserter *in, struct build *build)
{
    struct spool_reader reader;
    prepare(in, "INSERT INTO instant VALUES (NULL, ?, ?, ?, ?, ?)");
    spool_reader_open(&reader, &build->instants, &build->trace->scratch);
    for (const int64_t *instant; (instant = spool_next(&reader));) {
        struct payload payload = load(in, instant[INSTANT_PAYLOAD]);
        for (int field = 0; field < INSTANT_PAYLOAD; field++)
            put_integer(in, instant[field]);
        put_text(in, payload.text[0], true);
        put_text(in, payload.text[1], false);
        run(in);
    }
    spool_reader_close(&reader);
}

static const struct process *series_process(const struct trace *trace, int64_t series)
{
    uint32_t process;
    memcpy(&process, intern_text(&trace->series, (uint32_t)series).data, sizeof process);
    return &trace->processes.items[process - 1];
}

static void write_counters(struct inserter *in, struct build *build)
{
    struct trace *trace = build->trace;
    int64_t last[READING_FIELDS] = {0}, position = 0;
    prepare(in, "INSERT INTO reading VALUES (?, ?, ?, ?)");
    for (const int64_t *reading; (reading = sorter_next(&trace->readings));) {
        uint32_t thread = series_process(trace, reading[READING_SERIES])->row;
        double value;
        memcpy(&value, &reading[READING_VALUE], sizeof value);
        position = memcmp(reading, last, READING_VALUE * sizeof *last) ? 0 : position + 1;
        memcpy(last, reading, sizeof last);
        put_integer(in, reading[READING_SERIES]);
        put_integer(in,
                    reading[READING_TIME] +
                        trace->files.items[build->threads.items[thread - 1].track->file - 1].shift);
        put_integer(in, position);
        sqlite3_bind_double(in->statement, ++in->bound, value);
        run(in);
    }
    prepare(in, "INSERT INTO counter SELECT ?1, ?2, ?3, min(value), max(value) FROM reading "
                "WHERE counter = ?1");
    for (uint32_t id = 1; id <= trace->series.ends.count; id++) {
        put_integer(in, id);
        put_integer(in, series_process(trace, id)->row);
        put_text(in, text_after(intern_text(&trace->series, id), sizeof(uint32_t)), true);
        run(in);
    }
}

/* Each step is linked to the one before it in its chain. */
static void write_flows(struct inserter *in, struct build *build)
{
    struct trace *trace = build->trace;
    int64_t last[STEP_FIELDS] = {[STEP_KIND] = FLOW_END};
    bool last_is_linked = true;
    prepare(in, "INSERT INTO flow VALUES (NULL, ?, ?, ?)");
    for (bool more = true; more;) {
        const int64_t *step = sorter_next(&build->steps);
        more = step;
        bool linked = more && step[STEP_KEY] == last[STEP_KEY] && step[STEP_KIND] != FLOW_START &&
                      last[STEP_KIND] != FLOW_END && step[STEP_CALL] && last[STEP_CALL];
        if (linked) {
            put_integer(in, last[STEP_CALL]);
            put_integer(in, step[STEP_CALL]);
            put_text(in, load(in, step[STEP_PAYLOAD]).text[0], false);
            run(in);
        } else if (!last_is_linked) {
            notice_at(trace, track_of(trace, (uint32_t)last[STEP_TRACK]),
                      "flow steps that join no two calls", last[STEP_TIME]);
        }
        last_is_linked = linked;
        if (more)
            memcpy(last, step, sizeof last);
    }
}

static void write_facts(struct inserter *in, const struct trace *trace)
{
    prepare(in, "INSERT INTO property VALUES (NULL, ?, ?)");
    for (uint32_t id = 1; id <= trace->properties.count; id++) {
        put_text(in, intern_text(&trace->property_keys, id), true);
        put_text(in, text_of(trace->properties.items[id - 1]), true);
        run(in);
    }
    prepare(in, "INSERT INTO notice VALUES (NULL, ?, ?, ?)");
    for (uint32_t id = 1; id <= trace->notices.count; id++) {
        put_text(in, intern_text(&trace->notice_kinds, id), true);
        put_integer(in, trace->notices.items[id - 1].count);
        put_text(in, text_of(trace->notices.items[id - 1].place), false);
        run(in);
    }
    prepare(in, "INSERT OR IGNORE INTO source VALUES (?, ?)");
    for (uint32_t id = 1; id <= trace->sources.count; id++) {
        put_text(in, intern_text(&trace->source_paths, id), true);
        put_text(in, load(in, trace->sources.items[id - 1]).text[0], true);
        run(in);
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
    prepare(&in, "INSERT OR IGNORE INTO placement VALUES (?, ?, ?)");
    for (const int64_t *placement; (placement = sorter_next(&build->placements));)
        run_integers(&in, placement);
    write_instants(&in, build);
    write_counters(&in, build);
    write_flows(&in, build);
    write_facts(&in, build->trace);
    prepare(&in, "INSERT INTO trace VALUES (?, ?, ?, ?, nullif(?, -1))");
    run_integers(&in, (int64_t[]){build->duration, build->clock, build->origin,
                                  build->tally.measured, calls});
    sqlite3_finalize(in.statement);
    buffer_free(&in.text);
}
