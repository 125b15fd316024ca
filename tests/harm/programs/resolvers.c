/* Indirect and nested functions, a storm of signals, and children that return or borrow. */
#include "common.h"
#include <sys/time.h>

static volatile int ticks;
static int plain(void) { return 3; }
static void *resolve(void) { return plain; }
int chosen(void) __attribute__((ifunc("resolve")));
CALLED int length(const char *text) { return strlen(text); }
CALLED void tick(int n) { ticks += length("a"); }
CALLED int start(int (*how)(void)) { return how(); }

int main(int count, char **words)
{
    signal(SIGALRM, tick);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, 0);
    for (errno = 77; ticks < 200;)
        if (length(words[0]) != strlen(words[0]) || errno != 77) return 1;
    signal(SIGALRM, SIG_IGN);
    if (!start(fork)) return 0;
    if (!vfork()) _exit(length(""));
    while (wait(0) > 0) continue;
#ifndef __clang__
    __attribute__((noinline)) int nested(int n) { return n + count; }
    printf("%d %d\n", chosen(), nested(1));
#endif
}
