/* Finds where a value, or a part of one, is missing. */
#pragma once

#include "values/bounds.h"
#include "values/value.h"

/* The size of a mark such as <masked> that starts the text, and its kind; otherwise 0. */
size_t mark_size(struct text text, enum value_kind *kind);
/* The kind of a value with no quotes or brackets: a mark such as `… 9 more`, or a scalar.
 * `closer` is that of the group around it, or 0. */
enum value_kind kind_of_word(struct text text, char closer);
/* The mark at the end of a spelling that was cut short, or NULL. Any text may end with dots, so
 * they count only where a tracer would cut, or where a quote or bracket is left open. */
const char *final_cut(struct text text, bool is_open);
/* A quick test of a spelling, or of JSON that holds some. If it is false, none has a gap. */
bool may_have_gap(struct text text);
