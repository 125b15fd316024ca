/* For processors whose stacks the probe cannot walk, and whose entries it cannot take. */
#include "probes/abi/program.h"
#include "probes/unwind/heap.h"
#include "probes/unwind/sampler.h"
#include "probes/unwind/unwind.h"

atomic_bool unwind_above_calls;
bool (*_Atomic unwind_language)(struct probe_thread *);

void unwind_steps(const uintptr_t *entering,
                  bool (*visit)(const struct unwind_step *step, void *context), void *context)
{
    (void)entering, (void)visit, (void)context;
}

bool unwind_to_generated(uintptr_t *instruction, uintptr_t *frame)
{
    *instruction = *frame = 0;
    return false;
}

void unwind_moment(struct probe_thread *thread)
{
    if (!unwind_language || !unwind_language(thread))
        probe_locate(thread);
}

void heap_distrust(uintptr_t low)
{
    (void)low;
}

bool probe_redirect(const void *function, const void *callee, const void *replacement)
{
    (void)function, (void)callee, (void)replacement;
    return false;
}

bool probe_map_jump(uintptr_t address, const void *target)
{
    (void)address, (void)target;
    return false;
}

bool sampler_tick(void (*tick)(void))
{
    (void)tick;
    return false;
}

PROBE_CONSTRUCTOR static void refuse_patchable(void)
{
    struct probe_shelter shelter;
    probe_shelter(&shelter);
    if (probe.control && program_is_patchable("/proc/self/exe"))
        probe_notice(
            "programs not traced, since patchable entries are not supported on this processor",
            NULL);
    probe_unshelter(&shelter);
}

/* A program that was built with -pg calls this as it starts. */
PROBE_EXPORT void __monstartup(unsigned long low, unsigned long high);
void __monstartup(unsigned long low, unsigned long high)
{
    if (probe_attach())
        probe_notice("programs not traced, since -pg is not supported on this processor", NULL);
    NEXT(__monstartup)(low, high);
}

void unwind_lend_stack(bool lends)
{
    (void)lends;
}
