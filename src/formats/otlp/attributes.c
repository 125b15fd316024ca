/* Attributes as arguments, and span events as lines of output. */
#include "formats/otlp/reader.h"
#include "formats/scan.h"
#include "values/stored.h"

enum {
    MAX_NESTING = 16
};

static bool next_attribute(struct json *list, struct text *key, struct text *value)
{
    static const char *const names[] = {"key", "value"};
    struct text attribute, values[COUNT_OF(names)];
    while (json_list_next(list, &attribute)) {
        if (!json_fields(attribute, names, values, COUNT_OF(names)).status &&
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
        struct json list = json_list(json_field(value, "values"));
        buffer_add_char(out, is_array ? '[' : '{');
        for (int i = 0;
             is_array ? json_list_next(&list, &item) : next_attribute(&list, &key, &item); i++) {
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
    for (struct json list = json_list(attributes); next_attribute(&list, &name, &value);)
        if (text_equal(json_unquote(name, &otlp->name), text_of(key)))
            return plain_value(otlp, value);
    return NO_TEXT;
}

/* tracetui's own export says these in attributes. */
static unsigned flag_named(struct text key)
{
    return text_equal(key, TEXT("\"tracetui.unfinished\""))  ? CALL_UNFINISHED
           : text_equal(key, TEXT("\"tracetui.untimed\""))   ? CALL_UNTIMED
           : text_equal(key, TEXT("\"tracetui.continued\"")) ? CALL_UNCOUNTED | CALL_CONTINUED
                                                             : 0;
}

static struct text arguments_of(struct otlp *otlp, struct text attributes, unsigned *flags)
{
    struct text key, value;
    otlp->arguments.size = 0;
    for (struct json list = json_list(attributes); next_attribute(&list, &key, &value);) {
        *flags |= flag_named(key);
        if (flag_named(key))
            continue;
        otlp->value.size = 0;
        add_value(&otlp->value, value, 0);
        argument_add_json(&otlp->arguments, json_unquote(key, &otlp->name),
                          buffer_text(&otlp->value));
    }
    return mask_json(otlp->masks, buffer_text(&otlp->arguments));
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
    if (!json_list_next(list, &event))
        return false;
    json_fields(event, names, fields, EVENT_FIELDS);
    return true;
}

static bool is_exception(const struct text *event)
{
    return text_equal(event[EVENT_NAME], TEXT("\"exception\""));
}

/* "Type: message" for a span whose status is an error. */
static struct text error_of(struct otlp *otlp, const struct span_values *span)
{
    struct text code = json_field(span->status, "code"), event[EVENT_FIELDS], thrown = NO_TEXT;
    if (!text_equal(code, TEXT("2")) && !text_find(code, TEXT("ERROR")))
        return NO_TEXT;
    for (struct json list = json_list(span->events); next_event(&list, event);)
        thrown = is_exception(event) ? event[EVENT_ATTRIBUTES] : thrown;
    buffer_set(&otlp->text, otlp_attribute(otlp, thrown, "exception.type"));
    if (!otlp->text.size)
        buffer_set(&otlp->text, TEXT("Error"));
    struct text message = otlp_attribute(otlp, thrown, "exception.message");
    if (!message.size)
        message = json_string(json_field(span->status, "message"), &otlp->scratch);
    if (message.size)
        buffer_printf(&otlp->text, ": %.*s", TEXT_ARGS(message));
    return mask_text(otlp->masks, buffer_text(&otlp->text));
}

/* Gives the stream that the event's line, left in `text`, belongs to. */
static uint32_t spell_event(struct otlp *otlp, const struct text *event)
{
    struct buffer *line = &otlp->text;
    struct text key, value;
    uint32_t stream = is_exception(event) ? STREAM_STDERR : STREAM_STDOUT;
    buffer_set(line, json_string(event[EVENT_NAME], &otlp->name));
    for (struct json list = json_list(event[EVENT_ATTRIBUTES]);
         next_attribute(&list, &key, &value);) {
        if (text_equal(key, TEXT("\"log.iostream\""))) {
            stream = text_equal(plain_value(otlp, value), TEXT("stderr")) ? STREAM_STDERR
                                                                          : STREAM_STDOUT;
            continue;
        }
        if (text_equal(key, TEXT("\"log.file.path\"")) && plain_value(otlp, value).size) {
            stream = trace_stream(otlp->trace, plain_value(otlp, value));
            continue;
        }
        key = json_unquote(key, &otlp->name);
        buffer_printf(line, " %.*s=", TEXT_ARGS(key));
        buffer_add(line, mask_property(otlp->masks, key, plain_value(otlp, value)));
    }
    if (!text_ends(buffer_text(line), TEXT("\n")))
        buffer_add_char(line, '\n');
    return stream;
}

/* On disk a span's values are their size, then these: the arguments with the flags, the error, the
 * trace's id, and each event's line with its time. */
struct item {
    int64_t number;
    uint32_t stream, size;
};

static void add_item(struct otlp *otlp, int64_t number, uint32_t stream, struct text text)
{
    struct item item = {number, stream, (uint32_t)text.size};
    buffer_add(&otlp->saved, (struct text){(const char *)&item, sizeof item});
    buffer_add(&otlp->saved, text);
}

static struct text take_item(struct text *saved, struct item *item)
{
    *item = (struct item){0};
    if (saved->size)
        memcpy(item, take_bytes(saved, sizeof *item).data, sizeof *item);
    return take_bytes(saved, item->size);
}

int64_t otlp_save_values(struct otlp *otlp, const struct span_values *values)
{
    unsigned flags = values->flags;
    struct text arguments = arguments_of(otlp, values->attributes, &flags), event[EVENT_FIELDS];
    otlp->saved.size = 0;
    add_item(otlp, flags, 0, arguments);
    add_item(otlp, 0, 0, error_of(otlp, values));
    add_item(otlp, 0, 0, json_string(values->trace_id, &otlp->name));
    for (struct json list = json_list(values->events); next_event(&list, event);) {
        uint32_t stream = spell_event(otlp, event);
        add_item(otlp, json_integer(event[EVENT_TIME], 0), stream, buffer_text(&otlp->text));
    }
    int64_t place = scratch_append(otlp->disk, &otlp->saved.size, sizeof otlp->saved.size);
    scratch_append(otlp->disk, otlp->saved.data, otlp->saved.size);
    return place;
}

static struct text load_values(struct otlp *otlp, int64_t place)
{
    size_t size;
    scratch_read(otlp->disk, place, &size, sizeof size);
    otlp->saved.size = 0;
    scratch_read(otlp->disk, place + (int64_t)sizeof size, buffer_room(&otlp->saved, size), size);
    return (struct text){otlp->saved.data, trace_failed(otlp->trace) ? 0 : size};
}

static void add_string(struct otlp *otlp, struct text name, struct text string)
{
    otlp->value.size = 0;
    json_add_string(&otlp->value, string);
    argument_add_json(&otlp->arguments, name, buffer_text(&otlp->value));
}

void otlp_enter(struct otlp *otlp, const struct placed_span *span)
{
    struct text saved = load_values(otlp, span->values);
    struct item item;
    buffer_set(&otlp->arguments, take_item(&saved, &item));
    struct details details = {.flags = item.number, .covered_elsewhere = span->covered_elsewhere};
    details.exception = take_item(&saved, &item);
    struct text trace_id = take_item(&saved, &item);
    /* A span is drawn under its parent, on a lane that may be another service's. */
    if (span->other_service.size)
        add_string(otlp, TEXT("service.name"), span->other_service);
    if (span->is_root && trace_id.size)
        add_string(otlp, TEXT("trace_id"), trace_id);
    details.arguments = buffer_text(&otlp->arguments);
    trace_enter(otlp->trace, span->lane, span->start, span->function, &details);
    while (saved.size) {
        struct text line = take_item(&saved, &item);
        trace_write(otlp->trace, span->lane, MAX(MIN(item.number, span->end), span->start),
                    &(struct written){.stream = item.stream, .bytes = line, .depth = span->depth});
    }
}
