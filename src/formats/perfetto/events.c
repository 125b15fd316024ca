/* Track events: slices, instants, counters, flows and log messages. */
#include "formats/perfetto/reader.h"

#include <math.h>

enum {
    EVENT_TIME_DELTA = 1,
    EVENT_CATEGORY_ID = 3,
    EVENT_ANNOTATION = 4,
    EVENT_TASK = 5,
    EVENT_LEGACY = 6,
    EVENT_TYPE = 9,
    EVENT_NAME_ID = 10,
    EVENT_TRACK = 11,
    EVENT_EXTRA_VALUES = 12,
    EVENT_TIME_ABSOLUTE = 16,
    EVENT_LOG = 21,
    EVENT_CATEGORY = 22,
    EVENT_NAME = 23,
    EVENT_VALUE = 30,
    EVENT_EXTRA_TRACKS = 31,
    EVENT_LOCATION = 33,
    EVENT_LOCATION_ID = 34,
    EVENT_OLD_FLOWS = 36,
    EVENT_OLD_ENDED_FLOWS = 42,
    EVENT_DOUBLE_VALUE = 44,
    EVENT_EXTRA_DOUBLE_TRACKS = 45,
    EVENT_EXTRA_DOUBLE_VALUES = 46,
    EVENT_FLOWS = 47,
    EVENT_ENDED_FLOWS = 48,

    LEGACY_NAME_ID = 1,
    LEGACY_PHASE = 2,
    LEGACY_DURATION = 3,
    LEGACY_ID = 6,
    LEGACY_LOCAL_ID = 10,
    LEGACY_GLOBAL_ID = 11,
    LEGACY_PID = 18,
    LEGACY_TID = 19,

    TASK_POSTED_FROM = 1,
    LOG_BODY = 2,
};

struct event {
    struct sequence *sequence;
    const struct field *fields, *legacy;
    char phase; /* as in Chrome's JSON */
    int64_t time;
    uint64_t track, async_key;
    uint32_t thread;
    bool is_async;
    struct details details;
};

static bool find_time(struct event *event, const int64_t *packet_time)
{
    struct sequence *sequence = event->sequence;
    int64_t microseconds = (int64_t)event->fields[EVENT_TIME_ABSOLUTE].value;
    if (event->fields[EVENT_TIME_DELTA].number) {
        sequence->legacy_time =
            add_clamped(sequence->legacy_time, (int64_t)event->fields[EVENT_TIME_DELTA].value);
        microseconds = sequence->legacy_time;
    } else if (!event->fields[EVENT_TIME_ABSOLUTE].number) {
        event->time = packet_time ? *packet_time : 0;
        return packet_time;
    }
    return !__builtin_mul_overflow(microseconds, MICROSECOND, &event->time) && is_time(event->time);
}

static uint64_t name_id(const struct event *event)
{
    return event->fields[EVENT_NAME_ID].value | event->legacy[LEGACY_NAME_ID].value;
}

static struct text name_of(struct perfetto *perfetto, const struct event *event)
{
    uint64_t id = name_id(event);
    struct text name = id ? perfetto_interned(event->sequence, INTERNED_EVENT_NAME, id)
                          : event->fields[EVENT_NAME].bytes;
    name = name.size ? name : event->fields[EVENT_CATEGORY].bytes;
    return name.size ? mask_name(perfetto->masks, name) : TEXT("(unnamed)");
}

static uint32_t function_of(struct perfetto *perfetto, const struct event *event)
{
    uint64_t id = name_id(event);
    uint32_t function = id ? perfetto_interned_function(perfetto, event->sequence, id) : 0;
    return function ? function
                    : trace_function(perfetto->trace, name_of(perfetto, event), NO_TEXT, 0);
}

/* Chrome mixes times that it has rounded to microseconds with exact ones. So an end may seem to
 * come just before the end of its last child. */
static void keep_order(struct track *track, struct event *event)
{
    if (event->phase == 'E' && event->time < track->last_end &&
        event->time > track->last_end - MICROSECOND &&
        event->sequence->default_clock >= FIRST_SEQUENCE_CLOCK)
        event->time = track->last_end;
    track->last_end = event->phase == 'E' ? event->time : -MAX_TIME;
}

