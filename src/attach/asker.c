#include "attach/asker.h"

#include "attach/language.h"
#include "base/units.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>

#define RETRY_TIME SECOND
#define FIRST_PATIENCE (3 * SECOND)
#define LEAST_FRESH_TIME (200 * MILLISECOND)

struct asker {
    pid_t pid;
    struct numbering numbering;
    bool recalls;
    pthread_t thread, caller;
    sem_t waking, first_asked;
    atomic_bool is_ending, is_hurried;
    void *_Atomic state; /* the language's, once it has answered */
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

static void post(struct asker *asker, const struct snapshot *snapshot, int64_t asked_at,
                 int64_t fresh_time)
{
    struct answer answer = {.asked_at = asked_at,
                            .stale_at = monotonic_now() + MAX(fresh_time, LEAST_FRESH_TIME)};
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
    if (!asker->recalls)
        language_ask(target, &snapshot);
    else if (language_open(target))
        target->language->learn(target->language_state, target, &target->remark);
    if (!failed(&target->remark)) {
        rest = MAX(target->language->ask_interval, MIN(monotonic_now() - start, RETRY_TIME));
        asker->state = target->language_state;
        post(asker, &snapshot, start, rest * 4);
    }
    snapshot_free(&snapshot);
    return rest;
}

static void await(sem_t *semaphore, int64_t time)
{
    int64_t end = monotonic_now() + time;
    sem_clockwait(semaphore, CLOCK_MONOTONIC, &(struct timespec){end / SECOND, end % SECOND});
}

static void *keep_asking(void *context)
{
    struct asker *asker = context;
    struct target *target = target_open(asker->numbering.observer, asker->pid, &(struct error){0});
    struct error cause = {0};
    bool has_answered = false;
    if (target)
        language_recognise(target);
    while (target && target->language && target->language->ask && !asker->is_ending) {
        bool is_hurried = atomic_exchange(&asker->is_hurried, false);
        int64_t rest = ask(asker, target);
        has_answered |= !failed(&target->remark);
        error_set(&cause, "%s", target->remark.message);
        if (is_hurried)
            pthread_kill(asker->caller, SIGALRM);
        sem_trywait(&asker->first_asked);
        sem_post(&asker->first_asked);
        await(&asker->waking, rest);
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
    sem_destroy(&asker->waking);
    sem_destroy(&asker->first_asked);
    free(asker);
}

struct asker *asker_start(struct pool *pool, pid_t pid, bool recalls)
{
    struct asker *asker = xcalloc(1, sizeof *asker);
    *asker = (struct asker){pid,
                            {pool, .observer = observer_new(NULL)},
                            recalls,
                            .caller = pthread_self(),
                            .lock = PTHREAD_MUTEX_INITIALIZER};
    sem_init(&asker->waking, 0, 0);
    sem_init(&asker->first_asked, 0, 0);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    int failure = pthread_create(&asker->thread, NULL, keep_asking, asker);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (failure)
        asker_free(asker);
    return failure ? NULL : asker;
}

void asker_await(struct asker *asker)
{
    await(&asker->first_asked, FIRST_PATIENCE);
}

void asker_hurry(struct asker *asker)
{
    if (!atomic_exchange(&asker->is_hurried, true))
        sem_post(&asker->waking);
}

bool asker_recall(struct asker *asker, struct target *target, struct snapshot_thread *thread)
{
    void *state = asker->state;
    return state && target->language->recall(state, target, thread);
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
    asker->is_ending = true;
    sem_post(&asker->waking);
    if (pthread_tryjoin_np(asker->thread, NULL))
        return false;
    asker_free(asker);
    return true;
}
