/* A progress line on stderr, shown only on a terminal and only once the work has lasted a while. */
#pragma once

#include <stdint.h>

typedef void progress_function(void *context, const char *stage, int64_t done, int64_t total);

/* It needs no context. */
progress_function progress_show;
void progress_clear(void);
