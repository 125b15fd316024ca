/* Tracing starts from an audit hook, which is added before the interpreter starts. Nothing is
 * imported and no variable is needed, so -I, -E and -S make no difference. */
#include "probes/runtimes/python/python.h"
#include "probes/runtimes/shared/imports.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>

static enum {
    UNPREPARED,
    PREPARING,
    PREPARED,
    STARTED,
    FINALIZED,
} stage;

static struct py_allocator first_allocator, last_allocator;
static void *hook_entry;

static void *note_entry(void *context, size_t size)
{
    return hook_entry = first_allocator.allocate(context, size);
}

static void spare_entry(void *context, void *memory)
{
    if (memory != hook_entry)
        last_allocator.release(context, memory);
}

/* -X dev changes the allocator after the hook was added, and would abort on freeing its entry. */
static void before_hooks_are_freed(void)
{
    if (last_allocator.release)
        return;
    py.PyMem_GetAllocator(0, &last_allocator);
    struct py_allocator sparing = last_allocator;
    sparing.release = spare_entry;
    if (last_allocator.release != first_allocator.release)
        py.PyMem_SetAllocator(0, &sparing);
}

/* The rehearsal runs Python code, which would take a signal and show in audit hooks. So it is done
 * before the interpreter handles any signal, or runs `site`. */
static bool prepare(void)
{
    shelter_start();
    bool ready = functions_prepare();
    if (ready && py.minor_version < 12)
        profile_prepare();
    else if (ready)
        ready = monitoring_prepare();
    if (ready && probe.options & RAW_OPTION_ALLOCATIONS)
        python_allocations_start();
    py.PyErr_Clear();
    return ready;
}

static void start_tracing(bool ready)
{
    char name[32];
    snprintf(name, sizeof name, "Python 3.%d", py.minor_version);
    struct python_shelter shelter = python_shelter();
    streams_start();
    if (ready) {
        ownership_start();
        (py.minor_version < 12 ? profile_start : monitoring_start)();
        imports_start();
        probe_runtime(name);
    } else {
        probe_notice("Python programs whose calls were not recorded", program_invocation_name);
    }
    python_unshelter(shelter);
}

/* Every interpreter does so while it starts. */
static bool imports_encodings(const char *event, py_object *arguments)
{
    const char *name =
        strcmp(event, "import") ? NULL : text_of_str(py.PyTuple_GetItem(arguments, 0));
    return name && !strcmp(name, "encodings");
}

/* The interpreter itself imports these from C, before any program. */
static bool is_hosts_import(const char *event, py_object *arguments)
{
    static const char *const own[] = {"_*",          "encodings*", "linecache", "readline",
                                      "rlcompleter", "site",       "warnings",  "zipimport"};
    const char *name =
        strcmp(event, "import") ? NULL : text_of_str(py.PyTuple_GetItem(arguments, 0));
    for (size_t i = 0; name && i < sizeof own / sizeof *own; i++)
        if (glob_matches(own[i], name))
            return false;
    return name;
}

/* The first code that is run from C once the interpreter is up is the program. A host such as
 * mod_wsgi runs it in another interpreter, and PyInstaller's unmarshals it. */
static bool begins_program(const char *event, py_object *arguments)
{
    return (!strncmp(event, "cpython.run_", 12) || !strcmp(event, "exec") ||
            !strcmp(event, "marshal.loads") || is_hosts_import(event, arguments) ||
            !strcmp(event, "cpython.PyInterpreterState_New")) &&
           py.Py_IsInitialized() && !py.PyEval_GetFrame() &&
           py.PyInterpreterState_Get() == py.PyInterpreterState_Main();
}

static int on_audit(const char *event, py_object *arguments, void *context)
{
    (void)context;
    static bool ready;
    int saved = errno;
    if (*event == 'c' && !strcmp(event, "cpython.run_module"))
        ownership_run_module(text_of_str(py.PyTuple_GetItem(arguments, 0)));
    if (stage == UNPREPARED &&
        (imports_encodings(event, arguments) || begins_program(event, arguments))) {
        stage = PREPARING;
        ready = prepare();
        stage = PREPARED;
    }
    if (stage == STARTED)
        standby_audit(event, arguments);
    if (stage == PREPARED && begins_program(event, arguments)) {
        stage = STARTED;
        start_tracing(ready);
    } else if (stage == STARTED && ready && py.minor_version < 12) {
        if (!python_is_asleep())
            profile_audit(event, arguments);
    } else if (stage == STARTED && ready && imports_encodings(event, arguments) &&
               !tool_is_started()) {
        monitoring_start();
    }
    if (*event == 'c' && !strcmp(event, "cpython._PySys_ClearAuditHooks")) {
        before_hooks_are_freed();
        tools_forget();
        stage = FINALIZED;
    }
    errno = saved;
    return 0;
}

bool python_is_traced(void)
{
    return stage == STARTED;
}

void python_start_again(void)
{
    if (stage != FINALIZED)
        return;
    stage = UNPREPARED;
    hook_entry = NULL;
    py.PySys_AddAuditHook(on_audit, NULL);
}

/* `library` is a handle for dlsym. */
static void await_interpreter(void *library)
{
    int saved = errno;
    if (python_find_api(library)) {
        py.PyMem_GetAllocator(0, &first_allocator);
        struct py_allocator noting = first_allocator;
        noting.allocate = note_entry;
        py.PyMem_SetAllocator(0, &noting);
        py.PySys_AddAuditHook(on_audit, NULL);
        py.PyMem_SetAllocator(0, &first_allocator);
    }
    dlerror();
    errno = saved;
}

static void look_for_libpython(void)
{
    void *library = py.Py_GetVersion ? NULL : library_named("libpython3.*.so*");
    if (library && !py.Py_GetVersion)
        await_interpreter(library);
}

PROBE_CONSTRUCTOR static void start(void)
{
    if (!probe.control)
        return;
    await_interpreter(RTLD_DEFAULT);
    static struct load_watch watch = {.loaded = look_for_libpython};
    probe_watch_loads(&watch);
}
