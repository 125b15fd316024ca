/* The part of the event interface that has times: each call becomes an event record on a track. */

#include "base/map.h"
#include "base/units.h"
#include "schema/layout.h"
#include "store/pairing.h"
#include "store/payload.h"
#include "store/spans.h"

#include <assert.h>
#include <math.h>

enum {
    MOST_TWINS = 1000
};

static inline int64_t extend_file(struct trace *trace, int64_t time)
{
    struct file *file = ARRAY_LAST(trace->files);
    time = MAX(MIN(time, MAX_TIME), -MAX_TIME);
    file->first_time = MIN(file->first_time, time);
    file->last_time = MAX(file->last_time, time);
    return time;
}

void trace_extent(struct trace *trace, int64_t start, int64_t end)
{
    extend_file(trace, start);
    extend_file(trace, end);
}

static inline int64_t see_time(struct trace *trace, struct track *track, int64_t time)
{
    time = extend_file(trace, time);
    track->first_time = MIN(track->first_time, time);
    return time;
}

static inline void sample_start(struct trace *trace, int64_t time)
{
    if (++trace->unsampled_calls == trace->options.grain) {
        struct file *file = ARRAY_LAST(trace->files);
        *ARRAY_ADD(file->starts) = time;
        trace->unsampled_calls = 0;
    }
}

static void start_event(struct event *event, int64_t time, enum event_kind kind, int64_t subject)
{
    memset(event, 0xff, sizeof *event);
    event->field[EVENT_TIME] = time;
    event->field[EVENT_MINUS_LENGTH] = 0;
    event->field[EVENT_TAG] = make_tag(kind, 0, 0);
    event->field[EVENT_SUBJECT] = subject;
}

static inline unsigned flags_of(const struct details *details)
{
    return (details->flags & CALL_FLAGS_MASK & ~CALL_PARKED) |
           (details->exception.size ? CALL_THREW : 0) |
           (details->frame.parked > 0 ? CALL_PARKED : 0) |
           (details->covered_elsewhere > 0 ? FLAG_COVERED_ELSEWHERE : 0);
}

/* The call site, if it can be an enter's key; or UNKNOWN. */
static inline int64_t key_of(const struct details *details)
{
    uint32_t site = details->frame.called_from;
    return site && site <= MOST_CALL_SITE ? site : UNKNOWN;
}

int64_t trace_values(struct trace *trace, struct text arguments, struct text result)
{
    return payload_save(&trace->scratch, &(struct payload){.text = {arguments, result}}) + 1;
}

static int64_t save_payload(struct trace *trace, const struct details *details, bool has_frame)
{
    if (details->values && !has_frame && !details->exception.size &&
        details->covered_elsewhere <= 0)
        return details->values - 1;
    struct text frame = {(const char *)&details->frame, has_frame ? sizeof details->frame : 0};
    struct payload payload = {{details->arguments, details->result, details->exception, frame},
                              MAX(details->covered_elsewhere, 0)};
    return payload_share(&trace->payloads, &trace->scratch, &payload);
}

/* UNKNOWN if it needs none. */
static inline int64_t payload_of(struct trace *trace, const struct details *details, int64_t key)
{
    const struct frame_facts *frame = &details->frame;
    assert(MAX(frame->at, frame->called_from) <= trace->positions.ends.count);
    bool has_frame = frame->at || (frame->called_from && key == UNKNOWN) || frame->parked > 0;
    bool has_text = details->arguments.size | details->result.size | details->exception.size;
    return has_text || has_frame || details->covered_elsewhere > 0
               ? save_payload(trace, details, has_frame)
               : UNKNOWN;
}

static inline unsigned measures_of(const struct details *details)
{
    return details->measured & ~(1U << MEASURE_WALL);
}

static void add_details(struct trace *trace, struct event *event, const struct details *details,
                        bool has_free_key)
{
    if (!details)
        return;
    event->field[EVENT_TAG] |= flags_of(details);
    for (unsigned left = measures_of(details); left; left &= left - 1) {
        int measure = __builtin_ctz(left);
        event->field[measure_field(measure)] = details->measure[measure];
        trace->width = MAX(trace->width, measure_field(measure) + 2);
    }
    event->field[EVENT_KEY] = has_free_key ? key_of(details) : UNKNOWN;
    event->field[EVENT_OPENING] = payload_of(trace, details, event->field[EVENT_KEY]);
}

static void add_edge(struct trace *trace, struct track *track, int64_t time, enum event_kind kind,
                     uint32_t function, const struct details *details)
{
    struct event event;
    start_event(&event, time, kind, function);
    add_details(trace, &event, details, kind == KIND_ENTER);
    pairing_add(trace, track, event.field);
}

