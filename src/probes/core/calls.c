/* Every enter and leave that is more than one word: pauses, counters, costs and moments. */
#include "probes/core/internal.h"
#include "probes/core/standby.h"

#include <errno.h>
#include <string.h>

/* A thread that was off the processor shows a longer step than this between two events. Over a
 * shorter one it is taken to have run, which saves reading a slow clock. */
enum {
    CPU_READINGS_PER_MS = 200
};

bool timeline_is_on(const struct probe_thread *thread)
{
    return !(thread->detours & DETOUR_TOTALS) && !probe_state(thread);
}

bool probe_is_kept(struct probe_thread *thread)
{
    if (thread->detours & DETOUR_TOTALS)
        return false;
    calls_catch_up(thread);
    return thread->stack.top->state & FRAME_RECORDED;
}

void probe_charge(struct probe_thread *thread)
{
    if (!thread->charged_since) {
        thread->charged_since = probe_fine_time();
        thread->cost += unseen_costs.charge;
    }
    thread->detours |= DETOUR_COST;
}

void probe_discharge(struct probe_thread *thread)
{
    uint64_t now = probe_fine_time();
    probe_spent(thread, now > thread->charged_since ? now - thread->charged_since : 0);
    thread->charged_since = 0;
}

static void read_cpu_time(struct probe_thread *thread, uint64_t now)
{
    uint64_t step = now > thread->cpu_time_at ? now - thread->cpu_time_at : 0;
    thread->cpu_time_at = now;
    if (step < probe.control->ticks_per_ms / CPU_READINGS_PER_MS &&
        thread->counted & 1U << MEASURE_CPU) {
        thread->counters[MEASURE_CPU] += (int64_t)(step * probe.control->scale >> 32);
        return;
    }
    struct timespec used = {0};
    int saved = errno;
    KERNEL(clock_gettime, CLOCK_THREAD_CPUTIME_ID, &used);
    errno = saved;
    thread->counters[MEASURE_CPU] = -1;
    probe_count(thread, MEASURE_CPU, used.tv_sec * 1000000000 + used.tv_nsec);
    probe_spent(thread, probe_fine_time() - now);
}

/* Writes what belongs before an enter or leave, and gives the time for it. */
static uint64_t settle(struct probe_thread *thread)
{
    bool writes = !(thread->detours & DETOUR_TOTALS);
    /* Mapping a thread's first chunk would be most of a short call. */
    if (writes && !thread->chunk)
        probe_reserve(thread, 0);
    uint64_t now = probe_time();
    if (thread->detours & DETOUR_COST) {
        if (thread->charged_since && now > thread->charged_since)
            thread->cost += now - thread->charged_since;
        uint64_t cost = thread->cost;
        thread->cost = thread->charged_since = 0;
        thread->detours &= ~(unsigned)DETOUR_COST;
        thread->counters[MEASURE_COMPENSATED] += (int64_t)cost;
        if (writes)
            probe_record(thread, RAW_COST, &cost, sizeof cost);
    }
    if (probe.options & RAW_OPTION_CPU_TIME)
        read_cpu_time(thread, now);
    else
        thread->detours &= ~(unsigned)DETOUR_COUNTERS;
    for (; writes && thread->changed; thread->changed &= thread->changed - 1) {
        uint32_t measure = (uint32_t)__builtin_ctz(thread->changed);
        struct raw_counter counter = {thread->counters[measure], measure};
        probe_record(thread, RAW_COUNTER, &counter, sizeof counter);
    }
    return now;
}

/* The delta for an event at `now`, which fits in 30 bits. */
static uint32_t delta_to(struct probe_thread *thread, uint64_t now)
{
    if (now > thread->time && now - thread->time >= 1 << 30)
        log_time(thread, now);
    return now > thread->time ? (uint32_t)(now - thread->time) : 0;
}

