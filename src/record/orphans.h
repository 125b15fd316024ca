/* For --wait, the recorder adopts each descendant whose parent ends, as init otherwise would. So
 * some descendant runs for just as long as it has a child that is not its own. */
#pragma once

#include "base/memory.h"
#include "record/recording.h"

struct orphans {
    ARRAY(pid_t) own; /* children that are not the program's descendants */
    bool adopts;
};

/* Before the program is started. */
void orphans_adopt(struct orphans *orphans);
/* A child that is started after that, and that is someone else's to wait for. */
void orphans_leave(struct orphans *orphans, pid_t child);
/* Whether some child has ended. This is quick, and the next is not. */
bool orphans_may_have_ended(void);
/* Notes how each that has ended did, and gives how many are left. The watcher is none of them. */
size_t orphans_reap(struct orphans *orphans, const struct recording *recording, pid_t watcher);
void orphans_release(struct orphans *orphans);

/* Takes the terminal from the job's process group, as the shell would once the program has ended,
 * so that Ctrl-C spares a daemon that stayed in that group. `child` lends its id to the new one. */
void orphans_shield(pid_t child);
