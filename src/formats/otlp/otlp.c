/* OpenTelemetry's traces as JSON: one export request, or one on each line. */
#include "formats/format.h"
#include "formats/json_walk.h"
#include "formats/otlp/reader.h"
#include "formats/scan.h"

#include <ctype.h>

struct requests {
    struct otlp otlp;
    struct json_walk walk;
    struct spool unhosted; /* the spans of one resource, whose service may be named after them */
    int64_t span_count;
};

/* Requests may also be the elements of an array. */
static bool is_separator(char c)
{
    return c && strchr("[], \t\r\n", c);
}

static bool recognise(struct text head)
{
    /* The last is what Grafana Tempo calls the first. */
    static const char *const names[] = {"resourceSpans", "resourceLogs", "resourceMetrics",
                                        "batches"};
    struct text values[COUNT_OF(names)];
    take_while(&head, is_separator);
    json_fields(head, names, values, COUNT_OF(values));
    return values[0].size || values[1].size || values[2].size ||
           text_find(values[3], TEXT("\"spans\""));
}

/* Hex ids come in either case. Those in base64 end in "=", and their case matters. */
static int64_t hash_id(struct otlp *otlp, struct text value, int64_t within)
{
    struct text id = json_string(value, &otlp->scratch);
    if (!id.size || text_equal(id, TEXT("0000000000000000")))
        return 0;
    buffer_set(&otlp->text, id);
    if (!text_ends(id, TEXT("=")))
        for (size_t i = 0; i < id.size; i++)
            otlp->text.data[i] = (char)tolower((unsigned char)id.data[i]);
    return (int64_t)((text_hash(buffer_text(&otlp->text)) + (uint64_t)within) | 1);
}

static void read_span(void *context, struct text text)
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
    struct requests *requests = context;
    struct otlp *otlp = &requests->otlp;
    struct text values[COUNT_OF(names)];
    json_fields(text, names, values, COUNT_OF(names));
    int64_t start = json_integer(values[START], 0), end = json_integer(values[END], 0);
    if (start <= 0 || !is_time(start) || !is_time(end)) {
        notice_byte(otlp->trace, input_offset(requests->walk.input, text.data),
                    "spans without a usable time skipped");
        return;
    }
    int64_t span[SPAN_FIELDS] = {start, -MAX(end, start), hash_id(otlp, values[TRACE_ID], 0)};
    span[SPAN_KEY] = hash_id(otlp, values[ID], span[SPAN_TRACE_KEY]);
    span[SPAN_PARENT_KEY] = hash_id(otlp, values[PARENT_ID], span[SPAN_TRACE_KEY]);
    struct text name = json_string(values[NAME], &otlp->name);
    span[SPAN_FUNCTION] = trace_function(
        otlp->trace, name.size ? mask_name(otlp->masks, name) : TEXT("(no name)"), NO_TEXT, 0);
    span[SPAN_VALUES] = otlp_save_values(
        otlp, &(struct span_values){values[TRACE_ID], values[ATTRIBUTES], values[EVENTS],
                                    values[STATUS], end < start ? CALL_UNFINISHED : 0});
    spool_add(&requests->unhosted, otlp->disk, span, SPAN_FIELDS);
    requests->span_count++;
}

static void read_scopes(struct requests *requests)
{
    struct json_walk *walk = &requests->walk;
    for (bool is_list = json_walk_open(walk, '['); is_list && json_walk_element(walk);)
        for (bool is_open = json_walk_open(walk, '{'); is_open && json_walk_key(walk);)
            if (json_walk_is(walk, "spans"))
                json_walk_each(walk, read_span, requests);
            else
                json_walk_skip(walk);
}

static void give_service(struct requests *requests, uint32_t service)
{
    struct otlp *otlp = &requests->otlp;
    struct spool_reader reader;
    spool_reader_open(&reader, &requests->unhosted, otlp->disk);
    for (const int64_t *record; (record = spool_next(&reader));) {
        int64_t span[SPAN_FIELDS];
        memcpy(span, record, sizeof span);
        span[SPAN_SERVICE] = service;
        sorter_add(&otlp->spans, span);
    }
    spool_reader_close(&reader);
    spool_free(&requests->unhosted, otlp->disk);
}

static void read_resource(struct requests *requests)
{
    struct otlp *otlp = &requests->otlp;
    struct json_walk *walk = &requests->walk;
    uint32_t service = 0;
    for (bool is_open = json_walk_open(walk, '{'); is_open && json_walk_key(walk);) {
        if (json_walk_is(walk, "resource")) {
            struct text attributes = json_field(json_walk_take(walk), "attributes");
            struct text name = otlp_attribute(otlp, attributes, "service.name");
            service = name.size ? intern_add(&otlp->services, name) : 0;
        } else if (json_walk_is(walk, "scopeSpans") ||
                   json_walk_is(walk, "instrumentationLibrarySpans")) {
            read_scopes(requests);
        } else {
            json_walk_skip(walk);
        }
    }
    give_service(requests,
                 service ? service : intern_add(&otlp->services, TEXT("unknown_service")));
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
        if (json_walk_is(walk, "resourceLogs") || json_walk_is(walk, "resourceMetrics"))
            notice_byte(requests->otlp.trace, input_offset(walk->input, walk->input->at),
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
    for (int next; (next = json_walk_peek(walk)) >= 0 && !trace_failed(requests->otlp.trace);) {
        if (is_separator((char)next)) {
            input->at++;
            continue;
        }
        int64_t start = input_offset(input, input->at);
        walk->status = next == '{' ? JSON_OK : JSON_BAD;
        walk->depth = 0;
        read_request(requests);
        json_walk_report(walk, requests->otlp.trace);
        if (walk->status) {
            input->at += input_offset(input, input->at) == start;
            skip_to_request(input);
        }
    }
}

static void read_otlp(struct input *input, struct trace *trace)
{
    struct requests requests = {
        .otlp = {.trace = trace, .masks = input->masks, .disk = trace_scratch(trace)},
        .walk = {.input = input, .starts_document = starts_request}};
    struct otlp *otlp = &requests.otlp;
    sorter_open(&otlp->spans, otlp->disk, SPAN_FIELDS, SPAN_TRACE_KEY, OTLP_SORT_MEMORY);
    read_requests(&requests, input);
    if (!requests.span_count)
        error_set(input->error, "holds no whole OpenTelemetry span");
    else if (requests.span_count >= UINT32_MAX)
        error_set(input->error, "has more spans than the limit of %u", UINT32_MAX - 1);
    trace_clock(trace, CLOCK_KIND_EPOCH, 0);
    if (!failed(input->error))
        otlp_send(otlp);
    sorter_close(&otlp->spans);
    json_walk_free(&requests.walk);
    intern_free(&otlp->services);
    struct buffer *buffers[] = {&otlp->saved, &otlp->arguments, &otlp->value,
                                &otlp->text,  &otlp->name,      &otlp->scratch};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_free(buffers[i]);
}

const struct format format_otlp = {.name = "otlp", .recognise = recognise, .read = read_otlp};
