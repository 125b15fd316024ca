/* Attributes as arguments, and span events as lines of output. */
#include "trace/values.h"
#include "formats/otlp/reader.h"

enum {
    MAX_NESTING = 16
};

static bool next_attribute(struct json *list, struct text *key, struct text *value)
{
    static const char *const names[] = {"key", "value"};
    struct text attribute, values[COUNT_OF(names)];
    while (document_next(list, &attribute)) {
        if (!document_fields(attribute, names, values, COUNT_OF(names)).status &&
            json_is(values[0], '"')) {
            *key = values[0];
            *value = values[1];
            return true;
        }
    }
    return false;
}

/* An AnyValue is an object whose one member says its type, as in {"intValue": "7"}. */
static void add_value(struct buffer *out, struct text any, int depth)
{
    struct json json = json_over(any);
    struct text type = NO_TEXT, key, item;
    json_open(&json, '{');
    struct text value = json_next_key(&json, &type) ? json_take(&json) : NO_TEXT;
    bool is_array = text_starts(type, TEXT("array"));
    if (!value.size || depth == MAX_NESTING) {
        buffer_add(out, TEXT("null"));
    } else if (is_array || text_starts(type, TEXT("kvlist"))) {
        struct json list = document_list(document_field(value, "values"));
        buffer_add_char(out, is_array ? '[' : '{');
        for (int i = 0; is_array ? document_next(&list, &item) : next_attribute(&list, &key, &item);
             i++) {
            buffer_add(out, i ? TEXT(",") : NO_TEXT);
            if (!is_array) {
                json_add_strict(out, key);
                buffer_add_char(out, ':');
            }
            add_value(out, item, depth + 1);
        }
        buffer_add_char(out, is_array ? ']' : '}');
    } else if (text_starts(type, TEXT("int")) && json_is(value, '"')) {
        value_add(out, (struct text){value.data + 1, value.size - 2});
    } else {
        json_add_strict(out, value);
    }
}

static struct text plain_value(struct otlp *otlp, struct text any)
{
    otlp->value.size = 0;
    add_value(&otlp->value, any, 0);
    return json_unquote(buffer_text(&otlp->value), &otlp->scratch);
}

struct text otlp_attribute(struct otlp *otlp, struct text attributes, const char *key)
{
    struct text name, value;
    for (struct json list = document_list(attributes); next_attribute(&list, &name, &value);)
        if (text_equal(json_unquote(name, &otlp->name), text_of(key)))
            return plain_value(otlp, value);
    return NO_TEXT;
}

static struct text arguments_of(struct otlp *otlp, const struct span *span)
{
    struct text key, value;
    otlp->arguments.size = 0;
    for (struct json list = document_list(span->attributes); next_attribute(&list, &key, &value);) {
        otlp->value.size = 0;
        add_value(&otlp->value, value, 0);
        argument_add_json(&otlp->arguments, json_unquote(key, &otlp->name),
                          buffer_text(&otlp->value));
    }
    /* A span is drawn under its parent, on a lane that may be another service's. */
    if (span->parent && otlp->spans.items[span->parent - 1].service != span->service)
        argument_add(&otlp->arguments, TEXT("service.name"),
                     intern_text(&otlp->services, span->service));
    if (!span->parent && json_is(span->trace_id, '"')) {
        otlp->value.size = 0;
        json_add_strict(&otlp->value, span->trace_id);
        argument_add_json(&otlp->arguments, TEXT("trace_id"), buffer_text(&otlp->value));
    }
    return buffer_text(&otlp->arguments);
}

enum {
    EVENT_NAME,
    EVENT_TIME,
    EVENT_ATTRIBUTES,
    EVENT_FIELDS
};

static bool next_event(struct json *list, struct text *fields)
{
    static const char *const names[] = {"name", "timeUnixNano", "attributes"};
    struct text event;
    if (!document_next(list, &event))
        return false;
    document_fields(event, names, fields, EVENT_FIELDS);
    return true;
}

static bool is_exception(const struct text *event)
{
    return text_equal(event[EVENT_NAME], TEXT("\"exception\""));
}

/* "Type: message" for a span whose status is an error. */
static struct text error_of(struct otlp *otlp, const struct span *span)
{
    struct text code = document_field(span->status, "code"), event[EVENT_FIELDS], thrown = NO_TEXT;
    if (!text_equal(code, TEXT("2")) && !text_find(code, TEXT("ERROR")))
        return NO_TEXT;
    for (struct json list = document_list(span->events); next_event(&list, event);)
        thrown = is_exception(event) ? event[EVENT_ATTRIBUTES] : thrown;
    buffer_set(&otlp->text, otlp_attribute(otlp, thrown, "exception.type"));
    if (!otlp->text.size)
        buffer_set(&otlp->text, TEXT("Error"));
    struct text message = otlp_attribute(otlp, thrown, "exception.message");
    if (!message.size)
        message = document_string(document_field(span->status, "message"), &otlp->scratch);
    if (message.size)
        buffer_printf(&otlp->text, ": %.*s", TEXT_ARGS(message));
    return buffer_text(&otlp->text);
}

static void write_event(struct otlp *otlp, uint32_t lane, uint32_t depth, const struct span *span,
                        const struct text *event)
{
    struct buffer *line = &otlp->text;
    struct text key, value;
    buffer_set(line, document_string(event[EVENT_NAME], &otlp->name));
    for (struct json list = document_list(event[EVENT_ATTRIBUTES]);
         next_attribute(&list, &key, &value);) {
        buffer_printf(line, " %.*s=", (int)key.size - 2, key.data + 1);
        buffer_add(line, plain_value(otlp, value));
    }
    if (!text_ends(buffer_text(line), TEXT("\n")))
        buffer_add_char(line, '\n');
    int64_t time = document_integer(event[EVENT_TIME], span->start);
    trace_write(otlp->trace, lane, MAX(MIN(time, span->end), span->start),
                &(struct written){.stream = is_exception(event) ? STREAM_STDERR : STREAM_STDOUT,
                                  .bytes = buffer_text(line),
                                  .depth = depth});
}

void otlp_enter(struct otlp *otlp, uint32_t lane, uint32_t depth, const struct span *span)
{
    struct details details = {.arguments = arguments_of(otlp, span),
                              .exception = error_of(otlp, span),
                              .flags = span->is_unfinished ? CALL_UNFINISHED : 0,
                              .covered_elsewhere = span->covered_elsewhere};
    struct text event[EVENT_FIELDS];
    trace_enter(otlp->trace, lane, span->start, span->function, &details);
    for (struct json list = document_list(span->events); next_event(&list, event);)
        write_event(otlp, lane, depth, span, event);
}
