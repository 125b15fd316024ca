/* The .NET runtime loads the probe a second time, as its profiler, when these variables say so. */
#include "record/launch.h"

#include <unistd.h>

static bool prepare(struct launch *launch, struct error *error)
{
    (void)error;
    const char *path = launch->recording->control->probe_path;
    const char *other = getenv("CORECLR_PROFILER_PATH");
    if (other && !glob_matches("/proc/*", other))
        recorder_note(launch->recording->pool, (struct raw_note){.kind = NOTE_NOTICE},
                      ".NET profilers that the probe took the place of", other);
    launch_set(launch, "CORECLR_ENABLE_PROFILING", "1", NULL);
    launch_set(launch, "CORECLR_PROFILER", "{7ace7015-5d0b-4c39-9a41-3e6f0c1d82b7}", NULL);
    launch_set(launch, "CORECLR_PROFILER_PATH", path, NULL);
    static const char *const preferred[] = {"CORECLR_PROFILER_PATH_64",
                                            "CORECLR_PROFILER_PATH_ARM64"};
    for (size_t i = 0; i < COUNT_OF(preferred); i++)
        if (getenv(preferred[i]))
            launch_set(launch, preferred[i], path, NULL);
    return true;
}

/* The `dotnet` command, or an apphost. */
static bool recognises(const struct launch *launch)
{
    char *settings = xformat("%s.runtimeconfig.json", launch->program);
    bool found = glob_matches("*/dotnet", launch->program) || !access(settings, F_OK);
    free(settings);
    return found;
}

const struct runtime runtime_dotnet = {
    .prepare = prepare,
    .recognises = recognises,
    .advice = ".NET programs need .NET 8 or newer, and DOTNET_EnableDiagnostics not set to 0; "
              "the SDK's own commands are not traced",
};
