/* OpenTelemetry's traces as protocol buffers: export requests one after another, bare or each after
 * its length in four bytes, as the collector's file exporter writes them. The numbers of the fields
 * are those of trace.proto and common.proto. */
#include "formats/format.h"
#include "formats/protobuf.h"
#include "formats/scan.h"
#include "formats/spans/spans.h"

#include <endian.h>

enum {
    REQUEST_RESOURCE_SPANS = 1,
    RESOURCE_SPANS_RESOURCE = 1,
    RESOURCE_SPANS_SCOPES = 2,
    RESOURCE_SPANS_LIBRARIES = 1000, /* the older name and number of the same */
    RESOURCE_ATTRIBUTES = 1,
    SCOPE_SPANS = 2,
    SPAN_TRACE_ID = 1,
    SPAN_ID = 2,
    SPAN_PARENT_ID = 4,
    SPAN_NAME = 5,
    SPAN_START_TIME = 7,
    SPAN_END_TIME = 8,
    SPAN_ATTRIBUTES = 9,
    SPAN_EVENTS = 11,
    SPAN_STATUS = 15,
    EVENT_TIME = 1,
    EVENT_NAME = 2,
    EVENT_ATTRIBUTES = 3,
    STATUS_MESSAGE = 2,
    STATUS_CODE = 3,
    CODE_ERROR = 2,
    PAIR_KEY = 1,
    PAIR_VALUE = 2,
    TRACE_ID_SIZE = 16,
    FRAME_SIZE = 4,
    MAX_NESTING = 16
};

enum any_value {
    ANY_STRING = 1,
    ANY_BOOL,
    ANY_INTEGER,
    ANY_DOUBLE,
    ANY_ARRAY,
    ANY_PAIRS,
    ANY_BYTES
};

static bool is_scopes(const struct field *field)
{
    return field->number == RESOURCE_SPANS_SCOPES || field->number == RESOURCE_SPANS_LIBRARIES;
}

/* Whether the first span of the first resource starts with a trace's id. */
static bool is_request(struct text head)
{
    struct field resource, scope, span, id;
    if (!field_take_partly(&head, &resource) || resource.number != REQUEST_RESOURCE_SPANS)
        return false;
    while (field_take_partly(&resource.bytes, &scope))
        while (is_scopes(&scope) && field_take_partly(&scope.bytes, &span))
            if (span.number == SCOPE_SPANS)
                return field_take(&span.bytes, &id) && id.number == SPAN_TRACE_ID &&
                       id.bytes.size == TRACE_ID_SIZE;
    return false;
}

static bool recognise(struct text head)
{
    return is_request(head) || is_request(text_after(head, FRAME_SIZE));
}

static void add_hex(struct buffer *out, struct text bytes)
{
    for (size_t i = 0; i < 2 * bytes.size; i++)
        buffer_add_char(
            out, "0123456789abcdef"[(unsigned char)bytes.data[i / 2] >> (i % 2 ? 0 : 4) & 15]);
}

static void add_any(struct buffer *out, struct text any, int depth);

static void add_items(struct buffer *out, struct text list, bool has_keys, int depth)
{
    struct field item, pair[PAIR_VALUE + 1];
    buffer_add_char(out, has_keys ? '{' : '[');
    for (size_t count = 0; field_take(&list, &item); count++) {
        buffer_repeat(out, ',', count > 0);
        if (has_keys) {
            message_fields(item.bytes, pair, COUNT_OF(pair));
            json_add_string(out, pair[PAIR_KEY].bytes);
            buffer_add_char(out, ':');
        }
        add_any(out, has_keys ? pair[PAIR_VALUE].bytes : item.bytes, depth + 1);
    }
    buffer_add_char(out, has_keys ? '}' : ']');
}

static void add_any(struct buffer *out, struct text any, int depth)
{
    struct field field;
    switch (depth < MAX_NESTING && field_take(&any, &field) ? field.number : 0) {
    case ANY_STRING:
        json_add_string(out, field.bytes);
        break;
    case ANY_BOOL:
        buffer_add(out, field.value ? TEXT("true") : TEXT("false"));
        break;
    case ANY_INTEGER:
        add_decimal(out, (int64_t)field.value, 0);
        break;
    case ANY_DOUBLE:
        json_add_double(out, as_double(field.value));
        break;
    case ANY_ARRAY:
    case ANY_PAIRS:
        add_items(out, field.bytes, field.number == ANY_PAIRS, depth);
        break;
    case ANY_BYTES:
        buffer_add_char(out, '"');
        add_hex(out, field.bytes);
        buffer_add_char(out, '"');
        break;
    default:
        buffer_add(out, TEXT("null"));
    }
}

/* Gives the value as JSON, until the next. */
static struct text read_pair(struct spans *spans, struct text message, struct text *key)
{
    struct field pair[PAIR_VALUE + 1];
    message_fields(message, pair, COUNT_OF(pair));
    *key = pair[PAIR_KEY].bytes;
    spans->value.size = 0;
    add_any(&spans->value, pair[PAIR_VALUE].bytes, 0);
    return buffer_text(&spans->value);
}