/* Most edges are so, and are written straight into their calls. */
static inline bool is_usual(const struct trace *trace, const struct track *track, int64_t time,
                            const struct details *details)
{
    return pairing_is_in_step(trace, track, time) &&
           !(details->measured >> (1 + (trace->width - EVENT_MEASURES) / 2));
}

static const struct details no_details;

void trace_enter(struct trace *trace, uint32_t thread, int64_t time, uint32_t function,
                 const struct details *details)
{
    struct track *track = track_of(trace, thread);
    time = see_time(trace, track, time);
    sample_start(trace, time);
    details = details ? details : &no_details;
    if (!is_usual(trace, track, time, details) || track->open.count == MAX_DEPTH) {
        add_edge(trace, track, time, KIND_ENTER, function, details);
        return;
    }
    int64_t *call = pairing_open(trace, track, time, function, flags_of(details));
    call[EVENT_KEY] = key_of(details);
    call[EVENT_OPENING] = payload_of(trace, details, call[EVENT_KEY]);
    for (unsigned left = measures_of(details); left; left &= left - 1)
        call[measure_field(__builtin_ctz(left)) + 1] = details->measure[__builtin_ctz(left)];
}

void trace_leave(struct trace *trace, uint32_t thread, int64_t time, uint32_t function,
                 const struct details *details)
{
    struct track *track = track_of(trace, thread);
    time = see_time(trace, track, time);
    details = details ? details : &no_details;
    int64_t *call = is_usual(trace, track, time, details)
                        ? pairing_close(track, time, function, flags_of(details))
                        : NULL;
    if (!call) {
        add_edge(trace, track, time, KIND_LEAVE, function, details);
        return;
    }
    call[EVENT_CLOSING] = payload_of(trace, details, UNKNOWN);
    for (unsigned left = measures_of(details); left; left &= left - 1)
        take_reading(call + measure_field(__builtin_ctz(left)),
                     details->measure[__builtin_ctz(left)]);
}

void trace_end_thread(struct trace *trace, uint32_t thread, int64_t time)
{
    struct track *track = track_of(trace, thread);
    if (track->first_time == INT64_MAX)
        return;
    add_edge(trace, track, see_time(trace, track, time), KIND_END_THREAD, 0, NULL);
    pairing_rest(trace, track);
    spans_finish(trace, track);
}

void trace_hold(struct trace *trace, uint32_t thread, int64_t time)
{
    struct track *track = track_of(trace, thread);
    struct event event;
    start_event(&event, time, KIND_HELD, 0);
    pairing_add(trace, track, event.field);
    if (!track->held) {
        track->held = xmalloc(sizeof *track->held);
        *track->held =
            (struct track){.file = track->file, .thread = track->thread, .last_time = INT64_MIN};
    }
}

void trace_begin_held(struct trace *trace, uint32_t thread)
{
    assert(track_of(trace, thread)->held);
    track_of(trace, thread)->is_filling = true;
}

void trace_end_held(struct trace *trace, uint32_t thread)
{
    struct track *track = track_of(trace, thread);
    struct event event;
    start_event(&event, track->held->last_time, KIND_HELD, 0);
    pairing_add(trace, track, event.field);
    track->is_filling = false;
}

/* Of two spans with one interval the first is the parent, unless this producer writes its spans as
 * they end. Gives the depth that sorts them so. */
static int64_t tie_break(struct track *track, int64_t start, int64_t end)
{
    int64_t last_start = track->last_span_start, last_end = track->last_span_end;
    bool twin = start == last_start && end == last_end;
    if (!twin && last_start < last_end && start < end)
        track->children_first +=
            (start <= last_start && end >= last_end) - (start >= last_start && end <= last_end);
    track->twins = twin && start < end && track->children_first > 1 ? track->twins + 1 : 0;
    track->last_span_start = start;
    track->last_span_end = end;
    return MOST_TWINS - MIN(track->twins, MOST_TWINS);
}

void trace_span(struct trace *trace, uint32_t thread, int64_t start, int64_t duration,
                uint32_t function, const struct details *details)
{
    struct track *track = track_of(trace, thread);
    struct event event;
    start = see_time(trace, track, start);
    int64_t end = duration < 0 ? MAX_TIME : see_time(trace, track, start + MIN(duration, MAX_TIME));
    start_event(&event, start, KIND_SPAN, function);
    event.field[EVENT_MINUS_LENGTH] = start - end;
    event.field[EVENT_TAG] =
        make_tag(KIND_SPAN, tie_break(track, start, end), duration < 0 ? CALL_UNFINISHED : 0);
    add_details(trace, &event, details, false);
    sample_start(trace, event.field[EVENT_TIME]);
    spans_add(trace, track, event.field);
}

