/* A JSON scanner that builds nothing and keeps numbers as written. It serves traces, where cJSON is
 * too slow and would round times; formats/json_walk.h slides it over a file. It lets pass what real
 * producers write: a trailing comma, NaN and Infinity, and raw control codes in strings. */
#pragma once

#include "base/buffer.h"

enum {
    JSON_MAX_NESTING = 500
};

#define JSON_TOO_DEEP_MESSAGE "JSON nests deeper than the limit of %d"

enum json_status {
    JSON_OK,
    JSON_CUT, /* the text ended first */
    JSON_BAD,
    JSON_TOO_DEEP,
};

/* Once `status` is not JSON_OK, `at` is at the fault and nothing more is read. */
struct json {
    const char *at, *end;
    enum json_status status;
};

static inline struct json json_over(struct text text)
{
    return (struct json){text.data, text.size ? text.data + text.size : text.data, JSON_OK};
}

/* Skips white space and gives the next byte without taking it; 0 at the end or after a fault. */
static inline char json_peek(struct json *json)
{
    if (json->status)
        return 0;
    for (; json->at < json->end; json->at++)
        if (*json->at > ' ' || (*json->at != ' ' && (*json->at < '\t' || *json->at > '\r')))
            return *json->at;
    json->status = JSON_CUT;
    return 0;
}

/* Takes the opening bracket of an object or array, or sets the status. */
bool json_open(struct json *json, char bracket);
/* Takes the next key, still escaped, and its colon. False at the closing brace, which it takes. */
bool json_next_key(struct json *json, struct text *key);
/* Whether the array has another element. Takes the closing bracket if not. */
bool json_next_element(struct json *json);
/* Takes one value of any kind and gives it as written; empty after a fault. */
struct text json_take(struct json *json);

/* The rest work on a value that json_take gave. */

/* An object's member, or empty. */
struct text json_member(struct text object, struct text key);
/* A string's contents, and any other value as it is. Uses `scratch` if there are escapes. */
struct text json_unquote(struct text value, struct buffer *scratch);
/* The same for the inside of a string, such as a key. */
struct text json_unescape(struct text escaped, struct buffer *scratch);
/* Adds the value as strict JSON on one line, in valid UTF-8 with nothing unprintable. */
void json_add_strict(struct buffer *out, struct text value);

/* These also take text that is cut or damaged, and give what comes before the fault. */

bool json_is_named_so(struct text key, const char *name);
/* Whether a key is `name`, in camelCase or snake_case. Most are told by their first letter. */
static inline bool json_is_named(struct text key, const char *name)
{
    return (!key.size || *key.data == '_' || (*key.data | 0x20) == (*name | 0x20)) &&
           json_is_named_so(key, name);
}

/* Finds the members with these names. Others are left empty. Gives the scanner
 * as it stopped, so that `.status` says whether the object was whole. */
struct json json_fields(struct text object, const char *const *names, struct text *values,
                        size_t count);
struct text json_field(struct text object, const char *name);

/* for (struct json list = json_list(array); json_list_next(&list, &element);) */
struct json json_list(struct text array);
bool json_list_next(struct json *list, struct text *element);

/* A number, in quotes or not, times 10^scale. */
bool json_decimal(struct text value, int scale, int64_t *number);
int64_t json_integer(struct text value, int64_t otherwise);
/* Empty for anything but a string. */
struct text json_string(struct text value, struct buffer *scratch);

/* Adds any text as a JSON string, in the same way. */
void json_add_string(struct buffer *out, struct text text);
/* Adds the fewest digits that give the number back; a string for what is not finite. */
void json_add_double(struct buffer *out, double value);
bool json_is_number(struct text text);

static inline bool json_is(struct text value, char first)
{
    return value.size && value.data[0] == first;
}
