/* In a pause the interpreter runs with no hooks. It calls the frame evaluator of PEP 523 for every
 * function, in every thread, if that is set, so setting it is what wakes the probe. The recorder
 * can safely change only one byte of that pointer, so a jump to `on_frame` is put at an address
 * that differs from the usual value in one byte. */
#include "probes/console/console.h"
#include "probes/runtimes/python/python.h"

#include <stdlib.h>
#include <sys/mman.h>

enum {
    /* Such addresses are tens of terabytes from both the heap and the libraries. */
    POKED_BYTE = 5,
    POKED_LEAST = 0x30,
    POKED_MOST = 0x3f,
    INTERPRETER_WORDS_SEARCHED = 4096,
};

typedef py_object *evaluator(void *thread_state, void *frame, int throws);

enum stage {
    AWAKE,
    CHANGING,
    ASLEEP
};

static _Atomic enum stage stage;
static atomic_bool stays_awake;
static evaluator *evaluate;
static _Atomic uintptr_t *evaluator_slot;
static struct poke poke;

bool python_is_asleep(void)
{
    return stage == ASLEEP;
}

static void set_hooks(bool on)
{
    py_object *type, *exception, *traceback;
    py.PyErr_Fetch(&type, &exception, &traceback);
    struct python_shelter shelter = python_shelter();
    (py.minor_version < 12 ? profile_switch : tool_switch)(on);
    python_unshelter(shelter);
    py.PyErr_Restore(type, exception, traceback);
}

static void wake(void)
{
    enum stage asleep = ASLEEP;
    if (!atomic_compare_exchange_strong(&stage, &asleep, CHANGING))
        return;
    set_hooks(true);
    stage = AWAKE;
}

static uintptr_t poked_value(void)
{
    uintptr_t value = poke.expected;
    ((uint8_t *)&value)[POKED_BYTE] = poke.value;
    return value;
}

static py_object *on_frame(void *thread_state, void *frame, int throws)
{
    uintptr_t poked = poked_value();
    if (poke.value && atomic_compare_exchange_strong(evaluator_slot, &poked, poke.expected))
        wake();
    return evaluate(thread_state, frame, throws);
}

static void set_evaluator(const struct poke *unused)
{
    (void)unused;
    uintptr_t usual = poke.expected;
    if (stage == ASLEEP)
        atomic_compare_exchange_strong(evaluator_slot, &usual, poked_value());
}

/* It is found by setting it once. */
static bool find_slot(void *interpreter)
{
    evaluator *(*get)(void *) = dlsym(py.library, "_PyInterpreterState_GetEvalFrameFunc");
    void (*set)(void *, evaluator *) = dlsym(py.library, "_PyInterpreterState_SetEvalFrameFunc");
    evaluate = (evaluator *)dlsym(py.library, "_PyEval_EvalFrameDefault");
    dlerror();
    if (!get || !set || !evaluate || get(interpreter) != evaluate)
        return false;
    set(interpreter, on_frame);
    _Atomic uintptr_t *words = interpreter;
    for (size_t i = 0; !evaluator_slot && i < INTERPRETER_WORDS_SEARCHED; i++)
        if (words[i] == (uintptr_t)on_frame)
            evaluator_slot = &words[i];
    set(interpreter, evaluate);
    return evaluator_slot;
}

static py_object *(*os_write)(py_object *module, py_object *const *arguments, ssize_t count);

/* Other ways to write are seen by streams.c. */
static py_object *on_os_write(py_object *module, py_object *const *arguments, ssize_t count)
{
    int overflow;
    bool is_seen = count && type_of(*arguments) == py.PyLong_Type &&
                   console_may_lead((int)py.PyLong_AsLongLongAndOverflow(*arguments, &overflow)) &&
                   python_see();
    py_object *result = os_write(module, arguments, count);
    if (is_seen)
        standby_disown();
    return result;
}

static bool prepare(void)
{
    if (poke.value || !find_slot(py.PyInterpreterState_Main()))
        return poke.value;
    *(void **)&os_write = replace_builtin(item(loaded_module_dict("posix"), "write"), METH_FASTCALL,
                                          (void *)on_os_write);
    poke = (struct poke){(const uint8_t *)evaluator_slot, *evaluator_slot, sizeof(uintptr_t),
                         POKED_BYTE, .make = set_evaluator};
    for (poke.value = POKED_LEAST; poke.value <= POKED_MOST; poke.value++)
        if (probe_map_jump(poked_value(), (const void *)on_frame))
            return true;
    poke.value = 0;
    return false;
}

