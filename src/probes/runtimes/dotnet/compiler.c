/* What the probe asks of the JIT compiler, so that optimised code has the calls of its source. */
#include "probes/runtimes/dotnet/dotnet.h"

static PROBE_LOCAL uint64_t compiling_since;

/* The compiler adds hooks only while MONITOR_ENTER_LEAVE is on, but a module that loads meanwhile
 * loses all its precompiled code, which slows the program and changes its stack traces. So that
 * flag is on just from the start of a hooked method's compilation until the compiler has seen it.
 */
static pthread_mutex_t events_lock = PTHREAD_MUTEX_INITIALIZER;
static uint32_t events;
static int wanting_hooks;

/* Compilations nest, so these have a bit for each, with the innermost lowest. */
static PROBE_LOCAL uint64_t wants_hooks, keeps_frame;

static bool want_hooks(int change)
{
    pthread_mutex_lock(&events_lock);
    uint32_t all = events | ((wanting_hooks += change) ? MONITOR_ENTER_LEAVE : 0);
    bool is_set = COM(clr, INFO_SET_EVENT_MASK2, all, HIGH_BASIC_GC);
    pthread_mutex_unlock(&events_lock);
    return is_set;
}

bool compiler_start(uint32_t wanted)
{
    events = wanted;
    return want_hooks(0);
}

void compiler_has_asked(void)
{
    if (wants_hooks & 1)
        want_hooks(-1);
    wants_hooks &= ~(uint64_t)1;
}

/* The precompiled code of these may have hooked methods inlined. */
static bool has_hooks_within(const struct module *module)
{
    return module->interest == INTEREST_CALLS || !strcmp(module->name, LOGGER_MODULE);
}

hresult on_precompiled_search(struct com *self, function_id id, int32_t *may_use)
{
    (void)self;
    struct method *method = method_if_concerned(id);
    *may_use = !method || !(method->is_hooked || method->is_of_writer ||
                            has_hooks_within(method->facts.module));
    if (!*may_use)
        method->was_precompiled = true;
    return 0;
}

hresult on_inlining(struct com *self, function_id caller_id, function_id callee_id, int32_t *may)
{
    (void)self;
    const struct method *callee = method_if_concerned(callee_id);
    if (!callee || !callee->is_hooked)
        return 0;
    const struct method *caller = method_if_concerned(caller_id);
    *may = callee->role >= ROLE_SET_RESULT && !(caller && caller->is_hooked);
    return 0;
}

/* A method that is marked not to be inlined makes no tail calls but those its code demands. Gives
 * whether the mark has changed. */
static bool mark_not_inlined(const struct method *method, bool is_marked)
{
    static const struct guid emit = {
        0xba3fee4c, 0xecb9, 0x4e41, {0x83, 0xb7, 0x18, 0x3f, 0xa4, 0x1c, 0xd8, 0x59}};
    const struct module *module = method->facts.module;
    struct com *writer = NULL;
    uint32_t flags = 0;
    if (!COM(module->metadata, META_GET_METHOD_PROPS, method->facts.token, NULL, NULL, 0, NULL,
             NULL, NULL, NULL, NULL, &flags) ||
        !!(flags & METHOD_NO_INLINING) == is_marked ||
        !COM(clr, INFO_GET_MODULE_METADATA, module->id, OPEN_TO_WRITE, &emit, &writer) || !writer)
        return false;
    bool is_changed =
        COM(writer, EMIT_SET_METHOD_IMPL_FLAGS, method->facts.token, flags ^ METHOD_NO_INLINING);
    (void)COM(writer, RELEASE);
    return is_changed;
}

/* A tail call would move what a method calls last, and prints, to its caller. One that is compiled
 * again has run unoptimised, so it cannot depend on them for its stack. */
static bool should_keep_frame(struct method *method)
{
    return method->function & FUNCTION_TRACED &&
           (method->compilations++ || has_needless_tail_calls(method));
}

hresult on_compilation_started(struct com *self, function_id id, int32_t may_block)
{
    (void)self, (void)may_block;
    compiling_since = probe_fine_time();
    struct method *method = method_if_concerned(id);
    keeps_frame =
        keeps_frame << 1 | (method && should_keep_frame(method) && mark_not_inlined(method, true));
    bool wants = method && method->is_hooked;
    wants_hooks = wants_hooks << 1 | wants;
    if (wants && !want_hooks(1))
        probe_notice(".NET methods whose calls were not recorded", method->name);
    return 0;
}

hresult on_compilation_finished(struct com *self, function_id id, hresult status, int32_t may_block)
{
    (void)self, (void)may_block;
    struct method *method = method_if_concerned(id);
    compiler_has_asked();
    if (method && method->is_hooked && status >= 0)
        positions_learn(method);
    /* Reflection would show the mark. */
    if (keeps_frame & 1 && method)
        mark_not_inlined(method, false);
    wants_hooks >>= 1;
    keeps_frame >>= 1;
    /* Without the probe, a library would have run the code that it is shipped with. */
    bool is_extra =
        method && !method->facts.module->is_own && compiling_since && method->was_precompiled;
    struct probe_thread *thread = is_extra && probe_current ? probe_begin() : NULL;
    if (thread) {
        if (probe_depth(thread))
            probe_spent(thread, probe_fine_time() - compiling_since);
        probe_end(thread);
    }
    compiling_since = 0;
    return 0;
}
