/* The object that the runtime loads, and the events that it asks for. */
#include "probes/runtimes/dotnet/dotnet.h"

#include <errno.h>
#include <stdio.h>

#define NOT_RECORDED ".NET programs whose calls were not recorded"

struct com *clr;

static hresult ignore(void)
{
    return 0;
}

/* The runtime will use its addresses again, and so those of other modules' generics over it. */
static hresult on_module_unloading(struct com *self, module_id id)
{
    (void)self;
    sampler_drain(false);
    module_forget(id);
    methods_forget();
    instances_forget();
    types_forget();
    return 0;
}

static hresult on_class_loaded(struct com *self, class_id class, hresult status)
{
    (void)self;
    if (status >= 0) {
        shapes_add(class);
        instances_add_class(class);
    }
    return 0;
}

static hresult on_shutdown(struct com *self)
{
    (void)self;
    sampler_drain(true);
    return 0;
}

static bool subscribe(void)
{
    uint32_t events =
        MONITOR_MODULE_LOADS | MONITOR_ASSEMBLY_LOADS | MONITOR_EXCEPTIONS | MONITOR_THREADS;
    types_start();
    images_start();
    if (probe.control->sample_hz)
        return COM(clr, INFO_SET_EVENT_MASK2, events | ENABLE_STACK_SNAPSHOT, 0) && sampler_start();
    events |= hooks_choose() | MONITOR_CLASS_LOADS | MONITOR_JIT_COMPILATION |
              MONITOR_PRECOMPILED_SEARCHES;
    if (probe.options & RAW_OPTION_ALLOCATIONS)
        events |= MONITOR_OBJECT_ALLOCATED | ENABLE_OBJECT_ALLOCATED;
    memory_start();
    return compiler_start(events) && hooks_install();
}

static hresult on_initialize(struct com *self, struct com *runtime)
{
    (void)self;
    static const struct guid info = {
        0x6e6c7ee2, 0x0701, 0x4ec2, {0x9d, 0x29, 0x2e, 0x87, 0x33, 0xb6, 0x69, 0x34}};
    uint16_t major = 0, minor = 0;
    char name[32];
    if (!probe_attach() || !host_is_traced())
        return E_CANCEL_ACTIVATION;
    if (!COM(runtime, QUERY_INTERFACE, &info, &clr) ||
        !COM(clr, INFO_GET_RUNTIME_INFORMATION, NULL, NULL, &major, &minor, NULL, NULL, 0, NULL,
             NULL) ||
        !subscribe()) {
        probe_notice(NOT_RECORDED, program_invocation_name);
        return E_CANCEL_ACTIVATION;
    }
    snprintf(name, sizeof name, ".NET %u.%u", major, minor);
    probe_runtime(name);
    return 0;
}

/* The first words of the ids of IUnknown, IClassFactory and ICorProfilerCallback 1 to 3. */
static hresult query_interface(struct com *self, const struct guid *id, struct com **result)
{
    bool is_known = id->a <= 1 || id->a == 0x176fbed1 || id->a == 0x8a8cc829 || id->a == 0x4fd2ed52;
    *result = is_known ? self : NULL;
    return is_known ? 0 : E_NOINTERFACE;
}

typedef void any_function(void);
#define SLOT(function) ((any_function *)(function))

static any_function *callbacks[CALLBACK_COUNT] = {
    [QUERY_INTERFACE] = SLOT(query_interface),
    [ON_INITIALIZE] = SLOT(on_initialize),
    [ON_SHUTDOWN] = SLOT(on_shutdown),
    [ON_ASSEMBLY_LOAD_STARTED] = SLOT(on_assembly_loading),
    [ON_ASSEMBLY_LOAD_FINISHED] = SLOT(on_assembly_loaded),
    [ON_MODULE_UNLOAD_STARTED] = SLOT(on_module_unloading),
    [ON_CLASS_LOAD_FINISHED] = SLOT(on_class_loaded),
    [ON_JIT_COMPILATION_STARTED] = SLOT(on_compilation_started),
    [ON_JIT_COMPILATION_FINISHED] = SLOT(on_compilation_finished),
    [ON_PRECOMPILED_SEARCH] = SLOT(on_precompiled_search),
    [ON_JIT_INLINING] = SLOT(on_inlining),
    [ON_THREAD_DESTROYED] = SLOT(on_thread_destroyed),
    [ON_THREAD_ASSIGNED] = SLOT(on_thread_assigned),
    [ON_THREAD_NAME_CHANGED] = SLOT(on_thread_named),
    [ON_OBJECT_ALLOCATED] = SLOT(on_object_allocated),
    [ON_COLLECTION_STARTED] = SLOT(on_collection_started),
    [ON_COLLECTION_FINISHED] = SLOT(on_collection_finished),
    [ON_EXCEPTION_THROWN] = SLOT(on_exception_thrown),
    [ON_SEARCH_FUNCTION_ENTER] = SLOT(on_search_function),
    [ON_SEARCH_FILTER_ENTER] = SLOT(on_filter_enter),
    [ON_SEARCH_FILTER_LEAVE] = SLOT(on_clause_leave),
    [ON_UNWIND_FUNCTION_ENTER] = SLOT(on_unwind_enter),
    [ON_UNWIND_FUNCTION_LEAVE] = SLOT(on_unwind_leave),
    [ON_UNWIND_FINALLY_ENTER] = SLOT(on_finally_enter),
    [ON_UNWIND_FINALLY_LEAVE] = SLOT(on_clause_leave),
    [ON_CATCHER_ENTER] = SLOT(on_catcher_enter),
};

static hresult create_instance(struct com *self, void *outer, const struct guid *id,
                               struct com **result)
{
    (void)self, (void)outer;
    static any_function **profiler = callbacks;
    for (size_t i = 0; i < CALLBACK_COUNT; i++)
        callbacks[i] = callbacks[i] ? callbacks[i] : SLOT(ignore);
    return query_interface((struct com *)&profiler, id, result);
}

PROBE_EXPORT hresult DllGetClassObject(const struct guid *class, const struct guid *id,
                                       struct com **result);
hresult DllGetClassObject(const struct guid *class, const struct guid *id, struct com **result)
{
    (void)class;
    variables_restore();
    static any_function *const methods[] = {SLOT(query_interface), SLOT(ignore), SLOT(ignore),
                                            SLOT(create_instance), SLOT(ignore)};
    static any_function *const *factory = methods;
    return query_interface((struct com *)&factory, id, result);
}
