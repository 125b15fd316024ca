/* Runs a program under the probe, and stands in for it until it ends. */
#pragma once

#include "base/memory.h"
#include "native/patching/patcher.h"
#include "native/symbols.h"
#include "native/watch.h"
#include "probes/abi/program.h"
#include "record/orphans.h"
#include "record/signals.h"

struct launch {
    struct recording *recording;
    char **arguments;
    char program[PROGRAM_PATH_SIZE];
    ARRAY(char *) environment;
    bool needs_stdout; /* after the program has ended */
    pid_t pid;
    bool is_watched; /* a static program */
    struct watcher watcher;
    struct orphans orphans;
    bool is_quiet;
    bool has_left_some; /* processes were running as the recording stopped */
    int64_t told;       /* bytes that went to standard error while the program's did */
    struct signals signals;
    struct sigaction file_size_action; /* as it was */
};

/* What to do about a program that gave no calls. */
const char *runtimes_advice(const struct launch *launch);

/* Gives 0, or the exit status for a program that could not be started. */
int launch_start(struct launch *launch, struct error *error);
/* Passes signals on, and keeps the clock, until the program ends, or with --wait all its
 * descendants do. Gives its wait status. */
int launch_wait(struct launch *launch, struct symbols *symbols);
void launch_free(struct launch *launch);
enum program_role runtimes_role(const char *program);
