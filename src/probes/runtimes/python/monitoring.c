/* From 3.12: sys.monitoring, which covers every thread and leaves sys.setprofile to the program. */
#include "probes/runtimes/python/python.h"

enum {
    ON_START,
    ON_RESUME,
    ON_RETURN,
    ON_YIELD,
    ON_CALL,
    ON_LINE,
    ON_JUMP,
    ON_THROW,
    ON_UNWIND,
    ON_RAISE,
    ON_BUILTIN_RETURN,
    ON_BUILTIN_RAISE,
};

static struct listener listeners[LISTENERS];
static py_object *disable;

static py_object *answer(py_object *object)
{
    /* None is immortal, and so needs no reference. */
    if (object != py._Py_NoneStruct)
        py.Py_IncRef(object);
    return object;
}

/* Where only what is included is traced, other code needs no frame, and so no events at all. */
bool monitoring_ignores(const struct code *code)
{
    return !(code->function &
             (FUNCTION_TRACED | FUNCTION_LIBRARY | FUNCTION_STARTS | FUNCTION_RUNS)) &&
           probe.options & RAW_OPTION_NARROWED;
}

void monitoring_watch(py_object *object, const struct code *code)
{
    int events = (code->function & FUNCTION_LEADS ? listeners[ON_CALL].event : 0) |
                 (code->lines ? listeners[ON_LINE].event : 0) |
                 (code->layout ? listeners[ON_JUMP].event : 0);
    if (events)
        tool_watch(object, events);
}

static inline __attribute__((always_inline)) py_object *enter(py_object *object, bool starts,
                                                              py_object *if_ignored)
{
    struct probe_thread *thread = python_begin_at(true);
    if (!thread)
        return py._Py_NoneStruct;
    const struct code *code = code_of(object);
    if (UNLIKELY(!code)) {
        code = code_define(thread, object);
        monitoring_watch(object, code);
    }
    bool ignored = monitoring_ignores(code);
    if (!ignored)
        python_enter_code(thread, code, object, starts);
    python_end(thread);
    return answer(ignored ? if_ignored : py._Py_NoneStruct);
}

static bool has_no_frame(const struct probe_thread *thread, py_object *object)
{
    if (LIKELY(thread->stack.top->key == (uintptr_t)object))
        return false;
    const struct code *code = code_of(object);
    return code && monitoring_ignores(code);
}

static inline __attribute__((always_inline)) py_object *leave(py_object *object, py_object *value)
{
    struct probe_thread *thread = python_begin();
    if (!thread)
        return py._Py_NoneStruct;
    bool ignored = has_no_frame(thread, object);
    if (!ignored)
        python_leave(thread, object, value);
    probe_end(thread);
    return answer(ignored ? disable : py._Py_NoneStruct);
}

/* The second argument is an offset or a line's number. */
#define CALLBACK(name)                                                                           \
    static inline py_object *name##_body(py_object *const *arguments);                           \
    static py_object *name(__attribute__((unused)) py_object *self, py_object *const *arguments, \
                           __attribute__((unused)) ssize_t count)                                \
    {                                                                                            \
        if (UNLIKELY(probe.options & RAW_OPTION_ALLOCATIONS))                                    \
            python_discount(arguments[1]);                                                       \
        return name##_body(arguments);                                                           \
    }                                                                                            \
    static inline py_object *name##_body(py_object *const *arguments)

CALLBACK(on_start)
{
    return enter(arguments[0], true, disable);
}

CALLBACK(on_resume)
{
    return enter(arguments[0], false, disable);
}

CALLBACK(on_throw)
{
    return enter(arguments[0], false, py._Py_NoneStruct);
}

CALLBACK(on_return)
{
    return leave(arguments[0], arguments[2]);
}

CALLBACK(on_yield)
{
    return leave(arguments[0], python_yielded(code_of(arguments[0]), arguments[2]));
}

CALLBACK(on_unwind)
{
    struct probe_thread *thread = python_begin();
    if (thread) {
        if (!has_no_frame(thread, arguments[0]) && probe_unwind(thread, (uintptr_t)arguments[0])) {
            if (probe.options & RAW_OPTION_VARIABLES)
                changes_at(thread, FRAME_UNWINDS, arguments[0], 0);
            python_raised_at = python_position(thread, false);
            python_unwind(thread, arguments[2]);
        }
        probe_end(thread);
    }
    return py._Py_NoneStruct;
}

