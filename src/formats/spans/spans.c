/* A span's attributes become arguments, its status an exception, and its events lines of output. */
#include "formats/spans/spans.h"

#include "base/word.h"
#include "formats/scan.h"
#include "values/stored.h"

#include <ctype.h>

void spans_open(struct spans *spans, struct input *input, struct trace *trace)
{
    *spans = (struct spans){.trace = trace, .input = input, .disk = trace_scratch(trace)};
    sorter_open(&spans->sorted, spans->disk, SPAN_FIELDS, SPAN_TRACE_KEY, SPANS_SORT_MEMORY);
}

uint32_t spans_new_host(struct spans *spans)
{
    *ARRAY_ADD(spans->hosts) = 0;
    return (uint32_t)spans->hosts.count - 1;
}

void spans_name_host(struct spans *spans, uint32_t host, struct text service)
{
    spans->hosts.items[host] =
        intern_add(&spans->services, service.size ? service : TEXT("unknown_service"));
}

uint32_t spans_host_named(struct spans *spans, struct text service)
{
    int64_t *known = map_at(&spans->named_hosts, intern_add(&spans->services, service));
    if (!*known) {
        *known = spans_new_host(spans) + INT64_C(1);
        spans_name_host(spans, (uint32_t)*known - 1, service);
    }
    return (uint32_t)*known - 1;
}

/* Hex ids come in either case, and some lack their leading zeros. Those in base64 end in "=". */
int64_t span_key(struct spans *spans, struct text id)
{
    bool is_hex = !text_ends(id, TEXT("="));
    while (is_hex && take_prefix(&id, TEXT("0")))
        continue;
    if (!id.size)
        return 0;
    const char *capital = id.data, *end = id.data + id.size;
    SKIP_UNTIL(capital, end, c, (c >= 'A') & (c <= 'Z'));
    if (is_hex && capital < end) {
        buffer_set(&spans->text, id);
        for (size_t i = 0; i < id.size; i++)
            spans->text.data[i] = (char)tolower((unsigned char)id.data[i]);
        id = buffer_text(&spans->text);
    }
    return (int64_t)(text_hash(id) | 1);
}

/* tracetui's own export says these in attributes. */
static unsigned flag_named(struct text key)
{
    return !take_prefix(&key, TEXT("tracetui.")) ? 0
           : text_equal(key, TEXT("unfinished")) ? CALL_UNFINISHED
           : text_equal(key, TEXT("untimed"))    ? CALL_UNTIMED
           : text_equal(key, TEXT("continued"))  ? CALL_UNCOUNTED | CALL_CONTINUED
                                                 : 0;
}

void span_add_argument(struct spans *spans, struct text key, struct text json)
{
    spans->span.flags |= flag_named(key);
    if (!flag_named(key))
        argument_add_json(&spans->span.arguments, key, json);
}

void span_add_event_field(struct spans *spans, struct text key, struct text value)
{
    struct span_event *event = &spans->event;
    if (text_equal(key, TEXT("log.iostream"))) {
        event->stream = text_equal(value, TEXT("stderr")) ? STREAM_STDERR : STREAM_STDOUT;
        return;
    }
    if (text_equal(key, TEXT("log.file.path")) && value.size) {
        event->stream = trace_stream(spans->trace, value);
        return;
    }
    if (text_equal(key, TEXT("exception.type")))
        buffer_set(&event->exception_type, value);
    else if (text_equal(key, TEXT("exception.message")))
        buffer_set(&event->exception_message, value);
    buffer_add_char(&event->fields, ' ');
    buffer_add(&event->fields, key);
    buffer_add_char(&event->fields, '=');
    buffer_add(&event->fields, mask_property(spans->input->masks, key, value));
}

/* On disk a span's values are their size, then these: the arguments with the flags, the error, the
 * trace's id, and each event's line with its time. */
struct item {
    int64_t number;
    uint32_t stream, size;
};

static void add_item(struct buffer *saved, int64_t number, uint32_t stream, struct text text)
{
    struct item item = {number, stream, (uint32_t)text.size};
    buffer_add(saved, (struct text){(const char *)&item, sizeof item});
    buffer_add(saved, text);
}

static struct text take_item(struct text *saved, struct item *item)
{
    *item = (struct item){0};
    if (saved->size)
        memcpy(item, take_bytes(saved, sizeof *item).data, sizeof *item);
    return take_bytes(saved, item->size);
}

void span_end_event(struct spans *spans)
{
    struct span_event *event = &spans->event;
    struct buffer *line = &event->name;
    if (text_equal(buffer_text(line), TEXT("exception"))) {
        event->stream = event->stream ? event->stream : STREAM_STDERR;
        buffer_set(&spans->span.exception_type, buffer_text(&event->exception_type));
        buffer_set(&spans->span.exception_message, buffer_text(&event->exception_message));
    }
    buffer_add(line, text_after(buffer_text(&event->fields), !line->size));
    if (!text_ends(buffer_text(line), TEXT("\n")))
        buffer_add_char(line, '\n');
    add_item(&spans->span.lines, event->time, MAX(event->stream, STREAM_STDOUT), buffer_text(line));
    line->size = event->fields.size = event->exception_type.size = event->exception_message.size =
        0;
    event->time = event->stream = 0;
}

/* "Type: message" for a span whose status is an error. */
static struct text error_of(struct spans *spans)
{
    struct new_span *span = &spans->span;
    struct text message = buffer_text(span->exception_message.size ? &span->exception_message
                                                                   : &span->status_message);
    if (!span->has_failed)
        return NO_TEXT;
    buffer_set(&spans->text,
               span->exception_type.size ? buffer_text(&span->exception_type) : TEXT("Error"));
    if (message.size)
        buffer_printf(&spans->text, ": %.*s", TEXT_ARGS(message));
    return mask_text(spans->input->masks, buffer_text(&spans->text));
}

