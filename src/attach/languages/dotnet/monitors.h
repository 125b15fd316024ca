/* Who holds the monitor that a thread of .NET waits to enter. No event says, so memory must. */
#pragma once

#include "attach/snapshot.h"

/* Changes the wait of a thread that is blocked in `lock`. It must still have its native frames. */
void monitor_explain_wait(struct target *target, struct snapshot_thread *thread);
