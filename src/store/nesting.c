/* Takes one lane's events in order of start, and keeps the stack of the calls that are open.
 *
 * Before each event, the calls that are over are popped. Times decide that where they differ. Where
 * they are equal, as with a coarse clock, a paired call has the depth at which it was entered to go
 * by, and a span does not. A call is cut at its parent's end, so every call lies within its parent,
 * and ids are given in order of start. Hence a call's descendants are the ids that follow it, which
 * all queries rely on. A moment is tied to the call on top of the stack. */

#include "store/build.h"

#include "base/unicode.h"
#include "base/units.h"
#include "store/payload.h"

#include <assert.h>

struct repeat {
    int64_t first, last, count, total;
    uint32_t function;
};

/* An open call. Its times are on its file's clock. */
struct frame {
    int64_t id, start, end;
    int64_t paired; /* one more than the depth of the innermost paired call, this one included */
    uint32_t function;
    bool is_paired, is_wanted;
    bool is_root; /* of the run with `run_key` */
    int64_t run_key;
    int64_t identity; /* of a frame that outlives the call, or 0 */
    bool is_named;    /* to the summaries, once its row is certain */
    struct repeat children;
    int64_t total[MEASURE_COUNT], below[MEASURE_COUNT];
};

static struct lane_row *lane(const struct build *build)
{
    return ARRAY_LAST(build->lanes);
}

static int64_t lane_id(const struct build *build)
{
    return (int64_t)build->lanes.count;
}

void lane_begin(struct build *build, const struct track *track, enum lane_kind kind)
{
    const struct file *file = &build->trace->files.items[track->file - 1];
    assert(!build->stack.count);
    build->track = track;
    build->shift = file->shift;
    *ARRAY_ADD(build->lanes) = (struct lane_row){
        .thread = track_of(build->trace, track->thread)->row,
        .kind = kind,
        .first_call = build->rows.last_id + 1,
        .start = INT64_MAX,
        .first_slice = build->aggregator.slices + 1,
        .first_hit = build->hits.last_key + 1,
        .first_instant = build->events[EVENT_KIND_INSTANT].last_key + 1,
    };
    *ARRAY_ADD(build->stack) = (struct frame){.end = file->last_time};
}

static void end_repeat(struct build *build, struct frame *parent)
{
    struct repeat *repeat = &parent->children;
    if (repeat->count >= SHORTEST_STORED_REPEAT)
        spool_add(&build->repeats, &build->trace->scratch,
                  (int64_t[]){parent->id ? parent->id : -lane_id(build), repeat->first,
                              repeat->last, repeat->count, repeat->total},
                  5);
    repeat->count = 0;
}

static void extend_repeat(struct build *build, struct frame *parent, const struct frame *child)
{
    struct repeat *repeat = &parent->children;
    if (!repeat->count || repeat->function != child->function) {
        end_repeat(build, parent);
        *repeat =
            (struct repeat){.first = child->id, .total = UNKNOWN, .function = child->function};
    }
    repeat->last = child->id;
    repeat->count++;
    if (child->total[MEASURE_WALL] != UNKNOWN)
        repeat->total = MAX(repeat->total, 0) + child->total[MEASURE_WALL];
}

static void name_call(struct build *build, struct frame *frame)
{
    if (frame->is_named)
        return;
    frame->is_named = true;
    aggregator_name(&build->aggregator, (size_t)(frame - build->stack.items) - 1, frame->id,
                    frame->total);
}

static void pop(struct build *build)
{
    assert(build->stack.count > 1);
    struct frame *frame = &build->stack.items[--build->stack.count];
    if (!frame->is_wanted && rows_retract(&build->rows, frame->id))
        return;
    name_call(build, frame);
    end_repeat(build, frame);
    rows_complete(&build->rows, frame->id, frame->below);
    extend_repeat(build, frame - 1, frame);
    lane(build)->depths = MAX(lane(build)->depths, (int64_t)build->stack.count);
}

static bool is_over(const struct frame *frame, const int64_t *event)
{
    enum event_kind kind = event_kind(event);
    if (kind != KIND_SPAN && frame->paired > event_depth(event))
        return true;
    if (frame->end != event[EVENT_TIME])
        return frame->end < event[EVENT_TIME];
    return event[EVENT_MINUS_LENGTH] || kind == KIND_SPAN ||
           (kind == KIND_CALL && !frame->is_paired);
}

