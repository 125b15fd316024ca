/* The life of a thread's state, and of its stacks. */
#include "probes/core/internal.h"
#include "probes/core/standby.h"
#include "probes/core/texts.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
    /* The struct, then its `scratch`, `seen`, `sendings` and `draft`. */
    THREAD_SIZE =
        RAW_PAGE + RAW_CHUNK_SIZE + RAW_MOST_PAYLOAD + PROBE_SENDINGS_SIZE + PROBE_DRAFT_SIZE,
    MOST_INTERRUPTIONS = 8,
    FIRST_FRAMES = RAW_PAGE / sizeof(struct probe_frame),
};
_Static_assert(sizeof(struct probe_thread) <= RAW_PAGE, "the scratch chunk follows one page");

PROBE_LOCAL struct probe_thread *probe_current;
static PROBE_LOCAL bool has_ended;
static PROBE_LOCAL char known_name[16];
static char process_name[16];
static pthread_key_t farewell_key;

static size_t stack_size(const struct probe_stack *stack)
{
    return (size_t)(stack->last + 1 - stack->frames) * sizeof *stack->frames;
}

static bool stack_start(struct probe_stack *stack)
{
    struct probe_frame *frames = probe_map(FIRST_FRAMES * sizeof *frames);
    if (frames)
        *stack = (struct probe_stack){frames, frames, .last = frames + FIRST_FRAMES - 1};
    return frames;
}

static void stack_free(const struct probe_stack *stack)
{
    probe_unmap(stack->frames, stack_size(stack));
    probe_unmap(stack->shadows.bytes, stack->shadows.size);
}

static void stop_for_memory(void)
{
    probe.control->stop_errno = ENOMEM;
    probe.control->state |= RAW_STOPPED;
}

void probe_grow_stack(struct probe_thread *thread)
{
    struct probe_stack *stack = &thread->stack, old = *stack;
    size_t size = stack_size(stack), count = size / sizeof *old.frames;
    struct probe_shelter shelter;
    probe_shelter(&shelter);
    struct probe_frame *frames = probe_map(2 * size);
    if (frames) {
        memcpy(frames, old.frames, size);
        *stack = (struct probe_stack){frames,     frames + count - 1, frames + 2 * count - 1,
                                      old.fiber,  old.round,          old.cut_depth,
                                      old.shadows};
        probe_unmap(old.frames, size);
    } else {
        stop_for_memory();
        stack->top = stack->frames;
    }
    probe_unshelter(&shelter);
}

/* A child of vfork stands in for the thread that made it, whose id is part of its clock's. */
static int32_t own_tid(void)
{
    clockid_t clock;
    return process_is_borrowed() && !pthread_getcpuclockid(pthread_self(), &clock)
               ? ~(clock >> 3)
               : (int32_t)KERNEL(gettid);
}

static void identify(struct probe_thread *thread)
{
    thread->number = ++probe.control->threads;
    thread->tid = own_tid();
    thread->time = probe_time();
}

struct probe_thread *thread_new(void)
{
    struct probe_thread *thread = probe_map(THREAD_SIZE);
    if (!thread || !stack_start(&thread->stack)) {
        probe_unmap(thread, THREAD_SIZE);
        stop_for_memory();
        return NULL;
    }
    thread->scratch = (struct raw_chunk *)((char *)thread + RAW_PAGE);
    thread->seen = (uint32_t *)((char *)thread->scratch + RAW_CHUNK_SIZE);
    thread->sendings = (char *)thread->seen + RAW_MOST_PAYLOAD;
    thread->draft = (char *)thread->sendings + PROBE_SENDINGS_SIZE;
    thread->state = &probe.control->state;
    thread->detours = (probe.options & RAW_OPTION_NO_TIMELINE ? DETOUR_TOTALS : 0) |
                      (probe.options & RAW_OPTION_CPU_TIME ? DETOUR_COUNTERS : 0);
    identify(thread);
    return thread;
}

void thread_free(struct probe_thread *thread)
{
    if (thread->interruption)
        thread_free(thread->interruption);
    log_close(thread);
    recent_close(thread);
    totals_close(thread);
    line_counters_close(thread);
    texts_close(thread);
    stack_free(&thread->stack);
    probe_unmap(thread, THREAD_SIZE);
}

void probe_name_thread(struct probe_thread *thread, const char *name)
{
    thread->is_named = true;
    probe_note((struct raw_note){.kind = NOTE_THREAD_NAME, .id = thread->number}, name, NULL);
}

void thread_find_name(struct probe_thread *thread)
{
    char name[sizeof known_name] = "";
    int saved = errno;
    bool is_known = thread->is_named || KERNEL(prctl, PR_GET_NAME, name);
    errno = saved;
    if (is_known || !strcmp(name, process_name) || !strcmp(name, known_name))
        return;
    memcpy(known_name, name, sizeof name);
    probe_name_thread(thread, name);
    thread->is_named = false;
}