static int64_t save_values(struct spans *spans)
{
    struct new_span *span = &spans->span;
    struct buffer *saved = &spans->saved;
    saved->size = 0;
    add_item(saved, span->flags | (span->end < span->start ? CALL_UNFINISHED : 0), 0,
             mask_json(spans->input->masks, buffer_text(&span->arguments)));
    add_item(saved, 0, 0, error_of(spans));
    add_item(saved, 0, 0, buffer_text(&span->trace_id));
    buffer_add(saved, buffer_text(&span->lines));
    int64_t place = scratch_append(spans->disk, &saved->size, sizeof saved->size);
    scratch_append(spans->disk, saved->data, saved->size);
    return place;
}

static int64_t key_in_trace(int64_t key, int64_t trace_key)
{
    return key ? (int64_t)(((uint64_t)key + (uint64_t)trace_key) | 1) : 0;
}

static void keep_span(struct spans *spans, uint32_t host)
{
    struct new_span *span = &spans->span;
    int64_t trace_key = span_key(spans, buffer_text(&span->trace_id));
    struct text name = span->name.size ? mask_name(spans->input->masks, buffer_text(&span->name))
                                       : TEXT("(no name)");
    int64_t record[SPAN_FIELDS] = {[SPAN_START] = span->start,
                                   [SPAN_MINUS_END] = -MAX(span->end, span->start),
                                   [SPAN_TRACE_KEY] = trace_key,
                                   [SPAN_KEY] = key_in_trace(span->key, trace_key),
                                   [SPAN_PARENT_KEY] = key_in_trace(span->parent_key, trace_key),
                                   [SPAN_NEARER_KEY] = key_in_trace(span->nearer_key, trace_key),
                                   [SPAN_FUNCTION] = trace_function(spans->trace, name, NO_TEXT, 0),
                                   [SPAN_HOST] = host};
    record[SPAN_VALUES] = save_values(spans);
    sorter_add(&spans->sorted, record);
    spans->count++;
}

#define SPAN_BUFFERS(span)                                                                    \
    &(span).trace_id, &(span).name, &(span).arguments, &(span).lines, &(span).exception_type, \
        &(span).exception_message, &(span).status_message

void span_end(struct spans *spans, uint32_t host, const char *place)
{
    struct new_span *span = &spans->span;
    if (span->start > 0 && is_time(span->start) && is_time(span->end))
        keep_span(spans, host);
    else
        notice_byte(spans->trace, input_offset(spans->input, place),
                    "spans without a usable time skipped");
    span_discard(spans);
}

void span_discard(struct spans *spans)
{
    struct new_span *span = &spans->span;
    struct buffer *buffers[] = {SPAN_BUFFERS(*span)};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffers[i]->size = 0;
    span->start = span->end = span->key = span->parent_key = span->nearer_key = 0;
    span->flags = span->has_failed = 0;
}

static struct text load_values(struct spans *spans, int64_t place)
{
    size_t size;
    scratch_read(spans->disk, place, &size, sizeof size);
    spans->saved.size = 0;
    scratch_read(spans->disk, place + (int64_t)sizeof size, buffer_room(&spans->saved, size), size);
    return (struct text){spans->saved.data, trace_failed(spans->trace) ? 0 : size};
}

static void add_string(struct spans *spans, struct text name, struct text string)
{
    spans->value.size = 0;
    json_add_string(&spans->value, string);
    argument_add_json(&spans->text, name, buffer_text(&spans->value));
}

void spans_enter(struct spans *spans, const struct placed_span *span)
{
    struct text saved = load_values(spans, span->values);
    struct item item;
    buffer_set(&spans->text, take_item(&saved, &item));
    struct details details = {.flags = item.number, .covered_elsewhere = span->covered_elsewhere};
    details.exception = take_item(&saved, &item);
    struct text trace_id = take_item(&saved, &item);
    /* A span is drawn under its parent, on a lane that may be another service's. */
    if (span->other_service.size)
        add_string(spans, TEXT("service.name"), span->other_service);
    if (span->is_root && trace_id.size)
        add_string(spans, TEXT("trace_id"), trace_id);
    details.arguments = buffer_text(&spans->text);
    trace_enter(spans->trace, span->lane, span->start, span->function, &details);
    while (saved.size) {
        struct text line = take_item(&saved, &item);
        trace_write(spans->trace, span->lane, MAX(MIN(item.number, span->end), span->start),
                    &(struct written){.stream = item.stream, .bytes = line, .depth = span->depth});
    }
}

void spans_close(struct spans *spans, const char *producer)
{
    if (!spans->count)
        error_set(spans->input->error, "holds no whole %s span", producer);
    else if (spans->count >= UINT32_MAX)
        error_set(spans->input->error, "has more spans than the limit of %u", UINT32_MAX - 1);
    for (uint32_t host = 0; host < spans->hosts.count; host++)
        if (!spans->hosts.items[host])
            spans_name_host(spans, host, NO_TEXT);
    trace_clock(spans->trace, CLOCK_KIND_EPOCH, 0);
    if (!failed(spans->input->error))
        spans_lay_out(spans);
    sorter_close(&spans->sorted);
    intern_free(&spans->services);
    free(spans->hosts.items);
    map_free(&spans->named_hosts);
    struct span_event *event = &spans->event;
    struct buffer *buffers[] = {SPAN_BUFFERS(spans->span),
                                &event->name,
                                &event->fields,
                                &event->exception_type,
                                &event->exception_message,
                                &spans->saved,
                                &spans->text,
                                &spans->key,
                                &spans->value,
                                &spans->scratch};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_free(buffers[i]);
}
