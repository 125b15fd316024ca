/* Where a run came to its end. */
#pragma once

#include "query/call.h"

/* From a call that ended by an exception, to the innermost that the exception came out of. */
void descend_to_raiser(struct db *db, struct call *call);
/* The call that raised the exception which ended the run. False if none did. */
bool fatal_raiser(struct db *db, const struct scope *scope, struct call *call);
/* Where a thread stood when it was looked at: one in a deadlock, if so asked, or else for choice
 * one that was running. False if there is none. */
bool looked_frame(struct db *db, const struct scope *scope, bool in_deadlock, struct call *call);
/* The frame that tells most of how the run ended: that of a crash, a deadlock or a fatal signal, or
 * the raiser. False if there is none. */
bool ending_frame(struct db *db, const struct scope *scope, struct call *call);