CALLBACK(on_call)
{
    py_object *callable = arguments[2];
    if (type_of(callable) == py.PyFunction_Type)
        return answer(probe.options & RAW_OPTION_NARROWED ? disable : py._Py_NoneStruct);
    const struct py_method *method = method_of(callable);
    bool is_announced = program_hears_calls(arguments[0]);
    struct probe_thread *thread = python_begin();
    if (thread) {
        note_call(thread, method ? (const void *)method : callable, is_announced);
        if (method)
            python_enter_builtin(thread, callable, method);
        else if (py.is_free_threaded) /* so that the line is cached if it is needed in the call */
            python_position(thread, false);
        python_end(thread);
    }
    return py._Py_NoneStruct;
}

CALLBACK(on_builtin_return)
{
    const struct py_method *method = method_of(arguments[2]);
    struct probe_thread *thread = method ? python_begin() : NULL;
    if (thread) {
        python_leave(thread, method, NULL);
        probe_end(thread);
    }
    return py._Py_NoneStruct;
}

/* This event lacks the exception. The next, which is RAISE in the caller, has it. */
CALLBACK(on_builtin_raise)
{
    const struct py_method *method = method_of(arguments[2]);
    struct probe_thread *thread = method ? python_begin() : NULL;
    if (thread) {
        python_raising = probe_unwind(thread, (uintptr_t)method);
        probe_end(thread);
    }
    return py._Py_NoneStruct;
}

CALLBACK(on_raise)
{
    struct probe_thread *thread = python_raising ? probe_begin() : NULL;
    if (thread) {
        python_unwind(thread, arguments[2]);
        probe_end(thread);
    }
    if (probe.options & RAW_OPTION_VARIABLES)
        changes_elsewhere(FRAME_RAISES, arguments[0], 0);
    if (probe.options & RAW_OPTION_THROWS)
        python_throw(arguments[0], arguments[2]);
    return py._Py_NoneStruct;
}

CALLBACK(on_line)
{
    int overflow;
    python_hit(arguments[0], py.PyLong_AsLongLongAndOverflow(arguments[1], &overflow));
    return py._Py_NoneStruct;
}

/* A loop on one line, such as a comprehension, has no other event at each turn. */
CALLBACK(on_jump)
{
    int overflow, from = (int)py.PyLong_AsLongLongAndOverflow(arguments[1], &overflow);
    int to = (int)py.PyLong_AsLongLongAndOverflow(arguments[2], &overflow);
    int line = to < from ? py.PyCode_Addr2Line(arguments[0], to) : 0;
    if (line <= 0 || line != py.PyCode_Addr2Line(arguments[0], from))
        return answer(disable);
    changes_elsewhere(FRAME_AT_LINE, arguments[0], line);
    return py._Py_NoneStruct;
}

#define LISTENER(event, function)                           \
    {                                                       \
        {event, (void *)(function), METH_FASTCALL, NULL}, 0 \
    }

static struct listener listeners[LISTENERS] = {
    [ON_START] = LISTENER("PY_START", on_start),
    [ON_RESUME] = LISTENER("PY_RESUME", on_resume),
    [ON_RETURN] = LISTENER("PY_RETURN", on_return),
    [ON_YIELD] = LISTENER("PY_YIELD", on_yield),
    [ON_CALL] = LISTENER("CALL", on_call),
    [ON_LINE] = LISTENER("LINE", on_line),
    [ON_JUMP] = LISTENER("JUMP", on_jump),
    [ON_THROW] = LISTENER("PY_THROW", on_throw),
    [ON_UNWIND] = LISTENER("PY_UNWIND", on_unwind),
    [ON_RAISE] = LISTENER("RAISE", on_raise),
    [ON_BUILTIN_RETURN] = LISTENER("C_RETURN", on_builtin_return),
    [ON_BUILTIN_RAISE] = LISTENER("C_RAISE", on_builtin_raise),
};

static int events_between(int first, int last)
{
    int events = 0;
    while (first <= last)
        events |= listeners[first++].event;
    return events;
}

static void watch_rehearsal(py_object *code)
{
    tool_watch(code, events_between(ON_START, code_of(code)->lines ? ON_LINE : ON_CALL));
}

bool monitoring_prepare(void)
{
    if (!(disable = attribute(py.PySys_GetObject("monitoring"), "DISABLE")) ||
        !tool_start(listeners))
        return false;
    hooks_start(NULL, NULL);
    python_calibrate(watch_rehearsal, NULL);
    return true;
}

void monitoring_start(void)
{
    if (tool_start(listeners))
        tool_watch_all(
            events_between(ON_START, probe.options & RAW_OPTION_NARROWED ? ON_CALL : ON_YIELD) |
            events_between(ON_THROW, ON_RAISE));
    else
        probe_notice("Python subinterpreters whose calls were not recorded", NULL);
}
