/* Follows a program into those that it starts, whatever it does to their environment, and says so
 * where that cannot be done. This may run after vfork, so it keeps nothing. */
#include "probes/abi/program.h"
#include "probes/console/console.h"
#include "probes/libc/libc.h"
#include "probes/system/system.h"
#include "probes/unwind/unwind.h"

#include <alloca.h>
#include <errno.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
    ARGUMENT_MOST = 128 << 10, /* the kernel's limit */
};

enum route {
    ROUTE_EXEC,
    ROUTE_DESCRIPTOR, /* fexecve */
    ROUTE_AT,         /* execveat */
    ROUTE_SPAWN,
    ROUTE_PIDFD_SPAWN,
};

struct start {
    const char *name;
    bool searches;
    char *const *arguments;
    enum route route;
    int directory, flags;
    /* The rest are for posix_spawn. */
    int *child;
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
    bool takes_probe, is_awaited, may_be_watched, is_watched;
    struct system_start events;
};

/* The loader complains of a library that it cannot open, and the child's probe must map the pool
 * before it can read its own filters. */
static bool child_reaches_keeper(void)
{
    if (probe.control->state & RAW_STOPPED ||
        (kernel_allows && !kernel_allows(KERNEL_REQUEST(mmap, NULL, POOL_SEGMENT_SIZE,
                                                        PROT_READ | PROT_WRITE, MAP_SHARED, 3))))
        return false;
    struct stat status;
    int file = kernel_open(probe.control->pool_path, O_RDWR);
    /* With no descriptor to spare, the child may still have those that exec closes. */
    if (file < 0)
        return errno == EMFILE && !KERNEL(faccessat, AT_FDCWD, probe.control->pool_path, W_OK);
    bool reaches = kernel_fstat(file, &status);
    return !KERNEL(close, file) && reaches;
}

static bool find_program(const struct start *start, char path[PROGRAM_PATH_SIZE])
{
    char name[PROGRAM_PATH_SIZE];
    bool is_by_descriptor =
        start->route == ROUTE_DESCRIPTOR ||
        (start->route == ROUTE_AT && start->directory != AT_FDCWD && *start->name != '/');
    if (!is_by_descriptor)
        return program_find(start->name, start->searches ? environment_value(environ, "PATH") : "",
                            path);
    snprintf(name, sizeof name, "/proc/self/fd/%d%s%s", start->directory, *start->name ? "/" : "",
             start->name);
    return program_find(name, "", path);
}

static int32_t ask_watcher(bool leaves)
{
    struct raw_watch request = {probe_fine_time(), .tid = (int32_t)KERNEL(gettid), leaves};
    request.token_address = (uintptr_t)&request.token;
    int32_t cause = ESRCH;
    probe_ask(RAW_ASK_WATCH, &request, sizeof request, &cause, sizeof cause);
    return cause;
}

/* Under Yama a process must name the one that may trace it, or an ancestor of that. */
static bool be_watched(void)
{
    int32_t cause = ask_watcher(false);
    if (cause == EPERM && !probe.control->has_own_ptracer &&
        !KERNEL(prctl, PR_SET_PTRACER, probe.control->recorder_pid))
        cause = ask_watcher(false);
    return !cause;
}

static void judge(void *context)
{
    struct start *start = context;
    char path[PROGRAM_PATH_SIZE];
    enum program_kind kind = PROGRAM_TRACEABLE;
    bool found = find_program(start, path), reaches = child_reaches_keeper();
    kind = found ? program_kind(path) : kind;
    if ((start->is_watched = kind == PROGRAM_STATIC && start->may_be_watched && be_watched()))
        reaches = false;
    else if (kind)
        probe_notice(program_notice(kind), path);
    else if (!reaches && (found || kernel_allows))
        probe_notice(PROGRAM_NOTICE_NO_PROBE, found ? path : start->name);
    /* What a static program that cannot be watched starts may still take it. */
    start->takes_probe = reaches && (kind == PROGRAM_TRACEABLE || kind == PROGRAM_STATIC);
    start->is_awaited = found && kind == PROGRAM_TRACEABLE;
    start->events.may_start = found || kernel_allows;
}

