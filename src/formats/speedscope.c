/* speedscope's own JSON: shared frames, and evented or sampled profiles, each a thread here. */
#include "base/intern.h"
#include "base/map.h"
#include "formats/deferred.h"
#include "formats/format.h"
#include "formats/json_walk.h"
#include "formats/reading.h"
#include "formats/samples.h"

/* The frames may come after the profiles, and a unit after its numbers, so all these wait. */
enum list {
    EVENTS,
    SAMPLES,
    WEIGHTS,
    FRAMES,
    LISTS
};

#define PSEUDO_FRAME UINT32_MAX

struct profile {
    int64_t offset, counts[FRAMES];
    bool has_type, has_list[FRAMES];
    char *name, *unit;
    uint32_t thread;
    bool is_time, is_weighed;
    int scale;
};

struct speedscope {
    struct trace *trace;
    struct json_walk walk;
    struct deferred shelves[LISTS];
    ARRAY(struct profile) profiles;
    frame_list functions, stack;
    struct buffer name, file, weight_unit;
    bool has_frames, has_running_lines, has_pseudo_frames, has_clock;
    struct map fractions;
};

static bool recognise(struct text head)
{
    static const char *const names[] = {"$schema", "profiles", "shared"};
    struct text values[COUNT_OF(names)];
    json_fields(head, names, values, COUNT_OF(names));
    return text_find(values[0], TEXT("speedscope")) || json_field(values[2], "frames").size ||
           (json_is(values[1], '[') && text_find(values[1], TEXT("\"startValue\"")));
}

static bool take(struct speedscope *reader, enum list list, struct text *element)
{
    return deferred_take(&reader->shelves[list], trace_scratch(reader->trace), element);
}

static bool take_of(struct speedscope *reader, struct profile *profile, enum list list,
                    struct text *element)
{
    if (!profile->counts[list])
        return false;
    profile->counts[list]--;
    return take(reader, list, element);
}

/* At the element taken last. */
static void notice(struct speedscope *reader, enum list list, const char *kind)
{
    notice_byte(reader->trace, reader->shelves[list].offset, kind);
}

static void read_frames(struct speedscope *reader)
{
    static const char *const names[] = {"name", "file", "line"};
    struct intern seen = {0};
    frame_list firsts = {0};
    struct buffer key = {0};
    struct text frame, values[COUNT_OF(names)];
    ARRAY_RESERVE(firsts, 1);
    while (take(reader, FRAMES, &frame)) {
        json_fields(frame, names, values, COUNT_OF(names));
        buffer_set(&key, values[0]);
        buffer_add(&key, values[1]);
        buffer_add(&key, reader->has_running_lines ? NO_TEXT : values[2]);
        uint32_t id = intern_add(&seen, buffer_text(&key));
        struct text name = json_string(values[0], &reader->name);
        struct text file = json_string(values[1], &reader->file);
        name = name.size ? mask_name(reader->walk.input->masks, name) : TEXT("(anonymous)");
        file = mask_name(reader->walk.input->masks, file);
        if (id > firsts.count && reader->has_pseudo_frames && is_dotnet_pseudo_frame(name))
            *ARRAY_ADD(firsts) = PSEUDO_FRAME;
        else if (id > firsts.count)
            *ARRAY_ADD(firsts) = file.size ? trace_function(reader->trace, name, file,
                                                            MAX(json_integer(values[2], 0), 0))
                                           : trace_located_function(reader->trace, name);
        *ARRAY_ADD(reader->functions) = firsts.items[id - 1];
    }
    intern_free(&seen);
    buffer_free(&key);
    free(firsts.items);
}

static uint32_t function_at(struct speedscope *reader, struct text index)
{
    int64_t number = json_integer(index, -1);
    return number >= 0 && (size_t)number < reader->functions.count ? reader->functions.items[number]
                                                                   : 0;
}

static void read_unit(struct speedscope *reader, struct profile *profile)
{
    struct text unit = text_of(profile->unit);
    profile->is_time = time_unit_scale(unit) >= 0;
    profile->scale = MAX(time_unit_scale(unit), 0);
    if (profile->is_time && profile->has_list[EVENTS])
        return;
    unit = profile->is_time ? TEXT("ns") : text_equal(unit, TEXT("bytes")) ? unit : TEXT("units");
    if (!reader->weight_unit.size) {
        buffer_set(&reader->weight_unit, unit);
        samples_weigh_in(reader->trace, unit);
    }
    profile->is_weighed = text_equal(unit, buffer_text(&reader->weight_unit));
    if (!profile->is_weighed)
        notice_byte(reader->trace, profile->offset,
                    "profiles whose weights, in another unit, are left out");
}

