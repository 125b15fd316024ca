/* The C library's functions that the probe stands in for, other than those that print or fork. */
#pragma once

#include "probes/core/internal.h"

/* Each is given a system call that the program makes by its number. True, with its result, if it
 * was one of those that they look after, and has been made. */
bool exec_take_call(const kernel_request request, long *result);
bool sandbox_take_call(const kernel_request request, long *result);
