#include "base/worker.h"

static void *work(void *context)
{
    struct worker *worker = context;
    pthread_mutex_lock(&worker->lock);
    while (worker->done < worker->given || !worker->is_closing) {
        if (worker->done == worker->given) {
            pthread_cond_wait(&worker->changed, &worker->lock);
            continue;
        }
        pthread_mutex_unlock(&worker->lock);
        worker->job(worker->context, worker->done % worker->slots);
        pthread_mutex_lock(&worker->lock);
        worker->done++;
        if (worker->given - worker->done <= worker->slots / 2)
            pthread_cond_signal(&worker->changed);
    }
    pthread_mutex_unlock(&worker->lock);
    return NULL;
}

void worker_open(struct worker *worker, void (*job)(void *context, size_t slot), void *context,
                 size_t slots)
{
    *worker = (struct worker){job, context, slots, .lock = PTHREAD_MUTEX_INITIALIZER,
                              .changed = PTHREAD_COND_INITIALIZER};
}

size_t worker_slot(const struct worker *worker)
{
    return worker->given % worker->slots;
}

static bool start(struct worker *worker)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    if (worker->stack_size)
        pthread_attr_setstacksize(&attributes, worker->stack_size);
    bool has_started = !pthread_create(&worker->thread, &attributes, work, worker);
    pthread_attr_destroy(&attributes);
    return has_started;
}

/* Each side wakes the other only for half a ring of work, since waking is slow. */
void worker_give(struct worker *worker)
{
    if (!worker->given)
        worker->is_running = start(worker);
    if (!worker->is_running) {
        worker->job(worker->context, worker->given++ % worker->slots);
        return;
    }
    pthread_mutex_lock(&worker->lock);
    if (++worker->given - worker->done >= worker->slots / 2)
        pthread_cond_signal(&worker->changed);
    while (worker->given - worker->done == worker->slots)
        pthread_cond_wait(&worker->changed, &worker->lock);
    pthread_mutex_unlock(&worker->lock);
}

void worker_wait(struct worker *worker)
{
    pthread_mutex_lock(&worker->lock);
    pthread_cond_signal(&worker->changed);
    while (worker->is_running && worker->done < worker->given)
        pthread_cond_wait(&worker->changed, &worker->lock);
    pthread_mutex_unlock(&worker->lock);
}

void worker_close(struct worker *worker)
{
    pthread_mutex_lock(&worker->lock);
    worker->is_closing = true;
    pthread_cond_signal(&worker->changed);
    pthread_mutex_unlock(&worker->lock);
    if (worker->is_running)
        pthread_join(worker->thread, NULL);
}
