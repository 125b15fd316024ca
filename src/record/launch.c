#include "record/launch.h"

#include "base/files.h"
#include "base/units.h"
#include "record/answers.h"
#include "record/keeper/keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    FORK_PATIENCE_MS = 250,
    SILENT_WAIT_MS = 500, /* a daemon that cannot start is gone by then */
};

/* With a separator, the variable's present value is kept after this one. */
static void launch_set(struct launch *launch, const char *name, const char *value,
                       const char *separator)
{
    char *start = xformat("%s=", name), **entry = NULL;
    for (size_t i = 0; !entry && i < launch->environment.count; i++)
        if (text_starts(text_of(launch->environment.items[i]), text_of(start)))
            entry = &launch->environment.items[i];
    const char *old = entry && separator ? *entry + strlen(start) : NULL;
    char *text = xformat("%s%s%s%s", start, value, old ? separator : "", old ? old : "");
    entry = entry ? entry : ARRAY_ADD(launch->environment);
    free(*entry);
    *entry = text;
    free(start);
}

static bool can_be_traced(struct launch *launch, struct error *error)
{
    const char *program = launch->program;
    switch (program_kind(program)) {
    case PROGRAM_STATIC:
        launch->is_watched = processor_is_supported;
        if (processor_is_supported)
            return watcher_start(&launch->watcher, launch->recording->pool) ||
                   FAIL(error, "cannot watch %s: %s", program, strerror(errno));
        return FAIL(error,
                    "%s is statically linked, so it cannot load the probe; "
                    "link it without -static",
                    program);
    case PROGRAM_FOREIGN:
        return FAIL(error,
                    "%s is built for another processor or C library than the probe is; "
                    "build it for this system's",
                    program);
    case PROGRAM_PRIVILEGED:
        return FAIL(error,
                    "%s is set-user-ID or set-group-ID, so it will not load the probe; "
                    "record it as its owner, or record a copy",
                    program);
    default:
        return true;
    }
}

static bool join_watcher(struct launch *launch)
{
    int cause = watcher_join(&launch->watcher);
    if (cause)
        recorder_notice(launch->recording->pool,
                        "static programs not recorded, since ptrace is forbidden", strerror(cause));
    return !cause;
}

/* Gives 0, or why the program could not be executed. */
static int spawn(struct launch *launch)
{
    int report[2], cause = 0;
    if (pipe2(report, O_CLOEXEC))
        return errno;
    signals_hold(&launch->signals);
    if (!(launch->pid = fork())) {
        bool is_watched = launch->is_watched && join_watcher(launch);
        launch->recording->control->program_pid = getpid();
        signals_restore(&launch->signals);
        sigaction(SIGXFSZ, &launch->file_size_action, NULL);
        execvpe(launch->arguments[0], launch->arguments,
                is_watched ? environ : launch->environment.items);
        _exit(write(report[1], &errno, sizeof errno) < 0 ? 126 : 127);
    }
    cause = launch->pid < 0 ? errno : 0;
    close(report[1]);
    if (!cause && read(report[0], &cause, sizeof cause) > 0)
        waitpid(launch->pid, NULL, 0);
    close(report[0]);
    if (cause)
        signals_release(&launch->signals);
    return cause;
}

static bool is_our_own(int descriptor, const void *context)
{
    (void)context;
    return fcntl(descriptor, F_GETFD) & FD_CLOEXEC;
}

/* Whoever is at the other end of a pipe must see the program close it. And a descriptor that is
 * closed must not become one of our files. */
static void let_go_of_streams(const struct launch *launch)
{
    close_others(is_our_own, NULL);
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++) {
        struct stat status;
        bool is_needed =
            descriptor == STDERR_FILENO || (descriptor == STDOUT_FILENO && launch->needs_stdout);
        if (!fstat(descriptor, &status) &&
            (is_needed || !(S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode))))
            continue;
        int null = open("/dev/null", O_RDWR);
        if (null >= 0 && null != descriptor) {
            dup2(null, descriptor);
            close(null);
        }
    }
}

int launch_start(struct launch *launch, struct error *error)
{
    struct raw_control *control = launch->recording->control;
    bool is_found = program_find(launch->arguments[0], getenv("PATH"), launch->program);
    if (is_found && !can_be_traced(launch, error))
        return EXIT_FAILURE;
    for (char **entry = environ; *entry; entry++)
        *ARRAY_ADD(launch->environment) = xstrdup(*entry);
    launch_set(launch, RAW_PRELOAD_VARIABLE, control->probe_path, ":");
    launch_set(launch, RAW_SANITIZER_VARIABLE, RAW_SANITIZER_OPTION, ":");
    char *pool = xformat("%s:0%s", control->pool_path, launch->is_watched ? "" : RAW_AWAITED);
    launch_set(launch, RAW_VARIABLE, pool, NULL);
    free(pool);
    control->starting = !launch->is_watched;
    ARRAY_RESERVE(launch->environment, launch->environment.count + 1);
    if (control->options & RAW_OPTION_WAITS)
        orphans_adopt(&launch->orphans);
    int cause = spawn(launch);
    orphans_leave(&launch->orphans, launch->signals.witness);
    orphans_leave(&launch->orphans, launch->pid);
    let_go_of_streams(launch);
    const char *name = launch->arguments[0];
    if (cause == ENOENT && !is_found && !strchr(name, '/') && !access(name, X_OK))
        error_set(error, "%s is not on PATH; did you mean ./%s?", name, name);
    else if (cause)
        error_set(error, "%s: %s", name, strerror(cause));
    return !cause ? 0 : cause == ENOENT ? 127 : 126;
}

