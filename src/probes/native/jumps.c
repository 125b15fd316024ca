/* longjmp and swapcontext, which leave functions with no call of their exit hooks. */
#undef _FORTIFY_SOURCE

#include "probes/native/native.h"

#include <setjmp.h>
#include <ucontext.h>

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
static void unwind(struct probe_thread *thread, uintptr_t place)
{
    const struct probe_frame *kept = thread->stack.frames;
    while (kept < thread->stack.top && (!kept[1].place || kept[1].place >= place))
        kept++;
    while (thread->stack.top > kept) {
        probe_threw(thread, "longjmp", 7);
        probe_leave(thread);
    }
}

static void before_jump(const struct __jmp_buf_tag *target)
{
    struct probe_thread *thread = native_is_traced ? probe_begin() : NULL;
    if (!thread)
        return;
    uintptr_t place = place_of(target);
    console_look(thread);
    unwind(thread, place);
    if (thread->is_interruption && probe_current->busy < place) {
        unwind(probe_current, place);
        probe_end(probe_current);
    }
    probe_end(thread);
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

/* A context's frames wait here, on its own stack. One that has not run yet starts on the empty
 * stack that is put in their place; one that has comes back here, and drops it. */
PROBE_EXPORT int swapcontext(ucontext_t *from, const ucontext_t *to)
{
    struct probe_stack waiting = {0};
    struct probe_thread *thread = native_is_traced ? probe_begin() : NULL;
    if (thread) {
        console_look(thread);
        probe_switch(thread, &waiting, &(struct probe_stack){0});
        probe_end(thread);
    }
    int result = NEXT(swapcontext)(from, to);
    if (waiting.frames && (thread = probe_begin())) {
        probe_finish_fiber(thread, &waiting);
        probe_end(thread);
    }
    return result;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
