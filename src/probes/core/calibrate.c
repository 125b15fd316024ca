/* Measures the probe's cost for each call, by rehearsing on a thread that keeps nothing. */
#include "probes/core/internal.h"

enum {
    CALLS = 256,
    ROUNDS = 11
};

static struct raw_note cost = {.kind = NOTE_CALL_COST};
struct unseen_costs unseen_costs;

static uint64_t median(uint64_t *values)
{
    for (int i = 1; i < ROUNDS; i++) {
        for (int j = i; j > 0 && values[j] < values[j - 1]; j--) {
            uint64_t moved = values[j];
            values[j] = values[j - 1];
            values[j - 1] = moved;
        }
    }
    return values[ROUNDS / 2];
}

static uint64_t time_of(void (*run)(int calls))
{
    uint64_t began = probe_fine_time();
    run(CALLS);
    return probe_fine_time() - began;
}

/* The ticks between each enter and the leave right after it. */
static uint64_t time_inside(const uint32_t *at, const uint32_t *end)
{
    uint64_t ticks = 0;
    for (uint32_t last = 0; at < end; at++) {
        if ((*at & 3) == WORD_LEAVE && (last & 3) == WORD_ENTER)
            ticks += *at >> 2;
        last = *at;
        if ((last & 3) == WORD_RECORD)
            at += ((last >> 8) + 3) / 4;
    }
    return ticks;
}

static uint64_t charged_to(const struct probe_thread *thread)
{
    return thread->cost + (uint64_t)thread->counters[MEASURE_COMPENSATED];
}

static uint64_t rehearse(void (*traced)(int), void (*untraced)(int), uint64_t *inside)
{
    static const _Atomic uint32_t recording = 0;
    uint64_t added[ROUNDS] = {0}, inner[ROUNDS] = {0};
    struct probe_shelter shelter;
    probe_shelter(&shelter);
    struct probe_thread *real = probe_current, *thread = thread_new();
    if (thread) {
        thread->is_rehearsal = thread->is_named = true;
        thread->state = &recording;
        thread->stack.round = probe.round;
        probe_current = thread;
        for (int round = 0; round < ROUNDS; round++) {
            log_close(thread);
            const uint32_t *first = (uint32_t *)probe_reserve(thread, 0) - 1;
            uint64_t charged = charged_to(thread), with = time_of(traced);
            uint64_t without = time_of(untraced) + charged_to(thread) - charged;
            added[round] = with > without ? with - without : 0;
            inner[round] = time_inside(first, thread->at);
        }
        probe_current = real;
        thread_free(thread);
    }
    probe_unshelter(&shelter);
    *inside = median(inner);
    return median(added);
}

uint64_t probe_measure(void (*traced)(int calls), void (*untraced)(int calls))
{
    uint64_t inside;
    return rehearse(traced, untraced, &inside);
}

uint64_t probe_calibrate(void (*traced)(int calls), void (*untraced)(int calls))
{
    cost.b = rehearse(traced, untraced, &cost.a);
    if (!cost.a || cost.a > cost.b)
        cost.a = cost.b / 2;
    calibration_forked();
    return cost.b;
}

static uint64_t ticks_beyond_call(void (*traced)(int), void (*untraced)(int), unsigned each)
{
    uint64_t all = probe_measure(traced, untraced);
    return all > cost.b ? (all - cost.b) / CALLS / each : 0;
}

void probe_calibrate_charges(void (*traced)(int calls), void (*untraced)(int calls), unsigned each)
{
    unseen_costs.charge += ticks_beyond_call(traced, untraced, each);
}

void probe_calibrate_hits(void (*traced)(int calls), void (*untraced)(int calls), unsigned each)
{
    unseen_costs.hit = cost.extra = (uint32_t)ticks_beyond_call(traced, untraced, each);
    calibration_forked();
}

void calibration_forked(void)
{
    cost.id = probe.number;
    if (cost.b)
        probe_note(cost, NULL, NULL);
}
