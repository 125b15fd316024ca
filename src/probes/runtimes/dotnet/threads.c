/* Managed threads. The system keeps 15 bytes of a name, so the whole is taken from the runtime,
 * which often gives it on another thread, before the named one starts. */
#include "probes/runtimes/dotnet/dotnet.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct managed_thread *threads;

static struct managed_thread **link_to(thread_id id)
{
    struct managed_thread **link = &threads;
    while (*link && (*link)->id != id)
        link = &(*link)->next;
    return link;
}

static struct managed_thread *thread_with(thread_id id)
{
    struct managed_thread **link = link_to(id);
    if (!*link && (*link = calloc(1, sizeof **link)))
        (*link)->id = id;
    return *link;
}

static void introduce(struct managed_thread *managed)
{
    struct probe_thread *thread = managed->tid == syscall(SYS_gettid) ? probe_begin() : NULL;
    if (!thread)
        return;
    managed->number = thread->number;
    if (*managed->name)
        probe_name_thread(thread, managed->name);
    probe_end(thread);
}

hresult on_thread_assigned(struct com *self, thread_id id, uint32_t tid)
{
    (void)self;
    pthread_mutex_lock(&lock);
    struct managed_thread *managed = thread_with(id);
    if (managed) {
        managed->tid = (int32_t)tid;
        introduce(managed);
    }
    pthread_mutex_unlock(&lock);
    return 0;
}

hresult on_thread_named(struct com *self, thread_id id, uint32_t count, const char16_t *name)
{
    (void)self;
    pthread_mutex_lock(&lock);
    struct managed_thread *managed = thread_with(id);
    if (managed) {
        utf8_of(managed->name, sizeof managed->name, name, name ? count : 0);
        introduce(managed);
    }
    pthread_mutex_unlock(&lock);
    return 0;
}

hresult on_thread_destroyed(struct com *self, thread_id id)
{
    (void)self;
    pthread_mutex_lock(&lock);
    struct managed_thread **link = link_to(id), *managed = *link;
    if (managed)
        *link = managed->next;
    pthread_mutex_unlock(&lock);
    free(managed);
    return 0;
}

void threads_visit(void (*visit)(struct managed_thread *thread, void *context), void *context)
{
    pthread_mutex_lock(&lock);
    for (struct managed_thread *managed = threads; managed; managed = managed->next)
        if (managed->tid)
            visit(managed, context);
    pthread_mutex_unlock(&lock);
}
