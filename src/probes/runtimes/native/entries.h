/* Functions that call the probe before their first instruction, because they were built with -pg
 * -mfentry or are patched. A frame's key and place are both where its return address is kept, and
 * its site is its plan's identity. */
#pragma once

#include "probes/abi/patches.h"
#include "probes/abi/plan.h"
#include "probes/core/probe.h"

struct saved_registers;

/* calls.c. The first two are called with every register saved. */

/* `slot` holds the address after the call of the probe, and the next word the function's own. */
void entries_enter(const struct saved_registers *registers, uintptr_t *slot);
/* `slot` is where the return address was. */
void entries_leave(const struct saved_registers *registers, uintptr_t *slot);
/* Ends the calls that return through `slot`, and puts the real address back. */
void entries_release(uintptr_t *slot);
/* The calls of the probe that lay here are gone. */
void entries_forget(uintptr_t low, uintptr_t high);

/* By the address after the call of the probe. */
extern __attribute__((visibility("hidden"))) struct probe_table entries_plans;
/* Set when the probe may itself call a patched function, as it does an interpreter's. */
extern __attribute__((visibility("hidden"))) atomic_bool entries_may_nest;

/* quick_x86_64.c: the same first two, for the usual call. They touch no vector register, so none
 * need be saved. False, with nothing done, for any other call. */

bool entries_enter_quickly(uintptr_t *slot);
bool entries_leave_quickly(const uintptr_t *slot);

/* For a call that began while the entries were switched off. */
void entries_adopt(struct probe_thread *thread, const struct plan *plan, uintptr_t *slot);

/* standby.c */

/* For entries_enter, in a pause or after one. True if the call is to go unheard. */
bool entries_stand_by(struct probe_thread *thread, const uintptr_t *slot);

/* returns.c */

/* The stub to return to in place of this address; 0 if there can be none. A wary caller gets none
 * for code that may belong to a virtual machine. */
uintptr_t returns_stub(uintptr_t target, bool is_wary);
enum {
    RETURNS_NO_STUB = 1 /* for a wary caller */
};
/* The stubs, or that, by address. */
extern __attribute__((visibility("hidden"))) struct probe_table returns_known;

/* unwinders.c */

uintptr_t unwinders_stand_in(enum stand_in stand_in);

/* capture.c */

struct call_state {
    const struct saved_registers *registers;
    uintptr_t stack; /* just above the return address */
};

/* True if an argument was the name of a secret. */
bool capture_arguments(struct probe_thread *thread, const struct plan *plan,
                       struct call_state state);
void capture_result(struct probe_thread *thread, const struct plan *plan, struct call_state state);

/* The processor's own file */

enum {
    MACHINE_THUNK_SIZE = 14
};

void machine_write_stub(unsigned char *stub);
bool machine_allows_stubs(void);
/* Whether the call of the probe that returns here has the function's return address above it. */
bool machine_is_plain_entry(uintptr_t after_call);
/* The start of that function, if there is no better way to tell. */
uintptr_t machine_function_start(uintptr_t after_call);
void machine_read_x87(void *to);
/* An empty function that calls the probe, and the address after that call. */
void machine_rehearsed(void);
extern __attribute__((visibility("hidden"))) const char machine_rehearsed_entry[];

/* The ways into the probe: from a function, and from a trampoline. */
void __fentry__(void);
void machine_entered(void);
/* A thunk leads from a module's reach to one of those. */
void machine_write_thunk(unsigned char *thunk, void (*way_in)(void));
/* Moves from a function's start to its room for a call, and gives the size of that; or 0. */
size_t machine_patch_room(const unsigned char **place);
