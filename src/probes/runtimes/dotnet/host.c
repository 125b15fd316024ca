/* Which .NET processes are traced. Hooks make the runtime compile all code afresh, so a process
 * whose calls nobody wants is better left alone. */
#include "probes/runtimes/dotnet/dotnet.h"
#include "probes/runtimes/dotnet/id.h"
#include "probes/runtimes/powershell/powershell.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

bool rules_have(unsigned kinds)
{
    for (uint32_t i = 0; i < probe.control->rule_count; i++) {
        const struct raw_rule *rule = &raw_rules(probe.control)[i];
        if (rule->kinds & kinds & (rule->when ? ~(unsigned)RULE_RUN : ~0U))
            return true;
    }
    return false;
}

bool rules_name_methods(void)
{
    unsigned asking =
        RULE_INCLUDE | RULE_ARGUMENTS | RULE_RESULT | RULE_START | RULE_TEXT | RULE_RUN;
    for (uint32_t i = 0; i < probe.control->rule_count; i++) {
        const struct raw_rule *rule = &raw_rules(probe.control)[i];
        if (rule->kinds & asking && !rule->when && (rule->any || rule->name || rule->module))
            return true;
    }
    return false;
}

/* The assembly that the `dotnet` command runs; NULL for one of the SDK's verbs, such as "run". */
static const char *find_assembly(const char *line, const char *end)
{
    const char *word = line + strlen(line) + 1;
    if (word < end && !strcmp(word, "exec"))
        word += sizeof "exec";
    /* Each of the host's options has a value. */
    for (bool is_value = false; word < end && (is_value || starts_with(word, "--"));
         is_value = !is_value)
        word += strlen(word) + 1;
    return word < end && (glob_matches("*.dll", word) || glob_matches("*.exe", word)) ? word : NULL;
}

/* One of its tools is traced if that is what the user asked to record, or if it runs tests. */
static bool is_of_sdk(const char *program)
{
    const char *version = program ? strstr(program, "/sdk/") : NULL;
    return !program || (version && version[5] >= '0' && version[5] <= '9' &&
                        !strstr(version, "/testhost") && probe.pid != probe.control->program_pid);
}

static bool is_wanted(void)
{
    char executable[PATH_MAX] = "", line[2 * PATH_MAX] = "";
    int file = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    ssize_t size = file < 0 ? -1 : read(file, line, sizeof line - 1);
    if (file >= 0)
        close(file);
    if (size < 0 || readlink("/proc/self/exe", executable, sizeof executable - 1) < 0)
        return true;
    const char *program =
        glob_matches("*/dotnet", executable) ? find_assembly(line, line + size) : executable;
    if (powershell_is_traced())
        return false;
    return !is_of_sdk(program);
}

bool host_is_traced(void)
{
    if (is_wanted())
        return true;
    if (powershell_is_traced())
        return false;
    /* So that its native stacks are neither sampled nor given to its output. */
    stpcpy(probe.runtime, ".NET SDK");
    return false;
}

static bool is_off(const char *variable)
{
    const char *value = getenv(variable);
    return value && *value && !strtoul(value, NULL, 16);
}

/* The `dotnet` command, or an apphost. */
static bool is_dotnet(void)
{
    static const char suffix[] = ".runtimeconfig.json";
    char path[PATH_MAX + sizeof suffix] = "";
    if (readlink("/proc/self/exe", path, PATH_MAX) < 0)
        return false;
    if (glob_matches("*/dotnet", path))
        return true;
    stpcpy(path + strlen(path), suffix);
    return !access(path, F_OK);
}

/* The runtime will not load the probe as its profiler, which is all that could tell of it later.
 * This runs after PowerShell's constructor. */
__attribute__((constructor(201))) static void report_absence(void)
{
    if (!probe.control)
        return;
    int saved = errno;
    const char *profiler = getenv("CORECLR_PROFILER"), *reason = NULL;
    if (is_off("DOTNET_EnableDiagnostics") || is_off("COMPlus_EnableDiagnostics") ||
        is_off("DOTNET_EnableDiagnostics_Profiler"))
        reason = ".NET programs whose calls were not recorded; unset DOTNET_EnableDiagnostics";
    else if (profiler && strcmp(profiler, DOTNET_PROFILER_ID))
        reason = ".NET programs whose calls were not recorded, since they have a profiler of their "
                 "own; unset CORECLR_ENABLE_PROFILING";
    if (reason && is_dotnet() && is_wanted())
        probe_notice(reason, program_invocation_name);
    errno = saved;
}
