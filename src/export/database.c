#include "export/database.h"

#include "base/progress.h"
#include "export/copy.h"
#include "query/changes.h"
#include "query/contents.h"
#include "query/frames.h"
#include "query/output.h"
#include "store/store.h"
#include "trace/system.h"

uint32_t copy_function(struct copy *copy, uint32_t id)
{
    ARRAY_RESERVE(copy->functions, (size_t)id + 1);
    if (!copy->functions.items[id]) {
        const struct function *function = db_function(copy->export->db, id);
        copy->functions.items[id] = trace_function(copy->trace, text_of(function->name),
                                                   text_of(function->file), function->line);
    }
    return copy->functions.items[id];
}

uint32_t copy_thread(struct copy *copy, uint32_t id)
{
    ARRAY_RESERVE(copy->threads, (size_t)id + 1);
    uint32_t *made = &copy->threads.items[id];
    if (!*made) {
        const struct thread *thread = db_thread(copy->export->db, id);
        *made = trace_new_thread(copy->trace, text_of(thread->pid), text_of(thread->tid));
        trace_name_thread(copy->trace, *made, copy_name(copy, thread->name));
        trace_name_process(copy->trace, text_of(thread->pid), copy_name(copy, thread->process));
        trace_rank_thread(copy->trace, *made, id);
        trace_rank_process(copy->trace, text_of(thread->pid), id);
    }
    return *made;
}

static uint32_t copy_position(struct copy *copy, int64_t id)
{
    int64_t *made = map_at(&copy->positions, (uint64_t)id);
    if (!*made) {
        struct position position = query_position(copy->export->db, id);
        *made = INT64_C(1) + trace_position(copy->trace, text_of(position.file), position.line);
    }
    return (uint32_t)(*made - 1);
}

static void begin_lane(void *context, const struct lane *lane)
{
    struct copy *copy = context;
    bool is_new_thread = !copy->lane || !lane || lane->thread != copy->lane->thread;
    if (is_new_thread && copy->lane)
        remainder_end(copy, copy->lane->thread);
    copy->lane = lane;
    if (!lane)
        return;
    if (is_new_thread)
        remainder_begin(copy, lane->thread);
    copy->track = copy_thread(copy, lane->thread);
    if (lane->kind == LANE_OVERLAP)
        copy->track = trace_side_lane(copy->trace, copy->track);
}

/* The time below a call that its children's rows do not account for. */
static int64_t covered_elsewhere(struct db *db, const struct call *call)
{
    if (call->self[MEASURE_WALL] == UNKNOWN)
        return 0;
    int64_t covered = call->total[MEASURE_WALL] - call->self[MEASURE_WALL];
    struct call child;
    for (int64_t id = call->id + 1;
         covered > 0 && id <= call->id + call->descendants && query_call(db, id, &child);
         id += child.descendants + 1)
        covered -= child.is_hidden ? 0 : MAX(child.total[MEASURE_WALL], 0);
    return MAX(covered, 0);
}

/* The arguments of a call such as write or puts are its output, and those of execve the command
 * line. */
static bool keeps_values(const struct export *export, const struct replayed *call)
{
    if (export->without_values || (export->without_output && call->wrote))
        return false;
    return !(export->without_output || export->without_source) ||
           !name_matches("exec[lv]*\nposix_spawn*",
                         db_function(export->db, call->call.function)->name);
}

/* A call's measures are the difference between readings, so it is entered at 0. */
static struct details readings_of(const struct call *call, bool at_end)
{
    struct details details = {0};
    for (int measure = MEASURE_WALL + 1; measure < MEASURE_COUNT; measure++)
        if (call->total[measure] != UNKNOWN)
            details_measure(&details, measure, at_end ? call->total[measure] : 0);
    return details;
}

