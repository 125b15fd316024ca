/* Prints what a process inherits. */
#include "common.h"
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/stat.h>

int main(int count, char **words)
{
    sigset_t blocked, pending;
    sigprocmask(SIG_BLOCK, NULL, &blocked), sigpending(&pending);
    for (int i = 1; i < NSIG; i++) {
        struct sigaction action;
        if (i != SIGPROF && !sigaction(i, NULL, &action)) /* that one is gprof's */
            printf("signal %d: %d %d %d\n", i, action.sa_handler == SIG_IGN ? 1 : !!action.sa_handler * 2,
                   sigismember(&blocked, i), sigismember(&pending, i));
    }
    for (int i = 0; i < RLIM_NLIMITS; i++) {
        struct rlimit limit;
        getrlimit(i, &limit);
        printf("limit %d: %ld %ld\n", i, limit.rlim_cur, limit.rlim_max);
    }
    stack_t stack;
    int on_death;
    char name[16];
    sigaltstack(NULL, &stack), prctl(PR_GET_PDEATHSIG, &on_death), prctl(PR_GET_NAME, name);
    SHOW(stack.ss_flags), SHOW(on_death), SHOW(umask(0)), SHOW(nice(0)), SHOW(alarm(0));
    SHOW(personality(-1)), SHOW(prctl(PR_GET_DUMPABLE)), SHOW(prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0));
    printf("%s %s %d\n", name, words[0], count);
}
