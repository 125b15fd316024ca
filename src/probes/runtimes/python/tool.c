/* sys.monitoring has six ids, and all of them are the program's. The probe borrows one, and the
 * module's functions are replaced so that this one looks free. When the program comes to use it,
 * the probe first moves its callbacks and events to another; with none left, it waits for one. */
#include "probes/runtimes/python/python.h"

enum {
    NO_ID = -1,
    IDS = 6,
    CALL_EVENT = 1 << 4,
    INSTRUCTION_EVENT = 1 << 6,
};

/* Of one interpreter. Each set of ids has a bit for each. */
struct tool {
    py_object *module;
    _Atomic int id;
    int events;
    atomic_bool is_off;
    struct probe_table watched;      /* each code object's own events */
    py_object *displaced[LISTENERS]; /* what the program had left registered under the id */
    _Atomic unsigned used;           /* by the program, ever */
    _Atomic unsigned hearing_calls;  /* everywhere */
    _Atomic unsigned watching_code;  /* that the program has given local events */
};

#define OPERATIONS(X)                   \
    X(use_tool_id, METH_FASTCALL)       \
    X(free_tool_id, METH_O)             \
    X(clear_tool_id, METH_O)            \
    X(get_tool, METH_O)                 \
    X(register_callback, METH_FASTCALL) \
    X(get_events, METH_O)               \
    X(set_events, METH_FASTCALL)        \
    X(get_local_events, METH_FASTCALL)  \
    X(set_local_events, METH_FASTCALL)

/* Python's own function. One that has a single argument takes it in place of the array. */
static struct operation {
    py_object *(*function)(py_object *module, const void *arguments, ssize_t count);
    int flags;
}
#define X(name, flags) name = {NULL, flags},
OPERATIONS(X) all_events;
#undef X

static struct probe_table tools; /* by the interpreter's id, plus one */
static struct listener *listeners;
static atomic_bool program_has_tools;

static uintptr_t interpreter_key(void)
{
    return (uintptr_t)py.PyInterpreterState_GetID(py.PyInterpreterState_Get()) + 1;
}

static struct tool *current_tool(void)
{
    return listeners ? (struct tool *)probe_table_get(&tools, interpreter_key()) : NULL;
}

static py_object *perform(const struct operation *operation, py_object *module,
                          py_object *const *arguments, ssize_t count)
{
    return operation->function(module, operation->flags == METH_O ? (void *)*arguments : arguments,
                               count);
}

/* For the probe's own use. Takes the references to `second` and `third`, which may be NULL. */
static py_object *ask(const struct tool *tool, const struct operation *operation, int id,
                      py_object *second, py_object *third)
{
    py_object *arguments[] = {py.PyLong_FromUnsignedLong((unsigned long)id), second, third};
    py_object *answer = perform(operation, tool->module, arguments, third ? 3 : second ? 2 : 1);
    for (size_t i = 0; i < sizeof arguments / sizeof *arguments; i++)
        py.Py_DecRef(arguments[i]);
    py.PyErr_Clear();
    return answer;
}

static py_object *number(int events)
{
    return py.PyLong_FromUnsignedLong((unsigned long)events);
}

/* Takes the reference. */
static int number_in(py_object *answer)
{
    int overflow;
    long long value =
        has_flag(answer, TYPE_IS_INT) ? py.PyLong_AsLongLongAndOverflow(answer, &overflow) : NO_ID;
    py.Py_DecRef(answer);
    return value == (int)value ? (int)value : NO_ID;
}

static py_object *heard(const struct tool *tool, int events)
{
    return number(tool->is_off ? events & INSTRUCTION_EVENT : events);
}

static void set_all(const struct tool *tool, int id, int events)
{
    if (id != NO_ID)
        py.Py_DecRef(ask(tool, &set_events, id, heard(tool, events), NULL));
}