static void add_gap(struct trace *trace, uint32_t thread, int64_t start, int64_t end,
                    unsigned flags)
{
    struct details gap = {.flags = CALL_GAP | flags};
    if (end <= start)
        return;
    if (!trace->gap_function)
        trace->gap_function = trace_function(trace, TEXT("(not recorded)"), NO_TEXT, INT64_MAX);
    trace_enter(trace, thread, start, trace->gap_function, &gap);
    trace_leave(trace, thread, end, trace->gap_function, NULL);
}

void trace_gap(struct trace *trace, uint32_t thread, int64_t start, int64_t end)
{
    add_gap(trace, thread, start, end, 0);
}

void trace_summed_gap(struct trace *trace, uint32_t thread, int64_t start, int64_t end)
{
    add_gap(trace, thread, start, end, CALL_UNTIMED);
}

static void add_async_edge(struct trace *trace, uint32_t thread, uint64_t key, int64_t time,
                           enum event_kind kind, uint32_t function, const struct details *details)
{
    struct track *track = track_of(trace, thread);
    track = track->kind == LANE_ASYNC ? track : async_track(trace, track->process);
    struct event event;
    start_event(&event, see_time(trace, track, time), kind, function);
    add_details(trace, &event, details, false);
    event.field[EVENT_KEY] = (int64_t)key;
    if (kind == KIND_ENTER)
        sample_start(trace, event.field[EVENT_TIME]);
    async_add(trace, track, event.field);
}

void trace_async_enter(struct trace *trace, uint32_t thread, uint64_t key, int64_t time,
                       uint32_t function, const struct details *details)
{
    add_async_edge(trace, thread, key, time, KIND_ENTER, function, details);
}

void trace_async_leave(struct trace *trace, uint32_t thread, uint64_t key, int64_t time,
                       uint32_t function, const struct details *details)
{
    add_async_edge(trace, thread, key, time, KIND_LEAVE, function, details);
}

void trace_total(struct trace *trace, uint32_t thread, uint32_t depth, uint32_t function,
                 int64_t calls, const struct details *amounts)
{
    struct track *track = track_of(trace, thread);
    int64_t record[TOTAL_FIELDS] = {
        depth, function, MAX(calls, UNKNOWN),
        amounts ? add_clamped(amounts->covered_elsewhere, MAX(amounts->frame.parked, 0)) : 0};
    for (int measure = 0; measure < MEASURE_COUNT; measure++) {
        bool known = amounts && amounts->measured >> measure & 1;
        record[TOTAL_AMOUNTS + measure] = known ? MAX(amounts->measure[measure], 0) : UNKNOWN;
        if (known)
            trace->width = MAX(trace->width, measure_field(measure) + 2);
    }
    if (depth >= MAX_DEPTH)
        refuse_depth(trace, track);
    spool_add(&track->totals, &trace->scratch, record, TOTAL_FIELDS);
}

static void start_moment(struct trace *trace, struct track *track, struct event *event,
                         int64_t time, enum event_kind kind, const struct payload *payload)
{
    start_event(event, see_time(trace, track, time), kind, 0);
    event->field[EVENT_OPENING] = payload_save(&trace->scratch, payload);
}

void trace_event(struct trace *trace, uint32_t thread, int64_t time, const char *kind,
                 struct text name, struct text fields)
{
    trace_event_at(trace, thread, time, kind, name, fields, 0);
}

void trace_event_at(struct trace *trace, uint32_t thread, int64_t time, const char *kind,
                    struct text name, struct text fields, uint32_t at)
{
    assert(at <= trace->positions.ends.count);
    struct track *track = track_of(trace, thread);
    struct event event;
    start_moment(trace, track, &event, time, KIND_EVENT, &(struct payload){{name, fields}, at});
    event.field[EVENT_SUBJECT] = intern_add(&trace->event_kinds, text_of(kind)) - 1;
    if (event.field[EVENT_SUBJECT] >= MOST_EVENT_KINDS)
        error_set(trace->error, "%s: has more kinds of event than the limit of %d",
                  ARRAY_LAST(trace->files)->name, MOST_EVENT_KINDS);
    pairing_add(trace, track, event.field);
}

static int64_t key_in_file(const struct track *track, uint64_t key)
{
    return (int64_t)key_in_group(key, track->file);
}

void trace_flow(struct trace *trace, uint32_t thread, int64_t time, uint64_t key,
                enum flow_step step, bool binds_next, struct text name)
{
    struct track *track = track_of(trace, thread);
    struct event event;
    start_event(&event, see_time(trace, track, time), KIND_FLOW, step);
    /* Names are read back in another order, which is quick only if they are few. */
    event.field[EVENT_OPENING] =
        payload_share(&trace->payloads, &trace->scratch, &(struct payload){.text = {name}});
    event.field[EVENT_TAG] |= binds_next ? FLAG_BINDS_NEXT : 0;
    event.field[EVENT_KEY] = key_in_file(track, key);
    pairing_add(trace, track, event.field);
}

