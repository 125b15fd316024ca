#include "native/watch.h"

#include "base/files.h"
#include "base/memory.h"
#include "native/watch_guests.h"
#include "native/watched.h"
#include "probes/abi/program.h"
#include "probes/abi/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    ASKING_MS = 2,
    SYSTEM_CALL_STOP = SIGTRAP | 0x80,
    OPTIONS = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK |
              PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC,
};

/* Such a program is let go before it starts, or it would not get its privileges. */
static bool starts_privileged(pid_t tid, const struct system_call *call)
{
    char name[PROGRAM_PATH_SIZE] = "";
    if (call->number != SYS_execve)
        return false;
    watched_read(tid, call->arguments[0], name, sizeof name - 1);
    char *path = xformat("/proc/%d/%s/%s", tid, *name == '/' ? "root" : "cwd", name);
    bool is_privileged = !access(path, X_OK) && !strstr(name, "/proc/self/") &&
                         program_kind(path) == PROGRAM_PRIVILEGED;
    free(path);
    return is_privileged;
}

/* A watched thread is woken even by a signal that it ignores, which must not show as EINTR. */
static void hide_ignored_signal(pid_t tid, int number)
{
    uint64_t bit = UINT64_C(1) << (number - 1);
    struct system_call call;
    if (system_call_get(tid, &call) && call.number >= 0 && call.result == -EINTR &&
        (signal_is_ignored_by_default(number) || watched_field(tid, "status", "SigIgn:", 16) & bit))
        system_call_restart(tid);
}

static void take_stop(struct watched *watched, struct raw_control *control, pid_t tid, int status)
{
    int number = WSTOPSIG(status), event = status >> 16;
    struct system_call call;
    if (number == SYSTEM_CALL_STOP && system_call_get(tid, &call)) {
        watched_take_call(watched, tid, &call);
        if (call.is_starting && starts_privileged(tid, &call)) {
            watched_forget(watched, tid);
            ptrace(PTRACE_DETACH, tid, NULL, NULL);
            return;
        }
    }
    if (event == PTRACE_EVENT_EXEC) {
        watched_forget(watched, tid);
        watched_begin_program(watched, tid);
    }
    /* A child that is only forked must be known too, for its end to be named. */
    if (event == PTRACE_EVENT_STOP)
        watched_process(watched, tid);
    bool is_signal = !event && number != SYSTEM_CALL_STOP;
    if (is_signal)
        hide_ignored_signal(tid, number);
    is_signal = is_signal && !watched_is_for_look(control, tid, number);
    if (is_signal)
        watched_take_signal(watched, tid);
    if (event == PTRACE_EVENT_STOP && number != SIGTRAP)
        ptrace(PTRACE_LISTEN, tid, NULL, NULL);
    else
        ptrace(PTRACE_SYSCALL, tid, NULL, (void *)(intptr_t)(is_signal ? number : 0));
}

static void tell_of_watching(struct pool *pool, pid_t tid, const char *program)
{
    static bool has_told;
    if (has_told)
        return;
    has_told = true;
    recorder_notice(pool, "static programs whose output falls to the call that flushed it",
                    program);
    if (tid == pool->control->program_pid)
        recorder_property(
            pool, "attribution",
            "the stack of each write, which for buffered output is not the call that printed it");
    if (pool->control->sample_hz)
        recorder_notice(pool, "static programs not sampled", program);
}

/* False if the program is not static, and has been let go. */
static bool take_exec(struct watched *watched, struct pool *pool, pid_t tid)
{
    char link[64], program[PROGRAM_PATH_SIZE] = "";
    snprintf(link, sizeof link, "/proc/%d/exe", tid);
    bool is_loader = readlink(link, program, sizeof program - 1) > 0 && strstr(program, "/ld-") &&
                     program_kind(program) == PROGRAM_TRACEABLE;
    enum program_kind kind = is_loader ? PROGRAM_TRACEABLE : program_kind(link);
    if (kind == PROGRAM_STATIC) {
        tell_of_watching(pool, tid, program);
        return true;
    }
    if (kind == PROGRAM_TRACEABLE)
        watched_give_probe(pool, tid, program);
    else
        recorder_notice(pool, program_notice(kind), program);
    watched_forget(watched, tid);
    ptrace(PTRACE_DETACH, tid, NULL, NULL);
    return false;
}