static void set_local(const struct tool *tool, int id, py_object *code, int events)
{
    if (id != NO_ID)
        py.Py_DecRef(ask(tool, &set_local_events, id, new_reference(code), heard(tool, events)));
}

/* Debuggers, coverage and profilers have ids of their own, so those come last; and before them
 * all, any that the program has used, since it may again. Until 3.14 an id that was freed keeps its
 * events, and is then of no use. */
static int claim_id(struct tool *tool, int unwanted)
{
    static const int preferred[IDS] = {4, 3, 5, 0, 1, 2};
    for (int i = 0; i < 2 * IDS; i++) {
        int id = preferred[i % IDS];
        if (id == unwanted || (i < IDS && tool->used & 1U << id) ||
            tool->watching_code & 1U << id || number_in(ask(tool, &get_events, id, NULL, NULL)))
            continue;
        py_object *done = ask(tool, &use_tool_id, id, py.PyUnicode_FromString("tracetui"), NULL);
        py.Py_DecRef(done);
        if (done)
            return id;
    }
    return NO_ID;
}

static py_object *callback_of(struct listener *listener)
{
    py_object *callback = py.PyCFunction_NewEx(&listener->method, NULL, NULL);
    /* Its vectorcall, which would otherwise count against the program's recursion limit. */
    if (callback)
        ((void **)body_of(callback))[4] = listener->method.function;
    return callback;
}

/* Other threads may be running, so each event changes hands by itself. */
static void move_callbacks(struct tool *tool, int from, int to)
{
    for (int i = 0; i < LISTENERS; i++) {
        int event = listeners[i].event;
        py_object *displaced = tool->displaced[i];
        tool->displaced[i] = to == NO_ID ? NULL
                                         : ask(tool, &register_callback, to, number(event),
                                               callback_of(&listeners[i]));
        if (from != NO_ID)
            py.Py_DecRef(ask(tool, &register_callback, from, number(event),
                             displaced ? displaced : new_reference(py._Py_NoneStruct)));
    }
}

/* A new reference, unless another thread is destroying it. That one waits for the lock. */
static py_object *hold_watched(struct tool *tool, uintptr_t key)
{
    py_object *code = (py_object *)key;
    struct probe_shelter shelter;
    probe_lock(&shelter);
    bool is_alive =
        probe_table_get(&tool->watched, key) &&
        (py.PyUnstable_TryIncRef ? py.PyUnstable_TryIncRef(code) : !!new_reference(code));
    probe_unlock(&shelter);
    return is_alive ? code : NULL;
}

static void set_watching(struct tool *tool, int id, bool on)
{
    const struct probe_slots *slots = tool->watched.slots;
    set_all(tool, id, on ? tool->events : 0);
    for (size_t i = 0; id != NO_ID && slots && i <= slots->mask; i++) {
        py_object *code = slots->slot[i].value ? hold_watched(tool, slots->slot[i].key) : NULL;
        if (code)
            set_local(tool, id, code, on ? (int)slots->slot[i].value : 0);
        py.Py_DecRef(code);
    }
}

/* `from` is NO_ID if the probe has none. */
static void move(struct tool *tool, int from)
{
    int to = claim_id(tool, from), expected = from;
    bool moves = to != from && atomic_compare_exchange_strong(&tool->id, &expected, to);
    if (moves) {
        set_watching(tool, to, true);
        move_callbacks(tool, from, to);
        set_watching(tool, from, false);
    }
    if ((moves ? from : to) != NO_ID)
        py.Py_DecRef(ask(tool, &free_tool_id, moves ? from : to, NULL, NULL));
    if (moves && to == NO_ID) {
        probe_notice("Python programs not traced while they used every id of sys.monitoring", NULL);
        python_abandon_all();
    }
}

