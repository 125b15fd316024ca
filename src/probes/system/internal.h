/* What the files of this folder share. */
#pragma once

#include "probes/core/internal.h"
#include "probes/system/system.h"

#define SYSTEM_UNPATCHED_NOTICE                                                                \
    "programs without the system events of the C library's own work and of the loader, since " \
    "code "                                                                                    \
    "could not be patched"

/* events.c */

/* While this is not 0, the thread's calls are the probe's own. */
extern PROBE_LOCAL unsigned system_hushed;

/* A library's constructor may run before the probe's. */
static inline bool system_is_recorded(void)
{
    return !system_hushed && !probe_sheltered && (probe.control || probe_attach()) &&
           !(probe.options & RAW_OPTION_NO_SYSTEM) && !(probe.control->state & RAW_STOPPED);
}

/* What making an event needs. */
struct system_work {
    struct probe_thread *thread;
    struct system_draft *draft;
    char *program; /* room for the path of one that is being started */
    struct system_source source;
    uint64_t began;
    int saved_errno, cancel_type;
};

/* False if nothing should be recorded. */
bool work_begin(struct system_work *work);
void work_end(struct system_work *work);
/* Records the draft. It can be amended until the thread's next event, and after that if it is held.
 */
struct raw_system *work_record(struct system_work *work);
struct held_event work_record_held(struct system_work *work);

/* calls.c */

/* Before connect, which may never return. */
void calls_before_connect(const kernel_request request);

/* children.c */

/* An exec has failed, and may be tried with another path. These go before and after its event. */
void children_withdraw_exec(struct system_work *work);
void children_restate_exec(struct system_work *work);
/* Whether the thread is in posix_spawn, which waits for a child that it could not start. */
bool children_are_spawning(void);
