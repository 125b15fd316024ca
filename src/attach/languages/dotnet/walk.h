/* Walks the managed frames of a thread that stands still, with no help from the runtime. */
#pragma once

#include "attach/languages/dotnet/methods.h"

/* Replaces the thread's native frames, if it is in managed code. False if some code is new. */
bool managed_walk(struct methods *methods, struct target *target, struct snapshot_thread *thread);
