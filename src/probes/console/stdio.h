/* What the two files that capture stdio share. */
#pragma once

#include "probes/console/console.h"

#include <stdio.h>

extern struct watch stderr_watch;
extern FILE *watched_stdout, *watched_stderr;

/* Another library's constructor may print before ours has run. */
void stdio_start(void);

static inline struct watch *watch_of(const FILE *file)
{
    if (UNLIKELY(!watched_stdout))
        stdio_start();
    return !file                    ? NULL
           : file == watched_stdout ? &stdout_watch
           : file == watched_stderr ? &stderr_watch
                                    : NULL;
}