static void add_root(struct trace *trace, uint32_t thread, int64_t time, uint64_t key,
                     struct text name, enum outcome outcome)
{
    struct track *track = track_of(trace, thread);
    struct event event;
    start_moment(trace, track, &event, time, KIND_RUN, &(struct payload){.text = {name}});
    event.field[EVENT_KEY] = key ? key_in_file(track, key) : 0;
    event.field[EVENT_SUBJECT] = outcome;
    pairing_add(trace, track, event.field);
}

void trace_run(struct trace *trace, uint32_t thread, int64_t time, uint64_t key, struct text name)
{
    add_root(trace, thread, time, key, name, OUTCOME_UNKNOWN);
}

void trace_run_outcome(struct trace *trace, uint32_t thread, int64_t time, uint64_t key,
                       enum outcome outcome, struct text status)
{
    if (outcome)
        add_root(trace, thread, time, key, status, outcome);
}

void trace_hit(struct trace *trace, uint32_t thread, int64_t time, uint32_t statement)
{
    struct track *track = track_of(trace, thread);
    add_edge(trace, track, see_time(trace, track, time), KIND_HIT, statement, NULL);
}

/* Each process has its own objects, though a child numbers those of its parent alike. */
static int64_t identity_in_trace(const struct track *track, uint64_t identity)
{
    uint64_t process = (uint64_t)(track->process - 1) << 47;
    return identity ? (int64_t)((identity + process) % MOST_IDENTITY) : 0;
}

void trace_change(struct trace *trace, uint32_t thread, int64_t time, const struct changed *changed)
{
    assert(changed->at <= trace->positions.ends.count);
    struct track *track = track_of(trace, thread);
    struct event event;
    start_event(&event, see_time(trace, track, time), KIND_CHANGE,
                changed->kind | changed->flags << CHANGE_FLAGS_SHIFT |
                    (int64_t)changed->at << CHANGE_AT_SHIFT);
    event.field[EVENT_OPENING] =
        payload_share(&trace->payloads, &trace->scratch,
                      &(struct payload){.text = {changed->name, changed->through, changed->value}});
    event.field[EVENT_CLOSING] = identity_in_trace(track, changed->owner);
    event.field[EVENT_KEY] = identity_in_trace(track, changed->identity);
    pairing_add(trace, track, event.field);
}

void trace_write(struct trace *trace, uint32_t thread, int64_t time, const struct written *written)
{
    if (!written->bytes.size && !written->missing)
        return;
    assert(written->stream >= 1 && written->stream <= trace->streams.ends.count);
    assert(written->at <= trace->positions.ends.count);
    struct text at = {(const char *)&written->at, written->at ? sizeof written->at : 0};
    struct track *track = track_of(trace, thread);
    struct event event;
    start_moment(trace, track, &event, time, KIND_WRITE,
                 &(struct payload){{written->bytes, at}, written->missing});
    event.field[EVENT_SUBJECT] = (written->unwritten ? WRITE_UNWRITTEN : 0) |
                                 (int64_t)written->stream << WRITE_STREAM_SHIFT |
                                 (int64_t)MIN(written->depth, MAX_DEPTH) << WRITE_DEPTH_SHIFT;
    if (trace->known_lines && !trace->has_joined && !written->unwritten)
        known_lines_add(trace, time, written);
    event.field[EVENT_KEY] = trace->writes++;
    event.field[EVENT_CLOSING] = written->delay;
    pairing_add(trace, track, event.field);
    if (written->missing)
        notice_at(trace, track, "writes whose text is cut or missing", event.field[EVENT_TIME]);
    if (written->inexact)
        notice_at(trace, track, "writes whose text is approximate", event.field[EVENT_TIME]);
}

void trace_counter(struct trace *trace, uint32_t thread, int64_t time, struct text name,
                   double value)
{
    struct track *track = track_of(trace, thread);
    int64_t record[READING_FIELDS] = {[READING_TIME] = see_time(trace, track, time)};
    if (!isfinite(value)) {
        notice_at(trace, track, "counter values that are not numbers", record[READING_TIME]);
        return;
    }
    buffer_set(&trace->text, (struct text){(const char *)&track->process, sizeof track->process});
    buffer_add(&trace->text, name);
    record[READING_SERIES] = intern_add(&trace->series, buffer_text(&trace->text));
    memcpy(&record[READING_VALUE], &value, sizeof value);
    sorter_add(&trace->readings, record);
}
