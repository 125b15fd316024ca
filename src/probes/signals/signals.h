/* The signals that a program receives, and its crashes. This is what the rest of the probe sees. */
#pragma once

#include "probes/abi/kernel.h"

/* The process is about to exit. If that is from the handler of a fault, the fault was a crash. */
void signals_before_exit(void);
/* As in libc/libc.h. */
bool signals_take_call(const kernel_request request, long *result);
/* The probe now obeys a filter that is about to be installed, and that may leave no way to die of a
 * signal that has been caught. */
void signals_before_sandbox(void);
