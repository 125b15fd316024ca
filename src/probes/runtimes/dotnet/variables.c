/* The runtime loads the probe again, as its profiler, when these variables say so. They are there
 * only from just before it starts until it has read them, so that no program sees or inherits them.
 */
#include "probes/runtimes/dotnet/dotnet.h"

#include <errno.h>
#include <stdlib.h>

#define PROFILER_ID "{7ace7015-5d0b-4c39-9a41-3e6f0c1d82b7}"

/* The runtime prefers the last two to the plain path. */
static struct variable {
    const char *name, *value, *own;
} variables[] = {
    {"CORECLR_ENABLE_PROFILING", .value = "1"}, {"CORECLR_PROFILER", .value = PROFILER_ID},
    {.name = "CORECLR_PROFILER_PATH"},          {.name = "CORECLR_PROFILER_PATH_64"},
    {.name = "CORECLR_PROFILER_PATH_ARM64"},
};
static atomic_bool are_set;

/* 1 or 0; -1 if it is not set. */
static int switch_of(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? strtoul(value, NULL, 16) != 0 : -1;
}

/* The runtime has room for one profiler, and the program may depend on its own. */
static const char *obstacle(void)
{
    if (!switch_of("DOTNET_EnableDiagnostics") || !switch_of("COMPlus_EnableDiagnostics") ||
        !switch_of("DOTNET_EnableDiagnostics_Profiler"))
        return ".NET programs whose calls were not recorded; unset DOTNET_EnableDiagnostics";
    /* .NET 8 has copied ours before they are put back, and hands them to its children. */
    const char *profiler = getenv("CORECLR_PROFILER");
    if (switch_of("CORECLR_ENABLE_PROFILING") > 0 && profiler && strcmp(profiler, PROFILER_ID))
        return ".NET programs whose calls were not recorded, since they have a profiler of their "
               "own; unset CORECLR_ENABLE_PROFILING";
    return NULL;
}

static void offer_profiler(void)
{
    static atomic_flag was_offered = ATOMIC_FLAG_INIT;
    if (atomic_flag_test_and_set(&was_offered))
        return;
    int saved = errno;
    const char *reason = obstacle();
    if (reason && host_is_wanted())
        probe_notice(reason, program_invocation_name);
    for (size_t i = 0; !reason && i < sizeof variables / sizeof *variables; i++) {
        struct variable *variable = &variables[i];
        variable->own = getenv(variable->name);
        setenv(variable->name, variable->value ? variable->value : probe.control->probe_path, true);
    }
    are_set = !reason;
    errno = saved;
}

void variables_restore(void)
{
    if (!atomic_exchange(&are_set, false))
        return;
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
        if (variables[i].own)
            setenv(variables[i].name, variables[i].own, true);
        else
            unsetenv(variables[i].name);
    }
}

/* Every host of .NET asks for this as it prepares to start the runtime. */
PROBE_CONSTRUCTOR static void start(void)
{
    static struct variable_watch watch = {"DOTNET_STARTUP_HOOKS", .before_read = offer_profiler};
    if (probe.control)
        probe_watch_variable(&watch);
}
