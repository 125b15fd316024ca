/* --vars for interpreters whose frames can be read. A runtime reports these events of each frame
 * whose variables are recorded, between probe_begin and probe_end. */
#pragma once

#include "probes/runtimes/shared/variables/scope.h"

enum entrance {
    ENTRANCE_STARTS = 1,    /* otherwise the frame is resumed, or is first seen now */
    ENTRANCE_ARGUMENTS = 2, /* its parameters have just been given to probe_argument */
    ENTRANCE_INSIDE = 4     /* it has no call of its own, as a block may not */
};

/* After probe_enter. */
void shadow_enter(struct probe_thread *thread, const struct scope *scope, long line,
                  unsigned entrance);
/* Before probe_hit. */
void shadow_line(struct probe_thread *thread, const struct scope *scope, long line);
/* Around a call that the frame makes itself, of code that may have shadows: before that is entered,
 * and after it is left. */
void shadow_calling(struct probe_thread *thread, const struct scope *scope);
void shadow_called(struct probe_thread *thread, const struct scope *scope);
/* An exception has cut its statement short, or its stores are in doubt for another reason. */
void shadow_raised(struct probe_thread *thread, const struct scope *scope);
/* Before probe_leave, however the frame is left. The result may be ABSENT. */
void shadow_leave(struct probe_thread *thread, const struct scope *scope, script_value result);
/* The same for the innermost call's frame, once it has run to its end with no event and is gone.
 * `remains` has no layout, and no variable can be read from it that has a slot. */
void shadow_left(struct probe_thread *thread, struct scope remains);
