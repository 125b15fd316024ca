/* OpenTelemetry's traces as JSON: one export request, or one on each line. */
#include "formats/format.h"
#include "formats/json_walk.h"
#include "formats/scan.h"
#include "formats/spans/spans.h"
#include "values/stored.h"

enum {
    MAX_NESTING = 16
};

struct requests {
    struct spans spans;
    struct json_walk walk;
    uint32_t host; /* of the resource being read */
};

/* Requests may also be the elements of an array. */
static bool is_separator(char c)
{
    return c && strchr("[], \t\r\n", c);
}

static bool recognise(struct text head)
{
    /* Grafana Tempo calls the first "batches", and Jaeger's API puts it in "result". */
    static const char *const names[] = {"resourceSpans", "resourceLogs", "resourceMetrics",
                                        "batches", "result"};
    struct text values[COUNT_OF(names)];
    take_while(&head, is_separator);
    json_fields(head, names, values, COUNT_OF(values));
    return values[0].size || values[1].size || values[2].size ||
           text_find(values[3], TEXT("\"spans\"")) || json_field(values[4], "resourceSpans").size;
}

/* A span is read in one pass, each function taking its own value off the scanner. */

static bool enters(struct json *json, char bracket)
{
    if (json_peek(json) == bracket)
        return json_open(json, bracket);
    json_take(json);
    return false;
}

#define EACH_MEMBER(json, key) \
    for (bool is_open = enters(json, '{'); is_open && json_next_key(json, key);)
#define EACH_ELEMENT(json) \
    for (bool is_list = enters(json, '['); is_list && json_next_element(json);)

static void take_any(struct json *json, struct buffer *out, int depth);

/* Adds the value of a key and value, and gives the key as written. */
static struct text take_pair(struct json *json, struct buffer *out, int depth)
{
    struct text member, key = NO_TEXT;
    size_t start = out->size;
    EACH_MEMBER (json, &member) {
        if (text_equal(member, TEXT("key")))
            key = json_take(json);
        else if (text_equal(member, TEXT("value")) && out->size == start)
            take_any(json, out, depth);
        else
            json_take(json);
    }
    if (out->size == start)
        buffer_add(out, TEXT("null"));
    return json_is(key, '"') ? key : NO_TEXT;
}

static void take_items(struct json *json, struct buffer *out, bool has_keys, int depth)
{
    struct buffer value = {0};
    struct text member;
    size_t count = 0;
    buffer_add_char(out, has_keys ? '{' : '[');
    EACH_MEMBER (json, &member) {
        EACH_ELEMENT (json) {
            buffer_repeat(out, ',', count++ > 0);
            value.size = 0;
            if (has_keys) {
                struct text key = take_pair(json, &value, depth + 1);
                json_add_strict(out, key.size ? key : TEXT("\"\""));
                buffer_add_char(out, ':');
                buffer_add(out, buffer_text(&value));
            } else {
                take_any(json, out, depth + 1);
            }
        }
    }
    buffer_add_char(out, has_keys ? '}' : ']');
    buffer_free(&value);
}

/* An AnyValue is an object whose one member says its type, as in {"intValue": "7"}. */
static void take_any(struct json *json, struct buffer *out, int depth)
{
    struct text type;
    size_t start = out->size;
    EACH_MEMBER (json, &type) {
        bool has_keys = text_starts(type, TEXT("kvlist")),
             is_wanted = out->size == start && depth < MAX_NESTING;
        if (is_wanted && (has_keys || text_starts(type, TEXT("array")))) {
            take_items(json, out, has_keys, depth);
            continue;
        }
        struct text value = json_take(json);
        if (is_wanted && text_starts(type, TEXT("int")) && json_is(value, '"'))
            value_add(out, (struct text){value.data + 1, value.size - 2});
        else if (is_wanted && value.size)
            json_add_strict(out, value);
    }
    if (out->size == start)
        buffer_add(out, TEXT("null"));
}

static void take_attributes(struct spans *spans, struct json *json,
                            void (*add)(struct spans *spans, struct text key, struct text json))
{
    EACH_ELEMENT (json) {
        spans->value.size = 0;
        struct text key = take_pair(json, &spans->value, 0);
        if (key.size)
            add(spans, json_unquote(key, &spans->key), buffer_text(&spans->value));
    }
}

static void add_event_field(struct spans *spans, struct text key, struct text json)
{
    span_add_event_field(spans, key, json_unquote(json, &spans->scratch));
}

static struct text take_string(struct spans *spans, struct json *json)
{
    return json_string(json_take(json), &spans->scratch);
}

static void take_event(struct spans *spans, struct json *json)
{
    struct text key;
    EACH_MEMBER (json, &key) {
        if (json_is_named(key, "name"))
            buffer_set(&spans->event.name, take_string(spans, json));
        else if (json_is_named(key, "timeUnixNano"))
            spans->event.time = json_integer(json_take(json), 0);
        else if (json_is_named(key, "attributes"))
            take_attributes(spans, json, add_event_field);
        else
            json_take(json);
    }
    span_end_event(spans);
}

static void read_status(struct spans *spans, struct text status)
{
    struct text code = json_field(status, "code");
    spans->span.has_failed = text_equal(code, TEXT("2")) || text_find(code, TEXT("ERROR"));
    if (spans->span.has_failed)
        buffer_set(&spans->span.status_message,
                   json_string(json_field(status, "message"), &spans->scratch));
}

