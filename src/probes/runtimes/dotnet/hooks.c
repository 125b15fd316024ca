/* What compiled code calls at each enter and leave.
 *
 * The runtime's own stubs can tell where every argument is, but cost more than all the rest. So on
 * x86-64, unless values are wanted, the code calls stubs of ours. */
#include "probes/runtimes/dotnet/dotnet.h"

#include "probes/core/totals.h"

static bool gives_values;

static inline __attribute__((always_inline)) void enter(struct method *method, struct site site)
{
    struct probe_thread *thread = probe_begin();
    if (!thread)
        return;
    if (LIKELY(method->is_simple)) {
        uint32_t from = position_calling(thread, &site);
        position_begin(probe_enter_from(thread, method->function, method->id, 0, from), method,
                       site.frame);
        probe_end(thread);
        return;
    }
    call_enter(thread, method, &site);
    probe_end(thread);
    if (method->console_part)
        console_entered(method, &site);
}

static inline __attribute__((always_inline)) void leave(const struct method *method,
                                                        const struct site *site)
{
    struct probe_thread *thread = probe_begin();
    if (!thread)
        return;
    if (LIKELY(method->is_simple && thread->stack.top->key == method->id))
        probe_leave(thread);
    else
        call_leave(thread, method, site);
    probe_end(thread);
}

/* The details begin with a pointer to the runtime's PROFILE_PLATFORM_SPECIFIC_DATA. */
static uintptr_t frame_pointer_in(uintptr_t details)
{
#ifdef __x86_64__
    return details ? (*(const uintptr_t *const *)details)[1] : 0;
#else
    (void)details;
    return 0;
#endif
}

static void enter_with_details(struct method *method, uintptr_t details)
{
    enter(method, (struct site){.details = details, .frame = frame_pointer_in(details)});
}

static void leave_with_details(const struct method *method, uintptr_t details)
{
    leave(method, &(struct site){.details = details});
}

static void tail_call_with_details(const struct method *method, uintptr_t details)
{
    (void)details;
    leave(method, NULL);
}

static struct method rehearsed = {
    .function = FUNCTION_REHEARSED, .takes_only_words = true, .is_simple = true, .id = 1};

static __attribute__((noinline)) void rehearse_nothing(void)
{
    __asm__ volatile("");
}

#ifdef __x86_64__

static __attribute__((noinline)) void enter_fully(struct method *method, const uintptr_t *registers,
                                                  uintptr_t frame)
{
    enter(method, (struct site){.registers = registers, .frame = frame});
}

static __attribute__((noinline)) void leave_fully(const struct method *method)
{
    static const struct site nothing;
    leave(method, &nothing);
}

/* As probe_begin, but with no call, so that the compiler need save no register. */
static inline __attribute__((always_inline)) struct probe_thread *
begin_for_totals(const struct method *method)
{
    struct probe_thread *thread = probe_current;
    if (!thread || thread->busy || !method->is_simple || thread->detours != DETOUR_TOTALS)
        return NULL;
    thread->busy = (uintptr_t)__builtin_dwarf_cfa();
    atomic_signal_fence(memory_order_seq_cst);
    return thread;
}

static __attribute__((used)) void dotnet_enter(struct method *method, const uintptr_t *registers,
                                               uintptr_t frame)
{
    struct probe_thread *thread = begin_for_totals(method);
    bool is_done = thread && totals_enter_again(thread, method->function, method->id);
    if (is_done)
        position_begin(thread->stack.top, method, frame);
    if (thread)
        probe_end(thread);
    if (!is_done)
        enter_fully(method, registers, frame);
}

static __attribute__((used)) void dotnet_leave(const struct method *method)
{
    struct probe_thread *thread = begin_for_totals(method);
    bool is_done = thread && thread->stack.top->key == method->id && totals_leave_plainly(thread);
    if (thread)
        probe_end(thread);
    if (!is_done)
        leave_fully(method);
}

_Static_assert(offsetof(struct method, takes_only_words) == 4, "the stub tests it");

/* An enter has the method in r14 and must keep the argument registers. A leave has it in rdi and
 * must keep those of the result. */
