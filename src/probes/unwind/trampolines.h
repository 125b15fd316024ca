/* A patch leads to a trampoline, which calls the probe, runs the instructions that the patch
 * displaced, and jumps back. One for an import goes on through the import's slot instead. */
#pragma once

#include "probes/unwind/modules.h"

struct trampoline {
    uint8_t code[48];
    int32_t origin; /* the distance from here to the patch, or to the slot */
    /* Where each stretch of `code` starts, and how far past the patch the program is by then. An
     * import has none. */
    struct {
        uint8_t start, past;
    } stretches[6];
};

struct trampolines {
    struct trampolines *next;
    struct module *module;
    const struct trampoline *first;
    _Atomic size_t count; /* 0 once they are gone */
};

/* Call it with the process's lock. The list keeps them for good. */
void trampolines_add(struct trampolines *trampolines);
/* NULL if the address is in none. */
const struct trampoline *trampoline_around(uintptr_t address, struct module **module);

static inline uintptr_t trampoline_origin(const struct trampoline *trampoline)
{
    return (uintptr_t)trampoline + (uintptr_t)(intptr_t)trampoline->origin;
}

static inline bool trampoline_is_import(const struct trampoline *trampoline)
{
    return !trampoline->stretches[0].start;
}

/* For an instruction in the trampoline of an entry: the one of the program's that it stands for. */
uintptr_t trampoline_original(const struct trampoline *trampoline, uintptr_t instruction);
