/* Reading glibc's heaps with no help from the kernel, which takes a microsecond to give it. The
 * pointer may be stale, so its page must not go away in the middle of the read. */
#pragma once

#include "probes/core/process.h"

/* Call early: nothing can be done once there are other threads. */
void heap_guard(void);

/* How many bytes from an address on stay readable until heap_release; 0 if that is not known. */
size_t heap_hold(uintptr_t address);

extern PROBE_LOCAL _Atomic uint32_t *heap_held;

static inline void heap_release(void)
{
    _Atomic uint32_t *held = heap_held;
    heap_held = NULL;
    if (held)
        --*held;
}

/* The program is about to make the memory from here unreadable. */
void heap_distrust(uintptr_t low);