typedef int spawner(int *child, const char *name, const posix_spawn_file_actions_t *actions,
                    const posix_spawnattr_t *attributes, char *const arguments[],
                    char *const environment[]);

static int call_library(const struct start *start, char *const *environment)
{
    if (start->route < ROUTE_SPAWN)
        console_mark_time();
    if (start->route == ROUTE_EXEC)
        return (start->searches ? NEXT(execvpe) : NEXT(execve))(start->name, start->arguments,
                                                                environment);
    if (start->route == ROUTE_DESCRIPTOR)
        return NEXT(fexecve)(start->directory, start->arguments, environment);
    if (start->route == ROUTE_AT)
        return (int)kernel_call_unchecked(KERNEL_REQUEST(
            execveat, start->directory, start->name, start->arguments, environment, start->flags));
    spawner *next = start->route == ROUTE_SPAWN
                        ? start->searches ? NEXT(posix_spawnp) : NEXT(posix_spawn)
                    : start->searches ? NEXT_NAMED(spawner *, "pidfd_spawnp")
                                      : NEXT_NAMED(spawner *, "pidfd_spawn");
    return next ? next(start->child, start->name, start->actions, start->attributes,
                       start->arguments, environment)
                : ENOSYS;
}

static int go(struct start *start, char *const *environment)
{
    struct system_start *events = &start->events;
    bool is_at = start->route == ROUTE_DESCRIPTOR || start->route == ROUTE_AT;
    memcpy(events->request,
           KERNEL_REQUEST(execveat, is_at ? start->directory : AT_FDCWD, start->name,
                          start->arguments),
           sizeof events->request);
    events->environment = environment;
    events->searches = start->searches;
    events->is_spawn = start->route >= ROUTE_SPAWN;
    system_before_start(events);
    unwind_lend_stack(events->is_spawn);
    int result = call_library(start, environment);
    unwind_lend_stack(false);
    if (start->is_watched)
        ask_watcher(true);
    system_after_start(events, events->is_spawn ? result : errno,
                       start->route == ROUTE_SPAWN && !result && start->child ? *start->child : 0);
    return result;
}

/* A recorder that is itself being recorded has children of its own. */
static int run(struct start *start, char *const *environment)
{
    start->may_be_watched = !environment_value(environment, RAW_VARIABLE);
    if (probe_attach() && start->name)
        probe_aside(judge, start);
    if (!start->takes_probe || environment_value(environment, RAW_VARIABLE))
        return go(start, environment);
    size_t size = environment_size(environment);
    /* What a child of vfork maps would stay in its parent. */
    void *room = process_is_borrowed() ? NULL : probe_map(size);
    probe.control->starting += start->is_awaited;
    int result = go(
        start, environment_for_child(environment, start->is_awaited, room ? room : alloca(size)));
    probe.control->starting -= result && start->is_awaited;
    probe_unmap(room, size);
    return result;
}

static int replace(const char *name, bool searches, char *const *arguments,
                   char *const *environment)
{
    return run(&(struct start){.name = name, .searches = searches, .arguments = arguments},
               environment);
}