static py_object *register_guarded(py_object *module, py_object *const *arguments, ssize_t count)
{
    int event = count == 3 ? number_in(new_reference(arguments[1])) : 0;
    bool ends_calls = false;
    for (int i = 0; i < LISTENERS; i++)
        ends_calls |= event == listeners[i].event && glob_matches("C_*", listeners[i].method.name);
    if (!ends_calls || arguments[2] == py._Py_NoneStruct)
        return callback_unguarded(perform(&register_callback, module, arguments, count));
    py_object *guarded[] = {arguments[0], arguments[1], callback_guarded(arguments[2])};
    py_object *before = guarded[2] ? perform(&register_callback, module, guarded, count) : NULL;
    py.Py_DecRef(guarded[2]);
    return callback_unguarded(before);
}

static bool any_has_instructions(const struct tool *tool)
{
    for (int id = 0; id < IDS; id++)
        if (id != tool->id && number_in(ask(tool, &get_events, id, NULL, NULL)) & INSTRUCTION_EVENT)
            return true;
    return false;
}

static void share_instructions(struct tool *tool, bool shares)
{
    int events = shares ? tool->events | INSTRUCTION_EVENT : tool->events & ~INSTRUCTION_EVENT;
    if (events != tool->events)
        set_all(tool, tool->id, tool->events = events);
}

/* CPython forgets who hears a code object's instructions when two tools first share any event of
 * it. So the probe shares that very event from the start, though it has no callback for it. */
static py_object *set_for_program(struct tool *tool, const struct operation *operation,
                                  py_object *module, py_object *const *arguments, ssize_t count)
{
    int events = number_in(new_reference(arguments[count - 1]));
    bool shares = events > 0 && events & INSTRUCTION_EVENT;
    py_object *code = count == 3 && type_of(arguments[1]) == py.PyCode_Type ? arguments[1] : NULL;
    int own = code ? (int)probe_table_get(&tool->watched, (uintptr_t)code) : 0;
    if (shares && code)
        set_local(tool, tool->id, code, own | INSTRUCTION_EVENT);
    else if (shares)
        share_instructions(tool, true);
    py_object *result = perform(operation, module, arguments, count);
    if (result && shares && code)
        set_local(tool, tool->id, code, own);
    return result;
}

static void after_change(struct tool *tool, const struct operation *operation, int id)
{
    unsigned bit = 1U << id;
    bool frees = operation == &free_tool_id || operation == &clear_tool_id;
    program_has_tools = true;
    tool->used |= frees ? 0 : bit;
    if (operation == &set_local_events)
        tool->watching_code |= bit;
    else if (frees && clear_tool_id.function)
        tool->watching_code &= ~bit;
    if (number_in(ask(tool, &get_events, id, NULL, NULL)) & CALL_EVENT)
        tool->hearing_calls |= bit;
    else
        tool->hearing_calls &= ~bit;
    if (tool->events & INSTRUCTION_EVENT)
        share_instructions(tool, any_has_instructions(tool));
    if (operation == &free_tool_id && tool->id == NO_ID)
        move(tool, NO_ID);
}

static py_object *perform_for_program(const struct operation *operation, py_object *module,
                                      py_object *const *arguments, ssize_t count)
{
    struct tool *tool = current_tool();
    int id = tool && count ? number_in(new_reference(*arguments)) : NO_ID;
    if (id < 0 || id >= IDS)
        return perform(operation, module, arguments, count);
    if (id == tool->id && operation->flags == METH_O)
        return operation == &get_events ? number(0) : new_reference(py._Py_NoneStruct);
    if (id == tool->id)
        move(tool, id);
    py_object *result;
    if (operation == &register_callback)
        result = register_guarded(module, arguments, count);
    else if (operation == &set_events || operation == &set_local_events)
        result = set_for_program(tool, operation, module, arguments, count);
    else
        result = perform(operation, module, arguments, count);
    if (result && operation != &get_tool && operation != &get_events)
        after_change(tool, operation, id);
    return result;
}

#define X(name, flags)                                                                     \
    static py_object *on_##name(py_object *module, void *arguments, ssize_t count)         \
    {                                                                                      \
        py_object *only = arguments;                                                       \
        return (flags) == METH_O ? perform_for_program(&(name), module, &only, 1)          \
                                 : perform_for_program(&(name), module, arguments, count); \
    }
