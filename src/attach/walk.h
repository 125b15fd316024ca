/* Unwinds the stack of a thread that stands still. */
#pragma once

#include "attach/machine.h"
#include "attach/snapshot.h"

/* Replaces the thread's frames by native ones with no names, and says why if they are cut. Only the
 * stack pointer and the instruction need be known. False if all the registers would give a surer
 * or a longer answer. */
bool walk_stack(struct target *target, const struct registers *registers,
                struct snapshot_thread *thread);
/* Does beforehand what would keep a stopped thread waiting. */
void walk_prepare(struct target *target);