static void read_event(struct spans *spans, struct text message)
{
    struct text key;
    for (struct field field; field_take(&message, &field);) {
        if (field.number == EVENT_TIME) {
            spans->event.time = (int64_t)field.value;
        } else if (field.number == EVENT_NAME) {
            buffer_set(&spans->event.name, field.bytes);
        } else if (field.number == EVENT_ATTRIBUTES) {
            struct text json = read_pair(spans, field.bytes, &key);
            span_add_event_field(spans, key, json_unquote(json, &spans->scratch));
        }
    }
    span_end_event(spans);
}

static int64_t key_of(struct spans *spans, struct text id)
{
    spans->scratch.size = 0;
    add_hex(&spans->scratch, id);
    return span_key(spans, buffer_text(&spans->scratch));
}

static void read_span_field(struct spans *spans, const struct field *field)
{
    struct new_span *span = &spans->span;
    struct field status[STATUS_CODE + 1];
    struct text key, json;
    switch (field->number) {
    case SPAN_TRACE_ID:
        add_hex(&span->trace_id, field->bytes);
        break;
    case SPAN_ID:
    case SPAN_PARENT_ID:
        *(field->number == SPAN_ID ? &span->key : &span->parent_key) = key_of(spans, field->bytes);
        break;
    case SPAN_NAME:
        buffer_set(&span->name, field->bytes);
        break;
    case SPAN_START_TIME:
    case SPAN_END_TIME:
        *(field->number == SPAN_START_TIME ? &span->start : &span->end) = (int64_t)field->value;
        break;
    case SPAN_ATTRIBUTES:
        json = read_pair(spans, field->bytes, &key);
        span_add_argument(spans, key, json);
        break;
    case SPAN_EVENTS:
        read_event(spans, field->bytes);
        break;
    case SPAN_STATUS:
        message_fields(field->bytes, status, COUNT_OF(status));
        span->has_failed = status[STATUS_CODE].value == CODE_ERROR;
        buffer_set(&span->status_message, status[STATUS_MESSAGE].bytes);
        break;
    default:
        break;
    }
}

static void read_scope(struct spans *spans, struct text message, uint32_t host)
{
    for (struct field span, field; field_take(&message, &span);) {
        if (span.number != SCOPE_SPANS)
            continue;
        if (!message_is_whole(span.bytes)) {
            notice_byte(spans->trace, input_offset(spans->input, span.bytes.data),
                        "damaged spans skipped");
            continue;
        }
        for (struct text rest = span.bytes; field_take(&rest, &field);)
            read_span_field(spans, &field);
        span_end(spans, host, span.bytes.data ? span.bytes.data : spans->input->at);
    }
}

static void read_resource(struct spans *spans, struct text message)
{
    uint32_t host = spans_new_host(spans);
    struct text key;
    for (struct field field, attribute; field_take_partly(&message, &field);) {
        if (is_scopes(&field))
            read_scope(spans, field.bytes, host);
        while (field.number == RESOURCE_SPANS_RESOURCE && field_take(&field.bytes, &attribute)) {
            struct text json = read_pair(spans, attribute.bytes, &key);
            if (attribute.number == RESOURCE_ATTRIBUTES && text_equal(key, TEXT("service.name")))
                spans_name_host(spans, host, json_unquote(json, &spans->scratch));
        }
    }
}

/* Moves past a frame's length, and gives the offset at which the frame ends. */
static int64_t take_frame(struct input *input)
{
    uint32_t size;
    if (!input_need(input, sizeof size))
        return INT64_MAX;
    memcpy(&size, input->at, sizeof size);
    input->at += sizeof size;
    return input_offset(input, input->at) + be32toh(size);
}

static void read_otlp(struct input *input, struct trace *trace)
{
    struct spans spans;
    struct field field = {0};
    int64_t frame_end = is_request(input_window(input)) ? INT64_MAX : 0;
    spans_open(&spans, input, trace);
    while (!trace_failed(trace)) {
        if (input_offset(input, input->at) >= frame_end)
            frame_end = take_frame(input);
        else if (!field_read(input, &field))
            break;
        else if (field.number == REQUEST_RESOURCE_SPANS)
            read_resource(&spans, field.bytes);
    }
    struct text rest = input_window(input);
    if (rest.size && input_allows(input, field_is_too_long(&field) ? field.value : 0))
        notice_byte(trace, input_offset(input, input->at), "files cut short or damaged");
    if (input->ended && field_take_partly(&rest, &field) && field.number == REQUEST_RESOURCE_SPANS)
        read_resource(&spans, field.bytes);
    spans_close(&spans, "OpenTelemetry");
}

const struct format format_otlp_protobuf = {
    .name = "otlp-protobuf", .recognise = recognise, .read = read_otlp};
