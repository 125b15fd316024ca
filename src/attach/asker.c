#include "attach/asker.h"

#include "attach/language.h"
#include "base/units.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>

#define RETRY_TIME SECOND
#define LEAST_FRESH_TIME (200 * MILLISECOND)

struct asker {
    pid_t pid;
    struct numbering numbering;
    pthread_t thread;
    sem_t ending;
    pthread_mutex_t lock;
    struct answer latest;
    bool is_new;
};

void answer_free(struct answer *answer)
{
    for (size_t i = 0; i < answer->threads.count; i++)
        free(answer->threads.items[i].frames.items);
    free(answer->threads.items);
    *answer = (struct answer){0};
}

static void post(struct asker *asker, const struct snapshot *snapshot, int64_t fresh_time)
{
    struct answer answer = {.stale_at = monotonic_now() + MAX(fresh_time, LEAST_FRESH_TIME)};
    for (size_t i = 0; i < snapshot->threads.count; i++) {
        const struct snapshot_thread *thread = &snapshot->threads.items[i];
        struct answered answered = {thread->tid, .name = thread->name};
        numbering_add_frames(&asker->numbering, thread, false, &answered.frames);
        if (answered.frames.count)
            *ARRAY_ADD(answer.threads) = answered;
    }
    pthread_mutex_lock(&asker->lock);
    answer_free(&asker->latest);
    asker->latest = answer;
    asker->is_new = true;
    pthread_mutex_unlock(&asker->lock);
}

/* Gives how long to rest. The runtime is left at least as much time as it took to answer. */
static int64_t ask(struct asker *asker, struct target *target)
{
    struct snapshot snapshot = {0};
    int64_t start = monotonic_now(), rest = RETRY_TIME;
    target->remark = (struct error){0};
    if (language_open(target) &&
        target->language->ask(target->language_state, target, &snapshot, &target->remark)) {
        rest = MAX(target->language->ask_interval, MIN(monotonic_now() - start, RETRY_TIME));
        post(asker, &snapshot, rest * 4);
    }
    snapshot_free(&snapshot);
    return rest;
}

static bool rests_until_ending(struct asker *asker, int64_t rest)
{
    int64_t end = monotonic_now() + rest;
    return !sem_clockwait(&asker->ending, CLOCK_MONOTONIC,
                          &(struct timespec){end / SECOND, end % SECOND});
}

static void *keep_asking(void *context)
{
    struct asker *asker = context;
    struct target *target = target_open(asker->numbering.observer, asker->pid, &(struct error){0});
    struct error cause = {0};
    bool has_answered = false;
    if (target)
        language_recognise(target);
    for (int64_t rest = 0;
         target && target->language && target->language->ask && !rests_until_ending(asker, rest);) {
        rest = ask(asker, target);
        has_answered |= !failed(&target->remark);
        error_set(&cause, "%s", target->remark.message);
    }
    if (failed(&cause) && !has_answered)
        recorder_notice(asker->numbering.pool, NATIVE_ONLY_NOTICE, cause.message);
    target_close(target);
    return NULL;
}

static void asker_free(struct asker *asker)
{
    answer_free(&asker->latest);
    numbering_free(&asker->numbering);
    observer_free(asker->numbering.observer);
    sem_destroy(&asker->ending);
    free(asker);
}

struct asker *asker_start(struct pool *pool, pid_t pid)
{
    struct asker *asker = xcalloc(1, sizeof *asker);
    *asker = (struct asker){
        pid, {pool, .observer = observer_new(NULL)}, .lock = PTHREAD_MUTEX_INITIALIZER};
    sem_init(&asker->ending, 0, 0);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    int failure = pthread_create(&asker->thread, NULL, keep_asking, asker);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (failure)
        asker_free(asker);
    return failure ? NULL : asker;
}

bool asker_take(struct asker *asker, struct answer *answer)
{
    pthread_mutex_lock(&asker->lock);
    bool is_new = asker->is_new;
    if (is_new) {
        answer_free(answer);
        *answer = asker->latest;
        asker->latest = (struct answer){0};
        asker->is_new = false;
    }
    pthread_mutex_unlock(&asker->lock);
    return is_new;
}

bool asker_end(struct asker *asker)
{
    sem_post(&asker->ending);
    if (pthread_tryjoin_np(asker->thread, NULL))
        return false;
    asker_free(asker);
    return true;
}
