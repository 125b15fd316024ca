/* --allocations. Each object and collection is counted for the fiber that is running. */
#include "probes/runtimes/ruby/ruby.h"

static void on_heap_event(rb_value data, struct rb_event *event)
{
    (void)data;
    struct fiber *fiber = ruby_fiber;
    if (!fiber)
        return;
    if (LIKELY(event->kind == EVENT_NEW_OBJECT))
        fiber->counters[COUNT_OBJECTS]++;
    else if (event->kind == EVENT_GC_START)
        fiber->counters[COUNT_GC_RUNS]++;
    else if (event->kind == EVENT_GC_ENTER)
        fiber->gc_entered = raw_fine_time(0);
    else if (fiber->gc_entered)
        fiber->counters[COUNT_GC_TIME] += (int64_t)(raw_fine_time(0) - fiber->gc_entered);
}

void allocations_start(void)
{
    if (probe.options & RAW_OPTION_ALLOCATIONS)
        add_hook(on_heap_event, EVENT_NEW_OBJECT | EVENT_GC_START | EVENT_GC_ENTER | EVENT_GC_EXIT);
}

/* Before 3.3, Ruby crashes if a Ractor starts while new objects are reported. */
void allocations_before_ractor(void)
{
    if (probe.options & RAW_OPTION_ALLOCATIONS && ruby.version < 303) {
        ruby.rb_remove_event_hook(on_heap_event);
        probe_notice("Ruby programs whose allocations were not counted once a Ractor started; use "
                     "Ruby 3.3 or newer",
                     NULL);
    }
}

void allocations_report(struct probe_thread *thread)
{
    probe_count(thread, MEASURE_ALLOCATIONS, ruby_fiber->counters[COUNT_OBJECTS]);
    probe_count(thread, MEASURE_GC_COUNT, ruby_fiber->counters[COUNT_GC_RUNS]);
    probe_count(thread, MEASURE_GC_TIME, ruby_fiber->counters[COUNT_GC_TIME]);
}
