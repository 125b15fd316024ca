/* The kernel says no more than EPERM. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

/* Says why we may not trace a process or read its memory, and what would work. */
void refusal_explain(pid_t pid, struct error *error);