static void find_thread(struct perfetto *perfetto, struct event *event)
{
    const struct field *legacy = event->legacy, *uuid = &event->fields[EVENT_TRACK];
    event->track = uuid->number ? uuid->value : event->sequence->default_track;
    struct track *track = perfetto_track(perfetto, event->track);
    if (!uuid->number && !event->track && event->sequence->thread) {
        event->thread = event->sequence->thread;
    } else {
        if (event->phase == 'B' && !legacy[LEGACY_TID].number)
            perfetto_await_descriptor(perfetto, track);
        event->thread = perfetto_track_thread(perfetto, track);
        event->is_async = !track->thread || track->async_depth > 0;
        if (event->is_async && !legacy[LEGACY_TID].number)
            track->async_depth =
                MAX(track->async_depth + (event->phase == 'B') - (event->phase == 'E'), 0);
        event->async_key = event->track;
        keep_order(track, event);
    }
    if (legacy[LEGACY_TID].number && (int32_t)legacy[LEGACY_TID].value > 0) {
        int64_t pid = legacy[LEGACY_PID].number ? (int32_t)legacy[LEGACY_PID].value : track->pid;
        event->thread = perfetto_thread(perfetto, pid, (int32_t)legacy[LEGACY_TID].value);
        event->is_async = false;
    }
    if (event->phase == 'b' || event->phase == 'e' || event->phase == 'S' || event->phase == 'F') {
        /* Nestable ones pair by category and id; the older kind by name too. */
        uint64_t parts[] = {legacy[LEGACY_ID].value | legacy[LEGACY_LOCAL_ID].value |
                                legacy[LEGACY_GLOBAL_ID].value,
                            legacy[LEGACY_LOCAL_ID].number ? (uint64_t)track->pid : 0,
                            text_hash(perfetto_interned(event->sequence, INTERNED_CATEGORY,
                                                        event->fields[EVENT_CATEGORY_ID].value)),
                            event->phase < 'a' ? text_hash(name_of(perfetto, event)) : 0};
        event->async_key = text_hash((struct text){(const char *)parts, sizeof parts});
        event->is_async = true;
    }
}

static void read_counter(struct perfetto *perfetto, struct event *event, uint64_t uuid,
                         double value)
{
    struct sequence *sequence = event->sequence;
    struct track *track = perfetto_track(perfetto, uuid);
    value *= track->unit;
    if (track->is_incremental) {
        int64_t *number = map_at(&sequence->counters, uuid);
        if (!*number) {
            *ARRAY_ADD(sequence->counter_values) = 0;
            *number = (int64_t)sequence->counter_values.count;
        }
        value = sequence->counter_values.items[*number - 1] += value;
    }
    if (track->is_thread_time) {
        if (value >= 0 && value < (double)MAX_TIME && !event->is_async)
            details_measure(&event->details, MEASURE_CPU, (int64_t)value);
    } else if (isfinite(value)) {
        track->is_counter = true;
        uint32_t thread = perfetto_track_thread(perfetto, track);
        trace_counter(perfetto->trace, thread, event->time,
                      track->name ? mask_name(perfetto->masks,
                                              intern_text(&perfetto->track_names, track->name))
                                  : name_of(perfetto, event),
                      value);
    }
}

void perfetto_read_event_defaults(struct sequence *sequence, struct text defaults)
{
    struct field fields[EVENT_TRACK + 1];
    message_fields(defaults, fields, COUNT_OF(fields));
    sequence->default_track = fields[EVENT_TRACK].value;
    for (int are_doubles = 0; are_doubles < 2; are_doubles++) {
        struct repeated tracks = repeated_in(
            defaults, are_doubles ? EVENT_EXTRA_DOUBLE_TRACKS : EVENT_EXTRA_TRACKS, WIRE_VARINT);
        sequence->default_counters[are_doubles].count = 0;
        for (uint64_t uuid; repeated_take(&tracks, &uuid);)
            *ARRAY_ADD(sequence->default_counters[are_doubles]) = uuid;
    }
}

