/* Runs a program under the probe, and stands in for it until it ends. */
#pragma once

#include "base/memory.h"
#include "native/symbols.h"
#include "native/watch.h"
#include "probes/abi/program.h"
#include "record/recording.h"
#include "record/signals.h"

struct launch {
    struct recording *recording;
    char **arguments; /* a runtime may put others in their place */
    char program[PROGRAM_PATH_SIZE];
    ARRAY(char *) environment;
    bool needs_stdout; /* after the program has ended */
    pid_t pid;
    bool is_watched; /* a static program */
    struct watcher watcher;
    struct signals signals;
    struct sigaction file_size_action; /* as it was */
};

/* A kind of program. To add one, define its record in its own file and list it in runtimes.c. */
struct runtime {
    /* Readies any launch for it, since it may be a child. The probe is at `control->probe_path`,
     * and other files may be put in the recording's directory. NULL if preloading is enough. */
    bool (*prepare)(struct launch *launch, struct error *error);
    bool (*recognises)(const struct launch *launch);
    /* What to do when a program that it recognises gave no calls. */
    const char *advice;
};

extern const struct runtime runtime_dotnet;

bool runtimes_prepare(struct launch *launch, struct error *error);
const char *runtimes_advice(const struct launch *launch);

/* Sets a variable for the program. With a separator, its present value is kept after this one. */
void launch_set(struct launch *launch, const char *name, const char *value, const char *separator);

/* Gives 0, or the exit status for a program that could not be started. */
int launch_start(struct launch *launch, struct error *error);
/* Passes signals on, and keeps the clock, until the program ends. Gives its wait status. */
int launch_wait(struct launch *launch, struct symbols *symbols);
void launch_free(struct launch *launch);