static void enter(void *context, const struct replayed *replayed, const struct values *values)
{
    struct copy *copy = context;
    const struct call *call = &replayed->call;
    struct details details = readings_of(call, false);
    details.flags = call->flags;
    struct frame_facts frame = query_frame(copy->export->db, call->id);
    details.frame = (struct frame_facts){copy_position(copy, frame.at),
                                         copy_position(copy, frame.called_from), replayed->parked};
    details.covered_elsewhere =
        MAX(covered_elsewhere(copy->export->db, call) - replayed->parked, 0);
    remainder_take(copy, replayed, details.covered_elsewhere);
    copy->has_events = true;
    if (call->flags & CALL_GAP) {
        (call->flags & CALL_UNTIMED ? trace_summed_gap : trace_gap)(copy->trace, copy->track,
                                                                    call->start, call->end);
        return;
    }
    copy->calls_cut += replayed->is_cut && is_traced(call);
    if ((values->arguments.size || values->result.size || values->exception.size) &&
        keeps_values(copy->export, replayed)) {
        details.arguments = buffer_text(&values->arguments);
        details.result = buffer_text(&values->result);
        details.exception = buffer_text(&values->exception);
        copy->has_values = true;
    }
    uint32_t function = copy_function(copy, call->function);
    if (copy->lane->kind == LANE_ASYNC)
        trace_async_enter(copy->trace, copy->track, (uint64_t)replayed->root, call->start, function,
                          &details);
    else
        trace_enter(copy->trace, copy->track, call->start, function, &details);
}

static void leave(void *context, const struct replayed *replayed)
{
    struct copy *copy = context;
    const struct call *call = &replayed->call;
    if (call->flags & CALL_GAP)
        return;
    struct details details = readings_of(call, true);
    uint32_t function = copy_function(copy, call->function);
    if (copy->lane->kind == LANE_ASYNC)
        trace_async_leave(copy->trace, copy->track, (uint64_t)replayed->root, call->end, function,
                          &details);
    else
        trace_leave(copy->trace, copy->track, call->end, function, &details);
}

static void add_hit(struct copy *copy, const struct moment *hit)
{
    int64_t statement = map_get(&copy->statements, (uint64_t)hit->id);
    if (statement) {
        trace_hit(copy->trace, copy->track, hit->time, (uint32_t)statement);
        ++*map_at(&copy->hits, (uint64_t)statement);
    }
}

static void add_change(struct copy *copy, const struct moment *moment)
{
    struct change_texts *texts = &copy->change;
    struct change change;
    if (!query_change(copy->export->db, moment->id, &change))
        return;
    query_change_texts(copy->export->db, &change, texts);
    trace_change(copy->trace, copy->track, moment->time,
                 &(struct changed){change.kind, change.flags, copy_position(copy, change.position),
                                   buffer_text(&texts->name), buffer_text(&texts->through),
                                   (uint64_t)change.owner, buffer_text(&texts->value),
                                   (uint64_t)change.identity});
    copy->has_values = true;
}

static void add_root(struct copy *copy, const struct moment *root)
{
    /* A run is often named by an argument. */
    trace_run(copy->trace, copy->track, root->time, (uint64_t)root->id,
              copy->export->without_values
                  ? text_of(db_function(copy->export->db, root->in->call.function)->name)
                  : root->text);
    trace_run_outcome(copy->trace, copy->track, root->time, (uint64_t)root->id, root->outcome,
                      NO_TEXT);
    if (root->status.size)
        trace_run_outcome(copy->trace, copy->track, root->time, (uint64_t)root->id, root->outcome,
                          root->status);
}

/* The events of a process hold its command line. */
static bool keeps_fields(const struct export *export, const struct moment *event)
{
    bool is_of_process = event->event_kind && !strcmp(event->event_kind, SYSTEM_EVENT) &&
                         text_equal(json_field(event->arguments, "kind"), TEXT("\"process\""));
    return !export->without_values &&
           !(is_of_process && (export->without_output || export->without_source));
}

static uint32_t copy_stream(struct copy *copy, uint32_t id)
{
    return trace_stream(copy->trace, text_of(db_stream(copy->export->db, id)));
}

/* Any other line comes again from its writes. */
static void add_if_unflushed(struct copy *copy, const struct moment *line)
{
    int64_t kind = map_get(&copy->unflushed, (uint64_t)line->id);
    if (!kind)
        return;
    char *text = xformat("%s" UNFLUSHED_STYLE "%.*s\033[m\n",
                         kind == UNFLUSHED_AFTER_PART ? "\n" : "", TEXT_ARGS(line->text));
    trace_write(copy->trace, copy->track, line->time,
                &(struct written){.stream = copy_stream(copy, line->stream),
                                  .bytes = text_of(text),
                                  .unwritten = true,
                                  .delay = MAX_TIME / 2 + line->id - line->time});
    free(text);
}