static void take_member(struct spans *spans, struct json *json, struct text key)
{
    struct new_span *span = &spans->span;
    if (json_is_named(key, "traceId"))
        buffer_set(&span->trace_id, take_string(spans, json));
    else if (json_is_named(key, "spanId"))
        span->key = span_key(spans, take_string(spans, json));
    else if (json_is_named(key, "parentSpanId"))
        span->parent_key = span_key(spans, take_string(spans, json));
    else if (json_is_named(key, "name"))
        buffer_set(&span->name, take_string(spans, json));
    else if (json_is_named(key, "startTimeUnixNano"))
        span->start = json_integer(json_take(json), 0);
    else if (json_is_named(key, "endTimeUnixNano"))
        span->end = json_integer(json_take(json), 0);
    else if (json_is_named(key, "attributes"))
        take_attributes(spans, json, span_add_argument);
    else if (json_is_named(key, "status"))
        read_status(spans, json_take(json));
    else if (json_is_named(key, "events"))
        EACH_ELEMENT (json)
            take_event(spans, json);
    else
        json_take(json);
}

/* False, with nothing kept, unless the span is whole. */
static bool take_span(struct requests *requests, struct json *json)
{
    const char *start = json->at;
    struct text key;
    EACH_MEMBER (json, &key)
        take_member(&requests->spans, json, key);
    if (json->status)
        span_discard(&requests->spans);
    else
        span_end(&requests->spans, requests->host, start);
    return !json->status;
}

/* Nearly all lie whole in the window, and so need not be scanned for their end first. */
static void read_spans(struct requests *requests)
{
    struct json_walk *walk = &requests->walk;
    for (bool is_list = json_walk_open(walk, '['); is_list && json_walk_element(walk);) {
        struct json json = json_over(input_window(walk->input));
        if (json_peek(&json) == '{' && take_span(requests, &json)) {
            walk->input->at = json.at;
            continue;
        }
        struct text text = json_walk_take(walk);
        json = json_over(text);
        if (text.size)
            take_span(requests, &json);
    }
}

static void read_scopes(struct requests *requests)
{
    struct json_walk *walk = &requests->walk;
    for (bool is_list = json_walk_open(walk, '['); is_list && json_walk_element(walk);)
        for (bool is_open = json_walk_open(walk, '{'); is_open && json_walk_key(walk);)
            if (json_walk_is(walk, "spans"))
                read_spans(requests);
            else
                json_walk_skip(walk);
}

static void name_latest_host(struct spans *spans, struct text key, struct text json)
{
    if (text_equal(key, TEXT("service.name")))
        spans_name_host(spans, (uint32_t)spans->hosts.count - 1,
                        json_unquote(json, &spans->scratch));
}

static void read_resource(struct requests *requests)
{
    struct json_walk *walk = &requests->walk;
    requests->host = spans_new_host(&requests->spans);
    for (bool is_open = json_walk_open(walk, '{'); is_open && json_walk_key(walk);) {
        if (json_walk_is(walk, "resource")) {
            struct json attributes = json_over(json_field(json_walk_take(walk), "attributes"));
            take_attributes(&requests->spans, &attributes, name_latest_host);
        } else if (json_walk_is(walk, "scopeSpans") ||
                   json_walk_is(walk, "instrumentationLibrarySpans")) {
            read_scopes(requests);
        } else {
            json_walk_skip(walk);
        }
    }
}

static void read_request(struct requests *requests)
{
    struct json_walk *walk = &requests->walk;
    for (bool is_open = json_walk_open(walk, '{'); is_open && json_walk_key(walk);) {
        if (json_walk_is(walk, "resourceSpans") || json_walk_is(walk, "batches")) {
            for (bool is_list = json_walk_open(walk, '['); is_list && json_walk_element(walk);)
                read_resource(requests);
            continue;
        }
        if (json_walk_is(walk, "result") && walk->depth == 1) {
            read_request(requests);
            continue;
        }
        if (json_walk_is(walk, "resourceLogs") || json_walk_is(walk, "resourceMetrics"))
            notice_byte(requests->spans.trace, input_offset(walk->input, walk->input->at),
                        "batches of logs or metrics skipped");
        json_walk_skip(walk);
    }
}

/* A request starts {"resourceSpans" or the like; what is inside one starts {"resource" at most. */
static bool starts_request(struct text text)
{
    return take_prefix(&text, TEXT("{\"resource")) && is_name_character(first_character(text));
}

/* In JSON lines, a request that is cut or damaged leaves the others whole. */
static void skip_to_request(struct input *input)
{
    while (input_need(input, sizeof "{\"resource") && !starts_request(input_window(input))) {
        const char *brace = memchr(input->at + 1, '{', input_window(input).size - 1);
        input->at = brace ? brace : input->end;
    }
    if (!starts_request(input_window(input)))
        input->at = input->end;
}

static void read_requests(struct requests *requests, struct input *input)
{
    struct json_walk *walk = &requests->walk;
    for (int next; (next = json_walk_peek(walk)) >= 0 && !trace_failed(requests->spans.trace);) {
        if (is_separator((char)next)) {
            input->at++;
            continue;
        }
        int64_t start = input_offset(input, input->at);
        walk->status = next == '{' ? JSON_OK : JSON_BAD;
        walk->depth = 0;
        read_request(requests);
        json_walk_report(walk, requests->spans.trace);
        if (walk->status) {
            input->at += input_offset(input, input->at) == start;
            skip_to_request(input);
        }
    }
}

static void read_otlp(struct input *input, struct trace *trace)
{
    struct requests requests = {.walk = {.input = input, .starts_document = starts_request}};
    spans_open(&requests.spans, input, trace);
    read_requests(&requests, input);
    spans_close(&requests.spans, "OpenTelemetry");
    json_walk_free(&requests.walk);
}

const struct format format_otlp = {.name = "otlp", .recognise = recognise, .read = read_otlp};
