/* Taking hooks away in a pause; see abi/standby.h. A runtime calls standby_join, takes its hooks
 * away, and leaves pokes. Every stack is stale from then on, until the runtime has its hooks again
 * and adopts the calls that are really open. */
#pragma once

#include "probes/abi/standby.h"
#include "probes/core/probe.h"

enum sleeper {
    SLEEPER_NATIVE = 1,
    SLEEPER_PYTHON,
    SLEEPER_RUBY /* leaves no pokes, as it wakes itself */
};

/* Whether this runtime may take its hooks away now. Only one of a process's does. The first is a
 * cheap guess. */
bool standby_may_join(enum sleeper sleeper);
bool standby_join(enum sleeper sleeper);
/* For a runtime that finds that it could not be woken. It will not be let join again. */
void standby_refuse(void);
/* Call both with the process's lock. If the round has ended meanwhile, the poke is made at once. */
bool standby_has_room(void);
void standby_leave(struct poke poke);
/* Takes back those that were left. */
void standby_forget(void);

static inline bool standby_is_stale(const struct probe_thread *thread)
{
    return thread->stack.round != atomic_load_explicit(&probe.round, memory_order_relaxed);
}

/* An interpreter's calls may have ended unheard. So all are ended as of the time when it took its
 * hooks away. Those that are then adopted again go on as parts of the same calls. */
void standby_cut(struct probe_thread *thread);
/* As probe_enter_from, outermost first, for a call that began unheard. It is recorded as of
 * `resume`. */
struct probe_frame *standby_adopt(struct probe_thread *thread, probe_function function,
                                  uintptr_t key, uintptr_t place, uint32_t from);
/* The stack is no longer stale. */
void standby_adopted(struct probe_thread *thread);
/* Outside probe_begin: it was adopted only for some output, and the hooks may still be away. */
void standby_disown(void);
