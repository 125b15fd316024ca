/* --sample. A thread of the probe stops the runtime, as a garbage collection does, and walks the
 * stacks of the threads that have used the processor. No method is hooked or compiled afresh. */
#include "probes/runtimes/dotnet/dotnet.h"

#include <pthread.h>

enum {
    THREADS_MOST = 128, /* in one round; others wait for the next */
    NANOSECONDS = 1000000000,
};

struct stack {
    thread_id id;
    uint32_t number, periods;
    int32_t tid;
    size_t depth;
    function_id frames[RAW_SAMPLE_DEPTH];
    uintptr_t addresses[RAW_SAMPLE_DEPTH];
};

struct round {
    int64_t period;
    size_t count;
    struct stack stacks[THREADS_MOST];
};

static pthread_mutex_t naming = PTHREAD_MUTEX_INITIALIZER;
static _Atomic uint32_t drains;
static _Atomic bool has_stopped;

/* As pthread_getcpuclockid makes it, which needs a thread that is known to be alive. */
static clockid_t cpu_clock(int32_t tid)
{
    return (clockid_t)(~(uint32_t)tid << 3 | 6);
}

static void choose(struct managed_thread *thread, void *context)
{
    struct round *round = context;
    struct timespec used;
    if (round->count == THREADS_MOST || clock_gettime(cpu_clock(thread->tid), &used))
        return;
    int64_t periods = (used.tv_sec * NANOSECONDS + used.tv_nsec - thread->sampled) / round->period;
    if (periods <= 0)
        return;
    thread->sampled += periods * round->period;
    struct stack *stack = &round->stacks[round->count++];
    stack->id = thread->id;
    stack->number = thread->number;
    stack->tid = thread->tid;
    stack->periods = (uint32_t)periods;
    stack->depth = 0;
}

static hresult take_frame(function_id id, uintptr_t address, uintptr_t frame, uint32_t size,
                          const void *registers, void *context)
{
    (void)frame, (void)size, (void)registers;
    struct stack *stack = context;
    stack->addresses[stack->depth] = address;
    if (id)
        stack->frames[stack->depth++] = id;
    return stack->depth == RAW_SAMPLE_DEPTH; /* 1 ends the walk */
}

/* Only the threads that the runtime lists now are sure to be there. */
static void walk(struct round *round)
{
    struct com *alive = NULL;
    thread_id id;
    if (!COM(clr, INFO_SUSPEND_RUNTIME))
        return;
    if (COM(clr, INFO_ENUM_THREADS, &alive)) {
        for (uint32_t found = 0; COM(alive, THREADS_NEXT, 1, &id, &found) && found;)
            for (struct stack *stack = round->stacks; stack < round->stacks + round->count; stack++)
                if (stack->id == id)
                    (void)COM(clr, INFO_DO_STACK_SNAPSHOT, id, take_frame, 0, stack, NULL, 0);
        (void)COM(alive, RELEASE);
    }
    (void)COM(clr, INFO_RESUME_RUNTIME);
}

static void record(struct probe_thread *thread, const struct stack *stack)
{
    uint32_t numbers[RAW_SAMPLE_DEPTH];
    size_t depth = 0;
    const struct method *callee = NULL;
    for (size_t i = 0; i < stack->depth; i++) {
        struct method *method = method_with(stack->frames[i]);
        if (method && method->function & FUNCTION_STARTS)
            probe_wants_arguments_slowly(thread, method->function);
        if (!method || !(method->function >> FUNCTION_SHIFT))
            continue;
        uint32_t at = position_sampled(method, stack->addresses[i] - (i > 0));
        if (at && depth + stack->depth - i < RAW_SAMPLE_DEPTH)
            numbers[depth++] = at | RAW_STANDS;
        /* An async method and its first step are one frame. */
        if (method->role != ROLE_START || !callee || callee->origin != method->origin)
            numbers[depth++] = method->function >> FUNCTION_SHIFT;
        callee = method;
    }
    if (depth)
        probe_sample(thread, &(struct raw_sample){stack->number, stack->tid, stack->periods},
                     numbers, depth);
}

static void take_round(struct round *round)
{
    uint32_t drains_before = drains, state = probe.control->state;
    round->count = 0;
    threads_visit(choose, round);
    bool awaits_start = state == RAW_PAUSED && !probe.control->started && rules_have(RULE_START);
    if (!round->count || (state && !awaits_start))
        return;
    walk(round);
    pthread_mutex_lock(&naming);
    struct probe_thread *thread = drains == drains_before && !has_stopped ? probe_begin() : NULL;
    for (size_t i = 0; thread && i < round->count; i++)
        record(thread, &round->stacks[i]);
    if (thread)
        probe_end(thread);
    pthread_mutex_unlock(&naming);
}

static void *sample(void *context)
{
    struct round *round = context;
    struct timespec period = {round->period / NANOSECONDS, round->period % NANOSECONDS};
    pthread_setname_np(pthread_self(), "sampler");
    while (!nanosleep(&period, NULL) && !has_stopped && !(probe.control->state & RAW_STOPPED))
        take_round(round);
    return NULL;
}

bool sampler_start(void)
{
    struct round *round = probe_map(sizeof *round);
    struct probe_shelter shelter;
    pthread_t thread;
    if (!round)
        return false;
    round->period = NANOSECONDS / probe.control->sample_hz;
    /* It inherits the shelter's mask, and so takes none of the program's signals. */
    probe_shelter(&shelter);
    bool started = !pthread_create(&thread, NULL, sample, round) && !pthread_detach(thread);
    probe_unshelter(&shelter);
    return started;
}

void sampler_drain(bool for_good)
{
    pthread_mutex_lock(&naming);
    drains++;
    has_stopped |= for_good;
    pthread_mutex_unlock(&naming);
}
