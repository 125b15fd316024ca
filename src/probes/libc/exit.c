#include "probes/console/console.h"
#include "probes/signals/signals.h"
#include "probes/system/system.h"

#include <stdlib.h>
#include <unistd.h>

/* The thread stays open: stdio is flushed after this. */
__attribute__((destructor)) static void at_exit(void)
{
    signals_before_exit();
    system_before_end();
    console_mark_time();
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

PROBE_EXPORT void _exit(int status)
{
    signals_before_exit();
    system_before_end();
    console_mark_time();
    NEXT(_exit)(status);
    __builtin_unreachable();
}

PROBE_EXPORT void _Exit(int status)
{
    _exit(status);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