void probe_enter_at(struct probe_thread *thread, struct probe_frame *frame, uint64_t now)
{
    struct raw_enter enter = {frame->function >> FUNCTION_SHIFT, delta_to(thread, now),
                              frame->state & FRAME_INHERITED ? CALL_UNCOUNTED | CALL_CONTINUED : 0};
    if (frame->from) {
        probe_reserve(thread, 0);
        probe_put_word(thread, frame->from << 2 | WORD_FROM);
    }
    if (enter.delta < 1 << 14 && enter.function < 1 << 16 && !enter.flags &&
        thread->at < thread->end)
        probe_put_word(thread, enter.delta << 18 | enter.function << 2 | WORD_ENTER);
    else
        probe_record(thread, RAW_ENTER, &enter, sizeof enter);
    frame->readings[MEASURE_WALL] = (int64_t)(thread->time += enter.delta);
    frame->state |= FRAME_RECORDED;
}

void probe_leave_at(struct probe_thread *thread, uint64_t now)
{
    uint32_t delta = delta_to(thread, now);
    probe_reserve(thread, 0);
    probe_pop(thread, thread->stack.top);
    probe_put_word(thread, delta << 2 | WORD_LEAVE);
    thread->time += delta;
}

static void record_enter(struct probe_thread *thread, struct probe_frame *frame, uint64_t now)
{
    if (thread->detours & DETOUR_TOTALS)
        totals_enter(thread, frame, now);
    else
        probe_enter_at(thread, frame, now);
}

/* The frame above the last that is recorded. */
static struct probe_frame *first_unrecorded(const struct probe_stack *stack)
{
    struct probe_frame *frame = stack->top;
    while (frame > stack->frames && !(frame->state & FRAME_RECORDED))
        frame--;
    return frame + 1;
}

/* Calls that began in a pause, or in the parent process, are entered as of its end. */
void calls_catch_up(struct probe_thread *thread)
{
    if (!(thread->detours & DETOUR_BEHIND) || probe_state(thread))
        return;
    thread->detours &= ~(unsigned)DETOUR_BEHIND;
    uint64_t since = probe.control->resumed_at;
    since = since > thread->time ? since : thread->time;
    struct probe_frame *frame = first_unrecorded(&thread->stack);
    if (frame <= thread->stack.top && thread->detours & DETOUR_COUNTERS)
        settle(thread);
    for (; frame <= thread->stack.top; frame++)
        if (frame->state)
            record_enter(thread, frame, since);
}

void calls_start_recording(void)
{
    struct raw_control *control = probe.control;
    if (control->state != RAW_PAUSED || atomic_exchange(&control->started, 1))
        return;
    uint64_t now = probe_time();
    probe_note((struct raw_note){.kind = NOTE_RESUME, .a = now}, NULL, NULL);
    raw_resume(control, now);
}

void probe_enter_slowly(struct probe_thread *thread, struct probe_frame *frame)
{
    if (UNLIKELY(frame->function & FUNCTION_STARTS))
        calls_start_recording();
    if (UNLIKELY(thread->secret_argument | thread->withholds_result)) {
        if (frame->state)
            frame->state |= thread->secret_argument ? FRAME_SECRET : FRAME_WITHHELD;
        thread->secret_argument = thread->withholds_result = false;
    }
    bool has_arguments = thread->awaits_enter;
    thread->awaits_enter = false;
    if (LIKELY(thread->detours == DETOUR_TOTALS && frame->state && !probe_state(thread))) {
        totals_enter(thread, frame, probe_time());
    } else if (probe_state(thread) && !has_arguments) {
        thread->detours |= DETOUR_BEHIND;
        thread->cost = thread->charged_since = 0;
    } else if (frame->state) {
        calls_catch_up(thread);
        record_enter(thread, frame, settle(thread));
    }
    if (UNLIKELY(frame->function & FUNCTION_RUNS))
        runs_enter(thread, frame);
}