static volatile sig_atomic_t is_asked;

static void on_asked(int number)
{
    (void)number;
    is_asked = true;
}

/* False once nobody is left to ask. */
static bool take_request(struct guests *guests, int socket, int flags)
{
    struct raw_watch request;
    is_asked = false;
    ssize_t size = recv(socket, &request, sizeof request, flags);
    if (size == sizeof request) {
        int32_t cause = request.tid ? guests_take_request(guests, &request, OPTIONS)
                        : waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT | __WALL)
                            ? errno
                            : 0;
        send(socket, &cause, sizeof cause, MSG_NOSIGNAL);
    }
    return size;
}

static void watch(struct pool *pool, int socket)
{
    struct watched *watched = watched_new(pool);
    struct guests guests = {0};
    for (bool goes_on = true; goes_on;) {
        int status;
        pid_t tid = waitpid(-1, &status, __WALL);
        bool is_idle = tid < 0 && errno == ECHILD;
        if (tid > 0 && !WIFSTOPPED(status)) {
            guests_forget(&guests, tid);
            watched_forget(watched, tid);
        } else if (tid > 0 &&
                   !guests_take_stop(&guests, tid, status, !watched_knows(watched, tid)) &&
                   (status >> 16 != PTRACE_EVENT_EXEC || take_exec(watched, pool, tid))) {
            take_stop(watched, pool->control, tid, status);
        }
        if (is_idle || is_asked)
            goes_on = take_request(&guests, socket, is_idle ? 0 : MSG_DONTWAIT);
    }
}

bool watcher_start(struct watcher *watcher, struct pool *pool)
{
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets))
        return false;
    sockets[0] = set_apart(sockets[0]);
    sockets[1] = set_apart(sockets[1]);
    pid_t pid = fork();
    if (!pid) {
        sigset_t all;
        sigfillset(&all);
        sigdelset(&all, SIGURG);
        sigaction(SIGURG, &(struct sigaction){.sa_handler = on_asked}, NULL);
        sigprocmask(SIG_SETMASK, &all, NULL);
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        close(sockets[0]);
        for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
            close(descriptor);
        watch(pool, sockets[1]);
        _exit(0);
    }
    close(sockets[1]);
    if (pid < 0)
        close(sockets[0]);
    watcher->socket = sockets[0];
    watcher->pid = MAX(pid, 0);
    return pid > 0;
}

/* The signal may come just before the watcher waits, so it is sent again until there is an answer.
 */
static int ask(const struct watcher *watcher, const struct raw_watch *request)
{
    int32_t cause = ESRCH;
    if (send(watcher->socket, request, sizeof *request, MSG_NOSIGNAL) != sizeof *request)
        return errno;
    while (!kill(watcher->pid, SIGURG) &&
           poll(&(struct pollfd){watcher->socket, .events = POLLIN}, 1, ASKING_MS) <= 0)
        continue;
    return recv(watcher->socket, &cause, sizeof cause, 0) == sizeof cause ? cause : ESRCH;
}

int watcher_ask(struct watcher *watcher, const struct raw_watch *request)
{
    pthread_mutex_lock(&watcher->lock);
    int cause = ask(watcher, request);
    pthread_mutex_unlock(&watcher->lock);
    return cause;
}

int watcher_join(struct watcher *watcher)
{
    struct raw_watch request = {.token = 1, .tid = getpid()};
    request.token_address = (uintptr_t)&request.token;
    prctl(PR_SET_PTRACER, watcher->pid);
    return watcher_ask(watcher, &request);
}

void watcher_stop(struct watcher *watcher)
{
    if (watcher->pid <= 0)
        return;
    kill(watcher->pid, SIGKILL);
    waitpid(watcher->pid, NULL, 0);
    close(watcher->socket);
    *watcher = (struct watcher){0};
}
