/* Before 3.12: the profile function of each thread. */
#include "probes/runtimes/python/python.h"

/* Instructions. */
enum {
    NOT_BEGUN = -1,
    RERAISE_39 = 48,
    YIELD_FROM = 72,
    RETURN_GENERATOR = 75,
    RETURN_VALUE = 83,
    YIELD_VALUE = 86,
    LOAD_CONST = 100,
    RERAISE = 119,
    SEND = 123,
    GEN_START = 129,
    FIRST_RESUME = 151
};

static PROBE_LOCAL bool traces_lines;
/* The program is setting one of its own, so the probe's is to be put back at the next event. */
static PROBE_LOCAL bool is_evicted[HOOKS];

static void take(enum hook hook)
{
    is_evicted[hook] = false;
    hook_take(py.PyThreadState_Get(), hook);
}

/* A profiler in C has set itself from a built-in, whose end went unheard. */
static void resume_profiling(void)
{
    struct probe_thread *thread = hook_is_held(HOOK_PROFILE) ? NULL : python_begin();
    if (thread) {
        if (probe_depth(thread) && probe_table_get(&builtins, thread->stack.top->key))
            probe_leave(thread);
        probe_end(thread);
    }
    take(HOOK_PROFILE);
}

/* A profile function is not shown exceptions, and a trace function would slow every line. So one is
 * set only when a call has raised: the next thing that it sees is that exception, in the caller. */
static int on_trace(py_object *self, py_object *frame, int what, py_object *argument)
{
    (void)self;
    struct probe_thread *thread = python_raising ? probe_begin() : NULL;
    if (thread) {
        python_unwind(thread, what == TRACE_EXCEPTION ? py.PyTuple_GetItem(argument, 1) : NULL);
        probe_end(thread);
    }
    if (UNLIKELY(is_evicted[HOOK_PROFILE]))
        resume_profiling();
    if (UNLIKELY(is_evicted[HOOK_TRACE]))
        take(HOOK_TRACE);
    if (probe.options & RAW_OPTION_THROWS && what == TRACE_EXCEPTION) {
        py_object *object = py.PyFrame_GetCode(frame);
        python_throw(object, py.PyTuple_GetItem(argument, 1));
        py.Py_DecRef(object);
    }
    if (probe.options & RAW_OPTION_VARIABLES && what == TRACE_EXCEPTION) {
        py_object *object = py.PyFrame_GetCode(frame);
        changes_elsewhere(FRAME_RAISES, object, 0);
        py.Py_DecRef(object);
    }
    if (traces_lines && what == TRACE_LINE) {
        py_object *object = py.PyFrame_GetCode(frame);
        const struct code *code = code_of(object);
        if (code && code->lines)
            python_hit(object, py.PyFrame_GetLineNumber(frame));
        py.Py_DecRef(object);
    } else if (!traces_lines) {
        hook_release(HOOK_TRACE);
    }
    return 0;
}

static void raised(struct probe_thread *thread, const void *key)
{
    if (!probe_unwind(thread, (uintptr_t)key))
        return;
    if (!probe_is_kept(thread)) {
        python_unwind(thread, NULL);
        return;
    }
    python_raising = 1;
    python_raised_at = python_position(thread, false);
    /* The outermost call has no caller; sys.excepthook is given its exception. */
    if (probe_depth(thread) > 1)
        take(HOOK_TRACE);
}

/* The frame's instruction, with its argument in the second byte; or NOT_BEGUN. */
static int instruction_of(py_object *object, py_object *frame)
{
    py_object *instructions = attribute(object, "co_code");
    int64_t at = integer_attribute(frame, "f_lasti");
    char *bytes;
    ssize_t size;
    bool is_there = instructions && !py.PyBytes_AsStringAndSize(instructions, &bytes, &size) &&
                    at >= 0 && at + 1 < size;
    int instruction =
        is_there ? (unsigned char)bytes[at] | (unsigned char)bytes[at + 1] << 8 : NOT_BEGUN;
    py.Py_DecRef(instructions);
    return instruction;
}

/* A generator's every resumption is reported as a call. */
bool profile_is_starting(const struct code *code, py_object *object, py_object *frame)
{
    return !(code->flags & CO_RESUMABLE) ||
           instruction_of(object, frame) == (py.minor_version < 11 ? NOT_BEGUN : FIRST_RESUME);
}

