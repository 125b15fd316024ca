/* Functions built with -pg -mfentry or -fpatchable-function-entry, which call the probe before
 * their first instruction. A frame's key and place are both where its return address is kept, and
 * its site is its plan's identity. */
#pragma once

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

/* returns.c */

/* The stub to return to in place of this address; 0 if there can be none. */
uintptr_t returns_stub(uintptr_t target);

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
    MACHINE_CALL_SIZE = 5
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

/* A thunk leads from a module's reach to the probe. */
void machine_write_thunk(unsigned char *thunk);
bool machine_reaches(uintptr_t from, uintptr_t to);
/* Where a function has room for a call, or NULL. */
unsigned char *machine_patch_room(unsigned char *function);
void machine_patch(unsigned char *room, const unsigned char *thunk);