struct event {
    bool opens, is_uncounted;
    uint32_t function;
    int64_t at;
};

static bool parse_event(struct speedscope *reader, const struct profile *profile, struct text text,
                        struct event *event)
{
    static const char *const names[] = {"type", "frame", "at", "uncounted"};
    struct text values[COUNT_OF(names)];
    json_fields(text, names, values, COUNT_OF(names));
    event->opens = text_equal(values[0], TEXT("\"O\""));
    /* tracetui's own export marks the copies of a concurrent call's ancestors. */
    event->is_uncounted = text_equal(values[3], TEXT("true"));
    event->function = function_at(reader, values[1]);
    return (event->opens || text_equal(values[0], TEXT("\"C\""))) && event->function &&
           json_decimal(values[2], profile->scale, &event->at) && is_time(event->at);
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

static void read_events(struct speedscope *reader, struct profile *profile)
{
    struct map closing = {0}; /* by function, 1 + how many of its calls */
    frame_list order = {0};
    struct event event, last = {0};
    struct text text;
    reader->stack.count = 0;
    while (take_of(reader, profile, EVENTS, &text)) {
        if (!parse_event(reader, profile, text, &event)) {
            notice(reader, EVENTS, "damaged events skipped");
            continue;
        }
        if (event.function == PSEUDO_FRAME)
            continue;
        if (last.function && event.at < last.at) {
            notice(reader, EVENTS, "events whose time steps back, moved up to the one before");
            event.at = last.at;
        }
        if (event.opens || event.at != last.at)
            close_frames(reader, profile, &closing, &order, last.at);
        if (event.opens) {
            struct details details = event_details(profile, event.at);
            details.flags |= event.is_uncounted ? CALL_UNCOUNTED : 0;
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
    struct json list = json_list(sample);
    reader->stack.count = 0;
    for (struct text index; json_list_next(&list, &index);) {
        uint32_t function = function_at(reader, index);
        if (!function ||
            (function != PSEUDO_FRAME && !frames_add(&reader->stack, function, reader->walk.input)))
            return false;
    }
    return !list.status;
}

/* The samples have an order but no times: their producers leave out those of an idle thread. */
static void read_samples(struct speedscope *reader, struct profile *profile)
{
    for (struct text sample, text; take_of(reader, profile, SAMPLES, &sample);) {
        int64_t weight = UNKNOWN;
        bool has_weight = take_of(reader, profile, WEIGHTS, &text);
        if (!parse_stack(reader, sample)) {
            notice(reader, SAMPLES, "damaged samples skipped");
            continue;
        }
        bool is_weighed = has_weight && parse_weight(&reader->fractions, &reader->stack, text,
                                                     profile->scale, &weight);
        if (!is_weighed)
            notice(reader, SAMPLES, "samples with no weight");
        sample_total(reader->trace, profile->thread,
                     (struct sample){&reader->stack, 1,
                                     is_weighed && profile->is_weighed ? weight : UNKNOWN});
    }
}

static void read_profile(struct speedscope *reader, struct profile *profile, int64_t number)
{
    profile->thread = trace_thread(reader->trace, NO_TEXT, text_of(id_label(number).text));
    trace_name_thread(reader->trace, profile->thread,
                      mask_name(reader->walk.input->masks, text_of(profile->name)));
    read_unit(reader, profile);
    if (profile->has_list[EVENTS])
        read_events(reader, profile);
    else
        read_samples(reader, profile);
}

static void read_profiles(struct speedscope *reader)
{
    int64_t number = 0;
    for (size_t i = 0; i < reader->profiles.count; i++) {
        struct profile *profile = &reader->profiles.items[i];
        if (profile->has_type && (profile->has_list[EVENTS] || profile->has_list[SAMPLES]))
            read_profile(reader, profile, ++number);
        else
            notice_byte(reader->trace, profile->offset, "profiles of an unknown type skipped");
        for (enum list list = EVENTS; list < FRAMES; list++)
            while (take_of(reader, profile, list, &(struct text){0}))
                continue;
    }
    if (!reader->has_clock)
        trace_clock(reader->trace, CLOCK_KIND_ORDER, 0);
}

/* Gives the number of elements. */
static int64_t defer_list(struct speedscope *reader, enum list list)
{
    struct json_walk *walk = &reader->walk;
    struct deferred *deferred = &reader->shelves[list];
    int64_t before = deferred->count;
    for (bool is_open = json_walk_open(walk, '['); is_open && json_walk_element(walk);) {
        struct text element = json_walk_take(walk);
        if (element.size)
            deferred_put(deferred, trace_scratch(reader->trace), walk->input, element);
    }
    return deferred->count - before;
}

static void take_string(struct speedscope *reader, char **string)
{
    free(*string);
    *string = text_copy(json_string(json_walk_take(&reader->walk), &reader->name));
}

static void defer_profile(struct speedscope *reader, struct profile *profile)
{
    static const char *const lists[FRAMES] = {"events", "samples", "weights"};
    struct json_walk *walk = &reader->walk;
    *profile = (struct profile){.offset = input_offset(walk->input, walk->input->at)};
    for (bool is_open = json_walk_open(walk, '{'); is_open && json_walk_key(walk);) {
        enum list list = EVENTS;
        while (list < FRAMES && !json_walk_is(walk, lists[list]))
            list++;
        profile->has_type |= json_walk_is(walk, "type");
        if (list < FRAMES) {
            profile->has_list[list] |= json_walk_peek(walk) == '[';
            profile->counts[list] += defer_list(reader, list);
        } else if (json_walk_is(walk, "name")) {
            take_string(reader, &profile->name);
        } else if (json_walk_is(walk, "unit")) {
            take_string(reader, &profile->unit);
        } else {
            json_walk_skip(walk);
        }
    }
}

static void defer_shared(struct speedscope *reader)
{
    struct json_walk *walk = &reader->walk;
    for (bool is_open = json_walk_open(walk, '{'); is_open && json_walk_key(walk);) {
        if (json_walk_is(walk, "frames")) {
            reader->has_frames = true;
            defer_list(reader, FRAMES);
        } else {
            json_walk_skip(walk);
        }
    }
}

static void defer_document(struct speedscope *reader)
{
    struct json_walk *walk = &reader->walk;
    for (bool is_open = json_walk_open(walk, '{'); is_open && json_walk_key(walk);) {
        if (json_walk_is(walk, "shared")) {
            defer_shared(reader);
        } else if (json_walk_is(walk, "profiles")) {
            for (bool is_list = json_walk_open(walk, '['); is_list && json_walk_element(walk);)
                defer_profile(reader, ARRAY_ADD(reader->profiles));
        } else if (json_walk_is(walk, "exporter")) {
            /* py-spy and rbspy give the running line, which would make many functions of one. */
            struct text exporter = json_walk_take(walk);
            reader->has_running_lines = text_find(exporter, TEXT("spy"));
            reader->has_pseudo_frames = text_find(exporter, TEXT("Microsoft.Diagnostics")) ||
                                        text_find(exporter, TEXT("dotnet-trace"));
        } else {
            json_walk_skip(walk);
        }
    }
}

static void read_speedscope(struct input *input, struct trace *trace)
{
    struct speedscope reader = {.trace = trace, .walk.input = input};
    defer_document(&reader);
    json_walk_report(&reader.walk, trace);
    if (reader.has_frames) {
        read_frames(&reader);
        read_profiles(&reader);
    } else {
        error_set(input->error, "byte %lld: the speedscope file %s its list of frames",
                  (long long)input_offset(input, input->at),
                  reader.walk.status ? "is cut or damaged before" : "lacks");
    }
    for (size_t i = 0; i < reader.profiles.count; i++) {
        free(reader.profiles.items[i].name);
        free(reader.profiles.items[i].unit);
    }
    free(reader.profiles.items);
    for (size_t i = 0; i < LISTS; i++)
        deferred_free(&reader.shelves[i]);
    json_walk_free(&reader.walk);
    map_free(&reader.fractions);
    buffer_free(&reader.name);
    buffer_free(&reader.file);
    buffer_free(&reader.weight_unit);
    free(reader.functions.items);
    free(reader.stack.items);
}

const struct format format_speedscope = {
    .name = "speedscope", .recognise = recognise, .read = read_speedscope};
