/* The places where a library makes the system calls that matter. */
#pragma once

#include "probes/core/redirect.h"

/* Reads the code of a loaded library. `shared` is the function through which it makes the calls
 * that can be cancelled, from glibc 2.41; or NULL. */
void sites_find(struct code_range code, const uint8_t *shared, struct raw_sites *sites);
/* That function, or NULL. */
const uint8_t *sites_shared_function(const uint8_t *wait4);
