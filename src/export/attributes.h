/* JSON values as OpenTelemetry's attributes. */
#pragma once

#include "base/buffer.h"

/* Each adds to the elements of a list of KeyValue, which is empty or ends in "[" at first. */

/* `json` is strict. */
void attribute_add(struct buffer *list, struct text key, struct text json);
void attribute_add_text(struct buffer *list, const char *key, struct text text);
/* One for each member of a strict JSON object, which may be empty text. */
void attributes_add(struct buffer *list, struct text object);

/* The comma before an element of any such list. */
void list_separate(struct buffer *list);
