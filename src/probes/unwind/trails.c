#include "probes/unwind/trails.h"

#include "probes/core/process.h"
#include "probes/unwind/memory.h"

#include <string.h>

enum {
    TRAILS = 16
};

/* If a jump or a fork leaves this set, stacks are merely walked. */
static atomic_bool is_taken;
static struct trail trails[TRAILS];
static unsigned latest, newest;
static unsigned followers[TRAILS]; /* which came after each, the last time */

static bool holds(const struct trail *trail, struct position start, uintptr_t place)
{
    if (trail->start.stack != start.stack || trail->start.code != start.code ||
        trail->place != place || trail->is_broken || trail->module_age != modules_age ||
        (trail->needs_frame && trail->start.frame != start.frame))
        return false;
    if (!trail->word_count || !memory_is_stack(start.stack, trail->top - start.stack))
        return false;
    for (size_t i = 0; i < trail->word_count; i++)
        if (memcmp((const void *)trail->words[i].address, &trail->words[i].value,
                   sizeof(uintptr_t)) != 0)
            return false;
    return true;
}

static struct trail *follow_with(unsigned index)
{
    followers[latest] = index;
    return &trails[latest = index];
}

struct trail *trail_take(struct position start, uintptr_t place)
{
    if (probe_is_alone() ? is_taken
                         : atomic_exchange_explicit(&is_taken, true, memory_order_acquire))
        return NULL;
    atomic_store_explicit(&is_taken, true, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
    for (unsigned i = 0; i < TRAILS; i++) {
        unsigned index = (followers[latest] + i) % TRAILS;
        if (holds(&trails[index], start, place))
            return follow_with(index);
    }
    struct trail *trail = follow_with(newest = (newest + 1) % TRAILS);
    memset(trail, 0, offsetof(struct trail, words));
    trail->start = start;
    trail->place = place;
    trail->module_age = modules_age;
    return trail;
}

void trail_keep(struct trail *trail, const uint32_t *numbers, size_t count, uintptr_t instruction)
{
    if ((trail->is_broken |= count > TRAIL_WORDS))
        return;
    memcpy(trail->numbers, numbers, count * sizeof *numbers);
    trail->count = count;
    trail->instruction = instruction;
}

void trail_release(void)
{
    atomic_store_explicit(&is_taken, false, memory_order_release);
}