/* And its every suspension as a return. Only for coroutines does that matter. */
static bool is_suspending(py_object *object, py_object *frame)
{
    const struct code *code = code_of(object);
    return code && code->flags & (CO_COROUTINE | CO_ASYNC_GENERATOR) &&
           (instruction_of(object, frame) & 0xff) != RETURN_VALUE;
}

/* Closing a generator raises there, and C code takes the exception before it can be seen. Any other
 * exception goes on to Python code. A `finally` or `with` raises it again. */
static bool stands_at_yield(py_object *object, py_object *frame)
{
    static const char yielding[] = {YIELD_FROM, RETURN_GENERATOR, YIELD_VALUE,
                                    LOAD_CONST, RERAISE,          RERAISE_39,
                                    SEND,       (char)GEN_START,  (char)NOT_BEGUN};
    const struct code *code = code_of(object);
    return code && code->flags & CO_GENERATOR &&
           memchr(yielding, instruction_of(object, frame), sizeof yielding);
}

/* What an await of asyncio's yields. This is asked at every return, so it only looks at a letter.
 */
static bool is_future(const py_object *value)
{
    const char *type = type_body(type_of(value))->name;
    return *type == '_' && (!strncmp(type, "_asyncio.", 9) || !strcmp(type, "_GatheringFuture"));
}

static void on_frame_event(struct probe_thread *thread, py_object *frame, int what,
                           py_object *value)
{
    py_object *object = py.PyFrame_GetCode(frame);
    --*(ssize_t *)((char *)body_of(object) - 2 * sizeof(void *)); /* the frame keeps it alive */
    if (what == TRACE_CALL) {
        const struct code *code = code_of(object);
        if (UNLIKELY(!code))
            code = code_define(thread, object);
        if (UNLIKELY(code->lines || probe.options & RAW_OPTION_THROWS)) {
            traces_lines = true;
            take(HOOK_TRACE);
        }
        bool starts = !(code->running | (code->function & (FUNCTION_RUNS | FUNCTION_ARGUMENTS))) ||
                      profile_is_starting(code, object, frame);
        python_enter_code(thread, code, object, starts);
    } else if (LIKELY(value)) {
        const struct probe_frame *top = thread->stack.top;
        if (UNLIKELY(top->function & (FUNCTION_RESULT | FUNCTION_RUNS) ||
                     top->state & FRAME_IN_SPAN || is_future(value)) &&
            is_suspending(object, frame))
            value = python_yielded(code_of(object), value);
        python_leave(thread, object, value);
    } else {
        if (probe.options & RAW_OPTION_VARIABLES)
            changes_at(thread, FRAME_UNWINDS, object, 0);
        raised(thread, object);
        python_may_be_closed = python_raising && stands_at_yield(object, frame);
    }
}

/* A built-in, such as `sorted` or `exec`, passes on what the code that it called has raised. */
static bool passes_on(py_object *builtin)
{
    struct probe_thread *thread = probe_begin();
    if (!thread)
        return false;
    bool passes = probe_depth(thread) > python_raising &&
                  (thread->stack.top - python_raising)->key == (uintptr_t)method_of(builtin);
    python_raising += passes;
    probe_end(thread);
    return passes;
}

static int on_profile(py_object *self, py_object *frame, int what, py_object *argument)
{
    if (UNLIKELY(is_evicted[HOOK_TRACE]))
        take(HOOK_TRACE);
    if (UNLIKELY(what == TRACE_C_EXCEPTION) && python_raising && passes_on(argument))
        return 0;
    struct probe_thread *thread = python_begin_at(what == TRACE_CALL);
    if (!thread)
        return 0;
    const struct py_method *method;
    if (what == TRACE_CALL || what == TRACE_RETURN) {
        on_frame_event(thread, frame, what, argument);
    } else if ((method = method_of(argument)) && what == TRACE_C_CALL) {
        note_call(thread, method, self == HOOK_IS_SHARED);
        python_enter_builtin(thread, argument, method);
    } else if (method && what == TRACE_C_RETURN) {
        python_leave(thread, method, NULL);
    } else if (method) {
        raised(thread, method);
    }
    if (what == TRACE_CALL || what == TRACE_C_CALL)
        python_end(thread);
    else
        probe_end(thread);
    return 0;
}

