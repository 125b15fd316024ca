#include "probes/runtimes/shared/environ.h"

#include <stdio.h>

enum {
    READS_MOST = 1000,
    INSTANT_SIZE = 256
};

static _Atomic unsigned reads;

bool environ_is_followed(void)
{
    return reads < READS_MOST;
}

void environ_note_read(struct probe_thread *thread, const char *variable)
{
    char name[INSTANT_SIZE];
    snprintf(name, sizeof name, "getenv %s", variable);
    probe_instant(thread, name);
    reads++;
}
