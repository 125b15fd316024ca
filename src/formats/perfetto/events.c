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
    EVENT_FIELDS,

    LEGACY_NAME_ID = 1,
    LEGACY_PHASE = 2,
    LEGACY_DURATION = 3,
    LEGACY_ID = 6,
    LEGACY_LOCAL_ID = 10,
    LEGACY_GLOBAL_ID = 11,
    LEGACY_PID = 18,
    LEGACY_TID = 19,
    LEGACY_FIELDS,

    TASK_POSTED_FROM = 1,
    LOG_BODY = 2,
};

struct event {
    struct sequence *sequence;
    struct text message, name;
    struct field fields[EVENT_FIELDS], legacy[LEGACY_FIELDS];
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

static void find_name(struct event *event)
{
    const struct field *fields = event->fields;
    uint64_t id = fields[EVENT_NAME_ID].value | event->legacy[LEGACY_NAME_ID].value;
    event->name =
        id ? perfetto_interned(event->sequence, INTERNED_EVENT_NAME, id) : fields[EVENT_NAME].bytes;
    if (!event->name.size)
        event->name = fields[EVENT_CATEGORY].bytes;
    if (!event->name.size)
        event->name = TEXT("(unnamed)");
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
    }
    if (legacy[LEGACY_TID].number && (int32_t)legacy[LEGACY_TID].value > 0) {
        int64_t pid = legacy[LEGACY_PID].number ? (int32_t)legacy[LEGACY_PID].value : track->pid;
        event->thread = perfetto_thread(perfetto, pid, (int32_t)legacy[LEGACY_TID].value);
        event->is_async = false;
    }
    if (event->phase && strchr("beSF", event->phase)) {
        /* Nestable ones pair by category and id; the older kind by name too. */
        uint64_t parts[] = {legacy[LEGACY_ID].value | legacy[LEGACY_LOCAL_ID].value |
                                legacy[LEGACY_GLOBAL_ID].value,
                            legacy[LEGACY_LOCAL_ID].number ? (uint64_t)track->pid : 0,
                            text_hash(perfetto_interned(event->sequence, INTERNED_CATEGORY,
                                                        event->fields[EVENT_CATEGORY_ID].value)),
                            event->phase < 'a' ? text_hash(event->name) : 0};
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
                                  : event->name,
                      value);
    }
}

static void read_extra_counters(struct perfetto *perfetto, struct event *event, bool are_doubles)
{
    int tracks_field = are_doubles ? EVENT_EXTRA_DOUBLE_TRACKS : EVENT_EXTRA_TRACKS;
    int values_field = are_doubles ? EVENT_EXTRA_DOUBLE_VALUES : EVENT_EXTRA_VALUES;
    if (!event->fields[values_field].number)
        return;
    struct repeated tracks = repeated_in(event->fields[tracks_field].number
                                             ? event->message
                                             : buffer_text(&event->sequence->event_defaults),
                                         tracks_field, WIRE_VARINT);
    struct repeated values =
        repeated_in(event->message, values_field, are_doubles ? WIRE_FIXED64 : WIRE_VARINT);
    for (uint64_t uuid, value; repeated_take(&values, &value) && repeated_take(&tracks, &uuid);)
        read_counter(perfetto, event, uuid,
                     are_doubles ? as_double(value) : (double)(int64_t)value);
}

static uint64_t inner_value(struct text message, size_t number)
{
    struct field fields[LOG_BODY + 1];
    message_fields(message, fields, COUNT_OF(fields));
    return fields[number].value;
}

static void read_arguments(struct perfetto *perfetto, struct event *event)
{
    const struct sequence *sequence = event->sequence;
    struct text rest = event->message;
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
    event->details.arguments = mask_json(perfetto->masks, buffer_text(&perfetto->arguments));
}

static void read_flows(struct perfetto *perfetto, const struct event *event, int number)
{
    bool ends = number == EVENT_ENDED_FLOWS || number == EVENT_OLD_ENDED_FLOWS;
    struct repeated ids =
        repeated_in(event->message, number, number >= EVENT_FLOWS ? WIRE_FIXED64 : WIRE_VARINT);
    for (uint64_t id; event->fields[number].number && repeated_take(&ids, &id);)
        trace_flow(perfetto->trace, event->thread, event->time, id, ends ? FLOW_END : FLOW_STEP,
                   false, event->name);
}

/* What is tied to the call that is open at the event. */
static void read_moments(struct perfetto *perfetto, const struct event *event)
{
    static const int flows[] = {EVENT_OLD_FLOWS, EVENT_FLOWS, EVENT_OLD_ENDED_FLOWS,
                                EVENT_ENDED_FLOWS};
    for (size_t i = 0; i < COUNT_OF(flows); i++)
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
    uint32_t function = trace_function(trace, event->name, NO_TEXT, 0);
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
    if (phase && strchr("BXbS", phase))
        send_begin(perfetto, event);
    else if (phase && strchr("IinRTp", phase))
        trace_instant(trace, event->thread, event->time, mask_text(perfetto->masks, event->name),
                      event->details.arguments);
    else if (phase == 'C' && (fields[EVENT_VALUE].number || fields[EVENT_DOUBLE_VALUE].number))
        read_counter(perfetto, event, event->track,
                     fields[EVENT_VALUE].number ? (double)(int64_t)fields[EVENT_VALUE].value
                                                : as_double(fields[EVENT_DOUBLE_VALUE].value));
    else if (!phase || !strchr("EeF", phase))
        notice_byte(trace, perfetto->offset, "events of other kinds skipped");
    read_moments(perfetto, event);
    if (!phase || !strchr("EeF", phase))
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
    struct event event = {.sequence = sequence, .message = message};
    if (!message_fields(message, event.fields, EVENT_FIELDS) ||
        !message_fields(event.fields[EVENT_LEGACY].bytes, event.legacy, LEGACY_FIELDS) ||
        !find_time(&event, time)) {
        notice_byte(perfetto->trace, perfetto->offset, "damaged events skipped");
        return;
    }
    uint64_t type = event.fields[EVENT_TYPE].value;
    event.phase = (char)(!type                  ? event.legacy[LEGACY_PHASE].value & 0x7f
                         : type < sizeof phases ? (uint64_t)phases[type]
                                                : 0);
    perfetto->has_events = true;
    find_name(&event);
    event.name = mask_name(perfetto->masks, event.name);
    find_thread(perfetto, &event);
    read_extra_counters(perfetto, &event, false);
    read_extra_counters(perfetto, &event, true);
    read_arguments(perfetto, &event);
    send(perfetto, &event);
}
