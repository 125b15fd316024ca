/* OpenTelemetry's traces as JSON: one export request, or one on each line. */
#include "formats/format.h"
#include "formats/otlp/reader.h"
#include "formats/scan.h"

#include <ctype.h>

/* The second is what Grafana Tempo calls the first. */
static const char *const request_names[] = {"resourceSpans", "batches", "resourceLogs",
                                            "resourceMetrics"};

/* Requests may also be the elements of an array. */
static bool is_separator(char c)
{
    return c && strchr("[], \t\r\n", c);
}

static bool recognise(struct text head)
{
    struct text values[COUNT_OF(request_names)];
    take_while(&head, is_separator);
    document_fields(head, request_names, values, COUNT_OF(values));
    return values[0].size || values[2].size || values[3].size ||
           text_find(values[1], TEXT("\"spans\""));
}

static void notice(struct otlp *otlp, struct text place, const char *kind)
{
    notice_byte(otlp->trace, place.data - otlp->document.data, kind);
}

/* Hex ids come in either case. Those in base64 end in "=", and their case matters. */
static void add_id(struct otlp *otlp, struct text value)
{
    struct text id = document_string(value, &otlp->scratch);
    bool is_hex = !text_ends(id, TEXT("="));
    for (size_t i = 0; i < id.size; i++)
        buffer_add_char(&otlp->text,
                        (char)(is_hex ? tolower((unsigned char)id.data[i]) : id.data[i]));
}

static uint32_t key_of(struct otlp *otlp, struct text trace_id, struct text span_id)
{
    if (!json_is(span_id, '"') || span_id.size == 2 ||
        text_equal(span_id, TEXT("\"0000000000000000\"")))
        return 0;
    otlp->text.size = 0;
    add_id(otlp, trace_id);
    add_id(otlp, span_id);
    return intern_add(&otlp->keys, buffer_text(&otlp->text));
}

static void read_span(struct otlp *otlp, struct text text, uint32_t service)
{
    enum {
        TRACE_ID,
        ID,
        PARENT_ID,
        NAME,
        START,
        END,
        ATTRIBUTES,
        EVENTS,
        STATUS
    };
    static const char *const names[] = {
        "traceId",         "spanId",     "parentSpanId", "name",  "startTimeUnixNano",
        "endTimeUnixNano", "attributes", "events",       "status"};
    struct text values[COUNT_OF(names)];
    if (document_fields(text, names, values, COUNT_OF(names)).status)
        return; /* the document's fault is counted */
    struct span span = {.start = document_integer(values[START], 0),
                        .end = document_integer(values[END], 0),
                        .trace_id = values[TRACE_ID],
                        .attributes = values[ATTRIBUTES],
                        .events = values[EVENTS],
                        .status = values[STATUS],
                        .service = service};
    if (span.start <= 0 || !is_time(span.start) || !is_time(span.end)) {
        notice(otlp, text, "spans without a usable time skipped");
        return;
    }
    span.is_unfinished = span.end < span.start;
    span.end = MAX(span.end, span.start);
    span.key = key_of(otlp, values[TRACE_ID], values[ID]);
    span.parent_key = key_of(otlp, values[TRACE_ID], values[PARENT_ID]);
    struct text name = document_string(values[NAME], &otlp->name);
    span.function = trace_function(otlp->trace, name.size ? name : TEXT("(no name)"), NO_TEXT, 0);
    *ARRAY_ADD(otlp->spans) = span;
}

static void read_resource(struct otlp *otlp, struct text text)
{
    static const char *const names[] = {"resource", "scopeSpans", "instrumentationLibrarySpans"};
    struct text values[COUNT_OF(names)], scope, span;
    document_fields(text, names, values, COUNT_OF(names));
    struct text name =
        otlp_attribute(otlp, document_field(values[0], "attributes"), "service.name");
    uint32_t service = intern_add(&otlp->services, name.size ? name : TEXT("unknown_service"));
    for (struct json scopes = document_list(values[values[1].size ? 1 : 2]);
         document_next(&scopes, &scope);)
        for (struct json spans = document_list(document_field(scope, "spans"));
             document_next(&spans, &span);)
            read_span(otlp, span, service);
}

/* Gives what follows the request, which after damage is nothing. */
static struct text read_request(struct otlp *otlp, struct text rest)
{
    struct text values[COUNT_OF(request_names)], resource;
    struct json json = document_fields(rest, request_names, values, COUNT_OF(values));
    for (struct json list = document_list(values[values[0].size ? 0 : 1]);
         document_next(&list, &resource);)
        read_resource(otlp, resource);
    if (values[2].size || values[3].size)
        notice(otlp, rest, "batches of logs or metrics skipped");
    document_notice(otlp->trace, otlp->document, &json);
    return json.status ? NO_TEXT : text_from(rest, json.at);
}

static void read_otlp(struct input *input, struct trace *trace)
{
    struct otlp otlp = {.trace = trace};
    struct buffer document = {0};
    bool is_read = document_read(input, &document);
    otlp.document = buffer_text(&document);
    bool is_in_lines = text_find(otlp.document, TEXT("\n{\"resourceS")) ||
                       text_find(otlp.document, TEXT("\n{\"resource_s"));
    for (struct text rest = otlp.document; is_read && rest.size;) {
        /* In JSON lines, a request that was cut must not run on into the next. */
        const char *next = is_in_lines ? text_find(rest, TEXT("\n{\"resource")) : NULL;
        struct text part = take_bytes(&rest, next ? (size_t)(next + 1 - rest.data) : rest.size);
        for (take_while(&part, is_separator); part.size; take_while(&part, is_separator))
            part = read_request(&otlp, part);
    }
    if (!otlp.spans.count)
        error_set(input->error, "holds no whole OpenTelemetry span");
    trace_clock(trace, CLOCK_KIND_EPOCH, 0);
    otlp_send(&otlp);
    free(otlp.spans.items);
    intern_free(&otlp.keys);
    intern_free(&otlp.services);
    struct buffer *buffers[] = {&document,  &otlp.arguments, &otlp.value,
                                &otlp.text, &otlp.name,      &otlp.scratch};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_free(buffers[i]);
}

const struct format format_otlp = {.name = "otlp", .recognise = recognise, .read = read_otlp};
