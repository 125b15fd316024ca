/* Interned strings, and debug annotations as JSON. */
#include "formats/perfetto/reader.h"

#include "base/json.h"
#include "values/stored.h"

#include <math.h>

enum {
    ENTRY_ID = 1,
    ENTRY_STRING = 2,
    LOCATION_FILE = 2,
    LOCATION_FUNCTION = 3,
    LOCATION_LINE = 4,

    ANNOTATION_NAME_ID = 1,
    ANNOTATION_BOOL = 2,
    ANNOTATION_UNSIGNED = 3,
    ANNOTATION_SIGNED = 4,
    ANNOTATION_DOUBLE = 5,
    ANNOTATION_STRING = 6,
    ANNOTATION_POINTER = 7,
    ANNOTATION_NESTED = 8,
    ANNOTATION_JSON = 9,
    ANNOTATION_NAME = 10,
    ANNOTATION_MEMBER = 11,
    ANNOTATION_ELEMENT = 12,
    ANNOTATION_STRING_ID = 17,

    NESTED_TYPE = 1,
    NESTED_KEY = 2,
    NESTED_MEMBER = 3,
    NESTED_ELEMENT = 4,
    NESTED_SIGNED = 5,
    NESTED_DOUBLE = 6,
    NESTED_BOOL = 7,
    NESTED_STRING = 8,
    NESTED_TYPE_OBJECT = 1,

    MAX_NESTING = 32
};

static uint64_t interned_key(uint64_t kind, uint64_t id)
{
    return id << 5 ^ id >> 59 ^ kind;
}

void perfetto_read_interned(struct perfetto *perfetto, struct sequence *sequence, struct text data)
{
    struct field entry, fields[ENTRY_STRING + 1];
    while (field_take(&data, &entry)) {
        if ((entry.number > INTERNED_SOURCE_LOCATION && entry.number != INTERNED_LOG_BODY &&
             entry.number != INTERNED_ANNOTATION_STRING) ||
            !message_fields(entry.bytes, fields, COUNT_OF(fields)))
            continue;
        int64_t *number =
            map_at(&sequence->interned, interned_key(entry.number, fields[ENTRY_ID].value));
        sequence->edition = *number ? ++perfetto->editions : sequence->edition;
        *number = intern_add(&sequence->strings, entry.number == INTERNED_SOURCE_LOCATION
                                                     ? entry.bytes
                                                     : fields[ENTRY_STRING].bytes);
    }
}

struct text perfetto_interned(const struct sequence *sequence, enum interned_kind kind, uint64_t id)
{
    int64_t number = map_get(&sequence->interned, interned_key(kind, id));
    return number ? intern_text(&sequence->strings, (uint32_t)number) : NO_TEXT;
}

uint32_t perfetto_interned_function(struct perfetto *perfetto, struct sequence *sequence,
                                    uint64_t id)
{
    int64_t number = map_get(&sequence->interned, interned_key(INTERNED_EVENT_NAME, id));
    struct text name = number ? intern_text(&sequence->strings, (uint32_t)number) : NO_TEXT;
    if (!name.size)
        return 0;
    int64_t *function = map_at(&sequence->functions, (uint64_t)number);
    if (!*function)
        *function = trace_function(perfetto->trace, mask_name(perfetto->masks, name), NO_TEXT, 0);
    return (uint32_t)*function;
}

static void add_json(struct buffer *out, struct text text)
{
    struct json json = json_over(text);
    struct text value = json_take(&json);
    if (value.size)
        json_add_strict(out, value);
    else
        json_add_string(out, text);
}

/* Opens the list that starts at `start`, or adds a comma to it. */
static void open_item(struct buffer *out, size_t start, bool is_member)
{
    buffer_add_char(out, (char)(out->size > start ? ',' : is_member ? '{' : '['));
}

static bool take_numbered(struct text *message, uint64_t number, struct field *field)
{
    while (field_take(message, field))
        if (field->number == number)
            return true;
    return false;
}

