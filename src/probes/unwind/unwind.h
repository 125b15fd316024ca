/* Stacks of programs that were not built for tracing. */
#pragma once

#include "probes/core/probe.h"

/* Set where only chosen functions are traced: a moment then has the frames above them too. */
extern __attribute__((visibility("hidden"))) atomic_bool unwind_above_calls;

/* The instruction and the frame pointer of the thread's innermost frame whose code is in no ELF
 * file, as what a JIT compiler makes is. */
bool unwind_to_generated(uintptr_t *instruction, uintptr_t *frame);

/* After probe_moment. Says where the innermost traced call stands, or, if none is open, gives the
 * moment the thread's real stack. */
void unwind_moment(struct probe_thread *thread);
/* While it is lent, the thread's stack is taken to be the caller's, as for the child of
 * posix_spawn, which runs on a small one of its own. */
void unwind_lend_stack(bool lends);
