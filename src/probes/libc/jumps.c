/* longjmp and its kin, which leave functions with no call of their exit hooks. */
#undef _FORTIFY_SOURCE

#include "probes/console/console.h"
#include "probes/core/internal.h"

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

/* The handler's calls, and those of each hook that it interrupted, are on threads of their own. */
static void before_jump(const struct __jmp_buf_tag *target)
{
    struct probe_thread *own = probe_current ? probe_begin() : NULL;
    if (!own)
        return;
    uintptr_t place = place_of(target);
    console_look(own);
    thread_unwind(own, place);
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
