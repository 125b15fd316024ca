#include "record/attachment.h"

#include "attach/language.h"
#include "attach/refusal.h"
#include "attach/snapshot_json.h"
#include "attach/stops.h"
#include "base/files.h"
#include "base/units.h"
#include "native/process_state.h"
#include "native/symbols.h"
#include "record/keeper/keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define LEAVING_PATIENCE (5 * SECOND)

enum {
    LOOKED_AT_MOST = 64
};

static struct following *own_following; /* in the watcher */

bool attachment_is_possible(pid_t *pid, struct error *error)
{
    struct observer *observer = observer_new(NULL);
    struct target *target = target_open(observer, *pid, error);
    if (target) {
        *pid = target->pid;
        language_recognise(target);
        if (target->pid == getpid())
            error_set(error, "process %d is this very tracetui", target->pid);
        if (target->refusal && !(target->language && target->language->ask))
            refusal_explain(target->live_tid, error);
    }
    target_close(target);
    observer_free(observer);
    return !failed(error);
}

sigset_t attachment_signals(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGTERM);
    sigaddset(&set, SIGHUP);
    return set;
}

static void on_ending(int number)
{
    (void)number;
    own_following->must_end = true;
}

static bool is_watchers(int fd, const void *context)
{
    const struct attachment *attachment = context;
    return fd == attachment->lifeline || fd == attachment->recording->pool_file;
}

static void *run_tracer(void *context)
{
    const struct attachment *attachment = context;
    return follow(attachment->following, attachment->recording->pool);
}

/* So that the trace says where each thread was left, and whether in a deadlock. */
static void note_last_look(struct pool *pool, pid_t pid)
{
    struct symbols *symbols = symbols_new();
    struct observer *observer = observer_new(symbols);
    uint64_t now = raw_fine_time(pool->control->options);
    id_list pids = {0}, children = {0};
    symbols_be_quick(symbols);
    *ARRAY_ADD(pids) = pid;
    for (size_t i = 0; i < MIN(pids.count, LOOKED_AT_MOST); i++) {
        struct snapshot snapshot = {0};
        struct target *target = target_open(observer, pids.items[i], &(struct error){0});
        if (target && snapshot_take(target, &snapshot, &(struct error){0}))
            snapshot_note(pool, target, &snapshot, now, 0);
        snapshot_free(&snapshot);
        target_close(target);
        proc_children(&children, pids.items[i]);
        for (size_t j = 0; j < children.count; j++)
            if (children.items[j] != own_following->spared)
                *ARRAY_ADD(pids) = children.items[j];
    }
    free(pids.items);
    free(children.items);
    observer_free(observer);
    symbols_free(symbols);
}

/* Its main thread stays, with the files of the program's code, until the recorder has read them. */
static _Noreturn void watch(struct attachment *attachment)
{
    sigset_t all, ending = attachment_signals();
    pthread_t tracer;
    own_following = attachment->following;
    process_detach("trace-watcher");
    close_others(is_watchers, attachment);
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    for (int number = 1; number < NSIG; number++)
        if (sigismember(&ending, number))
            sigaction(number, &(struct sigaction){.sa_handler = on_ending}, NULL);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (getppid() == own_following->spared &&
        !pthread_create(&tracer, NULL, run_tracer, attachment)) {
        pthread_sigmask(SIG_UNBLOCK, &ending, NULL);
        pthread_join(tracer, NULL);
        own_following->has_left = true;
        if (getppid() == own_following->spared && own_following->status < 0)
            note_last_look(attachment->recording->pool, own_following->pid);
        own_following->has_looked = true;
        while (read(attachment->lifeline, &(char){0}, 1) < 0 && errno == EINTR)
            continue;
    }
    stops_finish();
    _exit(0);
}

