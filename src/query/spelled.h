/* Reading back a value as a probe spelled it, in any language: 'text', [1, 2], {"key" => 3},
 * Order{id: 4}, #<Order @id=5>. JSON reads the same way. A value may have been cut short. */
#pragma once

#include "base/buffer.h"

/* The item with this key or field name; NO_TEXT if there is none. */
struct text spelled_field(struct text value, struct text name);
/* The item at this position, from 1; NO_TEXT if there is none. */
struct text spelled_item(struct text value, int64_t position);
/* Whether it is one string, and if so adds its contents. */
bool spelled_string(struct text value, struct buffer *out);
/* None, nil or null. */
bool spelled_is_nothing(struct text value);
