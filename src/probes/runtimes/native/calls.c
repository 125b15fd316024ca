#include "probes/abi/registers_x86_64.h"
#include "probes/core/standby.h"
#include "probes/core/value_text.h"
#include "probes/runtimes/native/entries.h"
#include "probes/runtimes/native/native.h"
#include "probes/unwind/frames.h"
#include "probes/unwind/heap.h"
#include "probes/unwind/stubs.h"
#include "probes/unwind/trampolines.h"

#include <errno.h>

enum {
    /* A loop may be made of tail calls, so beyond this many each takes the place of the last. */
    TAIL_CALLS_MOST = 16,
};

struct probe_table entries_plans;
atomic_bool entries_may_nest;
static struct probe_table plans_by_function;
static const struct plan ignored = {.function = FUNCTION_KNOWN};
static atomic_bool has_begun;

static void call_traced(int calls)
{
    while (calls--)
        machine_rehearsed();
}

static void begin(void)
{
    static const struct plan rehearsed = {.function = FUNCTION_REHEARSED, .is_usual = true};
    native_is_traced = true;
    probe_runtime("C/C++");
    heap_guard();
    probe_table_put(&entries_plans, (uintptr_t)machine_rehearsed_entry, (uintptr_t)&rehearsed);
    probe_calibrate(call_traced, native_call_plain);
}

/* The start of the function, or for an import its slot. */
static uintptr_t origin_of(const struct module *module, const struct trampoline *trampoline,
                           uintptr_t entry)
{
    struct frame_entry frame;
    uintptr_t inside = trampoline ? trampoline_origin(trampoline) : entry - 1;
    if (frames_find(module, inside, &frame))
        return frame.start;
    return trampoline ? inside : machine_function_start(entry);
}

static const struct plan *ask_for_plan(uintptr_t entry)
{
    static _Alignas(struct plan) unsigned char answer[sizeof probe.control->mailbox.data];
    struct module *module = NULL;
    const struct trampoline *trampoline = trampoline_around(entry, &module);
    if (!trampoline && !(machine_is_plain_entry(entry) && (module = module_of_code(entry))))
        return &ignored;
    uintptr_t start = origin_of(module, trampoline, entry);
    module->file.address = start - module->bias;
    size_t size =
        probe_ask(RAW_ASK_PLAN, &module->file, module_file_size(module), answer, sizeof answer);
    struct plan *plan = size >= sizeof *plan ? probe_keep(size) : NULL;
    if (!plan)
        return &ignored;
    memcpy(plan, answer, size);
    plan->is_usual =
        (plan->function & (FUNCTION_TRACED | FUNCTION_STARTS | FUNCTION_RUNS)) == FUNCTION_TRACED &&
        !plan->arguments.exists && !plan->result.exists && !plan->is_later_part;
    plan->is_unprepared = trampoline;
    plan->start = start;
    probe_table_put(&entries_plans, start, (uintptr_t)plan);
    if (plan->result.exists)
        probe_table_put(&plans_by_function, plan->function, (uintptr_t)plan);
    return plan;
}

struct meeting {
    uintptr_t entry;
    const struct plan *plan;
};

static void meet_aside(void *context)
{
    struct meeting *meeting = context;
    struct probe_shelter shelter;
    if (!atomic_exchange(&has_begun, true))
        begin();
    probe_lock(&shelter);
    meeting->plan = (const struct plan *)probe_table_get(&entries_plans, meeting->entry);
    if (!meeting->plan) {
        modules_watch(&entries_plans);
        meeting->plan = ask_for_plan(meeting->entry);
        probe_table_put(&entries_plans, meeting->entry, (uintptr_t)meeting->plan);
    }
    probe_unlock(&shelter);
}

static __attribute__((noinline, cold)) const struct plan *meet(struct probe_thread *thread,
                                                               uintptr_t entry)
{
    struct meeting meeting = {.entry = entry};
    probe_charge(thread);
    probe_aside(meet_aside, &meeting);
    return meeting.plan;
}

/* Leaves the calls at or below `place`, which an exception or a jump has passed through. */
static __attribute__((noinline)) void leave_passed(struct probe_thread *thread, uintptr_t place)
{
    /* A signal's own stack may lie above the calls that it interrupted. */
    stack_t alternate;
    int saved = errno;
    uintptr_t floor = !KERNEL(sigaltstack, NULL, &alternate) && alternate.ss_flags & SS_ONSTACK
                          ? (uintptr_t)alternate.ss_sp
                          : 0;
    errno = saved;
    while (thread->stack.top->place > floor && thread->stack.top->place <= place) {
        if (probe_depth(thread) <= native_throw_depth) {
            native_mark_thrown(thread);
            probe_leave(thread);
        } else {
            probe_abandon(thread);
        }
    }
}

