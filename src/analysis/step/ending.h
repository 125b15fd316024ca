/* Where a run came to its end. */
#pragma once

#include "query/call.h"

/* The call that raised the exception which ended the run. False if none did. */
bool fatal_raiser(struct db *db, const struct scope *scope, struct call *call);
