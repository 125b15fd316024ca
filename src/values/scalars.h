/* Writes numbers and strings as C does, for values that were recorded as bytes. */
#pragma once

#include "base/buffer.h"

typedef unsigned __int128 uint128;

void format_integer(struct buffer *value, uint128 number, bool is_signed);
/* In few digits, but enough to give the same number again in a type of that size. */
void format_real(struct buffer *value, long double number, size_t size);
/* With escapes, and cut where a probe would cut it. */
void format_quoted(struct buffer *value, const unsigned char *text, size_t size, char quote);
