/* errno and dlerror come through calls, output and new threads as they were. */
#include "common.h"
#include <dlfcn.h>

CALLED int reads(const char *text, int *bad) { return errno; }
CALLED void sets(int value) { errno = value; }
CALLED void *starts(void *unused) { return (void *)(long)errno; }

int main(void)
{
    int first = errno, wrong = 0;
    dlopen("missing.so", RTLD_NOW);
    for (int i = 1; i < 5000; i++) sets(i), wrong += reads((char *)8, (int *)16) != i;
    errno = EDOM, write(1, "a\n", 2), wrong += errno != EDOM;
    errno = EDOM, fputs("b\n", stderr), wrong += errno != EDOM;
    errno = EDOM, close(dup(1)), wrong += errno != EDOM;
    errno = EDOM, printf("%m\n");
    pthread_t thread;
    void *in_thread;
    pthread_create(&thread, NULL, starts, NULL);
    pthread_join(thread, &in_thread);
    SHOW(first), SHOW(wrong), SHOW(in_thread);
    puts(dlerror()), SHOW(dlerror());
}
