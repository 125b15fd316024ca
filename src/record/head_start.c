#include "record/head_start.h"

#include "base/files.h"
#include "formats/recording/ahead.h"
#include "probes/abi/kernel.h"
#include "record/cores.h"
#include "record/recording.h"
#include "spill/scratch.h"

#include <libgen.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>

enum {
    MOST_ATTEMPTS = 10,
    LONGEST_NAP_MS = 128,
};

struct head_start {
    const struct recording *recording;
    char *path;
    struct store_options options;
    struct symbols *symbols; /* its own, since the program waits for those who use the others */
    struct error error;
    struct trace *trace;
    struct ahead *ahead;
    pthread_t thread;
    _Atomic uint32_t is_stopping;
};

static bool begin_attempt(struct head_start *head)
{
    head->error = (struct error){0};
    if (!(head->trace = store_create(head->path, &head->options, &head->error)))
        return false;
    store_begin_file(head->trace, "recording");
    head->ahead = ahead_new(head->recording, head->trace, head->symbols);
    return true;
}

static void end_attempt(struct head_start *head)
{
    if (!head->trace)
        return;
    ahead_free(head->ahead);
    store_finish(head->trace);
    head->trace = NULL;
}

static void give_up_attempt(struct head_start *head)
{
    error_set(&head->error, "given up");
    end_attempt(head);
}

/* The keeper must not give anything up for room that a scratch file has taken. */
static bool has_room(const struct raw_keeper *keeper)
{
    return keeper->expected < keeper->bound / 2;
}

/* It gives way by looking for itself, and not by a low priority: that could not be raised again,
 * so on a busy machine the recorder would wait long for it at the end. */
static void *work(void *context)
{
    struct head_start *head = context;
    const struct recording *recording = head->recording;
    int cores = cores_allowed(), nap = 0, attempts = 0;
    while (!head->is_stopping && !recording_clock_is_settled(recording))
        kernel_wait(&head->is_stopping, false, 1);
    for (enum ahead_state state = AHEAD_STALE; !head->is_stopping;) {
        if (state == AHEAD_STALE && (++attempts > MOST_ATTEMPTS || !begin_attempt(head)))
            break;
        state = has_room(&recording->control->keeper) ? ahead_step(head->ahead) : AHEAD_HOPELESS;
        if (state >= AHEAD_STALE)
            give_up_attempt(head);
        if (state == AHEAD_HOPELESS)
            break;
        bool goes_on = state == AHEAD_BUSY && cores_wanted() <= cores;
        if ((nap = goes_on ? 0 : MIN(2 * nap + 1, LONGEST_NAP_MS)))
            kernel_wait(&head->is_stopping, false, nap);
    }
    return NULL;
}

/* To run out of memory would end the recorder. And a scratch file that needs a name, however
 * briefly, would change a directory of the program's. */
static bool is_harmless(const char *path)
{
    struct rlimit space, data;
    char *copy = xstrdup(path);
    bool is_nameless = scratch_can_be_nameless(dirname(copy));
    free(copy);
    return is_nameless && !getrlimit(RLIMIT_AS, &space) && space.rlim_cur == RLIM_INFINITY &&
           !getrlimit(RLIMIT_DATA, &data) && data.rlim_cur == RLIM_INFINITY;
}

struct head_start *head_start_begin(const struct recording *recording, const char *path,
                                    const struct store_options *options)
{
    if (!ahead_is_possible(recording->control) || !is_harmless(path))
        return NULL;
    struct head_start *head = xmalloc(sizeof *head);
    *head = (struct head_start){recording, xstrdup(path), *options, .symbols = symbols_new()};
    symbols_read_copies(head->symbols);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    head->is_stopping = pthread_create(&head->thread, NULL, work, head) != 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return head;
}

void head_start_stop(struct head_start *head)
{
    if (!head || atomic_exchange(&head->is_stopping, true))
        return;
    kernel_wake(&head->is_stopping);
    pthread_join(head->thread, NULL);
}

/* A write may have failed while the program ran, on a disk that it filled only for a while. So a
 * failure here is not final. */
bool head_start_finish(struct head_start *head, const char *path, struct reading *reading,
                       int64_t room)
{
    if (!head || !head->trace)
        return false;
    if (strcmp(path, head->path) || !ahead_stands(head->ahead)) {
        give_up_attempt(head);
        return false;
    }
    limit_writes(room - scratch_size(trace_scratch(head->trace)));
    ahead_read_rest(head->ahead, reading, &head->error);
    end_attempt(head);
    return !failed(&head->error);
}

void head_start_free(struct head_start *head)
{
    if (!head)
        return;
    head_start_stop(head);
    give_up_attempt(head);
    symbols_free(head->symbols);
    free(head->path);
    free(head);
}
