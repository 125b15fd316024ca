/* How to get names and lines for native frames that have none. */
#pragma once

#include "query/call.h"

/* Adds a sentence, and gives true, if the frame is in a file that had no debug information. */
bool add_debug_advice(struct buffer *advice, struct db *db, const struct call *frame);
