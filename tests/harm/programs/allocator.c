/* An allocator of its own, which counts its calls and may not be entered twice. */
#include "common.h"

static _Alignas(16) char arena[1 << 24];
static size_t used, calls;
static __thread int inside;

CALLED void *take(size_t size)
{
    size_t *block = (size_t *)(arena + __sync_fetch_and_add(&used, (size + 31) & -16));
    __sync_fetch_and_add(&calls, 1);
    *block = size;
    return block + 2;
}

void *malloc(size_t size)
{
    if (inside++) abort();
    void *block = take(size);
    inside--;
    return block;
}

void free(void *block) {}
void *calloc(size_t count, size_t size) { return take(count * size); }
void *realloc(void *old, size_t size)
{
    size_t had = old ? ((size_t *)old)[-2] : 0;
    return memcpy(malloc(size), old ? old : "", had < size ? had : size);
}

CALLED void *work(void *text) { return strdup(text); }

int main(void)
{
    size_t before = calls;
    for (int i = 0; i < 100; i++) puts(work("copy")), dprintf(2, "%d\n", i);
    pthread_t thread;
    pthread_create(&thread, NULL, work, "in a thread");
    pthread_join(thread, NULL);
    SHOW(calls - before);
}
