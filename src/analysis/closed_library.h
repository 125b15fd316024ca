/* A program whose work is all done inside one call of a library leaves a trace that says little. */
#pragma once

#include "query/call.h"

/* Adds advice on what to include, if most output fell to one such call; gives whether it did. */
bool add_include_advice(struct buffer *advice, struct db *db);