static void note_process(const struct recording *recording, const struct request *request,
                         const struct target *target)
{
    struct buffer line = {0};
    ARRAY(char *) words = {0};
    proc_read(&line, target->live_tid, "cmdline");
    while (line.size && !line.data[line.size - 1])
        line.size--;
    for (size_t at = 0; at < line.size; at += strlen(line.data + at) + 1)
        *ARRAY_ADD(words) = line.data + at;
    *ARRAY_ADD(words) = NULL;
    note_request(recording, request, words.items);
    line.size = 0;
    buffer_printf(&line, "process %d", target->pid);
    recorder_property(recording->pool, "attached", line.data);
    line.size = 0;
    if (proc_link(&line, target->live_tid, "cwd"))
        recorder_property(recording->pool, "directory", buffer_string(&line));
    for (int i = 0; i < 2; i++) {
        struct stat file;
        struct raw_stream *stream = &recording->control->streams[i];
        stream->marks = 0;
        if ((stream->open = proc_stat(&file, target->live_tid, "fd/%d", STDOUT_FILENO + i))) {
            stream->device = file.st_dev;
            stream->inode = file.st_ino;
        }
    }
    free(words.items);
    buffer_free(&line);
}

static bool watcher_lives(struct attachment *attachment)
{
    if (attachment->watcher > 0 && waitpid(attachment->watcher, NULL, WNOHANG))
        attachment->watcher = 0;
    return attachment->watcher > 0;
}

static bool await(struct attachment *attachment, const atomic_bool *flag, int64_t patience)
{
    for (int64_t start = monotonic_now();
         !*flag && watcher_lives(attachment) && monotonic_now() - start < patience;)
        usleep(1000);
    return *flag;
}

bool attachment_start(struct attachment *attachment, const struct request *request, pid_t pid,
                      struct error *error)
{
    struct observer *observer = observer_new(NULL);
    struct target *target = target_open(observer, pid, error);
    if (target)
        note_process(attachment->recording, request, target);
    target_close(target);
    observer_free(observer);
    if (failed(error))
        return false;
    int ends[2];
    void *shared = mmap(NULL, sizeof(struct following), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED || pipe2(ends, O_CLOEXEC))
        return FAIL(error, "cannot start a process: %s", strerror(errno));
    attachment->following = shared;
    *attachment->following = (struct following){pid, getpid(), .status = -1};
    attachment->recording->control->program_pid = pid;
    attachment->lifeline = set_apart(ends[0]);
    if (!(attachment->watcher = fork()))
        watch(attachment);
    close(attachment->lifeline);
    attachment->lifeline = set_apart(ends[1]);
    return await(attachment, &attachment->following->has_begun, INT64_MAX) ||
           FAIL(error, "cannot start a process to watch %d", pid);
}

void attachment_wait(struct attachment *attachment, int64_t duration, pid_t viewer)
{
    struct recording *recording = attachment->recording;
    sigset_t ending = attachment_signals();
    int64_t end = duration ? add_clamped(monotonic_now(), duration) : INT64_MAX;
    for (int64_t left; (left = end - monotonic_now()) > 0 && !attachment->following->has_ended &&
                       watcher_lives(attachment);) {
        siginfo_t exited = {0};
        if (viewer && !waitid(P_PID, (id_t)viewer, &exited, WEXITED | WNOHANG | WNOWAIT) &&
            exited.si_pid)
            break;
        struct timespec nap = {.tv_nsec = MIN(left, 20 * MILLISECOND)};
        if (sigtimedwait(&ending, NULL, &nap) > 0)
            break;
        recording_tick(recording);
        recording->control->recorder_beat++;
        keeper_check(recording);
    }
}

bool attachment_leave(struct attachment *attachment)
{
    struct following *following = attachment->following;
    following->must_end = true;
    if (!await(attachment, &following->has_ended, INT64_MAX))
        attachment->recording->control->stop_errno = ESRCH;
    if (following->status >= 0)
        note_exit(attachment->recording, following->status);
    bool has_left = await(attachment, &following->has_left, LEAVING_PATIENCE);
    if (has_left)
        await(attachment, &following->has_looked, 2 * LEAVING_PATIENCE);
    recording_tick(attachment->recording);
    return has_left || !attachment->watcher;
}

void attachment_free(struct attachment *attachment)
{
    if (attachment->lifeline > 0)
        close(attachment->lifeline);
    if (attachment->following)
        munmap(attachment->following, sizeof *attachment->following);
}
