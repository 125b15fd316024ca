/* The process ends with its last thread, so the probe may have none of its own. */
#include "common.h"

static pthread_t first;
CALLED void at_last(void) { puts("at last"); }

CALLED void *outlives(void *unused)
{
    pthread_join(first, NULL);
    for (int i = 0; i < 3; i++) printf("alone %d\n", i), fflush(stdout);
    return NULL;
}

int main(void)
{
    pthread_t thread;
    first = pthread_self();
    atexit(at_last);
    pthread_create(&thread, NULL, outlives, NULL);
    pthread_exit(NULL);
}