static void greet(void *thread_state)
{
    if (python_is_traced())
        hook_take(thread_state, HOOK_PROFILE);
}

static void toggle(bool on)
{
    if (on) {
        take(HOOK_PROFILE);
    } else {
        traces_lines = false;
        hook_release(HOOK_PROFILE);
        hook_release(HOOK_TRACE);
    }
}

/* hasattr and list(), among others, take an exception before any Python code can see it. It is then
 * freed at once, with no error set. */
static void before_freeing(py_object *exception)
{
    struct probe_thread *thread = python_raising && !py.PyErr_Occurred() ? probe_begin() : NULL;
    if (thread) {
        python_unwind(thread, exception);
        probe_end(thread);
    }
}

static void (*free_attribute_error)(py_object *), (*free_stop_iteration)(py_object *);

static void destroy_attribute_error(py_object *exception)
{
    before_freeing(exception);
    free_attribute_error(exception);
}

static void destroy_stop_iteration(py_object *exception)
{
    before_freeing(exception);
    free_stop_iteration(exception);
}

static void watch_freeing(const char *symbol, void (**original)(py_object *),
                          void (*destroy)(py_object *))
{
    py_object **type = dlsym(py.library, symbol);
    if (type && !*original) {
        *original = type_body(*type)->destroy;
        probe_patch((void **)&type_body(*type)->destroy, (void *)destroy);
    }
}

void profile_prepare(void)
{
    watch_freeing("PyExc_AttributeError", &free_attribute_error, destroy_attribute_error);
    watch_freeing("PyExc_StopIteration", &free_stop_iteration, destroy_stop_iteration);
    hooks_start(on_profile, on_trace);
    python_calibrate(NULL, toggle);
}

void profile_start(void)
{
    if (!threads_follow(greet))
        probe_notice(
            "Python programs whose other threads were not traced; use Python 3.12 or newer", NULL);
    take(HOOK_PROFILE);
}

void profile_switch(bool on)
{
    hooks_expect_tracer(on);
    for (void *each = py.PyInterpreterState_ThreadHead(py.PyInterpreterState_Get()); each;
         each = py.PyThreadState_Next(each)) {
        (on ? hook_take : hook_release_in)(each, HOOK_PROFILE);
        if (!on)
            hook_release_in(each, HOOK_TRACE);
    }
}

static void report_gap(void)
{
    if (probe_current && probe_depth(probe_current))
        probe_notice("Python threads not traced for a time, while a profiler in C had taken the "
                     "probe's place; use Python 3.12 or newer",
                     NULL);
    python_abandon_all();
}

/* The event comes before the program's function is set. */
static void before_eviction(enum hook hook)
{
    if (hook == HOOK_PROFILE) {
        take(HOOK_TRACE);
        is_evicted[HOOK_PROFILE] = true;
    } else {
        is_evicted[HOOK_TRACE] = traces_lines;
        hook_release(HOOK_TRACE);
    }
}

void profile_audit(const char *event, py_object *arguments)
{
    /* SystemExit is given to no hook, so the outermost call is left as the interpreter ends. */
    struct probe_thread *thread =
        python_raising && glob_matches("cpython.*Clear*", event) ? python_begin() : NULL;
    if (thread)
        probe_end(thread);
    if (python_raising && !strcmp(event, "sys.excepthook") && (thread = probe_begin())) {
        python_unwind(thread, py.PyTuple_GetItem(arguments, 2));
        probe_end(thread);
    }
    /* This finds a new interpreter too. */
    if (!hook_is_held(HOOK_PROFILE) && py.Py_IsInitialized()) {
        if (!is_evicted[HOOK_PROFILE] &&
            py.PyInterpreterState_Get() == py.PyInterpreterState_Main())
            report_gap();
        if (is_evicted[HOOK_PROFILE])
            resume_profiling();
        take(HOOK_PROFILE);
    }
    if (!strcmp(event, "sys.setprofile"))
        before_eviction(HOOK_PROFILE);
    else if (!strcmp(event, "sys.settrace"))
        before_eviction(HOOK_TRACE);
}
