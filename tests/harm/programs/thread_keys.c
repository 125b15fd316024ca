/* The destructors of keys run as often as POSIX allows, and may print. */
#include "common.h"

static pthread_key_t keys[40];
static __thread char large[100000] = "kept";

CALLED void destroy(void *round)
{
    printf("round %ld %s\n", (long)round, large);
    pthread_setspecific(keys[39], (char *)round + 1);
}

CALLED void *work(void *exits)
{
    pthread_setspecific(keys[39], (void *)1);
    if (exits) pthread_exit(NULL);
    return NULL;
}

int main(void)
{
    for (int i = 0; i < 40; i++) pthread_key_create(&keys[i], destroy);
    for (long i = 0; i < 20; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, work, (void *)(i % 2));
        pthread_join(thread, NULL);
    }
}
