/* Stacks of programs that were not built for tracing. */
#pragma once

#include "probes/core/probe.h"

/* Set where only chosen functions are traced: a moment then has the frames above them too. */
extern __attribute__((visibility("hidden"))) atomic_bool unwind_above_calls;

/* The instruction and the frame pointer of the thread's innermost frame whose code is in no ELF
 * file, as what a JIT compiler makes is. */
bool unwind_to_generated(uintptr_t *instruction, uintptr_t *frame);

/* Set by a runtime whose calls are not traced. It gives a moment the stack in its own language, if
 * it can. */
extern __attribute__((visibility("hidden"))) bool (*_Atomic unwind_language)(struct probe_thread *);

struct unwind_step {
    const struct module *module;
    uintptr_t instruction;
    uintptr_t *slot; /* of the frame's return address; NULL unless an unwind table gives that */
};

/* Visits each frame from the caller outward, until `visit` gives false. From a function's entry,
 * `entering` is where its return address is, and the walk begins at its caller; or it is NULL. */
void unwind_steps(const uintptr_t *entering,
                  bool (*visit)(const struct unwind_step *step, void *context), void *context);

/* After probe_moment. Says where the innermost traced call stands, or, if none is open, gives the
 * moment the thread's real stack. */
void unwind_moment(struct probe_thread *thread);
/* While it is lent, the thread's stack is taken to be the caller's, as for the child of
 * posix_spawn, which runs on a small one of its own. */
void unwind_lend_stack(bool lends);
