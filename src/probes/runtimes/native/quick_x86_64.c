/* The usual call: it is shown, has no values, and takes one word to enter and one to leave. Saving
 * the vector registers would cost more than all the rest, so nothing here may use one, or call
 * anything outside this file. */
#ifdef __clang__
#pragma clang attribute push(__attribute__((target("general-regs-only"))), apply_to = function)
#else
#pragma GCC target("general-regs-only")
#endif

#include "probes/core/standby.h"
#include "probes/runtimes/native/entries.h"
#include "probes/runtimes/native/native.h"

/* As probe_begin does. An indirect function is resolved before the probe is relocated, when even
 * thread-local storage may not be touched, so that is looked at last. */
static inline struct probe_thread *begin(const uintptr_t *slot)
{
    struct probe_thread *thread = probe_unforked.is_plain ? probe_current : NULL;
    if (!thread || thread->busy)
        return NULL;
    thread->busy = (uintptr_t)slot;
    atomic_signal_fence(memory_order_seq_cst);
    return thread;
}

static inline bool end(struct probe_thread *thread, bool is_done)
{
    atomic_signal_fence(memory_order_seq_cst);
    thread->busy = 0;
    return is_done;
}

static inline bool is_usual(const struct probe_thread *thread)
{
    const uint32_t clock = RAW_OPTION_TSC | RAW_OPTION_COARSE | RAW_OPTION_NO_CLOCK;
    return !(thread->detours | probe_state(thread)) && (probe.options & clock) == RAW_OPTION_TSC &&
           !console_has_news();
}

static inline bool enter(struct probe_thread *thread, const struct plan *plan, uintptr_t *slot)
{
    const struct probe_frame *caller = thread->stack.top;
    uintptr_t place = (uintptr_t)slot;
    if (!plan || !plan->is_usual || caller == thread->stack.last || caller->place - 1 < place ||
        !is_usual(thread) || standby_is_stale(thread))
        return false;
    uintptr_t stub = probe_table_get(&returns_known, *slot);
    if (stub <= RETURNS_NO_STUB)
        return false;
    struct probe_frame *frame = probe_next_frame(thread, plan->function, place, place,
                                                 raw_at_code(caller->code, *slot - 1));
    frame->code = plan->start;
    frame->site = plan->identity;
    if (!probe_put_enter(thread, frame, __builtin_ia32_rdtsc()))
        return false;
    atomic_signal_fence(memory_order_seq_cst);
    thread->stack.top = frame;
    *slot = stub;
    return true;
}

bool entries_enter_quickly(uintptr_t *slot)
{
    struct probe_thread *thread = begin(slot);
    return thread &&
           end(thread, enter(thread, (const struct plan *)probe_table_get(&entries_plans, *slot),
                             slot + 1));
}

static inline bool leave(struct probe_thread *thread, uintptr_t place)
{
    const struct probe_frame *frame = thread->stack.top;
    return frame->key == place && frame[-1].key != place && frame->state &&
           !(frame->function & FUNCTION_RESULT) && is_usual(thread) &&
           probe_put_leave(thread, __builtin_ia32_rdtsc());
}

bool entries_leave_quickly(const uintptr_t *slot)
{
    struct probe_thread *thread = begin(slot);
    return thread && end(thread, leave(thread, (uintptr_t)slot));
}

#ifdef __clang__
#pragma clang attribute pop
#endif
