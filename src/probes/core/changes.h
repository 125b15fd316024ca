/* --vars. A runtime looks at a call's variables as each statement ends, and reports those that
 * changed, before the next probe_hit or the probe_leave. See trace_change for the meanings. */
#pragma once

#include "base/text.h"
#include "probes/core/value_text.h"

struct change {
    enum variable_kind kind;
    unsigned flags;     /* of enum change_flag */
    uint32_t statement; /* that made it, as for probe_hit; or 0 */
    struct text name, through;
    uint64_t owner, identity; /* numbers that the process never gives to another object; or 0 */
};

/* Whether the innermost call's changes would be kept now. Ask before spelling anything, and only
 * for a function that filter_variables chose. */
bool probe_wants_changes(struct probe_thread *thread);

/* With no value, the variable was deleted or its kind has none. This masks by name too. */
void probe_change(struct probe_thread *thread, const struct change *change,
                  const struct value_text *value);
/* Right after probe_enter, for a variable whose value probe_argument was just given by that name.
 */
void probe_change_to_argument(struct probe_thread *thread, const struct change *change);

/* So many bytes after those of the running stack's `shadows` that are used, which may move. They
 * are freed with the stack. NULL if there is no memory. */
void *probe_shadow_room(struct probe_thread *thread, size_t size);
