/* Coroutines on stacks of their own, one of them left unfinished and one moved to a thread. */
#include "common.h"
#include <ucontext.h>

static ucontext_t home, fibers[3];

CALLED int descend(int self, int depth)
{
    if (depth) return descend(self, depth - 1) + 1;
    swapcontext(&fibers[self], &home);
    return 0;
}

CALLED void fiber(int self)
{
    for (int round = 0; round < 3; round++) printf("%d: %d\n", self, descend(self, self + round));
}

CALLED void *resume(void *self) { swapcontext(&home, &fibers[(long)self]); return NULL; }

int main(void)
{
    for (int i = 0; i < 3; i++) {
        getcontext(&fibers[i]);
        fibers[i].uc_stack = (stack_t){malloc(1 << 16), 0, 1 << 16};
        fibers[i].uc_link = &home;
        makecontext(&fibers[i], (void (*)(void))fiber, 1, i);
    }
    for (long turn = 0; turn < 9; turn++) resume((void *)(turn % 3));
    resume(0);
    pthread_t thread;
    pthread_create(&thread, NULL, resume, (void *)1);
    pthread_join(thread, NULL);
    puts("done");
}
