/* Builds the JSON that carries a call's arguments and result. */
#pragma once

#include "base/buffer.h"

/* Adds a value as its own language spells it ('text', None, O_RDONLY, -3.5): a JSON number if it
 * reads as one, else a string. */
void value_add(struct buffer *json, struct text spelling);

/* Adds a member to the object in `arguments`, which starts out empty and is whole after each call.
 * The first takes a spelling, as value_add does; the second takes JSON. */
void argument_add(struct buffer *arguments, struct text name, struct text spelling);
void argument_add_json(struct buffer *arguments, struct text name, struct text json);
