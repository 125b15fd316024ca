#include "native/watch.h"

#include "base/memory.h"
#include "native/watched.h"
#include "probes/abi/program.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SYSTEM_CALL_STOP = SIGTRAP | 0x80,
    OPTIONS = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK |
              PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC,
};

/* Another kind of program is let go before it starts: it has the probe, or needs its privileges. */
static bool starts_other_kind(pid_t tid, const struct system_call *call)
{
    char name[PROGRAM_PATH_SIZE] = "";
    if (call->number != SYS_execve)
        return false;
    watched_read(tid, call->arguments[0], name, sizeof name - 1);
    char *path = xformat("/proc/%d/%s/%s", tid, *name == '/' ? "root" : "cwd", name);
    bool is_other =
        !access(path, X_OK) && !strstr(name, "/proc/self/") && program_kind(path) != PROGRAM_STATIC;
    free(path);
    return is_other;
}

/* A watched thread is woken even by a signal that it ignores, which must not show as EINTR. */
static void hide_ignored_signal(pid_t tid, int number)
{
    uint64_t bit = UINT64_C(1) << (number - 1);
    bool is_ignored_by_default =
        number == SIGCHLD || number == SIGWINCH || number == SIGURG || number == SIGCONT;
    struct system_call call;
    if (system_call_get(tid, &call) && call.number >= 0 && call.result == -EINTR &&
        (is_ignored_by_default || watched_field(tid, "status", "SigIgn:", 16) & bit))
        system_call_restart(tid);
}

static void take_stop(struct watched *watched, struct raw_control *control, pid_t tid, int status)
{
    int number = WSTOPSIG(status), event = status >> 16;
    struct system_call call;
    if (number == SYSTEM_CALL_STOP && system_call_get(tid, &call)) {
        watched_take_call(watched, tid, &call);
        if (call.is_starting && starts_other_kind(tid, &call)) {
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

static void watch(struct pool *pool, int socket)
{
    pid_t program;
    if (read(socket, &program, sizeof program) != sizeof program)
        return;
    if (ptrace(PTRACE_SEIZE, program, NULL, (void *)OPTIONS)) {
        recorder_notice(pool, "static programs not recorded, since ptrace is forbidden",
                        strerror(errno));
        return;
    }
    recorder_notice(pool, "static programs whose output falls to the call that flushed it", NULL);
    recorder_property(
        pool, "attribution",
        "the stack of each write, which for buffered output is not the call that printed it");
    if (pool->control->sample_hz)
        recorder_notice(pool, "static programs not sampled", NULL);
    shutdown(socket, SHUT_RDWR);
    struct watched *watched = watched_new(pool);
    int status;
    for (pid_t tid; (tid = waitpid(-1, &status, __WALL)) > 0;) {
        if (WIFSTOPPED(status))
            take_stop(watched, pool->control, tid, status);
        else
            watched_forget(watched, tid);
    }
}

bool watcher_start(struct watcher *watcher, struct pool *pool)
{
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets))
        return false;
    if (!(watcher->pid = fork())) {
        sigset_t all;
        sigfillset(&all);
        sigprocmask(SIG_BLOCK, &all, NULL);
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        close(sockets[0]);
        for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
            if (descriptor != sockets[1])
                close(descriptor);
        watch(pool, sockets[1]);
        _exit(0);
    }
    close(sockets[1]);
    watcher->socket = sockets[0];
    return watcher->pid > 0;
}

void watcher_join(const struct watcher *watcher)
{
    pid_t own = getpid();
    if (!watcher->pid)
        return;
    prctl(PR_SET_PTRACER, watcher->pid);
    if (send(watcher->socket, &own, sizeof own, MSG_NOSIGNAL) == sizeof own)
        recv(watcher->socket, &own, 1, 0);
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