static int replace_listed(const char *name, bool searches, bool has_environment, const char *first,
                          va_list rest)
{
    va_list counting;
    size_t count = 1;
    va_copy(counting, rest);
    for (const char *word = first; word; word = va_arg(counting, const char *))
        count++;
    va_end(counting);
    char **arguments = alloca(count * sizeof *arguments);
    arguments[0] = (char *)first;
    for (size_t i = 1; i < count; i++)
        arguments[i] = va_arg(rest, char *);
    return replace(name, searches, arguments, has_environment ? va_arg(rest, char **) : environ);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

PROBE_EXPORT int execve(const char *path, char *const arguments[], char *const environment[])
{
    return replace(path, false, arguments, environment);
}

PROBE_EXPORT int execvpe(const char *name, char *const arguments[], char *const environment[])
{
    return replace(name, true, arguments, environment);
}

PROBE_EXPORT int execv(const char *path, char *const arguments[])
{
    return replace(path, false, arguments, environ);
}

PROBE_EXPORT int execvp(const char *name, char *const arguments[])
{
    return replace(name, true, arguments, environ);
}

#define LISTED(function, searches, has_environment)                                \
    PROBE_EXPORT int function(const char *name, const char *first, ...)            \
    {                                                                              \
        va_list rest;                                                              \
        va_start(rest, first);                                                     \
        int result = replace_listed(name, searches, has_environment, first, rest); \
        va_end(rest);                                                              \
        return result;                                                             \
    }

LISTED(execl, false, false)
LISTED(execlp, true, false)
LISTED(execle, false, true)

PROBE_EXPORT int fexecve(int file, char *const arguments[], char *const environment[])
{
    return run(&(struct start){"", false, arguments, ROUTE_DESCRIPTOR, .directory = file},
               environment);
}

/* NOLINTBEGIN(readability-redundant-declaration) */

PROBE_EXPORT int execveat(int directory, const char *path, char *const arguments[],
                          char *const environment[], int flags);
int execveat(int directory, const char *path, char *const arguments[], char *const environment[],
             int flags)
{
    return run(&(struct start){path, false, arguments, ROUTE_AT, directory, .flags = flags},
               environment);
}

bool exec_take_call(const kernel_request request, long *result)
{
    if (request[0] == SYS_execve)
        *result = execve((char *)request[1], (char **)request[2], (char **)request[3]);
    else if (request[0] == SYS_execveat)
        *result = execveat((int)request[1], (char *)request[2], (char **)request[3],
                           (char **)request[4], (int)request[5]);
    return request[0] == SYS_execve || request[0] == SYS_execveat;
}

#define SPAWN(function, searches, route)                                                      \
    PROBE_EXPORT spawner function;                                                            \
    int function(int *child, const char *name, const posix_spawn_file_actions_t *actions,     \
                 const posix_spawnattr_t *attributes, char *const arguments[],                \
                 char *const environment[])                                                   \
    {                                                                                         \
        return run(&(struct start){name, searches, arguments, route, .child = child, actions, \
                                   attributes},                                               \
                   environment);                                                              \
    }

SPAWN(posix_spawn, false, ROUTE_SPAWN)
SPAWN(posix_spawnp, true, ROUTE_SPAWN)
SPAWN(pidfd_spawn, false, ROUTE_PIDFD_SPAWN)
SPAWN(pidfd_spawnp, true, ROUTE_PIDFD_SPAWN)

/* NOLINTEND(readability-redundant-declaration) */

struct shell_command {
    char *text;
    size_t size;
};

/* system and popen start a shell with the process's own environment, by a route that cannot be
 * interposed. So that shell is told to become another, which has the probe. */
static const char *with_probe(const char *command, struct shell_command *wrapped)
{
    struct start start = {.name = "/bin/sh"};
    system_before_shell(command);
    if (!command || !probe_attach() || environment_value(environ, RAW_VARIABLE))
        return command;
    probe_aside(judge, &start);
    wrapped->size = environment_size(NULL) + 4 * strlen(command);
    if (!start.takes_probe || !(wrapped->text = probe_map(wrapped->size)))
        return command;
    char *end = stpcpy(environment_for_shell(wrapped->text), "exec /bin/sh -c '");
    for (const char *at = command; *at; at++)
        end = *at == '\'' ? stpcpy(end, "'\\''") : mempcpy(end, at, 1);
    if (stpcpy(end, "' sh") - wrapped->text < ARGUMENT_MOST)
        return wrapped->text;
    probe_notice("shells not recorded, since their command was too long", NULL);
    return command;
}

PROBE_EXPORT int system(const char *command)
{
    struct shell_command wrapped = {0};
    int status = NEXT(system)(with_probe(command, &wrapped));
    probe_unmap(wrapped.text, wrapped.size);
    return status;
}

PROBE_EXPORT FILE *popen(const char *command, const char *mode)
{
    struct shell_command wrapped = {0};
    FILE *pipe = NEXT(popen)(with_probe(command, &wrapped), mode);
    probe_unmap(wrapped.text, wrapped.size);
    return pipe;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