/* Lines and variables are known from the start of a module, which would go unheard. */
void python_rest(void)
{
    enum stage awake = AWAKE;
    if (stays_awake || probe.options & RAW_OPTION_LINES || !python_is_traced() ||
        !standby_may_join(SLEEPER_PYTHON) ||
        !atomic_compare_exchange_strong(&stage, &awake, CHANGING))
        return;
    struct python_shelter shelter = python_shelter();
    if (!prepare() || *evaluator_slot != poke.expected)
        standby_refuse();
    bool sleeps = standby_join(SLEEPER_PYTHON);
    if (sleeps)
        set_hooks(false);
    stage = sleeps ? ASLEEP : AWAKE;
    if (sleeps) {
        struct probe_shelter lock;
        probe_lock(&lock);
        standby_leave(poke);
        probe_unlock(&lock);
    }
    python_unshelter(shelter);
}

/* These set a frame evaluator of their own. */
static bool imports_rival(const char *event, py_object *arguments)
{
    const char *name =
        strcmp(event, "import") ? NULL : text_of_str(py.PyTuple_GetItem(arguments, 0));
    return name && (!strcmp(name, "torch._dynamo") || strstr(name, "frame_eval"));
}

void standby_audit(const char *event, py_object *arguments)
{
    bool ends = !strcmp(event, "cpython.PyInterpreterState_Clear") ||
                !strcmp(event, "cpython._PySys_ClearAuditHooks");
    if (ends || !strcmp(event, "cpython.PyInterpreterState_New") || imports_rival(event, arguments))
        stays_awake = true;
    if (stage != ASLEEP || (!stays_awake && standby_is_on(probe.control)))
        return;
    /* The recorder may be gone, or this the end of the interpreter that it would write to. */
    standby_forget();
    if (ends)
        standby_disown();
    else
        wake();
}

static bool adopt_frame(struct probe_thread *thread, py_object *frame, uint32_t from)
{
    py_object *object = py.PyFrame_GetCode(frame), *globals = NULL;
    const struct code *code = code_of(object);
    if (!code && (globals = attribute(frame, "f_globals"))) {
        code = code_define_open(thread, object, globals);
        if (py.minor_version >= 12)
            monitoring_watch(object, code);
    }
    bool has_frame = code && (py.minor_version < 12 || !monitoring_ignores(code));
    if (has_frame) {
        probe_function function = code->running ? code->running : code->function;
        standby_adopt(thread, function, (uintptr_t)object, 0, from)->code = (uintptr_t)object;
    }
    py.Py_DecRef(globals);
    py.Py_DecRef(object);
    return has_frame;
}

static void adopt(struct probe_thread *thread, bool is_entering)
{
    py_object *type, *exception, *traceback, **frames = NULL;
    py.PyErr_Fetch(&type, &exception, &traceback);
    struct python_shelter shelter = python_shelter();
    size_t count = 0, room = 0;
    for (py_object *frame = new_reference(py.PyEval_GetFrame()); frame;
         frame = py.PyFrame_GetBack(frames[count++] = frame)) {
        py_object **grown =
            count < room ? frames : realloc(frames, (room = 2 * room + 64) * sizeof *frames);
        if (!grown) {
            py.Py_DecRef(frame);
            break;
        }
        frames = grown;
    }
    for (uint32_t from = 0; count--; py.Py_DecRef(frames[count])) {
        if ((count || !is_entering) && adopt_frame(thread, frames[count], from) &&
            thread->stack.top->state)
            from = raw_at_line(py.PyFrame_GetLineNumber(frames[count]));
    }
    free(frames);
    standby_adopted(thread);
    /* Later this may be needed without the interpreter's lock, when it could not be prepared. */
    python_position(thread, is_entering);
    python_unshelter(shelter);
    py.PyErr_Restore(type, exception, traceback);
}

void python_catch_up(struct probe_thread *thread, bool is_entering)
{
    standby_cut(thread);
    if (stage == AWAKE)
        adopt(thread, is_entering);
}

bool python_see(void)
{
    struct probe_thread *thread = UNLIKELY(probe.round) ? python_begin() : NULL;
    if (!thread)
        return false;
    bool is_stale = standby_is_stale(thread);
    if (is_stale)
        adopt(thread, false);
    probe_end(thread);
    return is_stale;
}
