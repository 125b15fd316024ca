/* What the probe asks of the JIT compiler, so that optimised code has the calls of its source. */
#include "probes/runtimes/dotnet/dotnet.h"

static PROBE_LOCAL uint64_t compiling_since;

hresult on_precompiled_search(struct com *self, function_id id, int32_t *may_use)
{
    (void)self;
    const struct method *method = method_with(id);
    *may_use = !method || !method->is_hooked;
    return 0;
}

hresult on_inlining(struct com *self, function_id caller_id, function_id callee_id, int32_t *may)
{
    (void)self;
    const struct method *callee = method_with(callee_id);
    if (!callee || !callee->is_hooked)
        return 0;
    const struct method *caller = callee->role >= ROLE_SET_RESULT ? method_with(caller_id) : NULL;
    *may = caller && !caller->is_hooked;
    return 0;
}

/* A method that is marked not to be inlined makes no tail calls but those its code demands. */
static void keep_frame(const struct method *method)
{
    static const struct guid emit = {
        0xba3fee4c, 0xecb9, 0x4e41, {0x83, 0xb7, 0x18, 0x3f, 0xa4, 0x1c, 0xd8, 0x59}};
    const struct module *module = method->facts.module;
    struct com *writer = NULL;
    uint32_t flags = 0;
    if (!COM(module->metadata, META_GET_METHOD_PROPS, method->facts.token, NULL, NULL, 0, NULL,
             NULL, NULL, NULL, NULL, &flags) ||
        flags & METHOD_NO_INLINING ||
        !COM(clr, INFO_GET_MODULE_METADATA, module->id, OPEN_TO_WRITE, &emit, &writer) || !writer)
        return;
    (void)COM(writer, EMIT_SET_METHOD_IMPL_FLAGS, method->facts.token, flags | METHOD_NO_INLINING);
    (void)COM(writer, RELEASE);
}

/* A method that is compiled again has run unoptimised, so it cannot depend on tail calls for its
 * stack. Optimising them in would move what it calls last, and prints, to its caller. */
hresult on_compilation_started(struct com *self, function_id id, int32_t may_block)
{
    (void)self, (void)may_block;
    compiling_since = probe_fine_time();
    struct method *method = method_with(id);
    if (method && method->function & FUNCTION_TRACED && method->compilations++)
        keep_frame(method);
    return 0;
}

/* Without the probe, a library would have run the code that it is shipped with. */
hresult on_compilation_finished(struct com *self, function_id id, hresult status, int32_t may_block)
{
    (void)self, (void)status, (void)may_block;
    const struct method *method = method_with(id);
    bool is_extra = method && !method->facts.module->is_own && compiling_since;
    struct probe_thread *thread = is_extra && probe_current ? probe_begin() : NULL;
    if (thread) {
        if (probe_depth(thread))
            probe_spent(thread, probe_fine_time() - compiling_since);
        probe_end(thread);
    }
    compiling_since = 0;
    return 0;
}
