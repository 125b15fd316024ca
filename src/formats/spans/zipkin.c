/* Zipkin's JSON, version 2: a list of spans, a list of such lists, or either on each line. */
#include "formats/format.h"
#include "formats/json_walk.h"
#include "formats/scan.h"
#include "formats/spans/spans.h"

static bool is_opening(char c)
{
    return c && strchr("[ \t\r\n", c);
}

static bool recognise(struct text head)
{
    static const char *const names[] = {"traceId", "id", "timestamp", "localEndpoint",
                                        "binaryAnnotations"};
    struct text values[COUNT_OF(names)];
    take_while(&head, is_opening);
    json_fields(head, names, values, COUNT_OF(names));
    return json_is(values[0], '"') && json_is(values[1], '"') && !values[4].size &&
           (json_is_number(values[2]) || values[3].size);
}

static void read_tags(struct spans *spans, struct text tags)
{
    struct json json = json_over(tags);
    struct text key;
    for (json_open(&json, '{'); json_next_key(&json, &key);) {
        struct text value = json_take(&json);
        spans->value.size = 0;
        if (text_equal(key, TEXT("error"))) {
            struct text message = json_unquote(value, &spans->scratch);
            spans->span.has_failed = true;
            buffer_set(&spans->span.status_message,
                       text_equal(message, TEXT("true")) ? NO_TEXT : message);
        } else if (value.size) {
            json_add_strict(&spans->value, value);
            span_add_argument(spans, json_unescape(key, &spans->key), buffer_text(&spans->value));
        }
    }
}

static int64_t on_service(int64_t key, struct text service)
{
    return key ? (int64_t)((uint64_t)key * 31 + text_hash(service)) | 1 : 0;
}

/* A server may share the id of its client's span. It is then that span's child, and the parent of
 * those on its own service that name the id. */
static void set_ids(struct spans *spans, struct text id, struct text parent, bool is_shared,
                    struct text service)
{
    struct new_span *span = &spans->span;
    span->key = span_key(spans, json_string(id, &spans->scratch));
    span->parent_key = span_key(spans, json_string(parent, &spans->scratch));
    span->nearer_key = is_shared ? span->key : on_service(span->parent_key, service);
    if (is_shared)
        span->key = on_service(span->key, service);
}

static void read_span(struct spans *spans, struct text text)
{
    enum {
        TRACE_ID,
        ID,
        PARENT_ID,
        SHARED,
        NAME,
        START,
        DURATION,
        TAGS,
        ANNOTATIONS,
        ENDPOINT,
        FIELDS
    };
    static const char *const names[FIELDS] = {"traceId",     "id",           "parentId", "shared",
                                              "name",        "timestamp",    "duration", "tags",
                                              "annotations", "localEndpoint"};
    struct new_span *span = &spans->span;
    struct text values[FIELDS], annotation;
    json_fields(text, names, values, FIELDS);
    buffer_set(&span->trace_id, json_string(values[TRACE_ID], &spans->scratch));
    buffer_set(&span->name, json_string(values[NAME], &spans->scratch));
    span->start = json_microseconds(values[START]);
    span->end = values[DURATION].size ? span->start + json_microseconds(values[DURATION]) : 0;
    read_tags(spans, values[TAGS]);
    for (struct json list = json_list(values[ANNOTATIONS]); json_list_next(&list, &annotation);
         span_end_event(spans)) {
        spans->event.time = json_microseconds(json_field(annotation, "timestamp"));
        buffer_set(&spans->event.name,
                   json_string(json_field(annotation, "value"), &spans->scratch));
    }
    struct text service = json_string(json_field(values[ENDPOINT], "serviceName"), &spans->key);
    set_ids(spans, values[ID], values[PARENT_ID], text_equal(values[SHARED], TEXT("true")),
            service);
    span_end(spans, spans_host_named(spans, service), text.data);
}

static void read_zipkin(struct input *input, struct trace *trace)
{
    struct json_walk walk = {.input = input};
    struct spans spans;
    int64_t depth = 0;
    spans_open(&spans, input, trace);
    for (int next;
         !walk.status && (next = json_walk_peek_item(&walk)) >= 0 && !trace_failed(trace);) {
        depth += (next == '[') - (next == ']');
        if (json_walk_accept(&walk, '[') || json_walk_accept(&walk, ']'))
            continue;
        struct text span = json_walk_take(&walk);
        if (span.size)
            read_span(&spans, span);
    }
    if (depth > 0 && !walk.status)
        walk.status = JSON_CUT;
    json_walk_report(&walk, trace);
    spans_close(&spans, "Zipkin");
    json_walk_free(&walk);
}

const struct format format_zipkin = {.name = "zipkin", .recognise = recognise, .read = read_zipkin};