static void read_extra_counters(struct perfetto *perfetto, struct event *event, bool are_doubles)
{
    int tracks_field = are_doubles ? EVENT_EXTRA_DOUBLE_TRACKS : EVENT_EXTRA_TRACKS;
    int values_field = are_doubles ? EVENT_EXTRA_DOUBLE_VALUES : EVENT_EXTRA_VALUES;
    if (!event->fields[values_field].number)
        return;
    struct repeated tracks = repeated_of(&perfetto->event, tracks_field, WIRE_VARINT);
    struct repeated values =
        repeated_of(&perfetto->event, values_field, are_doubles ? WIRE_FIXED64 : WIRE_VARINT);
    size_t defaults = event->fields[tracks_field].number
                          ? 0
                          : event->sequence->default_counters[are_doubles].count;
    for (uint64_t i = 0, uuid, value; repeated_take(&values, &value); i++) {
        if (i < defaults)
            uuid = event->sequence->default_counters[are_doubles].items[i];
        else if (!repeated_take(&tracks, &uuid))
            return;
        read_counter(perfetto, event, uuid,
                     are_doubles ? as_double(value) : (double)(int64_t)value);
    }
}

static uint64_t inner_value(struct text message, size_t number)
{
    struct field fields[LOG_BODY + 1];
    message_fields(message, fields, COUNT_OF(fields));
    return fields[number].value;
}

#define ARGUMENT_FIELDS                                                                       \
    (FIELD_BIT(EVENT_ANNOTATION) | FIELD_BIT(EVENT_LOCATION) | FIELD_BIT(EVENT_LOCATION_ID) | \
     FIELD_BIT(EVENT_TASK))

static struct text convert_arguments(struct perfetto *perfetto, const struct sequence *sequence,
                                     struct text rest)
{
    perfetto->arguments.size = 0;
    for (struct field field;
         field_take(&rest, &field) && perfetto->arguments.size < MAX_EVENT_SIZE;) {
        if (field.number == EVENT_ANNOTATION)
            perfetto_add_annotation(perfetto, sequence, field.bytes);
        else if (field.number == EVENT_LOCATION)
            perfetto_add_location(perfetto, TEXT("source"), field.bytes);
        else if (field.number == EVENT_LOCATION_ID)
            perfetto_add_location(
                perfetto, TEXT("source"),
                perfetto_interned(sequence, INTERNED_SOURCE_LOCATION, field.value));
        else if (field.number == EVENT_TASK)
            perfetto_add_location(perfetto, TEXT("posted_from"),
                                  perfetto_interned(sequence, INTERNED_SOURCE_LOCATION,
                                                    inner_value(field.bytes, TASK_POSTED_FROM)));
    }
    return buffer_text(&perfetto->arguments);
}

/* Events repeat their arguments, most of which are ids of interned strings. */
static struct text arguments_of(struct perfetto *perfetto, const struct sequence *sequence)
{
    struct buffer *key = &perfetto->scratch;
    struct text rest = perfetto->event.message;
    buffer_set(key, (struct text){(const char *)&sequence->edition, sizeof sequence->edition});
    struct field field;
    for (const char *start = rest.data; field_take(&rest, &field); start = rest.data)
        if (field.number < TABLE_FIELDS && ARGUMENT_FIELDS & FIELD_BIT(field.number))
            buffer_add(key, text_between(start, rest.data));
    struct text json = memo_find(&perfetto->known_arguments, buffer_text(key));
    if (!json.data) {
        json = convert_arguments(perfetto, sequence,
                                 text_after(buffer_text(key), sizeof sequence->edition));
        memo_add(&perfetto->known_arguments, buffer_text(key), json);
    }
    return mask_json(perfetto->masks, json);
}

static void read_flows(struct perfetto *perfetto, const struct event *event, int number)
{
    bool ends = number == EVENT_ENDED_FLOWS || number == EVENT_OLD_ENDED_FLOWS;
    struct repeated ids =
        repeated_of(&perfetto->event, number, number >= EVENT_FLOWS ? WIRE_FIXED64 : WIRE_VARINT);
    for (uint64_t id; repeated_take(&ids, &id);)
        trace_flow(perfetto->trace, event->thread, event->time, id, ends ? FLOW_END : FLOW_STEP,
                   false, name_of(perfetto, event));
}

