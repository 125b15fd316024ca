/* For processors whose stacks the probe cannot walk, and whose entries it cannot take. */
#include "probes/unwind/unwind.h"

void unwind_moment(struct probe_thread *thread)
{
    (void)thread;
}

/* A program that was built with -pg calls this as it starts. */
PROBE_EXPORT void __monstartup(unsigned long low, unsigned long high);
void __monstartup(unsigned long low, unsigned long high)
{
    if (probe_attach())
        probe_notice("programs not traced, since -pg is not supported on this processor", NULL);
    NEXT(__monstartup)(low, high);
}
