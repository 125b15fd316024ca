/* Threads are cancelled where they would be alone, and nowhere else. */
#include "common.h"

static volatile int reached;
CALLED void step(int n) { reached = n; }
CALLED void cleans(void *name) { printf("%s cleaned after %d\n", (char *)name, reached); }

CALLED void *pending(void *name)
{
    pthread_cleanup_push(cleans, name);
    pthread_cancel(pthread_self());
    for (int i = 1; i <= 20000; i++) step(i);
    write(1, "never\n", 6);
    pthread_cleanup_pop(0);
    return NULL;
}

CALLED void *disabled(void *name)
{
    int old;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
    pthread_cancel(pthread_self());
    write(1, "written\n", 8);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &old);
    return (void *)(long)old;
}

CALLED void *blocked(void *name)
{
    int ends[2];
    pipe(ends);
    pthread_cleanup_push(cleans, name);
    for (;;) write(ends[1], (char[4096]){0}, 4096);
    pthread_cleanup_pop(0);
}

int main(void)
{
    void *(*routines[])(void *) = {pending, disabled, blocked}, *result;
    for (int i = 0; i < 3; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, routines[i], "thread");
        if (routines[i] == blocked) pthread_cancel(thread);
        pthread_join(thread, &result);
        SHOW(result);
    }
}
