#include "probes/core/standby.h"

#include "probes/core/internal.h"

#include <errno.h>

static _Atomic enum sleeper owner;
static atomic_bool is_refused;
static struct pokes *pokes;
static uint64_t slept_at;

void standby_refuse(void)
{
    if (!atomic_exchange(&is_refused, true))
        probe_notice("programs that kept their hooks in a pause, since they could not be woken",
                     program_invocation_short_name);
}

static bool can_be_woken(uint32_t round)
{
    pokes->process = probe.number;
    struct standby_question question = {probe.pid,
                                        probe.number,
                                        round,
                                        pokes,
                                        (const void *)standby_refuse,
                                        &probe.control->standby.challenge};
    return probe_ask(RAW_ASK_STANDBY, &question, sizeof question, &(bool){0}, sizeof(bool));
}

static bool join(enum sleeper sleeper, uint32_t round)
{
    if (sleeper != SLEEPER_RUBY) {
        if (!pokes && !(pokes = probe_map(sizeof *pokes)))
            return false;
        pokes->count = 0;
        if (!can_be_woken(round))
            return false;
    }
    owner = sleeper;
    slept_at = probe_time();
    probe.round = round;
    return true;
}

bool standby_may_join(enum sleeper sleeper)
{
    return standby_is_on(probe.control) && !is_refused && (!owner || owner == sleeper);
}

bool standby_join(enum sleeper sleeper)
{
    uint32_t round = probe.control->standby.round;
    if (!(round & 1) || !standby_may_join(sleeper) || process_is_borrowed())
        return false;
    struct probe_shelter shelter;
    probe_lock(&shelter);
    bool has_joined = probe.round == round || join(sleeper, round);
    if (!has_joined && round == probe.control->standby.round)
        standby_refuse();
    probe_unlock(&shelter);
    return has_joined;
}

bool standby_has_room(void)
{
    return pokes->count < POKES_MOST;
}

void standby_forget(void)
{
    pokes->count = 0;
}

/* The recorder ends the round before it reads the count, so one of us sees what the other did. */
void standby_leave(struct poke poke)
{
    pokes->list[pokes->count] = poke;
    pokes->count++;
    if (probe.round != probe.control->standby.round)
        poke.make(&poke);
}

/* The recorder may have woken the parent just after it forked. */
void standby_forked(void)
{
    if (!pokes || !pokes->count ||
        (probe.round == probe.control->standby.round && can_be_woken(probe.round)))
        return;
    if (probe.round == probe.control->standby.round)
        standby_refuse();
    for (uint32_t i = 0; i < pokes->count; i++)
        pokes->list[i].make(&pokes->list[i]);
    pokes->count = 0;
}

void standby_cut(struct probe_thread *thread)
{
    if (!probe_depth(thread) || owner == SLEEPER_NATIVE)
        return;
    thread->stack.cut_depth = (uint32_t)probe_depth(thread);
    for (struct probe_frame *frame = thread->stack.top; probe_depth(thread); frame--) {
        if (!(frame->state & FRAME_RECORDED)) {
            probe_pop(thread, frame);
            continue;
        }
        if (thread->detours & DETOUR_TOTALS) {
            probe_pop(thread, frame);
            /* Their clock stands still from the pause until then. */
            totals_leave(thread, frame, probe.control->resumed_at);
        } else {
            probe_leave_at(thread, slept_at);
        }
        frame->state = FRAME_INHERITED;
    }
}

struct probe_frame *standby_adopt(struct probe_thread *thread, probe_function function,
                                  uintptr_t key, uintptr_t place, uint32_t from)
{
    struct probe_stack *stack = &thread->stack;
    if (stack->top == stack->last)
        probe_grow_stack(thread);
    struct probe_frame *frame = stack->top + 1;
    bool goes_on =
        probe_depth(thread) < stack->cut_depth && frame->key == key && frame->function == function;
    uint32_t state = FRAME_SHOWN | (goes_on ? frame->state & FRAME_INHERITED : 0);
    if (!goes_on)
        stack->cut_depth = 0;
    *frame = (struct probe_frame){.key = key,
                                  .place = place,
                                  .function = function,
                                  .state = probe_shows(thread, function) ? state : 0,
                                  .from = stack->top->state ? from : stack->top->from};
    thread->detours |= DETOUR_BEHIND;
    atomic_signal_fence(memory_order_seq_cst);
    return stack->top = frame;
}

void standby_adopted(struct probe_thread *thread)
{
    thread->stack.round = probe.round;
    thread->stack.cut_depth = 0;
}

void standby_disown(void)
{
    struct probe_thread *thread = probe_begin();
    if (thread) {
        thread->stack.round = 0;
        standby_cut(thread);
        probe_end(thread);
    }
}