void probe_leave_slowly(struct probe_thread *thread, struct probe_frame *frame)
{
    if (LIKELY(thread->detours == DETOUR_TOTALS)) {
        probe_pop(thread, frame);
        totals_leave(thread, frame, probe_time());
        return;
    }
    calls_catch_up(thread);
    if (!(frame->state & FRAME_RECORDED)) {
        probe_pop(thread, frame);
    } else if (thread->detours & DETOUR_TOTALS) {
        probe_pop(thread, frame);
        totals_leave(thread, frame, settle(thread));
    } else {
        probe_leave_at(thread, settle(thread));
    }
}

void probe_abandon(struct probe_thread *thread)
{
    if (probe_is_kept(thread))
        probe_record(thread, RAW_ABANDONED, NULL, 0);
    probe_leave(thread);
}

bool probe_unwind_slowly(struct probe_thread *thread, uintptr_t key)
{
    const struct probe_frame *frame = thread->stack.top;
    while (frame > thread->stack.frames && frame->key != key)
        frame--;
    if (frame == thread->stack.frames)
        return false;
    while (thread->stack.top > frame)
        probe_abandon(thread);
    return true;
}

void probe_threw(struct probe_thread *thread, const char *text, size_t size)
{
    if (probe_is_kept(thread))
        probe_record(thread, RAW_THREW, text, size);
}

void probe_name_frames(struct probe_thread *thread, const struct probe_stack *stack,
                       const struct probe_frame *frame)
{
    while (frame <= stack->top) {
        uint32_t numbers[64];
        size_t count = 0;
        for (; frame <= stack->top && count + 1 < sizeof numbers / sizeof *numbers; frame++) {
            if (frame->state && frame->from)
                numbers[count++] = frame->from | RAW_STANDS;
            if (frame->state)
                numbers[count++] = frame->function >> FUNCTION_SHIFT;
        }
        probe_record(thread, RAW_SEEN, numbers, count * sizeof *numbers);
    }
}

void probe_moment(struct probe_thread *thread)
{
    if (UNLIKELY(standby_is_stale(thread)))
        standby_cut(thread);
    title_check();
    bool has_timeline = !(thread->detours & DETOUR_TOTALS);
    if (has_timeline)
        calls_catch_up(thread);
    log_time(thread, probe_time());
    if (timeline_is_on(thread))
        return;
    /* The calls that the timeline lacks are named, so that the moment still has its stack. */
    const struct probe_stack *stack = &thread->stack;
    const struct probe_frame *frame = has_timeline ? first_unrecorded(stack) : stack->frames + 1;
    probe_name_frames(thread, stack, frame);
}

void probe_instant(struct probe_thread *thread, const char *name)
{
    thread->secret_argument = thread->awaits_enter = false;
    if (timeline_is_on(thread)) {
        probe_moment(thread);
        probe_record(thread, RAW_INSTANT, name, strlen(name));
    }
}

void probe_sample(struct probe_thread *thread, const struct raw_sample *sample,
                  const uint32_t *numbers, size_t depth)
{
    if (probe_state(thread))
        return;
    size_t size = (depth < RAW_SAMPLE_DEPTH ? depth : RAW_SAMPLE_DEPTH) * sizeof *numbers;
    log_time(thread, probe_time());
    struct raw_sample *room = probe_reserve(thread, sizeof *sample + size);
    *room = *sample;
    memcpy(room->functions, numbers, size);
    probe_commit(thread, RAW_SAMPLE, sizeof *sample + size);
}

static void record_async(struct probe_thread *thread, enum raw_record type, uint64_t key,
                         probe_function function)
{
    struct raw_async async = {key, function >> FUNCTION_SHIFT};
    thread->secret_argument = thread->awaits_enter = false;
    if (async.function && timeline_is_on(thread)) {
        probe_moment(thread);
        /* Only their times order the edges that different threads record. */
        log_time(thread, probe_fine_time());
        probe_record(thread, type, &async, sizeof async);
    }
}

void probe_async_enter(struct probe_thread *thread, uint64_t key, probe_function function)
{
    record_async(thread, RAW_ASYNC_ENTER, key, function);
}

void probe_async_leave(struct probe_thread *thread, uint64_t key, probe_function function)
{
    record_async(thread, RAW_ASYNC_LEAVE, key, function);
}
