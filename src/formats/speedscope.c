/* speedscope's own JSON: shared frames, and evented or sampled profiles, each a thread here. */
#include "base/intern.h"
#include "base/map.h"
#include "formats/document.h"
#include "formats/format.h"
#include "formats/samples.h"
#include "formats/scan.h"

struct speedscope {
    struct trace *trace;
    struct text document;
    frame_list functions, stack;
    struct buffer name, file, weight_unit;
    bool has_clock;
};

enum {
    TYPE,
    NAME,
    UNIT,
    EVENTS,
    SAMPLES,
    WEIGHTS,
    PROFILE_FIELDS
};

struct profile {
    struct text fields[PROFILE_FIELDS];
    uint32_t thread;
    bool is_time, is_weighed;
    int scale;
};

static bool recognise(struct text head)
{
    static const char *const names[] = {"$schema", "profiles", "shared"};
    struct text values[COUNT_OF(names)];
    document_fields(head, names, values, COUNT_OF(names));
    return text_find(values[0], TEXT("speedscope")) || document_field(values[2], "frames").size ||
           (json_is(values[1], '[') && text_find(values[1], TEXT("\"startValue\"")));
}

static void notice(struct speedscope *reader, struct text place, const char *kind)
{
    notice_byte(reader->trace, place.data - reader->document.data, kind);
}

/* py-spy and rbspy give the line that was running, which would make many functions of one. */
static void read_frames(struct speedscope *reader, struct text frames, bool has_running_lines)
{
    static const char *const names[] = {"name", "file", "line"};
    struct intern seen = {0};
    frame_list firsts = {0};
    struct buffer key = {0};
    struct text frame, values[COUNT_OF(names)];
    ARRAY_RESERVE(firsts, 1);
    for (struct json list = document_list(frames); document_next(&list, &frame);) {
        document_fields(frame, names, values, COUNT_OF(names));
        buffer_set(&key, values[0]);
        buffer_add(&key, values[1]);
        buffer_add(&key, has_running_lines ? NO_TEXT : values[2]);
        uint32_t id = intern_add(&seen, buffer_text(&key));
        struct text name = document_string(values[0], &reader->name);
        struct text file = document_string(values[1], &reader->file);
        name = name.size ? name : TEXT("(anonymous)");
        if (id > firsts.count)
            *ARRAY_ADD(firsts) = file.size ? trace_function(reader->trace, name, file,
                                                            MAX(document_integer(values[2], 0), 0))
                                           : trace_located_function(reader->trace, name);
        *ARRAY_ADD(reader->functions) = firsts.items[id - 1];
    }
    intern_free(&seen);
    buffer_free(&key);
    free(firsts.items);
}

static uint32_t function_at(struct speedscope *reader, struct text index)
{
    int64_t number = document_integer(index, -1);
    return number >= 0 && (size_t)number < reader->functions.count ? reader->functions.items[number]
                                                                   : 0;
}

static void read_unit(struct speedscope *reader, struct profile *profile)
{
    static const char *const times[] = {"nanoseconds", "microseconds", "milliseconds", "seconds"};
    struct text unit = document_string(profile->fields[UNIT], &reader->name);
    for (int i = 0; i < (int)COUNT_OF(times); i++) {
        if (text_equal(unit, text_of(times[i]))) {
            profile->is_time = true;
            profile->scale = 3 * i;
        }
    }
    if (profile->is_time && profile->fields[EVENTS].size)
        return;
    unit = profile->is_time ? TEXT("ns") : text_equal(unit, TEXT("bytes")) ? unit : TEXT("units");
    if (!reader->weight_unit.size) {
        buffer_set(&reader->weight_unit, unit);
        samples_weigh_in(reader->trace, unit);
    }
    profile->is_weighed = text_equal(unit, buffer_text(&reader->weight_unit));
    if (!profile->is_weighed)
        notice(reader, profile->fields[TYPE],
               "profiles whose weights, in another unit, are left out");
}

struct event {
    bool opens;
    uint32_t function;
    int64_t at;
};

static bool parse_event(struct speedscope *reader, const struct profile *profile, struct text text,
                        struct event *event)
{
    static const char *const names[] = {"type", "frame", "at"};
    struct text values[COUNT_OF(names)];
    if (document_fields(text, names, values, COUNT_OF(names)).status)
        return false;
    event->opens = text_equal(values[0], TEXT("\"O\""));
    event->function = function_at(reader, values[1]);
    return (event->opens || text_equal(values[0], TEXT("\"C\""))) && event->function &&
           document_decimal(values[2], profile->scale, &event->at) && is_time(event->at);
}

static struct details event_details(const struct profile *profile, int64_t at)
{
    struct details details = {.flags = profile->is_time ? 0 : CALL_UNTIMED};
    if (profile->is_weighed)
        details_measure(&details, MEASURE_WEIGHT, at);
    return details;
}

