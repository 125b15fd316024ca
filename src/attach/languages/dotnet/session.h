/* A short EventPipe session, through the diagnostic socket. Nothing of it stays in the process. */
#pragma once

#include "attach/languages/channel.h"
#include "attach/languages/dotnet/nettrace.h"

#define SAMPLE_PROVIDER "Microsoft-DotNETCore-SampleProfiler"
#define RUNDOWN_PROVIDER "Microsoft-Windows-DotNETRuntimeRundown"

struct session {
    const char *socket;
    int milliseconds;   /* for which all threads are sampled, once in each */
    bool wants_rundown; /* the list of all methods and modules, at the end */
    struct nettrace *events;
};

bool session_run(const struct target *target, const struct session *session, struct error *error);
