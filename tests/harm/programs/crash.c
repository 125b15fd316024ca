/* Handles faults on another stack, repairs the first and dies of the second. */
#include "common.h"

static char *page;

CALLED void handler(int number, siginfo_t *about, void *context)
{
    stack_t now;
    sigaltstack(NULL, &now);
    dprintf(2, "%d %d %ld %d\n", number, about->si_code, (char *)about->si_addr - page, now.ss_flags);
    mprotect(page, 1, PROT_READ | PROT_WRITE);
}

CALLED void poke(volatile char *at) { *at = 1; }

int main(void)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    sigaltstack(&(stack_t){malloc(1 << 16), 0, 1 << 16}, NULL);
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESETHAND};
    sigaction(SIGSEGV, &action, NULL);
    poke(page + 5);
    puts("repaired"), fflush(stdout), puts("never flushed");
    poke(NULL);
}
