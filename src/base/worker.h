/* A second thread that does jobs in the order given. Where none can be started, each job is done on
 * the spot. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

struct worker {
    /* Jobs are numbered from 0; the caller keeps their data in a ring of `slots`. */
    void (*job)(void *context, size_t slot);
    void *context;
    size_t slots;

    size_t stack_size; /* may be set before the first job; 0 for the usual */
    size_t given, done;
    bool is_running, is_closing;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
};

/* Starts to take memory back from the other core, well before it is written. */
static inline void worker_reclaim(const void *memory)
{
#ifdef __x86_64__
    __asm__("prefetchw (%0)" : : "r"(memory));
#else
    __builtin_prefetch(memory, 1);
#endif
}

void worker_open(struct worker *worker, void (*job)(void *context, size_t slot), void *context,
                 size_t slots);
/* The slot to fill for the next job. */
size_t worker_slot(const struct worker *worker);
/* Hands that slot over, and waits until the next one is free. */
void worker_give(struct worker *worker);
/* Waits until every job is done. */
void worker_wait(struct worker *worker);
void worker_close(struct worker *worker);
