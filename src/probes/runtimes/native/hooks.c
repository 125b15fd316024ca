/* The hooks that -finstrument-functions calls. */
#include "probes/runtimes/native/native.h"

PROBE_EXPORT void __cyg_profile_func_enter(void *address, void *call_site);
PROBE_EXPORT void __cyg_profile_func_exit(void *address, void *call_site);

atomic_bool native_is_traced;

/* A program reaches the hooks through its table of imports, so the rehearsal does likewise. */
static void (*volatile enter_hook)(void *, void *) = __cyg_profile_func_enter;
static void (*volatile exit_hook)(void *, void *) = __cyg_profile_func_exit;

static __attribute__((noinline)) void traced_function(void)
{
    enter_hook((void *)traced_function, NULL);
    exit_hook((void *)traced_function, NULL);
    __asm__ volatile("");
}

static __attribute__((noinline)) void plain_function(void)
{
    __asm__ volatile("");
}

static void call_traced(int calls)
{
    while (calls--)
        traced_function();
}

void native_call_plain(int calls)
{
    while (calls--)
        plain_function();
}

static bool rules_want_values(void)
{
    for (uint32_t i = 0; i < probe.control->rule_count; i++) {
        const struct raw_rule *rule = &raw_rules(probe.control)[i];
        if (rule->kinds & (RULE_ARGUMENTS | RULE_RESULT) && !rule->module && !rule->when)
            return true;
    }
    return false;
}

static void meet_aside(void *address)
{
    if (!atomic_exchange(&native_is_traced, true)) {
        probe_runtime("C/C++");
        if (rules_want_values())
            probe_notice("programs with no values, which need -pg -mfentry in place of "
                         "-finstrument-functions",
                         NULL);
        probe_table_put(&native_functions, (uintptr_t)traced_function, FUNCTION_REHEARSED);
        probe_calibrate(call_traced, native_call_plain);
    }
    native_define((uintptr_t)address);
}

static __attribute__((noinline, cold)) probe_function meet(struct probe_thread *thread,
                                                           void *address)
{
    probe_charge(thread);
    probe_aside(meet_aside, address);
    probe_function function = probe_table_get(&native_functions, (uintptr_t)address);
    return function ? function : FUNCTION_KNOWN;
}

void __cyg_profile_func_enter(void *address, void *call_site)
{
    struct probe_thread *thread = probe_begin();
    if (!thread)
        return;
    console_look(thread);
    if (UNLIKELY(native_throw_depth))
        native_enter_in_throw(thread, CALLER_PLACE(), (uintptr_t)call_site);
    probe_function function = probe_table_get(&native_functions, (uintptr_t)address);
    if (UNLIKELY(!function))
        function = meet(thread, address);
    /* A function that is inlined has the return address of the one that holds it. */
    const struct probe_frame *caller = thread->stack.top;
    void *after = caller->site == (uintptr_t)call_site && caller->code != (uintptr_t)address
                      ? __builtin_return_address(0)
                      : call_site;
    struct probe_frame *frame =
        probe_enter_from(thread, function, (uintptr_t)address, CALLER_PLACE(),
                         raw_at_code(caller->code, (uintptr_t)after - 1));
    frame->site = (uintptr_t)call_site;
    frame->code = (uintptr_t)address;
    probe_end(thread);
}

void __cyg_profile_func_exit(void *address, void *call_site)
{
    (void)call_site;
    struct probe_thread *thread = probe_begin();
    if (!thread)
        return;
    console_look(thread);
    if (probe_unwind(thread, (uintptr_t)address)) {
        if (UNLIKELY(native_throw_depth))
            native_mark_thrown(thread);
        probe_leave(thread);
    }
    probe_end(thread);
}
