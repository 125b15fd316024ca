/* What a program is told of its own signals, and how its handlers are run. */
#include <execinfo.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static char own_stack[1 << 16];
static __thread char *thread_place;

static void plain(int number)
{
    printf("plain %d\n", number);
}

static void informed(int number, siginfo_t *information, void *context)
{
    char here;
    sigset_t mask;
    stack_t stack;
    void *callers[2];
    sigprocmask(SIG_BLOCK, NULL, &mask);
    sigaltstack(NULL, &stack);
    backtrace(callers, 2);
    printf("informed %d %d code %d value %d, mask %lx then %lx, on %s, flags %d\n", number,
           information->si_signo, information->si_code, information->si_value.sival_int,
           *(long *)&mask, *(long *)&((ucontext_t *)context)->uc_sigmask,
           (uintptr_t)(&here - own_stack) < sizeof own_stack ? "its alternate stack"
           : (uintptr_t)(thread_place - &here) < 1 << 15     ? "the thread's stack"
                                                             : "some other stack",
           stack.ss_flags);
    /* It returns straight to the kernel's frame. */
    struct sigaction action;
    sigaction(number, NULL, &action);
    printf("frame %d\n", ((void **)context)[-1] == (void *)action.sa_restorer);
}

static const char *name_of(void *handler)
{
    return handler == SIG_DFL    ? "default"
           : handler == SIG_IGN  ? "ignored"
           : handler == plain    ? "plain"
           : handler == informed ? "informed"
                                 : "unknown";
}

static void show(int number)
{
    struct sigaction action;
    struct {
        void *handler;
        long flags, restorer, mask;
    } raw;
    sigaction(number, NULL, &action);
    syscall(SYS_rt_sigaction, number, NULL, &raw, 8);
    printf("%d: %s %x %lx %d; %s %lx %lx\n", number, name_of(action.sa_handler), action.sa_flags,
           *(long *)&action.sa_mask, !action.sa_restorer, name_of(raw.handler), raw.flags, raw.mask);
}

static void deliver(int number, int flags)
{
    struct sigaction action = {.sa_sigaction = informed, .sa_flags = SA_SIGINFO | flags};
    sigaddset(&action.sa_mask, SIGWINCH);
    sigaction(number, &action, NULL);
    show(number);
    volatile double kept = 1.5;
    double product = kept * 3;
    pthread_sigqueue(pthread_self(), number, (union sigval){7});
    printf("%g\n", product * kept);
    show(number);
}

static void *deliver_all(void *unused)
{
    char here;
    thread_place = &here;
    for (int round = 0; round < 3; round++) {
        stack_t old, own = {own_stack, round == 1 ? 0 : SS_DISABLE, sizeof own_stack};
        sigaltstack(round ? &own : NULL, &old);
        printf("had %d %d %zu\n", old.ss_sp == own_stack, old.ss_flags, old.ss_size);
        deliver(SIGUSR1, SA_ONSTACK | SA_RESTART);
        deliver(SIGSEGV, SA_NODEFER);
        deliver(SIGSEGV, SA_ONSTACK | SA_RESETHAND);
        deliver(SIGRTMIN + 1, 0);
    }
    return unused;
}

int main(void)
{
    for (int number = 1; number < 32; number++)
        show(number);
    puts(name_of(signal(SIGTERM, plain)));
    siginterrupt(SIGTERM, 1);
    show(SIGTERM);
    raise(SIGTERM);
    puts(name_of(sysv_signal(SIGTERM, plain)));
    kill(getpid(), SIGTERM);
    show(SIGTERM);
    puts(name_of(sigset(SIGTERM, SIG_IGN)));
    puts(name_of(signal(SIGTERM, SIG_DFL)));
    show(SIGTERM);
    if (!vfork()) {
        signal(SIGTERM, plain);
        _exit(0);
    }
    show(SIGTERM);

    pthread_t thread;
    deliver_all(NULL);
    pthread_create(&thread, NULL, deliver_all, NULL);
    pthread_join(thread, NULL);

    /* More actions than the probe has entries for. */
    for (long mask = 1; mask < 400; mask++) {
        struct sigaction action = {.sa_handler = plain};
        *(long *)&action.sa_mask = mask << 40;
        sigaction(SIGHUP, &action, NULL);
        show(SIGHUP);
        raise(SIGHUP);
    }
}
