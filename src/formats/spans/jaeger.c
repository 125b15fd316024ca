/* Jaeger's JSON, as its web page and its API give it: one trace, or a list of them under "data". */
#include "formats/format.h"
#include "formats/json_walk.h"
#include "formats/spans/spans.h"

struct jaeger {
    struct spans spans;
    struct json_walk walk;
    struct map hosts; /* of the trace being read, by the hash of their "processID"; plus one */
};

static bool recognise(struct text head)
{
    static const char *const names[] = {"data", "spans"};
    struct text values[COUNT_OF(names)];
    json_fields(head, names, values, COUNT_OF(names));
    struct text list = values[!values[0].size];
    return json_is(list, '[') && text_find(list, TEXT("\"spanID\"")) &&
           text_find(list, TEXT("\"operationName\""));
}

static uint32_t host_of(struct jaeger *reader, struct text id)
{
    int64_t *host = map_at(&reader->hosts, text_hash(id));
    if (!*host)
        *host = spans_new_host(&reader->spans) + INT64_C(1);
    return (uint32_t)*host - 1;
}

/* A tag or a field: its key, and its value as JSON. */
static bool next_pair(struct spans *spans, struct json *list, struct text *key, struct text *json)
{
    static const char *const names[] = {"key", "value"};
    struct text pair, values[COUNT_OF(names)];
    if (!json_list_next(list, &pair) || json_fields(pair, names, values, COUNT_OF(names)).status)
        return false;
    *key = json_string(values[0], &spans->key);
    spans->value.size = 0;
    json_add_strict(&spans->value, values[1].size ? values[1] : TEXT("null"));
    *json = buffer_text(&spans->value);
    return true;
}

static void read_tags(struct spans *spans, struct text tags)
{
    struct text key, json;
    for (struct json list = json_list(tags); next_pair(spans, &list, &key, &json);) {
        struct text value = json_unquote(json, &spans->scratch);
        if (text_equal(key, TEXT("error")))
            spans->span.has_failed |= !text_equal(value, TEXT("false"));
        else if (text_equal(key, TEXT("otel.status_code")))
            spans->span.has_failed |= text_equal(value, TEXT("ERROR"));
        else if (text_equal(key, TEXT("otel.status_description")))
            buffer_set(&spans->span.status_message, value);
        else
            span_add_argument(spans, key, json);
    }
}

static void read_logs(struct spans *spans, struct text logs)
{
    struct text log, key, json;
    for (struct json list = json_list(logs); json_list_next(&list, &log); span_end_event(spans)) {
        spans->event.time = json_microseconds(json_field(log, "timestamp"));
        for (struct json fields = json_list(json_field(log, "fields"));
             next_pair(spans, &fields, &key, &json);) {
            struct text value = json_unquote(json, &spans->scratch);
            if (text_equal(key, TEXT("event")))
                buffer_set(&spans->event.name, value);
            else
                span_add_event_field(spans, key, value);
        }
        if (text_equal(buffer_text(&spans->event.name), TEXT("error")))
            spans->event.stream = STREAM_STDERR;
    }
}

/* The span that it is a child of, or else one that it follows from. */
static struct text parent_among(struct text references)
{
    struct text reference, parent = NO_TEXT;
    for (struct json list = json_list(references); json_list_next(&list, &reference);)
        if (text_equal(json_field(reference, "refType"), TEXT("\"CHILD_OF\"")))
            return json_field(reference, "spanID");
        else if (!parent.size)
            parent = json_field(reference, "spanID");
    return parent;
}

static void read_span(void *context, struct text text)
{
    enum {
        TRACE_ID,
        ID,
        PARENT_ID,
        REFERENCES,
        NAME,
        START,
        DURATION,
        TAGS,
        LOGS,
        PROCESS_ID,
        PROCESS,
        FIELDS
    };
    static const char *const names[FIELDS] = {
        "traceID",  "spanID", "parentSpanID", "references", "operationName", "startTime",
        "duration", "tags",   "logs",         "processID",  "process"};
    struct jaeger *reader = context;
    struct spans *spans = &reader->spans;
    struct new_span *span = &spans->span;
    struct text values[FIELDS];
    json_fields(text, names, values, FIELDS);
    struct text parent = parent_among(values[REFERENCES]);
    buffer_set(&span->trace_id, json_string(values[TRACE_ID], &spans->scratch));
    buffer_set(&span->name, json_string(values[NAME], &spans->scratch));
    span->key = span_key(spans, json_string(values[ID], &spans->scratch));
    span->parent_key =
        span_key(spans, json_string(parent.size ? parent : values[PARENT_ID], &spans->scratch));
    span->start = json_microseconds(values[START]);
    span->end = span->start + json_microseconds(values[DURATION]);
    read_tags(spans, values[TAGS]);
    read_logs(spans, values[LOGS]);
    struct text service = json_string(json_field(values[PROCESS], "serviceName"), &spans->scratch);
    span_end(spans,
             service.size ? spans_host_named(spans, service)
                          : host_of(reader, json_string(values[PROCESS_ID], &spans->scratch)),
             text.data);
}

static void read_processes(struct jaeger *reader)
{
    struct json_walk *walk = &reader->walk;
    for (bool is_open = json_walk_open(walk, '{'); is_open && json_walk_key(walk);) {
        uint32_t host = host_of(reader, buffer_text(&walk->key));
        spans_name_host(
            &reader->spans, host,
            json_string(json_field(json_walk_take(walk), "serviceName"), &reader->spans.scratch));
    }
}

static void read_trace(struct jaeger *reader, bool is_outermost)
{
    struct json_walk *walk = &reader->walk;
    map_free(&reader->hosts);
    for (bool is_open = json_walk_open(walk, '{'); is_open && json_walk_key(walk);) {
        if (json_walk_is(walk, "spans"))
            json_walk_each(walk, read_span, reader);
        else if (json_walk_is(walk, "processes"))
            read_processes(reader);
        else if (json_walk_is(walk, "data") && is_outermost)
            for (bool is_list = json_walk_open(walk, '['); is_list && json_walk_element(walk);)
                read_trace(reader, false);
        else
            json_walk_skip(walk);
    }
}

static void read_jaeger(struct input *input, struct trace *trace)
{
    struct jaeger reader = {.walk.input = input};
    spans_open(&reader.spans, input, trace);
    do
        read_trace(&reader, true);
    while (!reader.walk.status && json_walk_peek(&reader.walk) == '{');
    json_walk_report(&reader.walk, trace);
    spans_close(&reader.spans, "Jaeger");
    json_walk_free(&reader.walk);
    map_free(&reader.hosts);
}

const struct format format_jaeger = {.name = "jaeger", .recognise = recognise, .read = read_jaeger};
