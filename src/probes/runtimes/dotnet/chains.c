/* Makes the spans of tasks that await each other nest, as the calls of a stack do.
 *
 * Spans nest if they have one key. But a task runs from the moment that it is called, and only when
 * its caller is suspended too is it known whether that awaits it, or went on to other things. So
 * each task begins with a key of its own, and the edges of its spans stay within reach until the
 * step that called it has ended. If that step ends by awaiting it, they are given the caller's key,
 * and become the caller's to keep. Otherwise they are settled. */
#include "probes/runtimes/dotnet/task.h"

#include <stdlib.h>

enum {
    HELD_MOST = 256,
    OUTLINE_SIZE = 2 * sizeof(uint32_t), /* the function that awaits, and its line */
};

/* A record that may yet be amended. */
struct held {
    struct held *next;
    struct raw_chunk *chunk;
    void *payload;
};

/* That which was just written, or NULL. */
static struct held *hold(const struct probe_thread *thread, size_t size)
{
    struct held *held = thread->chunk == thread->scratch ? NULL : malloc(sizeof *held);
    if (held) {
        *held = (struct held){NULL, thread->chunk, (char *)thread->at - size};
        thread->chunk->pins++;
    }
    return held;
}

static void let_go(struct held **list)
{
    for (struct held *held; (held = *list); free(held)) {
        *list = held->next;
        held->chunk->pins--;
    }
}

void chain_settle(struct task *task)
{
    let_go(&task->outline);
    let_go(&task->edges);
    task->is_settled = true;
}

/* The task whose key this one's spans have. A settled key is passed down, to shorten the way. */
static struct task *holder_of(struct task *task)
{
    struct task *holder = task;
    while (!holder->is_settled && holder->awaiter)
        holder = holder->awaiter;
    for (; holder->is_settled && task != holder; task = task->awaiter) {
        task->key = holder->key;
        task->is_settled = true;
    }
    return holder;
}

static void keep_edge(struct task *holder, struct held *edge)
{
    if (edge) {
        edge->next = holder->edges;
        holder->edges = edge;
    }
    if (!edge || holder->is_settled || ++holder->edge_count > HELD_MOST)
        chain_settle(holder);
}

void chain_open(struct probe_thread *thread, struct task *task, probe_function function)
{
    probe_record(thread, RAW_OUTLINE, (char[OUTLINE_SIZE]){0}, OUTLINE_SIZE);
    task->outline = hold(thread, OUTLINE_SIZE);
    task->leads_to_own = task->method->facts.module->is_own;
    probe_record(thread, RAW_ASYNC_ENTER,
                 &(struct raw_async){task->key, function >> FUNCTION_SHIFT},
                 sizeof(struct raw_async));
    keep_edge(task, hold(thread, sizeof(struct raw_async)));
}

void chain_edge(struct probe_thread *thread, struct task *task, probe_function function,
                bool enters)
{
    if (!(function >> FUNCTION_SHIFT) || !timeline_is_on(thread))
        return;
    struct task *holder = holder_of(task);
    const uint32_t *before = thread->at;
    (enters ? probe_async_enter : probe_async_leave)(thread, holder->key, function);
    if (!holder->is_settled && thread->at != before)
        keep_edge(holder, hold(thread, sizeof(struct raw_async)));
}

bool chain_join(struct task *task, struct task *awaited, probe_function step, uint32_t line)
{
    if (awaited->is_settled || !awaited->leads_to_own)
        return false;
    struct task *holder = holder_of(task);
    if (task->is_recorded && awaited->outline) {
        memcpy(awaited->outline->payload, (uint32_t[]){step >> FUNCTION_SHIFT, line}, OUTLINE_SIZE);
    } else if (!task->is_recorded && !task->is_settled && !task->awaiter) {
        let_go(&task->outline);
        task->outline = awaited->outline;
        task->leads_to_own = true;
        awaited->outline = NULL;
    }
    let_go(&awaited->outline);
    for (struct held *edge; (edge = awaited->edges); keep_edge(holder, edge)) {
        awaited->edges = edge->next;
        ((struct raw_async *)edge->payload)->key = holder->key;
    }
    awaited->awaiter = task;
    task->users++;
    return true;
}

probe_function chain_awaiting(const struct task *task)
{
    while (task && !task->is_recorded)
        task = task->awaiter;
    return task ? task->method->awaiting : 0;
}
