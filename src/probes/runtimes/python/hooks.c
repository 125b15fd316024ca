/* A thread has room for one profile function and one trace function. Where the program has set its
 * own, a relay takes its place and calls first that and then the probe's. Each relay stands for one
 * C function, so there is nothing to keep for a thread, and a tool may save and restore what it
 * finds there. The objects, which sys.getprofile and sys.gettrace give, stay the program's.
 *
 * The thread's state is written directly, since the API would tell the program's audit hooks. */
#include "probes/runtimes/python/python.h"

enum {
    RELAYS = 6,
    STATE_WORDS_SEARCHED = 24,
    INTERPRETER_NUMBERS_SEARCHED = 32,
};

/* A part of PyThreadState. */
struct hooks {
    py_trace_function *functions[HOOKS];
    py_object *objects[HOOKS];
};

static _Atomic size_t hooks_offset; /* 0 until it is known */
static py_trace_function *probes[HOOKS];
static py_trace_function *_Atomic programs[HOOKS][RELAYS];

static struct hooks *hooks_of(void *thread_state)
{
    return (struct hooks *)((char *)thread_state + hooks_offset);
}

static int relay(enum hook hook, int index, py_object *self, py_object *frame, int what,
                 py_object *argument)
{
    bool ends_builtin = what == TRACE_C_RETURN || what == TRACE_C_EXCEPTION;
    int failed = ends_builtin && call_is_unannounced(argument)
                     ? 0
                     : programs[hook][index](self, frame, what, argument);
    if (!probes[hook])
        return failed;
    /* A function that fails is removed, and a call that it was told of does not happen. */
    hook_take(py.PyThreadState_Get(), HOOK_PROFILE);
    if (failed && (what == TRACE_CALL || what == TRACE_C_CALL))
        return failed;
    py_object *type, *exception, *traceback;
    py.PyErr_Fetch(&type, &exception, &traceback);
    probes[hook](HOOK_IS_SHARED, frame, what, argument);
    py.PyErr_Restore(type, exception, traceback);
    return failed;
}

#define EACH_RELAY(X, hook) X(hook, 0) X(hook, 1) X(hook, 2) X(hook, 3) X(hook, 4) X(hook, 5)
#define DEFINE(hook, n)                                                        \
    static int relay_##hook##_##n(py_object *self, py_object *frame, int what, \
                                  py_object *argument)                         \
    {                                                                          \
        return relay(hook, n, self, frame, what, argument);                    \
    }
EACH_RELAY(DEFINE, HOOK_PROFILE)
EACH_RELAY(DEFINE, HOOK_TRACE)

#define LIST(hook, n) relay_##hook##_##n,
static py_trace_function *const relays[HOOKS][RELAYS] = {{EACH_RELAY(LIST, HOOK_PROFILE)},
                                                         {EACH_RELAY(LIST, HOOK_TRACE)}};

/* The function as the program set it. */
static py_trace_function *unrelayed(enum hook hook, py_trace_function *function)
{
    for (int i = 0; i < RELAYS; i++)
        if (function == relays[hook][i])
            return programs[hook][i];
    return function == probes[hook] ? NULL : function;
}

static py_trace_function *relayed(enum hook hook, py_trace_function *function)
{
    for (int i = 0; function && i < RELAYS; i++) {
        py_trace_function *known = NULL;
        if (atomic_compare_exchange_strong(&programs[hook][i], &known, function) ||
            known == function)
            return relays[hook][i];
    }
    return function ? function : probes[hook];
}

/* Before 3.12 the interpreter looks at a flag first, which is off while a hook runs. The layouts
 * are those of cpython/pystate.h. */
static void set_function(void *thread_state, enum hook hook, py_trace_function *function)
{
    struct hooks *hooks = hooks_of(thread_state);
    hooks->functions[hook] = function;
    if (py.minor_version >= 12)
        return;
    void **before = (void **)hooks - 1;
    bool is_in_hook = ((int *)thread_state)[11];
    bool is_on = !is_in_hook && (hooks->functions[HOOK_PROFILE] || hooks->functions[HOOK_TRACE]);
    if (py.minor_version == 11)
        *(uint8_t *)*before = is_on ? 255 : 0;
    else
        *(int *)(py.minor_version == 10 ? *before : before) = is_on;
}

