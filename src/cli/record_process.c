/* One run of `record --pid`: a process is watched for a while, and then its database is made. */
#include "base/files.h"
#include "base/units.h"
#include "cli/deaths.h"
#include "cli/destination.h"
#include "cli/record.h"
#include "formats/recording/reader.h"
#include "record/attachment.h"
#include "record/keeper/keeper.h"

#include <sys/wait.h>
#include <unistd.h>

static bool is_standard(int fd, const void *context)
{
    (void)context;
    return fd <= STDERR_FILENO;
}

/* The browser follows the recording from a process of its own, and then its database. */
static pid_t start_viewer(char *name, const sigset_t *mask)
{
    pid_t viewer = fork();
    if (viewer)
        return MAX(viewer, 0);
    close_others(is_standard, NULL);
    sigprocmask(SIG_SETMASK, mask, NULL);
    browse_recorded(name, "follow");
    exit(EXIT_SUCCESS);
}

static void tell_start(const struct attachment *attachment, const struct request *request,
                       bool is_live)
{
    const struct following *following = attachment->following;
    if (failed(&following->refusal))
        tell("%s", following->refusal.message);
    if (!request->quiet && !is_live)
        tell("watching process %d %s%s%s", following->pid,
             request->duration ? "for " : "until Ctrl-C",
             request->duration ? format_duration(request->duration).text : "",
             failed(&following->refusal) ? ", but only for such stacks as need no tracing" : "");
}

static void tell_end(const struct attachment *attachment, const struct request *request,
                     const char *path)
{
    int status = attachment->following->status;
    if (status >= 0 && WIFEXITED(status))
        tell("process %d ended meanwhile, with status %d", attachment->following->pid,
             WEXITSTATUS(status));
    destination_report(path);
    tell_recorded_deaths(path, !request->opens);
}

/* Gives the database's path, or NULL. */
static char *save(struct attachment *attachment, const struct request *request, const char *name,
                  bool is_quiet, bool *is_in_place)
{
    struct recording *recording = attachment->recording;
    struct reading reading = {.symbols = symbols_new(),
                              .progress = is_quiet ? NULL : progress_show};
    if (!attachment_leave(attachment) && !is_quiet)
        tell("trace-watcher (%d) stays until a write that the program is in has ended",
             attachment->watcher);
    keeper_end(recording);
    if (recording->control->stop_errno && !is_quiet)
        tell("recording stopped early, and the program went on: %s",
             strerror(recording->control->stop_errno));
    char *path = save_recording(request, recording, &reading, NULL, name, is_in_place);
    keeper_dismiss(recording, false);
    symbols_free(reading.symbols);
    if (path)
        recording_remove(recording);
    return path;
}

static bool watch(struct attachment *attachment, const struct request *request, char *name,
                  const sigset_t *mask)
{
    bool is_live = request->opens && isatty(STDOUT_FILENO), is_in_place;
    tell_start(attachment, request, is_live);
    pid_t viewer = is_live ? start_viewer(name, mask) : 0;
    attachment_wait(attachment, request->duration, viewer);
    char *path = save(attachment, request, name, request->quiet || viewer, &is_in_place);
    if (viewer)
        waitpid(viewer, NULL, 0);
    if (path && !request->quiet)
        tell_end(attachment, request, path);
    if (path && request->opens && !viewer)
        browse_recorded(path, NULL);
    free(path);
    return is_in_place;
}

int record_process(const struct invocation *invocation, const struct request *request,
                   const char *path)
{
    struct error error = {0};
    struct recording recording = {0};
    struct attachment attachment = {.recording = &recording};
    char *name = free_recording_name(invocation, path);
    char *directory = xformat("%s" RECORDING_SUFFIX, name);
    pid_t pid = request->pid;
    bool is_done = false;
    sigset_t ending = attachment_signals(), mask;
    sigprocmask(SIG_BLOCK, &ending, &mask);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    if (attachment_is_possible(&pid, &error) &&
        recording_create(&recording, directory, &request->recording, &request->rules, &error)) {
        if (keeper_start(&recording, &error) &&
            attachment_start(&attachment, request, pid, &error)) {
            is_done = watch(&attachment, request, name, &mask);
        } else {
            keeper_dismiss(&recording, false);
            recording_remove(&recording);
        }
    }
    if (failed(&error))
        tell("%s", error.message);
    attachment_free(&attachment);
    recording_close(&recording);
    free(directory);
    free(name);
    return is_done ? EXIT_SUCCESS : EXIT_FAILURE;
}