/* A daemon may not have run yet when its parent ends, and the user should hear of it. One that
 * fails to start is never made up for, so the wait is short. */
static void await_children(const struct raw_control *control)
{
    for (int waited = 0; (control->forking || control->starting > 0) && waited < FORK_PATIENCE_MS;
         waited++)
        nanosleep(&(struct timespec){.tv_nsec = MILLISECOND}, NULL);
}

/* Each process with a probe has a lock on the pool; see enum raw_life. */
static bool is_any_locked(const struct recording *recording)
{
    struct flock lock = {.l_type = F_WRLCK};
    return !fcntl(recording->pool_file, RAW_GET_LOCK, &lock) && lock.l_type != F_UNLCK;
}

/* A process may hand over to its child at any moment, so they are looked for twice. */
static bool has_left_some(struct launch *launch)
{
    for (int i = 0; i < 2; i++) {
        await_children(launch->recording->control);
        if (is_any_locked(launch->recording) ||
            (launch->watcher.pid && !watcher_ask(&launch->watcher, &(struct raw_watch){0})))
            return true;
        if (launch->recording->control->forking || launch->recording->control->starting > 0)
            break;
    }
    return false;
}

static void keep_up(struct recording *recording)
{
    recording_tick(recording);
    recording->control->recorder_beat++;
    keeper_check(recording);
}

static void tell_of_waiting(struct launch *launch)
{
    static const char message[] = "tracetui: the program has ended, and what it left running is "
                                  "being recorded; Ctrl-C stops that and lets it run on\n";
    ssize_t written = write(STDERR_FILENO, message, strlen(message));
    launch->told = MAX(written, 0);
}

static void await_orphans(struct launch *launch)
{
    struct recording *recording = launch->recording;
    int64_t due = launch->is_quiet ? INT64_MAX : monotonic_now() + SILENT_WAIT_MS * MILLISECOND;
    /* Its id may be used again. */
    launch->orphans.own.count--;
    size_t left = orphans_reap(&launch->orphans, recording, launch->watcher.pid);
    if (left)
        orphans_shield(launch->signals.witness);
    while (left && !launch->signals.was_told_to_end && !(recording->control->state & RAW_STOPPED)) {
        if (monotonic_now() >= due) {
            tell_of_waiting(launch);
            due = INT64_MAX;
        }
        signals_await(&launch->signals, recording_tick_ms(recording));
        keep_up(recording);
        if (orphans_may_have_ended())
            left = orphans_reap(&launch->orphans, recording, launch->watcher.pid);
    }
}

int launch_wait(struct launch *launch, struct symbols *symbols)
{
    struct raw_control *control = launch->recording->control;
    struct answers *answers =
        answers_start(launch->recording, symbols, launch->program, &launch->watcher);
    if (!answers) {
        control->stop_errno = EAGAIN;
        control->state |= RAW_STOPPED;
    }
    bool waits = control->options & RAW_OPTION_WAITS;
    int status = 0;
    for (pid_t changed; (changed = waitpid(launch->pid, &status, WNOHANG | WUNTRACED)) >= 0;) {
        if (changed && !WIFSTOPPED(status))
            break;
        if (changed)
            signals_stop_as(control, WSTOPSIG(status));
        signals_relay(&launch->signals, control, launch->pid, recording_tick_ms(launch->recording));
        keep_up(launch->recording);
        if (waits && orphans_may_have_ended())
            orphans_reap(&launch->orphans, launch->recording, launch->watcher.pid);
    }
    if (waits)
        await_orphans(launch);
    orphans_release(&launch->orphans);
    recording_tick(launch->recording);
    launch->has_left_some = has_left_some(launch);
    control->state |= RAW_STOPPED;
    if (answers)
        answers_stop(answers);
    watcher_stop(&launch->watcher);
    signals_release(&launch->signals);
    return status;
}

void launch_free(struct launch *launch)
{
    watcher_stop(&launch->watcher);
    for (size_t i = 0; i < launch->environment.count; i++)
        free(launch->environment.items[i]);
    free(launch->environment.items);
    orphans_release(&launch->orphans);
}
