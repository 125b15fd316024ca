/* Garbage collections, and the counters of --allocations. A collection stops every thread, so it
 * counts for each call that it fell in, whichever thread caused it. */
#include "probes/runtimes/dotnet/dotnet.h"

enum {
    GENERATIONS = 3,
    NESTED_MOST = 4, /* quick collections go on during a background one */
    REASON_INDUCED = 1,
};

_Atomic uint32_t collection_edges;

static probe_function generations[GENERATIONS];
static _Atomic int64_t collections, collecting_time;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct collection {
    uint64_t key, began;
    probe_function function;
} running[NESTED_MOST];
static size_t running_count;
static PROBE_LOCAL int64_t allocations;

void memory_start(void)
{
    static const char *const names[] = {"GC (generation 0)", "GC (generation 1)",
                                        "GC (generation 2)"};
    for (size_t i = 0; i < GENERATIONS; i++)
        generations[i] = probe_define_like(FUNCTION_KNOWN | FUNCTION_TRACED,
                                           &(struct function_facts){.name = names[i]});
}

void memory_count(struct probe_thread *thread)
{
    if (!(probe.options & RAW_OPTION_ALLOCATIONS))
        return;
    probe_count(thread, MEASURE_ALLOCATIONS, allocations);
    probe_count(thread, MEASURE_GC_COUNT, collections);
    probe_count(thread, MEASURE_GC_TIME, collecting_time);
}

hresult on_object_allocated(struct com *self, object allocated, class_id class)
{
    (void)self, (void)allocated, (void)class;
    allocations++;
    return 0;
}

hresult on_collection_started(struct com *self, int count, const int32_t *collected, int reason)
{
    (void)self;
    int oldest = 0;
    while (oldest + 1 < GENERATIONS && oldest + 1 < count && collected[oldest + 1])
        oldest++;
    struct collection collection = {dotnet_new_key(), probe_fine_time(), generations[oldest]};
    collection_edges++;
    collections++;
    object_map_before_collection();
    pthread_mutex_lock(&lock);
    if (running_count < NESTED_MOST)
        running[running_count++] = collection;
    pthread_mutex_unlock(&lock);
    struct probe_thread *thread = probe_begin();
    if (thread) {
        if (event_begin(thread))
            argument_text(thread, "reason", reason == REASON_INDUCED ? "induced" : "allocation");
        probe_async_enter(thread, collection.key, collection.function);
        probe_end(thread);
    }
    return 0;
}

hresult on_collection_finished(struct com *self)
{
    (void)self;
    collection_edges++;
    object_map_after_collection();
    pthread_mutex_lock(&lock);
    struct collection collection =
        running_count ? running[--running_count] : (struct collection){0};
    bool is_outermost = collection.key && !running_count;
    pthread_mutex_unlock(&lock);
    if (is_outermost)
        collecting_time += nanoseconds_in(probe_fine_time() - collection.began);
    struct probe_thread *thread = probe_begin();
    if (thread) {
        probe_async_leave(thread, collection.key, collection.function);
        probe_end(thread);
    }
    return 0;
}
