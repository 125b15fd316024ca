/* Which .NET processes are traced. A profiler slows the runtime's start, so a process whose
 * calls nobody wants is better left alone. */
#include "probes/runtimes/dotnet/dotnet.h"
#include "probes/runtimes/powershell/powershell.h"

#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

bool rules_have(unsigned kinds)
{
    for (uint32_t i = 0; i < probe.control->rule_count; i++) {
        const struct raw_rule *rule = &raw_rules(probe.control)[i];
        if (rule->kinds & kinds & (filter_rule_is_passive(rule) ? ~(unsigned)RULE_RUN : ~0U))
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

bool host_is_wanted(void)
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
    if (host_is_wanted())
        return true;
    if (powershell_is_traced())
        return false;
    /* So that its native stacks are neither sampled nor given to its output. */
    stpcpy(probe.runtime, ".NET SDK");
    return false;
}
