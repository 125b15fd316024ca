/* What is left of a statement or a path without the values that differ each time. */
#pragma once

#include "base/buffer.h"

/* Literals and placeholders become ?, lists of them one ?, and comments and extra spaces go. */
void add_statement_shape(struct buffer *out, struct text statement);
/* Without its query, and with {id} for each segment that is a number, a UUID or a digest. */
void add_route(struct buffer *out, struct text path);