static void add_moment(void *context, const struct moment *moment)
{
    struct copy *copy = context;
    copy->has_events = true;
    if (moment->kind == MOMENT_EVENT)
        trace_event_at(copy->trace, copy->track, moment->time,
                       moment->event_kind ? moment->event_kind : INSTANT_KIND, moment->text,
                       keeps_fields(copy->export, moment) ? moment->arguments : NO_TEXT,
                       copy_position(copy, moment->at));
    else if (moment->kind == MOMENT_WRITE)
        /* With this delay, writes are put in the order of their ids. */
        trace_write(copy->trace, copy->track, moment->time,
                    &(struct written){.stream = copy_stream(copy, moment->stream),
                                      .at = copy_position(copy, moment->at),
                                      .bytes = moment->text,
                                      .missing = moment->missing,
                                      .delay = add_clamped(moment->id, -moment->time)});
    else if (moment->kind == MOMENT_LINE)
        add_if_unflushed(copy, moment);
    else if (moment->kind == MOMENT_HIT)
        add_hit(copy, moment);
    else if (moment->kind == MOMENT_CHANGE)
        add_change(copy, moment);
    else if (moment->kind == MOMENT_RUN)
        add_root(copy, moment);
    else
        trace_flow(copy->trace, copy->track, moment->time, (uint64_t)moment->id,
                   moment->kind == MOMENT_CAUSE ? FLOW_START : FLOW_END, false, moment->text);
}

static void add_reading(void *context, const struct reading *reading)
{
    struct copy *copy = context;
    trace_counter(copy->trace, copy_thread(copy, reading->thread->id), reading->time,
                  text_of(reading->counter->name), reading->value);
    copy->has_events = true;
}

static void fill(struct copy *copy)
{
    struct export *export = copy->export;
    unsigned moments = 1U << MOMENT_EVENT | 1U << MOMENT_RUN | 1U << MOMENT_CAUSE |
                       1U << MOMENT_EFFECT | (export->without_output ? 0 : 1U << MOMENT_WRITE) |
                       (export->without_source ? 0 : 1U << MOMENT_HIT) |
                       (export->without_values ? 0 : 1U << MOMENT_CHANGE);
    if (!export->without_output)
        query_unflushed_lines(export->db, &copy->unflushed);
    moments |= copy->unflushed.count ? 1U << MOMENT_LINE : 0;
    if (!export->without_source)
        copy_source(copy);
    query_replay(export->db, export->scope,
                 &(struct player){.context = copy,
                                  .moments = moments,
                                  .wants_values = !export->without_values,
                                  .begin_lane = begin_lane,
                                  .enter = enter,
                                  .leave = leave,
                                  .moment = add_moment,
                                  .error = &export->error});
    begin_lane(copy, NULL);
    if (!export->without_values)
        query_readings(export->db, export->scope, add_reading, copy);
    if (!export->without_source)
        copy_line_totals(copy);
    copy_facts(copy);
    if (db_error(export->db))
        error_set(&export->error, "%s", db_error(export->db));
    free(copy->functions.items);
    free(copy->threads.items);
    map_free(&copy->statements);
    map_free(&copy->positions);
    map_free(&copy->hits);
    change_texts_free(&copy->change);
    map_free(&copy->unflushed);
}

bool copy_database(struct db *db, struct trace *trace, struct error *error)
{
    struct scope scope = WHOLE_TRACE;
    scope.measure = default_measure(db);
    struct export export = {.db = db, .summary = db_summary(db), .scope = &scope};
    fill(&(struct copy){.export = &export, .trace = trace});
    if (export.summary->duration > 0)
        trace_extent(trace, 0, export.summary->duration);
    buffer_free(&export.scratch);
    return !failed(&export.error) || FAIL(error, "%s", export.error.message);
}

static void write_database(struct export *export)
{
    struct store_options options = {.replace = export->replace, .progress = progress_show};
    struct copy copy = {.export = export,
                        .trace = store_create(export->path, &options, &export->error)};
    if (!copy.trace)
        return;
    store_begin_file(copy.trace, "the original");
    fill(&copy);
    if (!copy.has_events)
        export_refuse_empty(export, "events");
    bool is_written = store_finish(copy.trace);
    progress_clear();
    if (is_written && copy.has_values && export->without_output)
        tell("other calls' values may repeat what was printed; --no-values leaves them out");
}

const struct writer writer_database = {
    .name = "db", .medium = MEDIUM_OWN_FILE, .write = write_database};
