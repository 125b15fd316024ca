/* Forks while other threads make calls, and runs its fork handlers in order. */
#include "common.h"

static volatile int is_over, order;
CALLED int same(int n) { return n; }
CALLED void prepare(void) { order = 1; }
CALLED void in_parent(void) { order = order * 10 + 2; }
CALLED void in_child(void) { order = order * 10 + 3; }

CALLED void *calls(void *unused)
{
    for (int i = 0; i < 10000 && !is_over; i++) same(i), i % 100 || usleep(50);
    return NULL;
}

int main(void)
{
    pthread_t threads[2];
    pthread_atfork(prepare, in_parent, in_child);
    for (int i = 0; i < 2; i++) pthread_create(&threads[i], NULL, calls, NULL);
    for (int i = 0; i < 10; i++) {
        pid_t child = fork();
        if (!child) write(1, "child\n", 6), _exit(same(order));
        int status = status_of(child);
        dprintf(1, "%d %d\n", status, order);
    }
    is_over = 1;
    for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
}