static inline void make_way(struct probe_thread *thread, uintptr_t place, bool is_tail_call)
{
    if (UNLIKELY(thread->stack.top->place - 1 < place - is_tail_call))
        leave_passed(thread, place - is_tail_call);
    if (is_tail_call && probe_depth(thread) > TAIL_CALLS_MOST &&
        thread->stack.top[-TAIL_CALLS_MOST].key == place)
        probe_leave(thread);
}

/* Copying a few registers costs less than timing that would. */
static inline bool is_plain(const struct probe_thread *thread)
{
    return !(thread->detours | probe_state(thread));
}

static inline void enter(struct probe_thread *thread, const struct plan *plan,
                         const struct saved_registers *registers, uintptr_t *slot)
{
    bool is_tail_call = returns_hold(*slot), names_secret = false;
    uintptr_t stub = is_tail_call ? *slot : returns_stub(*slot, plan->is_unprepared),
              place = (uintptr_t)slot;
    if (UNLIKELY(!stub))
        return;
    make_way(thread, place, is_tail_call);
    /* Once only: any further call of it is a recursion whose first part was inlined. */
    if (UNLIKELY(plan->is_later_part) && probe_depth(thread) &&
        thread->stack.top->site == plan->identity) {
        thread->stack.top->site = 0;
        return;
    }
    console_look(thread);
    if (plan->arguments.exists &&
        (is_plain(thread) ? probe_shows(thread, plan->function)
                          : probe_wants_arguments(thread, plan->function)))
        names_secret = capture_arguments(thread, plan, (struct call_state){registers, place + 8});
    uint32_t from = is_tail_call ? 0 : raw_at_code(thread->stack.top->code, *slot - 1);
    struct probe_frame *frame = probe_enter_from(thread, plan->function, place, place, from);
    frame->code = plan->start;
    frame->room = registers->arguments[0];
    frame->site = plan->is_later_part ? 0 : plan->identity;
    if (UNLIKELY(names_secret))
        frame->state |= FRAME_SECRET;
    *slot = stub;
}

void entries_adopt(struct probe_thread *thread, const struct plan *plan, uintptr_t *slot)
{
    uintptr_t stub = returns_stub(*slot, plan->is_unprepared), place = (uintptr_t)slot;
    if (!stub)
        return;
    make_way(thread, place, false);
    struct probe_frame *frame = standby_adopt(thread, plan->function, place, place,
                                              raw_at_code(thread->stack.top->code, *slot - 1));
    frame->code = plan->start;
    frame->site = plan->is_later_part ? 0 : plan->identity;
    *slot = stub;
}

void entries_enter(const struct saved_registers *registers, uintptr_t *slot)
{
    bool is_nested = UNLIKELY(entries_may_nest) && probe_current && probe_current->busy;
    struct probe_thread *thread = is_nested ? NULL : probe_begin();
    if (!thread)
        return;
    const struct plan *plan = (const struct plan *)probe_table_get(&entries_plans, *slot);
    if (UNLIKELY(!plan))
        plan = meet(thread, *slot);
    bool stands_by = UNLIKELY(probe_state(thread) || standby_is_stale(thread)) &&
                     plan != &ignored && entries_stand_by(thread, slot);
    if (plan->function & FUNCTION_WATCHED && !stands_by)
        enter(thread, plan, registers, slot + 1);
    probe_end(thread);
}

static inline void keep_result(struct probe_thread *thread, struct call_state state)
{
    const struct probe_frame *frame = thread->stack.top;
    if (!(frame->function & FUNCTION_RESULT) ||
        !(is_plain(thread) ? frame->state & FRAME_RECORDED : probe_wants_result(thread)))
        return;
    const struct plan *plan = (void *)probe_table_get(&plans_by_function, frame->function);
    if (plan)
        capture_result(thread, plan, state);
}

/* The result of a tail call is its caller's too. */
void entries_leave(const struct saved_registers *registers, uintptr_t *slot)
{
    struct probe_thread *thread = probe_begin();
    uintptr_t place = (uintptr_t)slot;
    if (!thread)
        return;
    console_look(thread);
    for (bool goes_on = probe_unwind(thread, place); goes_on;
         goes_on = thread->stack.top->key == place) {
        if (registers)
            keep_result(thread, (struct call_state){registers, place + 8});
        probe_leave(thread);
    }
    probe_end(thread);
}

void entries_release(uintptr_t *slot)
{
    if (returns_hold(*slot)) {
        entries_leave(NULL, slot);
        *slot = returns_target(*slot);
    }
}

void entries_forget(uintptr_t low, uintptr_t high)
{
    probe_table_forget(&entries_plans, low, high);
}

/* gmon.out would lack its counts of calls, and might replace a good one. */
PROBE_EXPORT void _mcleanup(void);
void _mcleanup(void)
{
    if (!has_begun)
        NEXT(_mcleanup)();
}
