/* Loads a trace file in a process of its own, so that keys are still answered meanwhile. */
#pragma once

#include "load/load.h"

#include <sys/types.h>

/* All zero while there is no load. */
struct loader {
    struct load_options options; /* set them before the start */
    pid_t process;
    char *database;
    struct error *error; /* shared with that process */
};

bool loader_start(struct loader *loader, const char *path, struct error *error);
/* False while it is under way. After that `*db` is the trace, or NULL with `error` set. */
bool loader_finish(struct loader *loader, const char *name, struct db **db, struct error *error);
/* Gives up the load, if there is one. */
void loader_stop(struct loader *loader);
