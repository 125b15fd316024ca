/* For processors whose signal frames the probe does not know. */
#include "probes/signals/signals.h"

void signals_before_exit(void)
{
}

/* NOLINTNEXTLINE(readability-non-const-parameter) */
bool signals_take_call(const kernel_request request, long *result)
{
    (void)request, (void)result;
    return false;
}

void signals_before_sandbox(void)
{
}
