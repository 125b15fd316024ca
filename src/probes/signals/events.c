/* Recording a signal as a system event, with the stack that it found. */
#include "probes/signals/internal.h"
#include "probes/system/system.h"
#include "probes/unwind/walk.h"

#include <errno.h>

struct entry {
    struct probe_thread *thread;
    const struct arrival *arrival;
    struct signal_limit *limit; /* NULL for a fatal signal */
};

static struct signal_limit limits[SIGNAL_LAST + 1];

/* An interpreter's own frames say nothing of its program, unless they are what crashed. */
static void record_stack(const struct entry *entry)
{
    struct probe_thread *thread = entry->thread;
    struct position position = entry->arrival->position;
    bool is_crash = !entry->limit && signal_is_crash(entry->arrival->facts.number);
    if (thread->is_interruption && probe_depth(probe_current)) {
        probe_name_frames(thread, &probe_current->stack, probe_current->stack.frames + 1);
    } else if (!probe_is_in_script(thread) || (is_crash && !probe_depth(thread))) {
        walk_record(thread, position, entry->limit ? WALK_FOR_OUTPUT : WALK_FOR_DEATH);
    } else {
        probe_locate(thread);
        if (is_crash)
            walk_record(thread, position, WALK_FOR_EXTENSION);
    }
}

/* The calls of a handler that has reported the crash are not where it happened. They lie below the
 * interrupted stack pointer, or on another stack. */
static void leave_handler(struct probe_thread *thread, uintptr_t stack)
{
    const struct probe_frame *kept = thread->stack.frames;
    while (kept < thread->stack.top &&
           (!is_native(kept + 1) ||
            (kept[1].place >= stack && (!is_native(kept) || kept[1].place <= kept->place))))
        kept++;
    while (thread->stack.top > kept)
        probe_abandon(thread);
}

static void record(void *context)
{
    const struct entry *entry = context;
    struct signal_event made;
    signal_event_make(&made, probe.control, entry->arrival->facts, probe.pid, entry->limit);
    if (entry->arrival->was_handled)
        leave_handler(entry->thread, entry->arrival->position.stack);
    probe_moment(entry->thread);
    record_stack(entry);
    system_event_put(entry->thread, &made.event);
    if (!entry->limit)
        thread_find_name(entry->thread);
}

static void record_aside(const struct arrival *arrival, struct signal_limit *limit)
{
    struct entry entry = {probe_begin(), arrival, limit};
    if (entry.thread) {
        probe_aside(record, &entry);
        probe_end(entry.thread);
    }
}

void event_handled(const struct arrival *arrival)
{
    static atomic_bool has_warned;
    struct signal_limit *limit = &limits[arrival->facts.number];
    if (probe.options & RAW_OPTION_NO_SYSTEM || probe.control->state & RAW_STOPPED ||
        signal_is_tick(arrival->facts.number))
        return;
    if (!signal_is_admitted(limit, probe.control)) {
        if (!atomic_exchange(&has_warned, true))
            probe_notice(SIGNAL_LIMIT_NOTICE, program_invocation_short_name);
    } else if (!process_is_borrowed()) {
        record_aside(arrival, limit);
    }
}

void event_fatal(const struct arrival *arrival)
{
    if (probe.control->state & RAW_STOPPED || probe_sheltered || !forks_check())
        return;
    /* It will not go back to a hook that it was in. */
    if (probe_current && probe_current->busy)
        thread_recover(probe_current, 0);
    record_aside(arrival, NULL);
}
