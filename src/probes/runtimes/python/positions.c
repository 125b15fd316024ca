/* The line that a frame stands at, from the interpreter's own chain of frames. The API would make
 * an object of each frame, which is slow, and cannot be done without the interpreter's lock. */
#include "probes/runtimes/python/python.h"
#include "probes/runtimes/shared/line_cache.h"

enum {
    STATE_WORDS_SEARCHED = 32,
    UNTRACED_MOST = 200, /* frames above a traced one */
    REFERENCE_TAGS = 3,
    /* Words of a frame before 3.12; after that the API gives its instruction. */
    LAST_INSTRUCTION_39 = 13,
    LAST_INSTRUCTION_310 = 12,
    INSTRUCTION_311 = 7,
};

typedef void *const *py_frame;

/* In words, as in cpython/pystate.h and the header that has the frame. */
static struct {
    int current; /* in a thread's state; 0 if it is not known */
    int c_frame; /* if that leads to a _PyCFrame, one more than the word in it */
    int previous, code;
} layout;

_Atomic uint64_t python_code_age;

static void find_layout(void)
{
    static atomic_flag has_searched = ATOMIC_FLAG_INIT;
    if (atomic_flag_test_and_set(&has_searched))
        return;
    layout.previous = py.minor_version < 11 ? 3 : py.minor_version == 11 ? 6 : 1;
    layout.code = py.minor_version < 12 ? 4 : 0;
    layout.c_frame = py.minor_version == 11 ? 2 : py.minor_version == 12;
    if (py.minor_version < 13) {
        layout.current = py.minor_version < 11 ? 3 : 7;
        return;
    }
    py_object *object = py.PyUnstable_InterpreterFrame_GetLasti ? py.PyEval_GetFrame() : NULL;
    void **state = py.PyThreadState_Get();
    for (int i = 1; object && !layout.current && i < STATE_WORDS_SEARCHED; i++)
        if (state[i] == ((void **)body_of(object))[1])
            layout.current = i;
}

static py_frame current_frame(void *const *state)
{
    py_frame frame = state[layout.current];
    return frame && layout.c_frame ? frame[layout.c_frame - 1] : frame;
}

/* As PyCode_Addr2Line takes it; below 0 before the first. */
static int offset_in(py_frame frame, py_object *code)
{
    if (py.minor_version >= 12)
        return py.PyUnstable_InterpreterFrame_GetLasti(frame);
    if (py.minor_version == 11)
        return (int)((char *)frame[INSTRUCTION_311] - (char *)code -
                     type_body(py.PyCode_Type)->size);
    return py.minor_version == 10 ? 2 * *(const int *)&frame[LAST_INSTRUCTION_310]
                                  : *(const int *)&frame[LAST_INSTRUCTION_39];
}

/* The first from this one outwards that runs the code, or NULL. */
static inline py_frame frame_running(py_frame frame, py_object *code)
{
    for (int passed = 0; frame && passed < UNTRACED_MOST; passed++, frame = frame[layout.previous])
        if (((uintptr_t)frame[layout.code] & ~(uintptr_t)REFERENCE_TAGS) == (uintptr_t)code)
            return frame;
    return NULL;
}

static inline __attribute__((always_inline)) uint32_t position_in(py_frame frame, py_object *code,
                                                                  bool may_search)
{
    if (!frame)
        return 0;
    int offset = offset_in(frame, code);
    uint64_t key = line_cache_key((uintptr_t)code + ((uintptr_t)offset << 44), python_code_age);
    uint32_t at = line_cached(key);
    if (UNLIKELY(!at) && may_search && offset >= 0)
        at = line_cache_put(key, py.PyCode_Addr2Line(code, offset));
    return at == LINE_NONE ? 0 : at;
}

const void *python_frame_of(py_object *code, bool has_callee)
{
    if (UNLIKELY(!layout.current)) {
        find_layout();
        if (!layout.current)
            return NULL;
    }
    py_frame frame = current_frame(py.PyThreadState_Get());
    return frame_running(frame && has_callee ? frame[layout.previous] : frame, code);
}

uint32_t python_position_of(py_object *code, bool has_callee)
{
    return position_in(python_frame_of(code, has_callee), code, true);
}

/* The thread may not hold the interpreter's lock, but no other changes its frames until the
 * interpreter ends. A free-threaded build may take a lock to search for a line. */
static uint32_t locate(const struct probe_thread *thread)
{
    py_object *code = running_code(thread);
    void *state =
        code && layout.current && py.Py_IsInitialized() ? py.PyGILState_GetThisThreadState() : NULL;
    return state
               ? position_in(frame_running(current_frame(state), code), code, !py.is_free_threaded)
               : 0;
}

PROBE_CONSTRUCTOR static void start(void)
{
    static struct locator locator = {.locate = locate};
    locator_add(&locator);
}