/* What is tied to the call that is open at the event. */
static void read_moments(struct perfetto *perfetto, const struct event *event)
{
    static const int flows[] = {EVENT_OLD_FLOWS, EVENT_FLOWS, EVENT_OLD_ENDED_FLOWS,
                                EVENT_ENDED_FLOWS};
    for (size_t i = 0; i < COUNT_OF(flows); i++)
        if (event->fields[flows[i]].number)
            read_flows(perfetto, event, flows[i]);
    if (!event->fields[EVENT_LOG].number)
        return;
    struct buffer *line = &perfetto->scratch;
    buffer_set(line, perfetto_interned(event->sequence, INTERNED_LOG_BODY,
                                       inner_value(event->fields[EVENT_LOG].bytes, LOG_BODY)));
    if (!text_ends(buffer_text(line), TEXT("\n")))
        buffer_add_char(line, '\n');
    trace_write(
        perfetto->trace, event->thread, event->time,
        &(struct written){.stream = STREAM_STDERR, .bytes = buffer_text(line), .inexact = true});
}

static void send_begin(struct perfetto *perfetto, const struct event *event)
{
    struct trace *trace = perfetto->trace;
    uint32_t function = function_of(perfetto, event);
    int64_t duration;
    if (event->phase == 'X') {
        if (__builtin_mul_overflow((int64_t)event->legacy[LEGACY_DURATION].value, MICROSECOND,
                                   &duration) ||
            duration < 0 || !is_time(add_clamped(event->time, duration)))
            duration = UNKNOWN;
        trace_span(trace, event->thread, event->time, duration, function,
                   &(struct details){.arguments = event->details.arguments});
    } else if (event->is_async) {
        trace_async_enter(trace, event->thread, event->async_key, event->time, function,
                          &event->details);
    } else {
        trace_enter(trace, event->thread, event->time, function, &event->details);
    }
}

static void send(struct perfetto *perfetto, struct event *event)
{
    struct trace *trace = perfetto->trace;
    const struct field *fields = event->fields;
    char phase = event->phase;
    bool is_end = phase == 'E' || phase == 'e' || phase == 'F';
    if (phase == 'B' || phase == 'X' || phase == 'b' || phase == 'S')
        send_begin(perfetto, event);
    else if (phase && !is_end && strchr("IinRTp", phase))
        trace_instant(trace, event->thread, event->time,
                      mask_text(perfetto->masks, name_of(perfetto, event)),
                      event->details.arguments);
    else if (phase == 'C' && (fields[EVENT_VALUE].number || fields[EVENT_DOUBLE_VALUE].number))
        read_counter(perfetto, event, event->track,
                     fields[EVENT_VALUE].number ? (double)(int64_t)fields[EVENT_VALUE].value
                                                : as_double(fields[EVENT_DOUBLE_VALUE].value));
    else if (!is_end)
        notice_byte(trace, perfetto->offset, "events of other kinds skipped");
    read_moments(perfetto, event);
    if (!is_end)
        return;
    if (event->is_async)
        trace_async_leave(trace, event->thread, event->async_key, event->time, 0, &event->details);
    else
        trace_leave(trace, event->thread, event->time, 0, &event->details);
}

void perfetto_read_event(struct perfetto *perfetto, struct sequence *sequence, struct text message,
                         const int64_t *time)
{
    static const char phases[] = {0, 'B', 'E', 'i', 'C'};
    struct event event = {
        .sequence = sequence, .fields = perfetto->event.at, .legacy = perfetto->legacy.at};
    if (!field_table_fill(&perfetto->event, message) ||
        !field_table_fill(&perfetto->legacy, event.fields[EVENT_LEGACY].bytes) ||
        !find_time(&event, time)) {
        notice_byte(perfetto->trace, perfetto->offset, "damaged events skipped");
        return;
    }
    uint64_t type = event.fields[EVENT_TYPE].value;
    event.phase = (char)(!type                  ? event.legacy[LEGACY_PHASE].value & 0x7f
                         : type < sizeof phases ? (uint64_t)phases[type]
                                                : 0);
    perfetto->has_events = true;
    find_thread(perfetto, &event);
    read_extra_counters(perfetto, &event, false);
    read_extra_counters(perfetto, &event, true);
    if (perfetto->event.present & ARGUMENT_FIELDS)
        event.details.arguments = arguments_of(perfetto, sequence);
    send(perfetto, &event);
}
