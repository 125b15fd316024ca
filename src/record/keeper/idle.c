#include "record/keeper/idle.h"

#include "attach/proc.h"
#include "attach/sampling.h"
#include "base/files.h"
#include "base/units.h"
#include "native/process_state.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#define LEAST_REST (10 * MILLISECOND)

enum {
    REST_PER_ROUND = 9 /* so that it takes a tenth of a processor at most */
};

struct newcomer {
    uint32_t number;
    pid_t pid;
};

struct idler {
    struct newcomer process;
    struct sampled *sampled;
    id_list threads;
};

struct rounds {
    struct sampling *sampling;
    ARRAY(struct idler) idlers;
    struct newcomer current;
};

/* A thread's number is the probe's secret, so its samples go by its id. */
static struct raw_chunk identify(void *context, pid_t tid)
{
    const struct newcomer *process = &((const struct rounds *)context)->current;
    return (struct raw_chunk){
        .kind = CHUNK_EVENTS, .process = process->number, .pid = process->pid, .tid = tid};
}

static void drop(struct rounds *rounds, size_t index)
{
    struct idler *gone = &rounds->idlers.items[index];
    sampled_free(gone->sampled);
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it does not see the slot being filled anew. */
    free(gone->threads.items);
    *gone = rounds->idlers.items[--rounds->idlers.count];
}

/* One with the id of another has been executed in its place. */
static void admit(struct rounds *rounds, struct newcomer process)
{
    for (size_t i = rounds->idlers.count; i--;)
        if (rounds->idlers.items[i].process.pid == process.pid)
            drop(rounds, i);
    *ARRAY_ADD(rounds->idlers) =
        (struct idler){process, .sampled = sampled_new(rounds->sampling, process.pid, false)};
}

static void sample(struct idler *idler, uint32_t periods)
{
    id_list before = idler->threads, *now = &idler->threads;
    *now = (id_list){0};
    proc_threads(now, idler->process.pid);
    for (size_t i = 0, j = 0; i < before.count; i++) {
        while (j < now->count && now->items[j] < before.items[i])
            j++;
        if (j == now->count || now->items[j] != before.items[i])
            sampled_forget(idler->sampled, before.items[i]);
    }
    free(before.items);
    sampled_begin_round(idler->sampled, periods);
    for (size_t i = 0; i < now->count; i++)
        sampled_poll(idler->sampled, now->items[i]);
}

static void make_round(struct rounds *rounds, uint32_t periods)
{
    for (size_t i = rounds->idlers.count; i--;) {
        rounds->current = rounds->idlers.items[i].process;
        sample(&rounds->idlers.items[i], periods);
        if (!rounds->idlers.items[i].threads.count)
            drop(rounds, i);
    }
}

/* False once the keeper has closed the pipe. */
static bool rest_until(struct rounds *rounds, int pipe, int64_t due)
{
    struct newcomer process;
    for (int64_t left; (left = due - monotonic_now()) > 0;) {
        if (poll(&(struct pollfd){pipe, .events = POLLIN}, 1, (int)(left / MILLISECOND) + 1) <= 0)
            continue;
        if (read(pipe, &process, sizeof process) != sizeof process)
            return false;
        admit(rounds, process);
    }
    return true;
}

static bool is_needed(int fd, const void *pipe)
{
    return fd <= STDERR_FILENO || fd == *(const int *)pipe;
}

static _Noreturn void run(const struct recording *recording, int pipe)
{
    const struct raw_control *control = recording->control;
    struct rounds rounds = {0};
    int64_t period = SECOND / MAX(control->sample_hz, 1), counted = monotonic_now(), took = 0;
    process_rename("trace-watcher");
    close_others(is_needed, &pipe);
    rounds.sampling = sampling_new(recording->pool, identify, &rounds);
    while (rest_until(&rounds, pipe,
                      monotonic_now() + MAX(MAX(period, LEAST_REST), took * REST_PER_ROUND))) {
        int64_t now = monotonic_now(), periods = (now - counted) / period;
        counted += periods * period;
        if (!control->state)
            make_round(&rounds, (uint32_t)periods);
        took = MIN(monotonic_now() - now, SECOND / REST_PER_ROUND);
    }
    for (size_t i = 0; i < rounds.idlers.count; i++)
        sampled_free(rounds.idlers.items[i].sampled);
    _exit(0);
}

static void start(struct idle_sampler *sampler, const struct recording *recording)
{
    int ends[2];
    sampler->has_started = true;
    if (!pipe2(ends, O_NONBLOCK)) {
        if (!(sampler->pid = fork()))
            run(recording, ends[0]);
        close(ends[0]);
        sampler->pipe = ends[1];
    }
}

void idle_sampler_mind(struct idle_sampler *sampler, const struct recording *recording,
                       struct roll *roll)
{
    if (!sampler->has_started && recording->control->options & RAW_OPTION_SAMPLES_WAITING)
        start(sampler, recording);
    for (size_t i = 0; sampler->pipe && i < roll->present.count; i++) {
        struct roll_entry *entry = &roll->present.items[i];
        struct newcomer process = {entry->number, entry->pid};
        if (!entry->is_sampled && entry->life != LIFE_BY_LOCK_ALONE)
            entry->is_sampled = write(sampler->pipe, &process, sizeof process) == sizeof process;
    }
}

bool idle_sampler_is_awaited(struct idle_sampler *sampler)
{
    if (sampler->pipe)
        close(sampler->pipe);
    sampler->pipe = 0;
    if (sampler->pid > 0 && waitpid(sampler->pid, NULL, WNOHANG))
        sampler->pid = 0;
    return sampler->pid > 0;
}
