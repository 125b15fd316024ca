/* For processors whose stacks the probe cannot walk. */
#include "probes/unwind/unwind.h"

void unwind_moment(struct probe_thread *thread)
{
    (void)thread;
}
