/* --allocations. Every version reports its collections. Only from 3.13 is each new object reported;
 * before, free lists hide most from the allocator, and the count is left unknown. */
#include "probes/runtimes/python/python.h"

enum {
    TRACER_CREATE = 0
};

static PROBE_LOCAL struct {
    int64_t objects, gc_runs, gc_time;
    uint64_t gc_began;
    const py_object *newest;
} counts;
static bool counts_objects;
/* What the collector makes in order to call on_collection. */
static int64_t objects_of_callback;

static int on_reference(py_object *object, int event, void *context)
{
    (void)context;
    if (event == TRACER_CREATE && !(probe_current && probe_current->busy)) {
        counts.objects++;
        counts.newest = object;
    }
    return 0;
}

void python_discount(const py_object *made_for_event)
{
    counts.objects -= counts.newest == made_for_event;
    counts.newest = NULL;
}

static py_object *on_collection(py_object *self, py_object *const *arguments, ssize_t count)
{
    (void)self;
    uint64_t now = raw_fine_time(0);
    const char *phase = count ? text_of_str(arguments[0]) : NULL;
    counts.objects -= objects_of_callback;
    if (phase && !strcmp(phase, "start")) {
        counts.gc_runs++;
        counts.gc_began = now;
    } else if (counts.gc_began) {
        counts.gc_time += (int64_t)(now - counts.gc_began);
    }
    py.Py_IncRef(py._Py_NoneStruct);
    return py._Py_NoneStruct;
}

static int64_t objects_of_collection(py_object *collector)
{
    int64_t before = counts.objects;
    py.Py_DecRef(py.PyObject_CallMethod(collector, "collect", "i", 0));
    return counts.objects - before;
}

void python_allocations_start(void)
{
    static struct py_method method = {"tracetui", (void *)on_collection, METH_FASTCALL, NULL};
    bool was_loaded = loaded_module_dict("gc");
    py_object *collector = py.PyImport_ImportModule("gc");
    py_object *callbacks = attribute(collector, "callbacks");
    py_object *function = py.PyCFunction_NewEx(&method, NULL, NULL);
    counts_objects = py.PyRefTracer_SetTracer && !py.PyRefTracer_SetTracer(on_reference, NULL);
    if (callbacks && function) {
        objects_of_collection(collector);
        int64_t without = objects_of_collection(collector);
        py.Py_DecRef(py.PyObject_CallMethod(callbacks, "append", "O", function));
        objects_of_collection(collector);
        objects_of_callback = (objects_of_collection(collector) - without) / 2;
    }
    if (!counts_objects)
        probe_notice("Python programs whose objects were not counted; use Python 3.13 or newer",
                     NULL);
    py.Py_DecRef(function);
    py.Py_DecRef(callbacks);
    py.Py_DecRef(collector);
    if (collector && !was_loaded)
        py.PyDict_DelItemString(py.PySys_GetObject("modules"), "gc");
    py.PyErr_Clear();
}

void python_count(struct probe_thread *thread)
{
    void *context;
    if (counts_objects && UNLIKELY(py.PyRefTracer_GetTracer(&context) != (void *)on_reference)) {
        counts_objects = false;
        objects_of_callback = 0;
        probe_notice("Python programs whose objects were not counted once tracemalloc started",
                     NULL);
    }
    if (counts_objects && counts.objects >= thread->counters[MEASURE_ALLOCATIONS])
        probe_count(thread, MEASURE_ALLOCATIONS, counts.objects);
    probe_count(thread, MEASURE_GC_COUNT, counts.gc_runs);
    probe_count(thread, MEASURE_GC_TIME, counts.gc_time);
}