void dotnet_enter_stub(void), dotnet_leave_stub(void), dotnet_rehearse(struct method *method);
__asm__(".pushsection .text\n"
        ".macro dotnet_stub name\n"
        "    .p2align 4\n"
        "    .globl \\name\n"
        "    .hidden \\name\n"
        "    .type \\name, @function\n"
        "\\name:\n"
        ".endm\n"

        "dotnet_stub dotnet_enter_stub\n"
        "    .irp register, r9, r8, rcx, rdx, rsi, rdi\n"
        "    push %\\register\n"
        "    .endr\n"
        "    mov %rsp, %rsi\n"
        "    mov %r14, %rdi\n"
        "    mov %rbp, %rdx\n"
        "    push %rax\n"
        "    cmpb $0, 4(%r14)\n"
        "    je 2f\n"
        "    call dotnet_enter\n"
        "1:\n"
        "    .irp register, rax, rdi, rsi, rdx, rcx, r8, r9\n"
        "    pop %\\register\n"
        "    .endr\n"
        "    ret\n"
        "2:  sub $64, %rsp\n"
        "    .irp n, 0, 1, 2, 3, 4, 5, 6, 7\n"
        "    movq %xmm\\n, 8 * \\n(%rsp)\n"
        "    .endr\n"
        "    call dotnet_enter\n"
        "    .irp n, 0, 1, 2, 3, 4, 5, 6, 7\n"
        "    movq 8 * \\n(%rsp), %xmm\\n\n"
        "    .endr\n"
        "    add $64, %rsp\n"
        "    jmp 1b\n"

        "dotnet_stub dotnet_leave_stub\n"
        "    push %rax\n"
        "    push %rdx\n"
        "    sub $24, %rsp\n"
        "    movq %xmm0, (%rsp)\n"
        "    movq %xmm1, 8(%rsp)\n"
        "    call dotnet_leave\n"
        "    movq (%rsp), %xmm0\n"
        "    movq 8(%rsp), %xmm1\n"
        "    add $24, %rsp\n"
        "    pop %rdx\n"
        "    pop %rax\n"
        "    ret\n"

        "dotnet_stub dotnet_rehearse\n"
        "    push %r14\n"
        "    mov %rdi, %r14\n"
        "    call dotnet_enter_stub\n"
        "    call dotnet_leave_stub\n"
        "    pop %r14\n"
        "    ret\n"
        ".popsection");

#define HAS_STUBS true

#else

#define HAS_STUBS false
#define dotnet_enter_stub NULL
#define dotnet_leave_stub NULL

static __attribute__((noinline)) void dotnet_rehearse(struct method *method)
{
    enter_with_details(method, 0);
    leave_with_details(method, 0);
}

#endif

static void run_traced(int calls)
{
    while (calls--)
        dotnet_rehearse(&rehearsed);
}

static void run_plain(int calls)
{
    while (calls--)
        rehearse_nothing();
}

static uintptr_t map_function(function_id id, void *context, int32_t *is_hooked)
{
    (void)context;
    compiler_has_asked();
    struct method *method = method_if_concerned(id);
    *is_hooked = method && method->is_hooked;
    return method ? (uintptr_t)method : id;
}

uint32_t hooks_choose(void)
{
    gives_values = !HAS_STUBS || (rules_have(RULE_ARGUMENTS | RULE_RESULT | RULE_RUN) &&
                                  !(probe.options & RAW_OPTION_NO_TIMELINE));
    return gives_values ? ENABLE_VALUES : 0;
}

bool hooks_install(void)
{
    probe_calibrate(run_traced, run_plain);
    if (!COM(clr, INFO_SET_FUNCTION_ID_MAPPER2, map_function, NULL))
        return false;
    if (gives_values)
        return COM(clr, INFO_SET_HOOKS3_WITH_INFO, enter_with_details, leave_with_details,
                   tail_call_with_details);
    return COM(clr, INFO_SET_HOOKS3, dotnet_enter_stub, dotnet_leave_stub, dotnet_leave_stub);
}