OPERATIONS(X)
#undef X

/* It maps each event's name to the set of ids that have it. */
static py_object *on_all_events(py_object *module, py_object *nothing)
{
    const struct tool *tool = current_tool();
    py_object *all = all_events.function(module, nothing, 0), *shown = all ? py.PyDict_New() : NULL;
    int hidden = tool && tool->id != NO_ID ? 1 << tool->id : 0;
    for (struct dict_cursor cursor = {0}; shown && next_item(all, &cursor);) {
        int ids = number_in(new_reference(cursor.value)) & ~hidden;
        py_object *others = ids ? number(ids) : NULL;
        if (others)
            py.PyDict_SetItem(shown, cursor.key, others);
        py.Py_DecRef(others);
    }
    py.Py_DecRef(all);
    return shown;
}

/* Every interpreter's module has the same functions. */
static bool replace_operations(py_object *module, struct listener *wanted)
{
    py_object *dict = py.PyModule_GetDict(module);
    bool complete = true;
#define X(name, flags)                                                                         \
    *(void **)&(name).function = replace_builtin(item(dict, #name), flags, (void *)on_##name); \
    complete &= (name).function || !item(dict, #name);
    OPERATIONS(X)
#undef X
    *(void **)&all_events.function =
        replace_builtin(item(dict, "_all_events"), METH_NOARGS, (void *)on_all_events);
    for (int i = 0; i < LISTENERS; i++)
        wanted[i].event = (int)integer_attribute(item(dict, "events"), wanted[i].method.name);
    listeners = complete ? wanted : NULL;
    return complete;
}

bool tool_start(struct listener wanted[LISTENERS])
{
    py_object *module = py.PySys_GetObject("monitoring");
    struct tool *tool = current_tool();
    if (tool || !module || (!listeners && !replace_operations(module, wanted)) ||
        !(tool = probe_keep(sizeof *tool)))
        return tool;
    tool->module = new_reference(module);
    tool->id = NO_ID;
    probe_table_put(&tools, interpreter_key(), (uintptr_t)tool);
    move(tool, NO_ID);
    return tool->id != NO_ID;
}

bool tool_is_started(void)
{
    return current_tool();
}

void tools_forget(void)
{
    probe_table_forget(&tools, 0, UINTPTR_MAX);
}

void tool_switch(bool on)
{
    struct tool *tool = current_tool();
    tool->is_off = !on;
    set_watching(tool, tool->id, true);
}

void tool_watch_all(int events)
{
    struct tool *tool = current_tool();
    set_all(tool, tool->id, tool->events |= events);
}

void tool_watch(py_object *code, int events)
{
    struct tool *tool = current_tool();
    if (!tool)
        return;
    if (py.PyUnstable_EnableTryIncRef)
        py.PyUnstable_EnableTryIncRef(code);
    probe_table_put(&tool->watched, (uintptr_t)code, (uintptr_t)events);
    int id = tool->id;
    set_local(tool, id, code, events);
    /* Another thread has moved the probe meanwhile, and may have seen to this code before us. */
    if (id != tool->id)
        set_local(tool, id, code, 0);
}

void tool_forget(py_object *code)
{
    struct tool *tool = current_tool();
    if (tool && probe_table_get(&tool->watched, (uintptr_t)code))
        probe_table_put(&tool->watched, (uintptr_t)code, 0);
}

bool program_hears_calls(py_object *code)
{
    const struct tool *tool = UNLIKELY(program_has_tools) ? current_tool() : NULL;
    for (int id = 0; tool && id < IDS; id++)
        if (tool->hearing_calls & 1U << id ||
            (tool->watching_code & 1U << id &&
             number_in(ask(tool, &get_local_events, id, new_reference(code), NULL)) & CALL_EVENT))
            return true;
    return thread_has_profiler();
}