int64_t lane_advance(struct build *build, const int64_t *event)
{
    while (build->stack.count > 1 && is_over(ARRAY_LAST(build->stack), event))
        pop(build);
    return ARRAY_LAST(build->stack)->end;
}

bool lane_claims(const struct build *build, const int64_t *event)
{
    for (const struct frame *frame = ARRAY_LAST(build->stack); frame > build->stack.items; frame--)
        if (frame->end > event[EVENT_TIME] || !is_over(frame, event))
            return frame->is_paired && frame->end == event[EVENT_TIME];
    return false;
}

static void bind_steps(struct build *build, int64_t call)
{
    for (size_t i = 0; i < build->unbound_steps.count; i++) {
        build->unbound_steps.items[i].field[STEP_CALL] = call;
        sorter_add(&build->steps, build->unbound_steps.items[i].field);
    }
    build->unbound_steps.count = 0;
}

/* A slice starts with a call that has a row, so those around it have theirs too. */
static void start_slice(struct build *build, struct frame *first)
{
    for (struct frame *frame = build->stack.items + 1; frame < first; frame++)
        name_call(build, frame);
    aggregator_cut(&build->aggregator, first->id, build->stack.count - 2);
    first->is_wanted = true;
}

static void count_call(struct build *build, const int64_t *event, struct frame *frame)
{
    unsigned flags = event_flags(event);
    bool counted = is_counted_call(flags);
    int64_t start = frame->start + build->shift;
    if (aggregator_should_cut(&build->aggregator, start))
        start_slice(build, frame);
    aggregator_add(&build->aggregator, start,
                   &(struct aggregated_call){
                       .depth = build->stack.count - 2,
                       .function = frame->function,
                       .calls = counted ? 1 : UNKNOWN,
                       .total = frame->total,
                       .covered_elsewhere = frame->below[MEASURE_WALL],
                   });
    build->threads.items[lane(build)->thread - 1].calls += counted;
    if (flags & CALL_UNFINISHED && counted)
        notice_at(build->trace, build->track, "calls that never ended", frame->start);
}

/* What is neither the call's self time nor that of its children on this lane. */
static int64_t time_away(struct build *build, const int64_t *event)
{
    struct scratch *scratch = &build->trace->scratch;
    struct payload first = payload_load(scratch, event[EVENT_OPENING], &build->payload);
    struct payload last = payload_load(scratch, event[EVENT_CLOSING], &build->closing);
    return add_clamped(first.number, payload_frame(&first, &last).parked);
}

static void add_call(struct build *build, const int64_t *event)
{
    size_t depth = build->stack.count - 1;
    if (depth == MAX_DEPTH) {
        refuse_depth(build->trace, build->track);
        return;
    }
    unsigned flags = event_flags(event);
    struct row *row = rows_add(&build->rows);
    struct frame *frame = ARRAY_ADD(build->stack), *parent = frame - 1;
    frame->id = build->rows.last_id;
    frame->start = event[EVENT_TIME];
    frame->end = MIN(event_end(event), parent->end);
    frame->is_paired = event_kind(event) == KIND_CALL;
    frame->paired = frame->is_paired ? event_depth(event) + 1 : parent->paired;
    frame->function = (uint32_t)event[EVENT_SUBJECT];
    frame->children.count = frame->identity = 0;
    frame->is_named = frame->is_root = false;
    int64_t duration = frame->end - frame->start, *total = frame->total;
    int64_t wall = has_wall_time(flags) ? duration : UNKNOWN;
    frame->is_wanted = duration >= build->trace->options.min_duration ||
                       flags & (CALL_FLAGS_MASK | FLAG_COVERED_ELSEWHERE) ||
                       build->unbound_steps.count;

    for (int measure = 0; measure < build->rows.measures; measure++) {
        total[measure] = measure ? MAX(event[measure_field(measure)], UNKNOWN) : wall;
        row->column[call_column(measure)] = measure ? total[measure] : duration;
        parent->below[measure] = add_clamped(parent->below[measure], MAX(total[measure], 0));
        frame->below[measure] = 0;
    }
    if (flags & (FLAG_COVERED_ELSEWHERE | CALL_PARKED))
        frame->below[MEASURE_WALL] = MIN(time_away(build, event), duration);
    row->column[CALL_FUNCTION] = frame->function;
    row->column[CALL_DEPTH] = (int64_t)depth;
    row->column[CALL_UP] = depth ? frame->id - parent->id : 0;
    row->column[CALL_START] = frame->start + build->shift;
    row->column[CALL_FLAGS] = flags & CALL_FLAGS_MASK;
    row->opening = event[EVENT_OPENING];
    row->closing = event[EVENT_CLOSING];
    if (row->opening >= 0 || row->closing >= 0)
        build->rows.last_with_payload = frame->id;
    row->called_from = frame->is_paired ? MAX(event[EVENT_KEY], 0) : 0;

    count_call(build, event, frame);
    bind_steps(build, frame->id);
}