void hook_take(void *thread_state, enum hook hook)
{
    py_trace_function *now = hooks_of(thread_state)->functions[hook];
    if (unrelayed(hook, now) == now && !(probes[hook] && python_is_asleep()))
        set_function(thread_state, hook, relayed(hook, now));
}

void hook_release_in(void *thread_state, enum hook hook)
{
    set_function(thread_state, hook, unrelayed(hook, hooks_of(thread_state)->functions[hook]));
}

void hook_release(enum hook hook)
{
    hook_release_in(py.PyThreadState_Get(), hook);
}

bool hook_is_held(enum hook hook)
{
    py_trace_function *now = hooks_of(py.PyThreadState_Get())->functions[hook];
    return unrelayed(hook, now) != now;
}

bool thread_has_profiler(void)
{
    return hooks_offset && hooks_of(py.PyThreadState_Get())->functions[HOOK_PROFILE];
}

/* From 3.12 the hooks are found by the object that the program has just set. */
static bool find_hooks(py_object *profiler)
{
    py_object **words = py.PyThreadState_Get();
    for (size_t i = HOOKS; !hooks_offset && i < STATE_WORDS_SEARCHED; i++)
        if (words[i] == profiler && words[i - HOOKS])
            hooks_offset = (i - HOOKS) * sizeof *words;
    return hooks_offset;
}

static py_object *(*set_profile)(py_object *module, py_object *profiler);
static py_object *(*set_all_profiles)(py_object *module, py_object *profiler);

static py_object *on_set_profile(py_object *module, py_object *profiler)
{
    py_object *result = set_profile(module, profiler);
    if (find_hooks(profiler))
        hook_take(py.PyThreadState_Get(), HOOK_PROFILE);
    return result;
}

static py_object *on_set_all_profiles(py_object *module, py_object *profiler)
{
    py_object *result = set_all_profiles(module, profiler);
    if (find_hooks(profiler) && stop_world()) {
        for (void *each = py.PyInterpreterState_ThreadHead(py.PyInterpreterState_Get()); each;
             each = py.PyThreadState_Next(each))
            hook_take(each, HOOK_PROFILE);
        start_world();
    }
    return result;
}

static int *tracer_count;

/* 3.9 looks for no trace function until it has counted one. The count is the number in the
 * interpreter's state that goes up. */
static void count_tracer(py_trace_function *trace)
{
    int *state = py.PyInterpreterState_Get(), before[INTERPRETER_NUMBERS_SEARCHED];
    memcpy(before, state, sizeof before);
    py.PyEval_SetTrace(trace, NULL);
    hook_release(HOOK_TRACE);
    tracer_count = NULL;
    for (size_t i = 0; !tracer_count && i < INTERPRETER_NUMBERS_SEARCHED; i++)
        if (!before[i] && state[i] == 1)
            tracer_count = &state[i];
}

void hooks_expect_tracer(bool expects)
{
    if (tracer_count)
        *tracer_count += expects ? 1 : -1;
}

void hooks_start(py_trace_function *profile, py_trace_function *trace)
{
    probes[HOOK_PROFILE] = profile;
    probes[HOOK_TRACE] = trace;
    if (py.minor_version < 12)
        hooks_offset = (py.minor_version < 11 ? 7 : 8) * sizeof(void *);
    if (py.minor_version == 9)
        count_tracer(trace);
    *(void **)&set_profile =
        replace_builtin(py.PySys_GetObject("setprofile"), METH_O, (void *)on_set_profile);
    *(void **)&set_all_profiles = replace_builtin(py.PySys_GetObject("_setprofileallthreads"),
                                                  METH_O, (void *)on_set_all_profiles);
}
