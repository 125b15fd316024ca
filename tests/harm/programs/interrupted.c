/* Signals queue, wait while blocked, nest, and interrupt a system call. */
#include "common.h"
#include <sys/time.h>

CALLED void told(int number, siginfo_t *about, void *context)
{
    dprintf(1, "%d %d\n", number - SIGRTMIN, about->si_value.sival_int);
}

CALLED void inner(int number) { write(1, "inner\n", 6); }
CALLED void outer(int number) { raise(SIGUSR2), write(1, "outer\n", 6); }
CALLED void wakes(int number) {}

int main(void)
{
    sigset_t set, old;
    sigemptyset(&set), sigaddset(&set, SIGRTMIN), sigaddset(&set, SIGHUP);
    sigaction(SIGRTMIN, &(struct sigaction){.sa_sigaction = told, .sa_flags = SA_SIGINFO}, NULL);
    sigprocmask(SIG_BLOCK, &set, &old);
    for (int i = 0; i < 5; i++) sigqueue(getpid(), SIGRTMIN, (union sigval){i});
    kill(getpid(), SIGHUP);
    write(1, "blocked\n", 8);
    SHOW(sigwaitinfo(&set, NULL));
    sigprocmask(SIG_SETMASK, &old, NULL);
    signal(SIGUSR1, outer), signal(SIGUSR2, inner), raise(SIGUSR1);

    int ends[2];
    char byte;
    pipe(ends);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = wakes}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 2000}, {0, 2000}}, NULL);
    int got = read(ends[0], &byte, 1), cause = errno;
    signal(SIGALRM, SIG_IGN);
    SHOW(got), SHOW(cause);
}
