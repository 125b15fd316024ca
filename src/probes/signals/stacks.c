/* Each thread has an alternate stack of the probe's for as long as it has none of its own, or a
 * stack overflow would end the process unseen. The program is not told of it, and its handlers are
 * moved off it, to where they would have run. */
#include "probes/signals/internal.h"
#include "probes/unwind/sampler.h"

#include <errno.h>
#include <pthread.h>
#include <sys/resource.h>
#include <ucontext.h>

enum {
    /* A handler does run here if its signal comes as another is being moved. */
    SPARE_SIZE = 128 << 10,
    OVERFLOW_REACH = 1 << 20,
    UNLIMITED_SIZE = 1 << 30,
};

/* At the bottom of a new thread's spare stack. */
struct thread_start {
    void *(*routine)(void *);
    void *argument;
    size_t stack_size;
};

static PROBE_LOCAL void *spare;
static PROBE_LOCAL uintptr_t own_top;
static PROBE_LOCAL size_t own_size;
static pthread_key_t ending_key;
static atomic_bool has_started;

static bool is_spare(const stack_t *stack)
{
    return spare && stack->ss_sp == spare;
}

static void offer_spare(void)
{
    stack_t present;
    int saved = errno;
    if (spare && !KERNEL(sigaltstack, NULL, &present) && present.ss_flags & SS_DISABLE)
        KERNEL(sigaltstack, (&(stack_t){.ss_sp = spare, .ss_size = SPARE_SIZE}), NULL);
    errno = saved;
}

static void take_spare_back(void *memory)
{
    stack_t present;
    int saved = errno;
    if (!KERNEL(sigaltstack, NULL, &present) &&
        (!is_spare(&present) || !KERNEL(sigaltstack, (&(stack_t){.ss_flags = SS_DISABLE}), NULL))) {
        spare = NULL;
        probe_unmap(memory, SPARE_SIZE);
    }
    errno = saved;
}

static void adopt(void *memory, size_t stack_size)
{
    spare = memory;
    own_top = (uintptr_t)__builtin_frame_address(0);
    own_size = stack_size;
    offer_spare();
}

void stacks_start(void)
{
    struct rlimit limit = {UNLIMITED_SIZE, 0};
    KERNEL(prlimit64, 0, RLIMIT_STACK, NULL, &limit);
    adopt(probe_map(SPARE_SIZE), limit.rlim_cur < UNLIMITED_SIZE ? limit.rlim_cur : UNLIMITED_SIZE);
    has_started = !pthread_key_create(&ending_key, take_spare_back);
}

uintptr_t stack_misplaced_top(const struct kernel_action *own, const ucontext_t *context)
{
    const stack_t *stack = &context->uc_stack;
    uintptr_t low = (uintptr_t)stack->ss_sp, from = machine_interrupted(context).stack;
    if ((uintptr_t)context - low >= stack->ss_size || from - low - 1 < stack->ss_size)
        return 0;
    /* A library in Go finds the spare by a raw call, and relies on it while on a goroutine. */
    bool is_from_own = own_top + OVERFLOW_REACH - from < own_size + 2 * (size_t)OVERFLOW_REACH;
    return !(own->flags & SA_ONSTACK) || (is_spare(stack) && is_from_own) ? low + stack->ss_size
                                                                          : 0;
}

static void after_sigaltstack(bool was_set, stack_t *old)
{
    if (old && is_spare(old))
        *old = (stack_t){.ss_flags = SS_DISABLE};
    if (was_set)
        offer_spare();
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

PROBE_EXPORT int sigaltstack(const stack_t *stack, stack_t *old)
{
    if (NEXT(sigaltstack)(stack, old))
        return -1;
    after_sigaltstack(stack, old);
    return 0;
}

bool stacks_take_call(const kernel_request request, long *result)
{
    if (request[0] == SYS_sigaltstack && !(*result = kernel_call_unchecked(request)))
        after_sigaltstack(request[1], (stack_t *)request[2]);
    return request[0] == SYS_sigaltstack;
}

static __attribute__((noinline)) void begin_thread(struct thread_start *start)
{
    pthread_setspecific(ending_key, start);
    adopt(start, start->stack_size);
    sampler_begin_thread();
}

/* Its call is a jump, so the thread's stack is as it would have been. */
static void *run_thread(void *context)
{
    struct thread_start *start = context;
    void *(*routine)(void *) = start->routine, *argument = start->argument;
    begin_thread(start);
    return routine(argument);
}

/* NULL if the thread is to start as it is. */
static struct thread_start *prepare(const pthread_attr_t *attributes, void *(*routine)(void *),
                                    void *argument)
{
    signals_start();
    struct thread_start *start = has_started ? probe_map(SPARE_SIZE) : NULL;
    if (!start)
        return NULL;
    pthread_attr_t usual;
    pthread_attr_init(&usual);
    *start = (struct thread_start){routine, argument, 0};
    pthread_attr_getstacksize(attributes ? attributes : &usual, &start->stack_size);
    return start;
}

static int created(struct thread_start *start, int failure)
{
    sampler_saw_thread_made();
    if (failure)
        probe_unmap(start, SPARE_SIZE);
    return failure;
}

PROBE_EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                                void *(*routine)(void *), void *argument)
{
    struct thread_start *start = prepare(attributes, routine, argument);
    if (!start)
        return NEXT(pthread_create)(thread, attributes, routine, argument);
    return created(start, NEXT(pthread_create)(thread, attributes, run_thread, start));
}

/* Its routine really gives an int, which run_thread passes on unharmed. */
PROBE_EXPORT int thrd_create(pthread_t *thread, void *(*routine)(void *), void *argument);
int thrd_create(pthread_t *thread, void *(*routine)(void *), void *argument)
{
    struct thread_start *start = prepare(NULL, routine, argument);
    if (!start)
        return NEXT(thrd_create)(thread, routine, argument);
    return created(start, NEXT(thrd_create)(thread, run_thread, start));
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
