/* The .NET runtime loads the probe a second time, as its profiler, when these variables say so. */
#include "probes/runtimes/dotnet/id.h"
#include "record/launch.h"

#include <unistd.h>

static bool prepare(struct launch *launch, struct error *error)
{
    (void)error;
    const char *path = launch->recording->control->probe_path;
    const char *other = getenv("CORECLR_PROFILER");
    const char *is_enabled = getenv("CORECLR_ENABLE_PROFILING");
    /* The runtime has room for one, and the program may depend on its own. */
    if (is_enabled && strtoul(is_enabled, NULL, 16) && other && strcmp(other, DOTNET_PROFILER_ID))
        return true;
    launch_set(launch, "CORECLR_ENABLE_PROFILING", "1", NULL);
    launch_set(launch, "CORECLR_PROFILER", DOTNET_PROFILER_ID, NULL);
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
