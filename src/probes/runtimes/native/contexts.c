/* swapcontext, which gives each context a stack of calls. */
#include "probes/runtimes/native/native.h"

#include <ucontext.h>

/* A context's frames wait here, on its own stack. One that has not run yet starts on the empty
 * stack that is put in their place; one that has comes back here, and drops it. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
PROBE_EXPORT int swapcontext(ucontext_t *from, const ucontext_t *to)
{
    struct probe_stack waiting = {0};
    struct probe_thread *thread = native_is_traced ? probe_begin() : NULL;
    if (thread) {
        console_look(thread);
        probe_switch(thread, &waiting, &(struct probe_stack){0});
        probe_end(thread);
    }
    int result = NEXT(swapcontext)(from, to);
    if (waiting.frames && (thread = probe_begin())) {
        probe_finish_fiber(thread, &waiting);
        probe_end(thread);
    }
    return result;
}
