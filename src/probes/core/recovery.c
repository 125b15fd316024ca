/* Calls that are left by a jump, which from a signal handler may leave one of the probe's own hooks
 * too, at any instruction. */
#include "probes/core/internal.h"

static struct recovery *_Atomic recoveries;

void recovery_add(struct recovery *recovery)
{
    recovery->next = recoveries;
    recoveries = recovery;
}

/* A handler on a stack of its own may lie above the target, so the frames that survive are counted
 * from the outermost. */
static struct probe_frame *last_kept(const struct probe_stack *stack, uintptr_t place)
{
    struct probe_frame *kept = stack->frames;
    while (kept < stack->top && (!kept[1].place || kept[1].place >= place))
        kept++;
    return kept;
}

void thread_unwind(struct probe_thread *thread, uintptr_t place)
{
    for (size_t count = (size_t)(thread->stack.top - last_kept(&thread->stack, place)); count--;) {
        probe_threw(thread, "longjmp", 7);
        probe_leave(thread);
    }
}

/* The chunk is good up to its first zero word, but may have half a record after that, so it is
 * left. The log may have one open call more than the stack, so no leaves are written: a record says
 * how many calls remain. */
void thread_recover(struct probe_thread *thread, uintptr_t place)
{
    struct probe_shelter shelter;
    probe_shelter(&shelter);
    for (const struct recovery *recovery = recoveries; recovery; recovery = recovery->next)
        recovery->let_go(thread);
    if (thread->chunk != thread->scratch)
        log_close(thread);
    thread->time = probe_time();
    thread->charged_since = 0;
    thread->awaits_enter = thread->secret_argument = thread->withholds_result = false;
    thread->detours |= DETOUR_BEHIND;
    if (thread->detours & DETOUR_TOTALS) {
        totals_recover(thread);
        thread_unwind(thread, place);
    }
    struct raw_cut_back cut = {0};
    thread->stack.top = last_kept(&thread->stack, place);
    for (const struct probe_frame *frame = thread->stack.top; frame > thread->stack.frames; frame--)
        cut.depth += (frame->state & FRAME_RECORDED) != 0;
    probe_record(thread, RAW_CUT_BACK, &cut, sizeof cut);
    thread->busy = 0;
    probe_unshelter(&shelter);
}