static void add_step(struct build *build, const int64_t *event, const struct frame *frame)
{
    struct step step = {{event[EVENT_KEY], event[EVENT_TIME], event[EVENT_SUBJECT], frame->id,
                         event[EVENT_OPENING], build->track->thread}};
    if (event_flags(event) & FLAG_BINDS_NEXT && (!frame->id || frame->start < event[EVENT_TIME]))
        *ARRAY_ADD(build->unbound_steps) = step;
    else
        sorter_add(&build->steps, step.field);
}

static void add_hit(struct build *build, const int64_t *event, const struct frame *frame,
                    int64_t after_call)
{
    int64_t time = event[EVENT_TIME] + build->shift, id = build->hits.last_key + 1;
    uint32_t line =
        (uint32_t)statement_key(build->trace, (uint32_t)event[EVENT_SUBJECT]).source_line;
    bulk_add(&build->hits, id,
             (int64_t[]){[HIT_ROW_STATEMENT] = event[EVENT_SUBJECT],
                         [HIT_ROW_TIME] = time,
                         [HIT_ROW_CALL] = frame->id,
                         [HIT_ROW_AFTER_CALL] = after_call},
             HIT_ROW_COLUMNS, NULL, 0, 0);
    line_times_hit(&build->line_times, line, time, frame->id, frame->end + build->shift);
    ARRAY_RESERVE(build->first_hits, (size_t)line + 1);
    if (!build->first_hits.items[line])
        build->first_hits.items[line] = id;
}

static void add_event(struct build *build, const int64_t *event, const struct frame *frame)
{
    struct payload payload =
        payload_load(&build->trace->scratch, event[EVENT_OPENING], &build->payload);
    build->name.size = 0;
    utf8_add_valid(&build->name, payload.text[0]);
    struct text fields = payload.text[1].size ? payload.text[1] : NO_TEXT;
    struct text texts[] = {{buffer_string(&build->name), build->name.size},
                           rows_store_value(&build->rows, fields, &build->fields)};
    struct bulk_table *table = &build->events[event[EVENT_SUBJECT]];
    bulk_add(table, MAX(table->last_key, event_id(event[EVENT_SUBJECT], 0)) + 1,
             (int64_t[]){[EVENT_ROW_LANE] = lane_id(build),
                         [EVENT_ROW_TIME] = event[EVENT_TIME] + build->shift,
                         [EVENT_ROW_CALL] = frame->id,
                         [EVENT_ROW_POSITION] = payload.number},
             EVENT_ROW_INTEGERS, texts, COUNT_OF(texts), 0);
}

static void add_root(struct build *build, const int64_t *event, struct frame *frame)
{
    if (!frame->id)
        return;
    frame->is_root = true;
    frame->run_key = event[EVENT_KEY];
    sorter_add(&build->roots,
               (int64_t[]){frame->run_key, frame->id, frame->start + build->shift,
                           frame->end + build->shift, event[EVENT_OPENING], OUTCOME_UNKNOWN});
}

static void add_outcome(struct build *build, const int64_t *event, struct frame *frame)
{
    int64_t key = event[EVENT_KEY];
    while (!key && frame->id && !frame->is_root && frame > build->stack.items)
        frame--;
    if (key || frame->is_root)
        sorter_add(&build->roots,
                   (int64_t[]){key ? key : frame->run_key, frame->id,
                               event[EVENT_TIME] + build->shift, frame->end + build->shift,
                               event[EVENT_OPENING], event[EVENT_SUBJECT]});
}

