/* Brings the shim into pwsh. It uses the engine's internals, so it is compiled against the very
 * PowerShell that it will run in, by that one's own compiler and in a process of its own. */
#include "probes/core/process.h"
#include "probes/runtimes/powershell/exports.h"
#include "probes/runtimes/powershell/powershell.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define HOOKS "DOTNET_STARTUP_HOOKS"
#define ASSEMBLY "/pwsh.dll"

enum {
    MESSAGE_SIZE = 300,
    COMPILER_SECONDS = 120,
};

extern const unsigned char powershell_compile[], powershell_shim[];

static bool is_traced;
static char *own_hooks;

bool powershell_is_traced(void)
{
    return is_traced;
}

/* The process is `pwsh` beside its assembly or, as a .NET tool, `dotnet [exec] .../pwsh.dll`. Gives
 * how many of the arguments say so, or 0. */
static int recognise(const char *program, int count, char **arguments, struct stat *assembly)
{
    const char *name = strrchr(program, '/');
    char path[PATH_MAX + sizeof ASSEMBLY];
    if (name && !strcmp(name, "/pwsh")) {
        snprintf(path, sizeof path, "%s.dll", program);
        return !stat(path, assembly);
    }
    int at = count > 2 && !strcmp(arguments[1], "exec") ? 2 : 1;
    bool is_tool =
        name && !strcmp(name, "/dotnet") && at < count &&
        (glob_matches("*" ASSEMBLY, arguments[at]) || !strcmp(arguments[at], &ASSEMBLY[1]));
    return is_tool && !stat(arguments[at], assembly) ? at + 1 : 0;
}

/* Whether the user asks for pwsh as the .NET program that it is. */
static bool wants_engine(void)
{
    struct function_facts engine = {.name = "System.Management.Automation.PowerShell.Invoke",
                                    .module = "System.Management.Automation",
                                    .needs_rule = true};
    return probe.control->sample_hz || filter_function(probe.control, &engine) & FUNCTION_TRACED;
}

/* The compiler is not recorded, calls nobody, and leaves PowerShell's start-up cache alone. */
static char **compiler_environment(char *source, char *target)
{
    char *settings[] = {source,
                        target,
                        "POWERSHELL_TELEMETRY_OPTOUT=1",
                        "POWERSHELL_UPDATECHECK=Off",
                        "POWERSHELL_DIAGNOSTICS_OPTOUT=1",
                        "DOTNET_EnableDiagnostics=0",
                        "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1",
                        "DOTNET_MultiCoreJitMinNumCpus=FFFF",
                        "DOTNET_TieredPGO=0"};
    static const char *const kept[] = {
        "HOME=*",           "PATH=*", "TMPDIR=*", "XDG_*", "DOTNET_ROOT*", "DOTNET_ROLL_FORWARD=*",
        "LD_LIBRARY_PATH=*"};
    size_t count = sizeof settings / sizeof *settings, inherited = 0;
    while (environ[inherited])
        inherited++;
    char **entries = calloc(count + inherited + 1, sizeof *entries);
    if (!entries)
        return NULL;
    memcpy(entries, settings, sizeof settings);
    for (size_t i = 0; i < inherited; i++)
        for (size_t j = 0; j < sizeof kept / sizeof *kept; j++)
            if (glob_matches(kept[j], environ[i]))
                entries[count++] = environ[i];
    return entries;
}

/* Keeps the first line that is read. False if the writer is still there when the time is up. */
static bool await_end(int output, char message[MESSAGE_SIZE])
{
    bool has_line = false;
    for (int seconds = 0; seconds < COMPILER_SECONDS; seconds++) {
        char text[MESSAGE_SIZE] = "";
        if (poll(&(struct pollfd){output, POLLIN, 0}, 1, 1000) <= 0)
            continue;
        if (read(output, text, sizeof text - 1) <= 0)
            return true;
        if (!has_line)
            snprintf(message, MESSAGE_SIZE, "%.*s", (int)strcspn(text, "\n"), text);
        has_line = true;
    }
    return false;
}

