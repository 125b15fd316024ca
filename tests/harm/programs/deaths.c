/* Children end by signals in many ways, and their parent prints what it learns of each. */
#include <assert.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static int *volatile nothing;
static volatile int zero;
static sigjmp_buf escape;

static void handle(int number, void (*handler)(int), int flags)
{
    sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
}

static void say(int number)
{
    write(1, "handled\n", 8);
}

static void raise_again(int number)
{
    say(number);
    signal(number, SIG_DFL);
    raise(number);
}

static void jump_out(int number)
{
    siglongjmp(escape, 1);
}

static int descend(int depth)
{
    volatile char room[500] = {depth};
    return descend(depth + 1) + room[0];
}

static void *wait_for_ever(void *unused)
{
    for (;;)
        pause();
}

static void *kill_process(void *unused)
{
    kill(getpid(), SIGTERM);
    _exit(9);
}

static void end(int way)
{
    pthread_t thread;
    sigset_t set;
    sigemptyset(&set);
    switch (way) {
    case 0:
        *nothing = 1;
    case 1:
        abort();
    case 2:
        zero = 7 / zero;
    case 3:
        __builtin_trap();
    case 4:
        zero = *(char *)mmap(NULL, 4096, PROT_READ, MAP_SHARED, fileno(tmpfile()), 0);
    case 5:
        descend(0);
    case 6: /* The handler has no stack to run on. */
        handle(SIGSEGV, say, SA_ONSTACK);
        descend(0);
    case 7:
        handle(SIGSEGV, raise_again, 0);
        *nothing = 1;
    case 8:
        handle(SIGSEGV, say, SA_RESETHAND);
        *nothing = 1;
    case 9:
        handle(SIGABRT, say, 0);
        abort();
    case 10:
        handle(SIGSEGV, jump_out, 0);
        for (volatile int i = 0; i < 300; i++)
            if (!sigsetjmp(escape, 1))
                *nothing = 1;
        _exit(5);
    case 11: /* The signal comes in a wait, after which it is blocked again. */
        sigaddset(&set, SIGHUP);
        sigprocmask(SIG_BLOCK, &set, &set);
        raise(SIGHUP);
        sigsuspend(&set);
        _exit(6);
    case 12:
        pthread_create(&thread, NULL, kill_process, NULL);
        wait_for_ever(NULL);
    case 13: /* Nothing faults again after this one. */
        pthread_sigqueue(pthread_self(), SIGSEGV, (union sigval){0});
        _exit(7);
    case 14:
        ualarm(1000, 0);
        wait_for_ever(NULL);
    case 15:
        if (!vfork())
            *nothing = 1;
        _exit(8);
    }
}

int main(void)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    setrlimit(RLIMIT_STACK, &(struct rlimit){1 << 20, 1 << 20});
    for (int way = 0, status; way <= 15; way++) {
        fflush(stdout);
        if (!fork())
            end(way);
        wait(&status);
        printf("%d: %#x\n", way, status);
    }
}
