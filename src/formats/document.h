/* For formats that refer back and forth, and so are read whole. A JSON document that is cut or
 * damaged gives what comes before the fault. */
#pragma once

#include "base/json.h"
#include "base/memory.h"
#include "formats/reading.h"

enum {
    MAX_DOCUMENT_SIZE = 1 << 30
};

/* False, with the input's error set, past MAX_DOCUMENT_SIZE. Free the buffer either way. */
bool document_read(struct input *input, struct buffer *document);
/* Counts a fault of `json`, which scans `document`, if it has one. */
void document_notice(struct trace *trace, struct text document, const struct json *json);
/* Like json_take, but after a fault gives the start of an object or array. */
struct text document_take(struct json *json);

/* Finds the members with these names, in camelCase or snake_case. Others are left empty. Gives the
 * scanner as it stopped, so that `.status` says whether the object was whole. */
struct json document_fields(struct text object, const char *const *names, struct text *values,
                            size_t count);
struct text document_field(struct text object, const char *name);

/* for (struct json list = document_list(array); document_next(&list, &element);) */
struct json document_list(struct text array);
bool document_next(struct json *list, struct text *element);

/* A number, in quotes or not, times 10^scale. */
bool document_decimal(struct text value, int scale, int64_t *number);
int64_t document_integer(struct text value, int64_t otherwise);
/* Empty for anything but a string. */
struct text document_string(struct text value, struct buffer *scratch);
