/* Making a module's code call the probe takes three steps. The recorder plans where. The probe
 * prepares a set of patches, with any trampolines, which changes nothing that the program runs.
 * Then it applies them. All of these are called with the process's lock. */
#pragma once

#include "probes/abi/patches.h"
#include "probes/unwind/trampolines.h"

/* Nops follow `bytes`, up to `size`. It is a jump over the first instructions of a function, a call
 * over its nops, or just the four bytes by which an instruction names its callee. */
struct patch {
    const uint8_t *place;
    uint8_t size, bytes[JUMP_SIZE];
};

struct patch_set {
    struct patch_set *next;
    struct module *module;
    struct patch *patches;
    size_t count, applied, room;
    /* Executable memory within the module's reach. It begins with a thunk. */
    uint8_t *code;
    size_t code_size;
    struct trampolines trampolines;
};

/* patches.c */

/* With room for so many patches and bytes of code. NULL, after a notice, if there is none. */
struct patch_set *patch_set_new(struct module *module, size_t patches, size_t code_size);
/* False, after a notice, if the system forbids it. */
bool patch_set_fill(struct patch_set *set, const void *code, size_t size);
/* Applies all that are prepared. No other thread may be running the code that they change. */
void patches_apply(void);

/* Preparing, in patchable.c and planned.c */

/* For a module that was built with -fpatchable-function-entry. */
void patches_prepare_patchable(struct module *module, const struct dl_phdr_info *info);
/* For any other. The program's entries come first of all, and calls after the entries of the
 * modules that they may lead to. */
void patches_prepare_entries(struct module *module, bool is_program);
void patches_prepare_calls(struct module *module, bool is_program);
