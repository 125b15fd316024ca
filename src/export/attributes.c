#include "export/attributes.h"

#include "base/json.h"
#include "base/units.h"

#include <math.h>
#include <stdlib.h>

/* Protobuf's parsers limit nesting, so deeper values go as their JSON text. */
enum {
    DEEPEST_VALUE = 8
};

static void add_any(struct buffer *out, struct text json, int depth);

void list_separate(struct buffer *list)
{
    if (list->size && list->data[list->size - 1] != '[')
        buffer_add_char(list, ',');
}

static void add_pair(struct buffer *list, struct text key, struct text json, int depth)
{
    list_separate(list);
    buffer_add(list, TEXT("{\"key\":"));
    json_add_string(list, key);
    buffer_add(list, TEXT(",\"value\":"));
    add_any(list, json, depth);
    buffer_add_char(list, '}');
}

static void add_members(struct buffer *list, struct text object, int depth)
{
    struct buffer scratch = {0};
    struct json json = json_over(object);
    struct text key;
    for (json_open(&json, '{'); json_next_key(&json, &key);)
        add_pair(list, json_unescape(key, &scratch), json_take(&json), depth);
    buffer_free(&scratch);
}

/* An integer past 64 bits would lose digits as one. */
static bool is_double(struct text number)
{
    char *copy = text_copy(number);
    bool fits = json_is_number(number) && strpbrk(copy, ".eE") && isfinite(strtod(copy, NULL));
    free(copy);
    return fits;
}

static void add_any(struct buffer *out, struct text json, int depth)
{
    int64_t integer;
    buffer_add_char(out, '{');
    if (json_is(json, '"')) {
        buffer_add(out, TEXT("\"stringValue\":"));
        buffer_add(out, json);
    } else if (json_is(json, 't') || json_is(json, 'f')) {
        buffer_printf(out, "\"boolValue\":%.*s", TEXT_ARGS(json));
    } else if (json_is(json, '{') && depth < DEEPEST_VALUE) {
        buffer_add(out, TEXT("\"kvlistValue\":{\"values\":["));
        add_members(out, json, depth + 1);
        buffer_add(out, TEXT("]}"));
    } else if (json_is(json, '[') && depth < DEEPEST_VALUE) {
        struct json list = json_over(json);
        buffer_add(out, TEXT("\"arrayValue\":{\"values\":["));
        for (json_open(&list, '['); json_next_element(&list);) {
            list_separate(out);
            add_any(out, json_take(&list), depth + 1);
        }
        buffer_add(out, TEXT("]}"));
    } else if (is_double(json)) {
        buffer_printf(out, "\"doubleValue\":%.*s", TEXT_ARGS(json));
    } else if (parse_integer(json, &integer)) {
        buffer_printf(out, "\"intValue\":\"%lld\"", (long long)integer);
    } else if (!json_is(json, 'n')) {
        buffer_add(out, TEXT("\"stringValue\":"));
        json_add_string(out, json);
    }
    buffer_add_char(out, '}');
}

void attribute_add(struct buffer *list, struct text key, struct text json)
{
    add_pair(list, key, json, 0);
}

void attribute_add_text(struct buffer *list, const char *key, struct text text)
{
    list_separate(list);
    buffer_printf(list, "{\"key\":\"%s\",\"value\":{\"stringValue\":", key);
    json_add_string(list, text);
    buffer_add(list, TEXT("}}"));
}

void attributes_add(struct buffer *list, struct text object)
{
    add_members(list, object, 0);
}
