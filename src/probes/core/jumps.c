/* longjmp and its kin, which leave functions with no call of their exit hooks. From a signal
 * handler they may leave one of the probe's own hooks too, at any instruction. */
#undef _FORTIFY_SOURCE

#include "probes/console/console.h"
#include "probes/core/internal.h"
#include "probes/entries/heap.h"

#include <setjmp.h>

/* The stack pointer that a jump restores. Where it is not known, the frames that were jumped over
 * end when a function below them returns. */
static uintptr_t place_of(const struct __jmp_buf_tag *target)
{
#ifdef __x86_64__
    /* glibc hides it: it is mixed with a secret of the process, then rotated. */
    uintptr_t hidden = (uintptr_t)target->__jmpbuf[6], secret;
    __asm__("mov %%fs:0x30, %0" : "=r"(secret));
    return (hidden >> 17 | hidden << 47) ^ secret;
#else
    (void)target;
    return 0;
#endif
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

static void unwind(struct probe_thread *thread, uintptr_t place)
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
    console_recover(thread);
    heap_release();
    if (thread->chunk != thread->scratch)
        log_close(thread);
    thread->time = probe_time();
    thread->charged_since = 0;
    thread->awaits_enter = thread->secret_argument = thread->withholds_result = false;
    thread->detours |= DETOUR_BEHIND;
    if (thread->detours & DETOUR_TOTALS)
        unwind(thread, place);
    struct raw_cut_back cut = {0};
    thread->stack.top = last_kept(&thread->stack, place);
    for (const struct probe_frame *frame = thread->stack.top; frame > thread->stack.frames; frame--)
        cut.depth += (frame->state & FRAME_RECORDED) != 0;
    probe_record(thread, RAW_CUT_BACK, &cut, sizeof cut);
    thread->busy = 0;
    probe_unshelter(&shelter);
}

/* The handler's calls, and those of each hook that it interrupted, are on threads of their own. */
static void before_jump(const struct __jmp_buf_tag *target)
{
    struct probe_thread *own = probe_current ? probe_begin() : NULL;
    if (!own)
        return;
    uintptr_t place = place_of(target);
    console_look(own);
    unwind(own, place);
    for (struct probe_thread *thread = probe_current; place && thread != own;
         thread = thread->interruption)
        if (!probe_is_above(thread->busy, place))
            thread_recover(thread, place);
    probe_end(own);
    if (place)
        console_jump(place);
}

#define JUMP(function)                                                               \
    PROBE_EXPORT _Noreturn void function(struct __jmp_buf_tag target[1], int value); \
    void function(struct __jmp_buf_tag target[1], int value)                         \
    {                                                                                \
        before_jump(target);                                                         \
        NEXT(function)(target, value);                                               \
        __builtin_unreachable();                                                     \
    }

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
/* NOLINTBEGIN(readability-redundant-declaration) */
JUMP(longjmp)
JUMP(_longjmp)
JUMP(siglongjmp)
JUMP(__longjmp_chk)
/* NOLINTEND(readability-redundant-declaration) */
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
