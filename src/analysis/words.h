/* The words and numbers in a value's spelling, a line of output or a line of source. */
#pragma once

#include "base/words.h"

/* The first word or number, with its sign, at or after byte `from` of a line; else NO_TEXT. */
struct text next_word_or_number(struct text line, size_t from);
/* `save` for `shop.Order.save`, `Order#save` and `shop::Order::save(int)`. */
struct text short_name(const char *name);
/* The value of a decimal or 0x number that is all of the text. It may have a sign. */
bool read_number(struct text text, long double *value);

/* Whether one could be a slip of the fingers for the other. */
bool is_near(struct text a, struct text b);

/* What a probe adds to an async method's name for each stretch in which it runs or waits. */
#define RUNNING_SUFFIX " (running)"
#define AWAITING_SUFFIX " (awaiting)"