static void add_nested(struct buffer *out, struct text message, int depth)
{
    struct field fields[NESTED_STRING + 1], item, key;
    message_fields(message, fields, COUNT_OF(fields));
    if (fields[NESTED_TYPE].value && depth < MAX_NESTING) {
        bool is_object = fields[NESTED_TYPE].value == NESTED_TYPE_OBJECT;
        struct text keys = message;
        size_t start = out->size;
        while (take_numbered(&message, is_object ? NESTED_MEMBER : NESTED_ELEMENT, &item)) {
            open_item(out, start, is_object);
            if (is_object) {
                json_add_string(out, take_numbered(&keys, NESTED_KEY, &key) ? key.bytes : NO_TEXT);
                buffer_add_char(out, ':');
            }
            add_nested(out, item.bytes, depth + 1);
        }
        if (out->size == start)
            open_item(out, start, is_object);
        buffer_add_char(out, is_object ? '}' : ']');
    } else if (fields[NESTED_SIGNED].number) {
        add_decimal(out, (int64_t)fields[NESTED_SIGNED].value, 0);
    } else if (fields[NESTED_DOUBLE].number) {
        json_add_double(out, as_double(fields[NESTED_DOUBLE].value));
    } else if (fields[NESTED_BOOL].number) {
        buffer_add(out, fields[NESTED_BOOL].value ? TEXT("true") : TEXT("false"));
    } else {
        json_add_string(out, fields[NESTED_STRING].bytes);
    }
}

static struct text annotation_name(const struct sequence *sequence, struct text annotation)
{
    struct field fields[ANNOTATION_NAME + 1];
    message_fields(annotation, fields, COUNT_OF(fields));
    return fields[ANNOTATION_NAME].number ? fields[ANNOTATION_NAME].bytes
                                          : perfetto_interned(sequence, INTERNED_ANNOTATION_NAME,
                                                              fields[ANNOTATION_NAME_ID].value);
}

static bool add_single(struct perfetto *perfetto, const struct sequence *sequence,
                       const struct field *field)
{
    struct buffer *out = &perfetto->value;
    if (field->number == ANNOTATION_BOOL)
        buffer_add(out, field->value ? TEXT("true") : TEXT("false"));
    else if (field->number == ANNOTATION_UNSIGNED && field->value > INT64_MAX)
        buffer_printf(out, "%llu", (unsigned long long)field->value);
    else if (field->number == ANNOTATION_SIGNED || field->number == ANNOTATION_UNSIGNED)
        add_decimal(out, (int64_t)field->value, 0);
    else if (field->number == ANNOTATION_DOUBLE)
        json_add_double(out, as_double(field->value));
    else if (field->number == ANNOTATION_STRING)
        json_add_string(out, field->bytes);
    else if (field->number == ANNOTATION_POINTER)
        buffer_printf(out, "\"0x%llx\"", (unsigned long long)field->value);
    else if (field->number == ANNOTATION_NESTED)
        add_nested(out, field->bytes, 0);
    else if (field->number == ANNOTATION_JSON)
        add_json(out, field->bytes);
    else if (field->number == ANNOTATION_STRING_ID)
        json_add_string(out, perfetto_interned(sequence, INTERNED_ANNOTATION_STRING, field->value));
    else
        return false;
    return true;
}

static void add_value(struct perfetto *perfetto, const struct sequence *sequence,
                      struct text annotation, int depth)
{
    struct buffer *out = &perfetto->value;
    size_t start = out->size;
    uint64_t list = 0;
    for (struct field field; field_take(&annotation, &field) && out->size < MAX_EVENT_SIZE;) {
        if (!list && add_single(perfetto, sequence, &field))
            return;
        bool is_item = field.number == ANNOTATION_MEMBER || field.number == ANNOTATION_ELEMENT;
        if (!is_item || (list && list != field.number) || depth == MAX_NESTING)
            continue;
        list = field.number;
        open_item(out, start, list == ANNOTATION_MEMBER);
        if (list == ANNOTATION_MEMBER) {
            json_add_string(out, annotation_name(sequence, field.bytes));
            buffer_add_char(out, ':');
        }
        add_value(perfetto, sequence, field.bytes, depth + 1);
    }
    buffer_add(out, !list ? TEXT("null") : list == ANNOTATION_MEMBER ? TEXT("}") : TEXT("]"));
}

void perfetto_add_annotation(struct perfetto *perfetto, const struct sequence *sequence,
                             struct text annotation)
{
    perfetto->value.size = 0;
    add_value(perfetto, sequence, annotation, 0);
    argument_add_json(&perfetto->arguments, annotation_name(sequence, annotation),
                      buffer_text(&perfetto->value));
}

void perfetto_add_location(struct perfetto *perfetto, struct text name, struct text location)
{
    struct field fields[LOCATION_LINE + 1];
    struct buffer *out = &perfetto->value;
    if (!location.size || !message_fields(location, fields, COUNT_OF(fields)))
        return;
    buffer_set(out, fields[LOCATION_FUNCTION].bytes);
    buffer_add(out, out->size ? TEXT(" at ") : NO_TEXT);
    buffer_add(out, fields[LOCATION_FILE].bytes);
    if (fields[LOCATION_LINE].value)
        buffer_printf(out, ":%llu", (unsigned long long)fields[LOCATION_LINE].value);
    argument_add(&perfetto->arguments, name, buffer_text(out));
}
