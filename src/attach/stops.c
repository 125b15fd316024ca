#include "attach/stops.h"

#include "attach/tracee.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/units.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>

#define PATIENCE (2 * SECOND)

enum {
    WOKEN_MOST = 4 /* at once, since each stays stopped while the others are looked at */
};

struct held {
    struct tracee tracee;
    bool is_traced, is_awaited;
};

/* The tracing thread's own. Its end lets go of any thread that never stopped, without waking it. */
struct batch {
    struct stop_request *requests;
    size_t count, next, awaited, traced, woken;
    struct held *held;
    struct map indexes; /* one more, by thread */
    void (*look)(void *context, size_t index, const struct registers *registers);
    void *context;
    sem_t *has_looked;
};

static pthread_rwlock_t tracing = PTHREAD_RWLOCK_INITIALIZER;

static void interrupt_more(struct batch *batch)
{
    for (; batch->next < batch->count && batch->woken < WOKEN_MOST; batch->next++) {
        struct stop_request *request = &batch->requests[batch->next];
        struct held *held = &batch->held[batch->next];
        held->is_traced = held->is_awaited = tracee_seize(&held->tracee, request->tid, 0);
        request->failure = held->is_traced ? ETIMEDOUT : errno;
        if (!held->is_traced)
            continue;
        tracee_interrupt(&held->tracee);
        *map_at(&batch->indexes, (uint64_t)request->tid) = (int64_t)batch->next + 1;
        batch->traced++;
        batch->awaited++;
        batch->woken += !request->is_running;
    }
}

static void take_report(struct batch *batch, const siginfo_t *info)
{
    int64_t index = map_get(&batch->indexes, (uint64_t)info->si_pid) - 1;
    bool has_ended = tracee_has_ended(info);
    /* A thread that executes a program takes the id of its process. */
    struct held stranger = {.tracee.tid = info->si_pid};
    struct held *held = index < 0 ? &stranger : &batch->held[index];
    struct stop stop = has_ended ? (struct stop){0} : tracee_take_stop(&held->tracee, info);
    if (held->is_awaited && batch->requests) {
        struct stop_request *request = &batch->requests[index];
        request->failure = has_ended || !held->tracee.registers.known ? ESRCH : 0;
        if (!request->failure)
            batch->look(batch->context, (size_t)index, &held->tracee.registers);
        batch->awaited--;
        batch->woken -= !request->is_running;
    }
    held->is_awaited = false;
    if (has_ended || tracee_release(&held->tracee, stop)) {
        batch->traced -= held->is_traced;
        held->is_traced = false;
    }
}

/* No call waits for a tracee with a timeout, and SIGCHLD is not ours to take. */
static void serve(struct batch *batch, bool (*goes_on)(struct batch *batch), int64_t patience)
{
    siginfo_t info;
    for (int64_t since = monotonic_now(); goes_on(batch) && tracee_wait(0, false, &info);) {
        int64_t now = monotonic_now(), rest = MIN((now - since) / 8, 200 * MICROSECOND);
        if (info.si_pid) {
            take_report(batch, &info);
            since = now;
        } else if (now - since > patience) {
            return;
        } else {
            nanosleep(&(struct timespec){.tv_nsec = now - since > SECOND ? 5 * MILLISECOND : rest},
                      NULL);
        }
    }
}

static bool awaits_stops(struct batch *batch)
{
    interrupt_more(batch);
    return batch->awaited;
}

static bool mends_transfers(struct batch *batch)
{
    bool mends = false;
    for (size_t i = 0; batch->traced && i < batch->next; i++) {
        struct held *held = &batch->held[i];
        if (held->is_traced && held->tracee.mending == MENDING_TRANSFER) {
            tracee_mind_deadline(&held->tracee, monotonic_now());
            mends = true;
        }
    }
    return mends;
}

static void *trace(void *given)
{
    struct batch batch = *(struct batch *)given;
    pthread_rwlock_rdlock(&tracing);
    batch.held = xcalloc(batch.count, sizeof *batch.held);
    serve(&batch, awaits_stops, PATIENCE);
    batch.requests = NULL;
    sem_post(batch.has_looked);
    serve(&batch, mends_transfers, INT64_MAX);
    free(batch.held);
    map_free(&batch.indexes);
    pthread_rwlock_unlock(&tracing);
    return NULL;
}

void stops_make(struct stop_request *requests, size_t count,
                void (*look)(void *context, size_t index, const struct registers *registers),
                void *context)
{
    sem_t has_looked;
    pthread_t thread;
    struct batch batch = {requests, count, .look = look, .context = context,
                          .has_looked = &has_looked};
    for (size_t i = 0; i < count; i++)
        requests[i].failure = ETIMEDOUT;
    sem_init(&has_looked, 0, 0);
    if (count && !pthread_create(&thread, NULL, trace, &batch)) {
        pthread_detach(thread);
        while (sem_wait(&has_looked))
            continue;
    }
    sem_destroy(&has_looked);
}

void stops_finish(void)
{
    pthread_rwlock_wrlock(&tracing);
    pthread_rwlock_unlock(&tracing);
}
