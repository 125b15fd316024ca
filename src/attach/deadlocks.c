/* Each waiting thread has at most one holder, so a deadlock is found by following holders until one
 * comes round again. Threads were looked at one after another, so a cycle counts only if all of its
 * threads sleep through a second look, which finds the same waits. */
#include "attach/language.h"
#include "attach/waits.h"
#include "attach/walk.h"
#include "base/map.h"
#include "base/units.h"

#define PATIENCE (200 * MILLISECOND)

struct link {
    pid_t tid;
    struct snapshot_thread *thread; /* NULL if it is of another process */
    struct snapshot_wait wait;
    uint64_t switches;
};

struct search {
    struct waits *waits;
    struct target *target;
    pid_t held;
    struct map threads, visits; /* by id: a struct snapshot_thread; the number of a chain */
    ARRAY(struct link) chain;
};

static struct snapshot_wait wait_now(struct search *search, const struct link *link)
{
    struct snapshot_thread thread = {.tid = link->tid};
    struct system_call call;
    struct registers registers;
    if (!waits_read_call(search->waits, link->tid, &call, &registers))
        return thread.wait;
    struct target *target =
        link->thread ? search->target
                     : target_open(search->target->observer, link->tid, &(struct error){0});
    if (target)
        waits_describe(search->waits, target, &call, &registers, &thread);
    if (link->thread) {
        thread.inner_tid = link->thread->inner_tid;
        walk_stack(target, &registers, &thread);
        language_read(target, &thread);
    } else {
        target_close(target);
    }
    free(thread.frames.items);
    return thread.wait;
}

static bool waits_as_before(struct search *search, const struct link *link)
{
    struct snapshot_wait wait = link->wait.is_sure ? link->wait : wait_now(search, link);
    return wait.call && wait.address == link->wait.address && wait.holder == link->wait.holder;
}

static bool is_stuck(struct search *search, struct link *first, const struct link *end)
{
    bool is = true;
    for (struct link *link = first; link < end; link++)
        link->switches = proc_status(link->tid).switches;
    for (const struct link *link = first; is && link < end; link++)
        is = link->tid == search->held || waits_as_before(search, link);
    for (const struct link *link = first; is && link < end; link++) {
        struct thread_status status = proc_status(link->tid);
        is = link->tid == search->held ||
             (status.state && status.state != 'R' && status.switches == link->switches);
    }
    return is;
}

static void describe_cycle(struct search *search, size_t first, struct snapshot *snapshot)
{
    struct buffer text = {0};
    for (size_t i = first; i < search->chain.count; i++) {
        const struct link *link = &search->chain.items[i];
        buffer_printf(&text, "%s%s %d waits%s%s for %s", text.size ? "; " : "",
                      link->thread ? "thread" : "process", link->tid, link->wait.call ? " in " : "",
                      link->wait.call ? link->wait.call : "",
                      link->wait.what ? link->wait.what : "a lock");
        if (link->thread)
            link->thread->deadlock = (int)snapshot->deadlocks.count + 1;
    }
    *ARRAY_ADD(snapshot->deadlocks) = observer_keep(search->target->observer, buffer_text(&text));
    buffer_free(&text);
}

static void take_cycle(struct search *search, pid_t again, struct snapshot *snapshot)
{
    size_t first = 0;
    while (search->chain.items[first].tid != again)
        first++;
    /* One that was stopped needs a moment to fall asleep again. */
    for (int64_t rest = MILLISECOND; rest < PATIENCE; rest *= 2) {
        if (is_stuck(search, search->chain.items + first, ARRAY_LAST(search->chain) + 1)) {
            describe_cycle(search, first, snapshot);
            return;
        }
        nanosleep(&(struct timespec){.tv_nsec = rest}, NULL);
    }
}

static void follow(struct search *search, pid_t tid, int64_t number, struct snapshot *snapshot)
{
    for (search->chain.count = 0; tid && !map_get(&search->visits, (uint64_t)tid);) {
        *map_at(&search->visits, (uint64_t)tid) = number;
        struct link link = {tid,
                            .thread = (void *)(intptr_t)map_get(&search->threads, (uint64_t)tid)};
        link.wait = link.thread ? link.thread->wait : wait_now(search, &link);
        *ARRAY_ADD(search->chain) = link;
        tid = link.wait.is_timed ? 0 : link.wait.holder;
    }
    if (tid && search->chain.count && map_get(&search->visits, (uint64_t)tid) == number)
        take_cycle(search, tid, snapshot);
}

void waits_find_deadlocks(struct waits *waits, struct target *target, pid_t held,
                          struct snapshot *snapshot)
{
    struct search search = {waits, .target = target, held};
    for (size_t i = 0; i < snapshot->threads.count; i++)
        *map_at(&search.threads, (uint64_t)snapshot->threads.items[i].tid) =
            (int64_t)(intptr_t)&snapshot->threads.items[i];
    for (size_t i = 0; i < snapshot->threads.count; i++)
        follow(&search, snapshot->threads.items[i].tid, (int64_t)i + 1, snapshot);
    map_free(&search.threads);
    map_free(&search.visits);
    free(search.chain.items);
}