static void run(const char *program, char **words, char **environment, char message[MESSAGE_SIZE])
{
    int ends[2];
    pid_t pid;
    posix_spawn_file_actions_t actions;
    snprintf(message, MESSAGE_SIZE, "the tracer could not be built");
    if (pipe2(ends, O_CLOEXEC))
        return;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    bool started = !NEXT(posix_spawn)(&pid, program, &actions, NULL, words, environment);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (started && !await_end(ends[0], message))
        kill(pid, SIGKILL);
    close(ends[0]);
    if (started)
        waitpid(pid, NULL, 0);
}

static void compile(const char *program, char **arguments, int count, const char *path,
                    char message[MESSAGE_SIZE])
{
    char *words[8] = {(char *)program}, *source = NULL, *target = NULL, **environment = NULL;
    char *options[] = {"-NoProfile", "-NonInteractive", "-Command", (char *)powershell_compile};
    memcpy(words + 1, arguments + 1, (size_t)(count - 1) * sizeof *words);
    memcpy(words + count, options, sizeof options);
    if (asprintf(&source, "TRACETUI_SHIM_SOURCE=%s", powershell_shim) > 0 &&
        asprintf(&target, "TRACETUI_SHIM=%s", path) > 0 &&
        (environment = compiler_environment(source, target)))
        run(program, words, environment, message);
    free(environment);
    free(target);
    free(source);
}

/* Code is loaded from here, so it must be the user's own. */
static bool find_cache(char directory[PATH_MAX])
{
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    const char *base = cache && *cache ? cache : home;
    struct stat status;
    if (!base || *base != '/' || stat(base, &status) || status.st_uid != geteuid())
        return false;
    snprintf(directory, PATH_MAX, "%s%s/tracetui", base, base == home ? "/.cache" : "");
    mkdir(directory, 0700);
    return !stat(directory, &status) && status.st_uid == geteuid() && !(status.st_mode & 022) &&
           !access(directory, W_OK);
}

/* There is a file for each version of the shim and each installation of PowerShell. */
static void name_shim(char *path, size_t room, const char *directory, const struct stat *assembly)
{
    uint64_t hash = (uint64_t)assembly->st_ctime;
    for (const unsigned char *at = powershell_shim; *at; at++)
        hash = (hash ^ *at) * 0x100000001b3U;
    snprintf(path, room, "%s/powershell-%jx-%jx.dll", directory, (uintmax_t)assembly->st_ino,
             (uintmax_t)hash);
}

static void offer_shim(const char *path)
{
    const char *own = environment_value(environ, HOOKS);
    char *hooks;
    if (asprintf(&hooks, "%s%s%s", path, own ? ":" : "", own ? own : "") < 0)
        return;
    own_hooks = own ? strdup(own) : NULL;
    setenv(HOOKS, hooks, true);
    free(hooks);
}

const char *tracetui_ps_attach(void)
{
    if (own_hooks)
        setenv(HOOKS, own_hooks, true);
    else
        unsetenv(HOOKS);
    return own_hooks;
}

/* With no room in the cache, it lasts as long as the recording. */
static void provide_shim(const char *program, char **arguments, int count,
                         const struct stat *assembly)
{
    char cache[PATH_MAX], path[PATH_MAX + 64];
    char message[MESSAGE_SIZE] = "the tracer needs a directory with no colon in its path";
    const char *directories[] = {find_cache(cache) ? cache : NULL, probe.control->directory};
    for (size_t i = 0; i < sizeof directories / sizeof *directories; i++) {
        if (!directories[i] || strchr(directories[i], ':'))
            continue;
        name_shim(path, sizeof path, directories[i], assembly);
        if (access(path, R_OK))
            compile(program, arguments, count, path, message);
        if (!access(path, R_OK)) {
            offer_shim(path);
            return;
        }
    }
    probe_notice("PowerShell programs whose calls were not recorded", message);
}

PROBE_CONSTRUCTOR static void start(int count, char **arguments)
{
    if (!probe.control)
        return;
    int saved = errno;
    char program[PATH_MAX] = "";
    struct stat assembly;
    is_traced = readlink("/proc/self/exe", program, sizeof program - 1) > 0 &&
                (count = recognise(program, count, arguments, &assembly)) && !wants_engine();
    if (is_traced)
        provide_shim(program, arguments, count, &assembly);
    errno = saved;
}
