/* A signal from outside may be someone's way to end a process that hangs, so the keeper is given
 * time to see where all its threads are. */
#include "probes/abi/looks.h"

#include "probes/signals/internal.h"

static _Atomic uint64_t next_look;

static uint64_t ticks(uint64_t ms)
{
    return ms * probe.control->ticks_per_ms;
}

void looks_start(void)
{
    next_look = probe_fine_time() + ticks(LOOK_LEAST_AGE_MS);
}

void look_before(const struct arrival *arrival, const ucontext_t *context, bool is_fatal)
{
    const struct signal_facts *facts = &arrival->facts;
    uint64_t due = next_look;
    if (!signal_calls_for_look(facts->number, is_fatal) || facts->sender == probe.pid ||
        probe_fine_time() < due || process_is_borrowed() ||
        !atomic_compare_exchange_strong(&next_look, &due, probe_fine_time() + ticks(LOOK_REST_MS)))
        return;
    uint64_t mask = probe_block_signals();
    look_at_signal(probe.control, probe.pid, (int32_t)KERNEL(gettid), facts->number,
                   (uintptr_t)context);
    probe_restore_signals(mask);
}
