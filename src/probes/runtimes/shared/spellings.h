/* Spares spelling an object that has not changed since it was last spelled. While an object is
 * spelled, its runtime guards each word of memory that the spelling depends on. The spelling is
 * used again for as long as those words are the same.
 *
 * Guards are checked in the order in which they were made, so a runtime must guard an object's type
 * before its body, and a pointer and a size before what they lead to. Then no check reads memory
 * that has been freed. */
#pragma once

#include "probes/runtimes/shared/script_values.h"

struct speller {
    /* Must guard all that it reads, or else call guards_fall_short. */
    void (*spell)(struct value_text *out, script_value value, int depth);
    /* Changes when objects may have moved, or when something changes that no guard would notice. */
    uint64_t (*age)(void);
};

/* Adds what `spell` would, with the same effect on what is known to be secret. */
void spelling_add(const struct speller *speller, struct value_text *out, script_value value,
                  int depth);

struct guard {
    const uintptr_t *at;
    uintptr_t word;
};

/* Those of the objects that are being spelled, the outermost first. */
struct guard_stack {
    struct guard *top, *end;
    script_value subject; /* the innermost of those objects */
    bool falls_short;
};

/* NULL unless this thread is spelling something that may be kept. */
extern PROBE_LOCAL struct guard_stack *guard_stack;

/* The object that is being spelled depends on more than its guards. */
static inline void guards_fall_short(void)
{
    if (guard_stack)
        guard_stack->falls_short = true;
}

static inline void guard_words(const void *start, size_t count)
{
    struct guard_stack *stack = guard_stack;
    if (!stack)
        return;
    struct guard *top = stack->top;
    if (count > (size_t)(stack->end - top)) {
        stack->falls_short = true;
        return;
    }
    for (const uintptr_t *at = start; count--; at++)
        *top++ = (struct guard){at, *at};
    stack->top = top;
}

/* An aligned word lies in one page, so the bytes around these can be read too. */
static inline void guard_bytes(const void *start, size_t size)
{
    size_t before = (uintptr_t)start % sizeof(uintptr_t);
    if (size)
        guard_words((const char *)start - before, (before + size - 1) / sizeof(uintptr_t) + 1);
}