/* Ends the calls of a run of closing events with one time, which may come in any order. */
static void close_frames(struct speedscope *reader, const struct profile *profile,
                         struct map *closing, frame_list *order, int64_t at)
{
    struct details details = event_details(profile, at);
    frame_list *open = &reader->stack;
    for (size_t next = 0; next < order->count;) {
        uint32_t function = open->count ? *ARRAY_LAST(*open) : 0;
        if (map_get(closing, function) <= 1)
            function = order->items[next++];
        if (map_get(closing, function) <= 1)
            continue;
        --*map_at(closing, function);
        trace_leave(reader->trace, profile->thread, at, function, &details);
        open->count -= open->count && *ARRAY_LAST(*open) == function;
    }
    order->count = 0;
}

static void read_events(struct speedscope *reader, const struct profile *profile)
{
    struct map closing = {0}; /* by function, 1 + how many of its calls */
    frame_list order = {0};
    struct event event, last = {0};
    struct text text;
    reader->stack.count = 0;
    for (struct json list = document_list(profile->fields[EVENTS]); document_next(&list, &text);) {
        if (!parse_event(reader, profile, text, &event)) {
            notice(reader, text, "damaged events skipped");
            continue;
        }
        if (event.opens || event.at != last.at)
            close_frames(reader, profile, &closing, &order, last.at);
        if (event.opens) {
            struct details details = event_details(profile, event.at);
            trace_enter(reader->trace, profile->thread, event.at, event.function, &details);
            *ARRAY_ADD(reader->stack) = event.function;
        } else {
            int64_t *count = map_at(&closing, event.function);
            *count = MAX(*count, 1) + 1;
            *ARRAY_ADD(order) = event.function;
        }
        last = event;
    }
    close_frames(reader, profile, &closing, &order, last.at);
    reader->has_clock |= profile->is_time;
    map_free(&closing);
    free(order.items);
}

static bool parse_stack(struct speedscope *reader, struct text sample)
{
    struct json list = document_list(sample);
    reader->stack.count = 0;
    for (struct text index; document_next(&list, &index);)
        if (!(*ARRAY_ADD(reader->stack) = function_at(reader, index)))
            return false;
    return !list.status;
}

/* The samples have an order but no times: their producers leave out those of an idle thread. */
static void read_samples(struct speedscope *reader, const struct profile *profile)
{
    struct json weights = document_list(profile->fields[WEIGHTS]);
    struct text sample, text;
    for (struct json list = document_list(profile->fields[SAMPLES]);
         document_next(&list, &sample);) {
        int64_t weight = UNKNOWN;
        bool is_weighed = document_next(&weights, &text) &&
                          document_decimal(text, profile->scale, &weight) && weight >= 0;
        if (!parse_stack(reader, sample)) {
            notice(reader, sample, "damaged samples skipped");
            continue;
        }
        if (!is_weighed)
            notice(reader, sample, "samples with no weight");
        sample_total(reader->trace, profile->thread,
                     (struct sample){&reader->stack, 1,
                                     is_weighed && profile->is_weighed ? weight : UNKNOWN});
    }
}

static void read_profiles(struct speedscope *reader, struct text profiles)
{
    static const char *const names[] = {"type", "name", "unit", "events", "samples", "weights"};
    struct text text;
    int64_t number = 0;
    for (struct json list = document_list(profiles); document_next(&list, &text);) {
        struct profile profile = {0};
        document_fields(text, names, profile.fields, PROFILE_FIELDS);
        if (!profile.fields[TYPE].size ||
            (!profile.fields[EVENTS].size && !profile.fields[SAMPLES].size)) {
            notice(reader, text, "profiles of an unknown type skipped");
            continue;
        }
        profile.thread = trace_thread(reader->trace, NO_TEXT, text_of(id_label(++number).text));
        trace_name_thread(reader->trace, profile.thread,
                          document_string(profile.fields[NAME], &reader->name));
        read_unit(reader, &profile);
        if (profile.fields[EVENTS].size)
            read_events(reader, &profile);
        else
            read_samples(reader, &profile);
    }
}

static void read_document(struct speedscope *reader, struct error *error)
{
    static const char *const names[] = {"shared", "profiles", "exporter"};
    struct text values[COUNT_OF(names)];
    struct json json = document_fields(reader->document, names, values, COUNT_OF(names));
    struct text frames = document_field(values[0], "frames");
    if (!frames.size) {
        error_set(error, "byte %td: the speedscope file %s its list of frames",
                  json.at - reader->document.data,
                  json.status ? "is cut or damaged before" : "lacks");
        return;
    }
    document_notice(reader->trace, reader->document, &json);
    read_frames(reader, frames, text_find(values[2], TEXT("spy")));
    read_profiles(reader, values[1]);
    if (!reader->has_clock)
        trace_clock(reader->trace, CLOCK_KIND_ORDER, 0);
}

static void read_speedscope(struct input *input, struct trace *trace)
{
    struct speedscope reader = {.trace = trace};
    struct buffer document = {0};
    if (document_read(input, &document)) {
        reader.document = buffer_text(&document);
        read_document(&reader, input->error);
    }
    buffer_free(&document);
    buffer_free(&reader.name);
    buffer_free(&reader.file);
    buffer_free(&reader.weight_unit);
    free(reader.functions.items);
    free(reader.stack.items);
}

const struct format format_speedscope = {
    .name = "speedscope", .recognise = recognise, .read = read_speedscope};
