/* With --wait the recorder adopts orphans. A daemon may ask whether init has, so it is told so. */
#include "probes/core/process.h"

#include <unistd.h>

PROBE_EXPORT pid_t getppid(void)
{
    pid_t parent = NEXT(getppid)();
    bool is_adopted = probe.options & RAW_OPTION_WAITS && parent == probe.control->recorder_pid &&
                      probe.pid != probe.control->program_pid;
    return is_adopted ? 1 : parent;
}
