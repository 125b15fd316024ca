/* To see a function return, its return address is replaced by that of a stub, which calls the probe
 * and then goes on to the real one. Each real address has a stub of its own for good, so there is
 * no state that a longjmp or a coroutine could leave wrong, and any unwinder can see through it. */
#pragma once

#include "probes/core/process.h"

#define RETURNS_STUB_SIZE 16
#define RETURNS_SIZE 0x200000 /* of all the stubs; their targets lie this far after them */

extern __attribute__((visibility("hidden"))) unsigned char returns_stubs[];

static inline bool returns_hold(uintptr_t address)
{
    return address - (uintptr_t)returns_stubs < RETURNS_SIZE;
}

static inline uintptr_t returns_target(uintptr_t stub)
{
    return *(const uintptr_t *)((stub & -(uintptr_t)RETURNS_STUB_SIZE) + RETURNS_SIZE);
}
