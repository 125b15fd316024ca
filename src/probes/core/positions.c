/* Where the innermost call stands at a moment. Its callers said so as they made their calls. */
#include "probes/core/probe.h"

static struct locator *locators;

void locator_add(struct locator *locator)
{
    locator->next = locators;
    locators = locator;
}

void probe_stand(struct probe_thread *thread, uint32_t at)
{
    const struct probe_frame *top = thread->stack.top;
    uint32_t number = (top->state ? at : top->from) | RAW_STANDS;
    if (number == RAW_STANDS)
        return;
    *(uint32_t *)probe_reserve(thread, sizeof number) = number;
    probe_commit(thread, RAW_AT, sizeof number);
}

uint32_t probe_position(const struct probe_thread *thread)
{
    uint32_t at = 0;
    if (thread->stack.top->state && !thread->has_moved_on)
        for (const struct locator *locator = locators; locator && !at; locator = locator->next)
            at = locator->locate(thread);
    return at;
}
