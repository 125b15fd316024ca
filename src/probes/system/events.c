#include "probes/system/system.h"
#include "probes/unwind/unwind.h"

static struct raw_system *put(struct probe_thread *thread, struct raw_system head,
                              const struct system_event *event)
{
    size_t size = system_record_size(event);
    struct raw_system *record = probe_reserve(thread, size);
    system_record_write(record, head, event);
    probe_commit(thread, RAW_SYSTEM, size);
    return record;
}

void system_event_put(struct probe_thread *thread, const struct system_event *event)
{
    put(thread, (struct raw_system){0}, event);
}

void system_event(struct probe_thread *thread, const struct system_event *event)
{
    probe_moment(thread);
    unwind_moment(thread);
    system_event_put(thread, event);
}