static void end_stack(struct probe_thread *thread)
{
    if (standby_is_stale(thread))
        standby_cut(thread);
    while (probe_depth(thread))
        probe_abandon(thread);
    if (thread->chunk) {
        log_time(thread, probe_time());
        probe_record(thread, RAW_END, NULL, 0);
    }
}

static void farewell(void *state)
{
    struct probe_thread *thread = state;
    /* The program's own destructors, which may be traced, get to run first. */
    if (++thread->farewells < PTHREAD_DESTRUCTOR_ITERATIONS - 1) {
        pthread_setspecific(farewell_key, thread);
        return;
    }
    has_ended = true;
    probe_finish_thread();
}

void probe_finish_thread(void)
{
    struct probe_thread *thread = probe_current;
    struct probe_shelter shelter;
    if (!thread || !forks_check())
        return;
    probe_shelter(&shelter);
    probe_current = NULL;
    pthread_setspecific(farewell_key, NULL);
    if (thread->chunk || thread->tree)
        thread_find_name(thread);
    end_stack(thread);
    thread_free(thread);
    probe_unshelter(&shelter);
}

void threads_start(void)
{
    KERNEL(prctl, PR_GET_NAME, process_name);
    pthread_key_create(&farewell_key, farewell);
}

/* The parent's chunks are still mapped here, but they are the parent's to fill and release. */
void threads_forked(void)
{
    struct probe_thread *thread = probe_current;
    if (!thread)
        return;
    thread->chunk = NULL;
    thread->at = thread->end = NULL;
    thread->tree = NULL;
    thread->line_counters = NULL;
    thread->stack.frames->line.own = NULL;
    thread->interruption = NULL;
    thread->recent = (struct recent_values){0};
    thread->chunk_count = thread->counted = thread->changed = 0;
    thread->is_named = false;
    identify(thread);
    for (struct probe_frame *frame = thread->stack.top; frame > thread->stack.frames; frame--)
        if (frame->state)
            frame->state = (frame->state & ~(uint32_t)FRAME_RECORDED) | FRAME_INHERITED;
    thread->detours |= DETOUR_BEHIND;
}

bool probe_is_above(uintptr_t other, uintptr_t place)
{
    stack_t alternate;
    int saved = errno;
    bool is_on_alternate =
        !KERNEL(sigaltstack, NULL, &alternate) && alternate.ss_flags & SS_ONSTACK;
    errno = saved;
    uintptr_t low = is_on_alternate ? (uintptr_t)alternate.ss_sp : 0;
    if (is_on_alternate && (other - low < alternate.ss_size) != (place - low < alternate.ss_size))
        return place - low < alternate.ss_size;
    return other > place;
}

/* A signal handler that finds its thread in a hook is given another, and so on. */
static struct probe_thread *find_thread(uintptr_t place)
{
    struct probe_thread *thread = probe_current;
    if (!thread) {
        if ((probe_current = thread_new()) && !has_ended)
            pthread_setspecific(farewell_key, probe_current);
        return probe_current;
    }
    for (int depth = 0; thread && thread->busy; thread = thread->interruption, depth++) {
        /* A handler left that hook in a way that was not seen, such as by an exception. */
        if (!probe_is_above(thread->busy, place)) {
            thread_recover(thread, 0);
            break;
        }
        if (!thread->interruption && depth < MOST_INTERRUPTIONS &&
            (thread->interruption = thread_new())) {
            thread->interruption->is_interruption = true;
            probe_name_thread(thread->interruption, "signal handler");
        }
    }
    return thread;
}

struct probe_thread *probe_begin_slowly(uintptr_t place)
{
    if (probe_sheltered || !probe_attach() || !forks_check())
        return NULL;
    if (probe_current && !probe_current->busy) {
        probe_current->busy = place;
        return probe_current;
    }
    struct probe_shelter shelter;
    probe_shelter(&shelter);
    struct probe_thread *thread = find_thread(place);
    if (thread)
        thread->busy = place;
    probe_unshelter(&shelter);
    return thread;
}

void probe_switch(struct probe_thread *thread, struct probe_stack *from,
                  const struct probe_stack *to)
{
    struct probe_stack next = *to;
    *from = thread->stack;
    if (!next.frames) {
        if (!stack_start(&next)) {
            stop_for_memory();
            return;
        }
        next.fiber = ++probe.control->threads;
    }
    if (thread->detours & DETOUR_TOTALS) {
        totals_park(thread, true);
        thread->stack = next;
        totals_park(thread, false);
    } else {
        log_time(thread, probe_time());
        probe_record(thread, RAW_FIBER, &next.fiber, sizeof next.fiber);
        thread->stack = next;
    }
    thread->detours |= DETOUR_BEHIND;
}

void probe_finish_fiber(struct probe_thread *thread, const struct probe_stack *to)
{
    struct probe_stack ended;
    if (to->frames == thread->stack.frames)
        return;
    if (thread->stack.fiber)
        end_stack(thread);
    probe_switch(thread, &ended, to);
    if (ended.fiber && ended.frames != thread->stack.frames)
        stack_free(&ended);
}
