/* Reading the program's memory at addresses that may be wrong. Safe in a signal handler. */
#pragma once

#include "probes/core/process.h"

/* A stretch of the thread's stack that is known to be readable. */
struct known_stack {
    uintptr_t low, high;
};

extern PROBE_LOCAL struct known_stack known_stack;

/* Makes it reach down to a stack pointer, unless that is on some other stack. */
void memory_extend_stack(uintptr_t place);

static inline bool memory_is_stack(uintptr_t address, size_t size)
{
    return address >= known_stack.low && address < known_stack.high &&
           size <= known_stack.high - address;
}

/* How many bytes of the stack or of a module, from an address on, are sure to be readable. */
size_t memory_readable(uintptr_t address);
/* Has the kernel copy the bytes, which cannot fault. Gives how many were readable; `size` is at
 * most a page. */
size_t memory_fetch(void *to, uintptr_t address, size_t size);

/* False in a sandbox that leaves no way to. */
bool memory_can_fetch(void);

static inline bool memory_word(uintptr_t address, uintptr_t *word)
{
    if (UNLIKELY(!memory_is_stack(address, sizeof *word)))
        return memory_fetch(word, address, sizeof *word) == sizeof *word;
    __builtin_memcpy(word, (const void *)address, sizeof *word);
    return true;
}
