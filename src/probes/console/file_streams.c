/* A std::ofstream holds text back, so each insertion claims what it left in the buffer. */
#include "probes/console/console.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#define METHODS "_ZTVSt13basic_filebufIcSt11char_traitsIcEE"
#define XSPUTN "_ZNSt13basic_filebufIcSt11char_traitsIcEE6xsputnEPKcl"

enum {
    XSPUTN_SLOT = 14
};

/* The start of libstdc++'s std::filebuf. */
struct filebuf {
    void *methods;
    char *reading[3], *start, *end, *room_end;
    void *locale;
    pthread_mutex_t lock;
    FILE *file;
};

static long (*xsputn)(struct filebuf *buffer, const char *bytes, long size);

/* Single characters go in with no call, and are claimed with what follows them. */
static long put(struct filebuf *buffer, const char *bytes, long size)
{
    long taken = xsputn(buffer, bytes, size);
    int descriptor = buffer->file ? buffer->file->_fileno : -1;
    struct claims *claims = descriptor > STDERR_FILENO && taken > 0 && buffer->end > buffer->start
                                ? console_hold(descriptor)
                                : NULL;
    struct probe_thread *thread = claims ? probe_begin() : NULL;
    if (!thread)
        return taken;
    size_t waiting = (size_t)(buffer->end - buffer->start);
    size_t before = (size_t)taken < waiting ? waiting - (size_t)taken : 0;
    console_withdraw(thread, claims, before);
    size_t from = claims->size && claims->size < before ? claims->size : before;
    console_claim(thread, claims, descriptor, buffer->start + from, waiting - from);
    probe_end(thread);
    return taken;
}

PROBE_CONSTRUCTOR static void start(void)
{
    if (!probe.control || !(xsputn = NEXT_NAMED(__typeof__(xsputn), XSPUTN)))
        return;
    /* The program may hold the one true copy of the table. */
    void **methods = dlsym(RTLD_DEFAULT, METHODS);
    if (methods && methods[XSPUTN_SLOT] == (void *)xsputn)
        probe_patch(&methods[XSPUTN_SLOT], (void *)put);
    dlerror();
}
