/* A signal does not say whether it was sent to one process or to its group. So a witness, a process
 * that does nothing else, waits in the same group, and is asked whether it got the signal too. That
 * also covers the terminal's signals, and a supervisor's that go to each process of a service. */
#include "record/signals.h"

#include "base/files.h"
#include "base/memory.h"
#include "base/units.h"
#include "native/process_state.h"

#include <errno.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    GRACE_MS = 30, /* for a sender that takes the processes one at a time */
    WITNESS_PATIENCE_MS = 2000,
};

struct question {
    uint32_t number;
    int signal, grace_ms;
    pid_t sender;
    bool was_seen;
};

static sigset_t only(int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    return set;
}

static sigset_t all_signals(void)
{
    sigset_t set;
    sigfillset(&set);
    return set;
}

static bool is_socket(int fd, const void *socket)
{
    return fd == *(const int *)socket;
}

static void witness(int socket)
{
    /* Under our name, it would get what pkill sends us, as if that were sent to the group. */
    process_rename("signal-witness");
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        close(fd);
    close_others(is_socket, &socket);
    for (struct question question;
         recv(socket, &question, sizeof question, 0) == sizeof question;) {
        sigset_t set = only(question.signal);
        siginfo_t got;
        struct timespec grace = {.tv_nsec = question.grace_ms * MILLISECOND};
        while (!question.was_seen && sigtimedwait(&set, &got, &grace) > 0)
            question.was_seen = got.si_pid == question.sender || question.signal < SIGRTMIN;
        send(socket, &question, sizeof question, MSG_NOSIGNAL);
    }
}

void signals_hold(struct signals *signals)
{
    sigset_t all = all_signals();
    int sockets[2];
    sigprocmask(SIG_BLOCK, &all, &signals->mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &signals->child_action);
    sigemptyset(&signals->covered);
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets))
        return;
    signals->socket = set_apart(sockets[0]);
    sockets[1] = set_apart(sockets[1]);
    if (!(signals->witness = fork())) {
        witness(sockets[1]);
        _exit(0);
    }
    close(sockets[1]);
}

void signals_restore(const struct signals *signals)
{
    sigaction(SIGCHLD, &signals->child_action, NULL);
    sigprocmask(SIG_SETMASK, &signals->mask, NULL);
}

static bool ask_witness(struct signals *signals, const siginfo_t *signal, int grace_ms)
{
    struct question question = {++signals->questions, signal->si_signo, grace_ms,
                                .sender = signal->si_pid};
    if (signals->witness <= 0 ||
        send(signals->socket, &question, sizeof question, MSG_NOSIGNAL | MSG_DONTWAIT) < 0)
        return false;
    while (poll(&(struct pollfd){signals->socket, .events = POLLIN}, 1, WITNESS_PATIENCE_MS) > 0 &&
           recv(signals->socket, &question, sizeof question, 0) == sizeof question)
        if (question.number == signals->questions)
            return question.was_seen;
    return false;
}

/* A standard signal that comes again before the witness has taken the first is merged with that
 * there, but not here. So one that is pending by the time of its answer is covered by that answer.
 */
static bool was_sent_to_group(struct signals *signals, const siginfo_t *signal)
{
    int number = signal->si_signo;
    bool is_covered = sigismember(&signals->covered, number);
    bool ends_service = number == SIGTERM || number == SIGINT || number == SIGHUP ||
                        number == SIGQUIT || number == SIGABRT;
    bool was_seen = ask_witness(signals, signal, ends_service && !is_covered ? GRACE_MS : 0);
    sigset_t pending;
    sigpending(&pending);
    if (was_seen && number < SIGRTMIN && sigismember(&pending, number))
        sigaddset(&signals->covered, number);
    else
        sigdelset(&signals->covered, number);
    return was_seen || is_covered;
}

static void pass_on(pid_t target, const siginfo_t *signal)
{
    if (signal->si_code == SI_QUEUE)
        sigqueue(target, signal->si_signo, signal->si_value);
    else
        kill(target, signal->si_signo);
}

void signals_relay(struct signals *signals, struct raw_control *control, pid_t program, int ms)
{
    sigset_t all = all_signals();
    siginfo_t signal;
    if (sigtimedwait(&all, &signal, &(struct timespec){.tv_nsec = ms * MILLISECOND}) <= 0)
        return;
    bool is_sent = signal.si_code <= 0;
    if ((signal.si_signo == SIGCHLD && !is_sent) ||
        (is_sent && (signal.si_pid == getpid() || signal.si_pid == control->keeper.pid)))
        return;
    signals->was_told_to_end |= signal.si_signo == SIGINT || signal.si_signo == SIGTERM;
    bool was_to_group = was_sent_to_group(signals, &signal);
    /* A program that signals its parent means ours. */
    if (is_sent && signal.si_pid == program) {
        if (!was_to_group)
            pass_on(getppid(), &signal);
    } else if (!was_to_group || getpgid(program) != getpgrp()) {
        if (signal.si_signo < (int)COUNT_OF(control->relayed_from))
            control->relayed_from[signal.si_signo] = is_sent ? signal.si_pid : 0;
        pass_on(program, &signal);
    }
}

void signals_await(struct signals *signals, int ms)
{
    sigset_t all = all_signals();
    struct sigaction hangup;
    int number = sigtimedwait(&all, NULL, &(struct timespec){.tv_nsec = ms * MILLISECOND});
    sigaction(SIGHUP, NULL, &hangup);
    signals->was_told_to_end |= number == SIGINT || number == SIGTERM || number == SIGQUIT ||
                                (number == SIGHUP && hangup.sa_handler != SIG_IGN);
}

void signals_stop_as(struct raw_control *control, int number)
{
    sigset_t set = only(number);
    struct sigaction before;
    control->keeper.recorder_is_stopped = true;
    sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, &before);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    sigprocmask(SIG_BLOCK, &set, NULL);
    if (number != SIGSTOP)
        sigaction(number, &before, NULL);
    control->keeper.recorder_is_stopped = false;
}

void signals_release(struct signals *signals)
{
    sigset_t all = all_signals();
    if (signals->witness > 0) {
        kill(signals->witness, SIGKILL);
        waitpid(signals->witness, NULL, 0);
    }
    if (signals->socket > 0)
        close(signals->socket);
    while (sigtimedwait(&all, NULL, &(struct timespec){0}) > 0)
        continue;
    signals_restore(signals);
}