static void add_moment(struct build *build, const int64_t *event)
{
    struct frame *frame = ARRAY_LAST(build->stack);
    int64_t time = event[EVENT_TIME] + build->shift, last = build->rows.last_id;
    int64_t after_call = last >= lane(build)->first_call ? last : -lane_id(build);
    frame->is_wanted = true;
    if (event_kind(event) == KIND_HIT) {
        add_hit(build, event, frame, after_call);
    } else if (event_kind(event) == KIND_CHANGE) {
        add_change(build, event, frame->id, &frame->identity);
    } else if (event_kind(event) == KIND_RUN) {
        (event[EVENT_SUBJECT] ? add_outcome : add_root)(build, event, frame);
    } else if (event_kind(event) == KIND_EVENT) {
        add_event(build, event, frame);
    } else if (event_kind(event) == KIND_FLOW) {
        add_step(build, event, frame);
    } else {
        size_t depth = event[EVENT_SUBJECT] >> WRITE_DEPTH_SHIFT;
        end_repeat(build, frame);
        if (depth && depth + 1 < build->stack.count) {
            /* There is no place among the calls of a child that is running, so it goes before. */
            frame = &build->stack.items[depth];
            after_call = frame[1].id - 1;
        }
        sorter_add(&build->writes,
                   (int64_t[]){add_clamped(time, event[EVENT_CLOSING]), event[EVENT_KEY], time,
                               event[EVENT_SUBJECT] % (INT64_C(1) << WRITE_DEPTH_SHIFT),
                               event[EVENT_OPENING], lane_id(build), frame->id, after_call});
    }
}

void lane_add(struct build *build, const int64_t *event)
{
    struct lane_row *row = lane(build);
    row->start = MIN(row->start, event[EVENT_TIME] + build->shift);
    row->finish =
        MAX(row->finish, MIN(event_end(event), ARRAY_LAST(build->stack)->end) + build->shift);
    enum event_kind kind = event_kind(event);
    if (kind == KIND_CALL || kind == KIND_SPAN)
        add_call(build, event);
    else if (kind == KIND_LEAVE)
        notice_at(build->trace, build->track, "ends that match no open call", event[EVENT_TIME]);
    else if (kind != KIND_END_THREAD)
        add_moment(build, event);
}

void lane_add_totals(struct build *build, const struct spool *totals)
{
    struct spool_reader reader;
    spool_reader_open(&reader, totals, &build->trace->scratch);
    for (const int64_t *total; (total = spool_next(&reader));) {
        size_t depth = (size_t)total[TOTAL_DEPTH];
        if (aggregator_should_cut(&build->aggregator, UNKNOWN))
            aggregator_cut(&build->aggregator, build->rows.last_id + 1, depth);
        uint32_t function = (uint32_t)total[TOTAL_FUNCTION];
        aggregator_add(&build->aggregator, UNKNOWN,
                       &(struct aggregated_call){depth, function, total[TOTAL_CALLS],
                                                 total + TOTAL_AMOUNTS, total[TOTAL_COVERED]});
        build->functions.has_totals[function] |= total[TOTAL_CALLS] > 0;
        int64_t *calls = &build->threads.items[lane(build)->thread - 1].calls;
        if (function != build->trace->gap_function)
            *calls = add_clamped(*calls, MAX(total[TOTAL_CALLS], 0));
    }
    spool_reader_close(&reader);
    aggregator_cut(&build->aggregator, build->rows.last_id + 1, 0);
}

void lane_end(struct build *build)
{
    while (build->stack.count > 1)
        pop(build);
    end_repeat(build, &build->stack.items[--build->stack.count]);
    bind_steps(build, 0);
    rows_end_lane(&build->rows);
    aggregator_cut(&build->aggregator, build->rows.last_id + 1, 0);
    struct lane_row *row = lane(build);
    row->start = MIN(row->start, row->finish);
    row->call_count = build->rows.last_id + 1 - row->first_call;
    row->hit_count = build->hits.last_key + 1 - row->first_hit;
    row->instant_count = build->events[EVENT_KIND_INSTANT].last_key + 1 - row->first_instant;
    line_times_stop(&build->line_times, row->finish);
    row->slice_count = build->aggregator.slices + 1 - row->first_slice;
}
