/* Which descriptors lead to a log. */
#pragma once

#include "probes/console/console.h"

/* The stream of a descriptor that is not the console; 0 if it is no log. */
enum stream logs_stream(int descriptor, const struct stat *status);
/* The descriptor is closed, or is another file now. */
void logs_forget(int descriptor);
/* The same, when it has been made a copy of another. */
void logs_redirected(int descriptor);
