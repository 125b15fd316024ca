/* --sample. Each thread has a timer on its own CPU clock, so a thread that waits gets no signal,
 * and no system call is interrupted.
 *
 * The signal is the one with which glibc has every thread change its user ID. A program can neither
 * block it, wait for it nor handle it, and glibc's own handler ignores it when it is from a timer.
 */
#include "probes/unwind/sampler.h"

#include "probes/core/internal.h"
#include "probes/unwind/walk.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

enum {
    SAMPLE_SIGNAL = 33,
    SAMPLER_SIZE = 64 << 10, /* the struct, then the handler's stack */
    SAMPLES_PER_NAMING = 64,
    TICK_HZ = 100,
};

struct sampler {
    int timer;
    int32_t tid;
    uint32_t periods; /* since the last sample */
    unsigned count;
    struct position position;
    struct probe_thread *log; /* the thread's own may be in the middle of a record */
};

static PROBE_LOCAL struct sampler *own_sampler;
static signal_handler *_Atomic glibc_handler;
static pthread_key_t ending_key;
static clockid_t cpu_clock;
static void (*_Atomic ticker)(void);

static void take_sample(void *context)
{
    struct sampler *sampler = context;
    uint32_t numbers[RAW_SAMPLE_DEPTH];
    if (!sampler->log && (sampler->log = thread_new()))
        sampler->log->is_named = true;
    size_t depth = sampler->log ? walk(sampler->position, WALK_FOR_SAMPLE, numbers) : 0;
    if (!depth)
        return;
    if (probe_current && sampler->count++ % SAMPLES_PER_NAMING == 0)
        thread_find_name(probe_current);
    struct raw_sample sample = {probe_current ? probe_current->number : 0, sampler->tid,
                                sampler->periods};
    probe_sample(sampler->log, &sample, numbers, depth);
    sampler->periods = 0;
}

static void on_signal(int number, siginfo_t *information, void *context)
{
    struct sampler *sampler = own_sampler;
    if (information->si_code != SI_TIMER) {
        if (glibc_handler)
            glibc_handler(number, information, context);
        return;
    }
    if (ticker && !probe_sheltered) {
        int saved = errno;
        ticker();
        errno = saved;
    }
    /* .NET has a sampler of its own. */
    if (!sampler || !probe.control->sample_hz || probe_sheltered || probe.control->state ||
        !strncmp(probe.runtime, ".NET", 4))
        return;
    /* The kernel looks at CPU timers only on its tick, by when several periods may have passed. */
    sampler->periods += 1 + (uint32_t)information->si_overrun;
    sampler->position = machine_interrupted(context);
    struct probe_shelter shelter;
    probe_shelter(&shelter);
    probe_call_on_stack(sampler, take_sample, (char *)sampler + SAMPLER_SIZE);
    probe_unshelter(&shelter);
}

/* glibc installs its handler when the first thread is made. */
static bool take_signal(void)
{
    struct kernel_action present = {0}, own = machine_action(on_signal);
    machine_sigaction(SAMPLE_SIGNAL, NULL, &present);
    if (present.handler == on_signal)
        return true;
    glibc_handler = (uintptr_t)present.handler > (uintptr_t)SIG_IGN ? present.handler : NULL;
    return machine_sigaction(SAMPLE_SIGNAL, &own, NULL);
}

static void start_timer(struct sampler *sampler)
{
    long period =
        1000000000 / (probe.control->sample_hz ? (long)probe.control->sample_hz : TICK_HZ);
    struct timespec step = {period / 1000000000, period % 1000000000};
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SAMPLE_SIGNAL};
    event._sigev_un._tid = sampler->tid = (int32_t)KERNEL(gettid);
    if (!take_signal() || KERNEL(timer_create, cpu_clock, &event, &sampler->timer)) {
        sampler->tid = 0;
        if (probe.control->sample_hz)
            probe_notice("threads not sampled, since they could have no timer", NULL);
        return;
    }
    struct itimerspec every = {step, step};
    KERNEL(timer_settime, sampler->timer, 0, &every, NULL);
}

static void begin_sampling(struct sampler *sampler)
{
    /* This gives the thread its number. */
    struct probe_thread *thread = probe_begin();
    if (thread)
        probe_end(thread);
    struct probe_shelter shelter;
    probe_shelter(&shelter);
    pthread_setspecific(ending_key, own_sampler = sampler);
    start_timer(sampler);
    probe_unshelter(&shelter);
}

static void end_sampling(void *context)
{
    struct sampler *sampler = context;
    struct probe_shelter shelter;
    probe_shelter(&shelter);
    own_sampler = NULL;
    if (sampler->tid == KERNEL(gettid)) {
        KERNEL(timer_delete, sampler->timer);
        if (sampler->log && probe_current)
            thread_find_name(probe_current);
        if (sampler->log)
            thread_free(sampler->log);
    }
    probe_unmap(sampler, SAMPLER_SIZE);
    probe_unshelter(&shelter);
}

/* A child has no timers, and the log is its parent's. */
static void in_child(void)
{
    int saved = errno;
    if (own_sampler) {
        own_sampler->log = NULL;
        own_sampler->periods = 0;
        start_timer(own_sampler);
    }
    errno = saved;
}

/* From Linux 5.10 a CPU timer fires only on the way back from the kernel. Before, it could cut a
 * system call short, so there the clock is the one that counts no time in the kernel. */
static clockid_t safe_clock(void)
{
    const clockid_t own_user_time = -3;
    struct utsname system;
    char *end;
    if (uname(&system))
        return own_user_time;
    long major = strtol(system.release, &end, 10), minor = *end ? strtol(end + 1, NULL, 10) : 0;
    return major * 100 + minor >= 510 ? CLOCK_THREAD_CPUTIME_ID : own_user_time;
}

static void prepare(void)
{
    int saved = errno;
    cpu_clock = safe_clock();
    pthread_key_create(&ending_key, end_sampling);
    pthread_atfork(NULL, NULL, in_child);
    errno = saved;
}

static void begin_thread(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare);
    struct sampler *sampler = probe_map(SAMPLER_SIZE);
    if (sampler)
        begin_sampling(sampler);
}

void sampler_begin_thread(void)
{
    if (probe_attach() && probe.control->sample_hz)
        begin_thread();
}

bool sampler_tick(void (*tick)(void))
{
    int saved = errno;
    ticker = tick;
    if (!own_sampler)
        begin_thread();
    errno = saved;
    return own_sampler && own_sampler->tid;
}

PROBE_CONSTRUCTOR static void sample_first_thread(void)
{
    sampler_begin_thread();
}

void sampler_saw_thread_made(void)
{
    int saved = errno;
    if (probe.control->sample_hz || ticker)
        take_signal();
    errno = saved;
}
