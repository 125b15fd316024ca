/* The entries, and the frame that the kernel builds for a signal: a return address, the context,
 * the signal's information and the floating-point state, in that order. */
#include "probes/signals/internal.h"
#include "probes/unwind/memory.h"

#include <errno.h>
#include <ucontext.h>

enum {
    KERNEL_CONTEXT_SIZE = offsetof(ucontext_t, uc_sigmask) + sizeof(uint64_t),
    RED_ZONE = 128,
    STATE_ALIGNMENT = 64,
    PAGE_FAULT = 14,
};

#define STRING(text) #text
#define VALUE(macro) STRING(macro)

/* clang-format off */
__asm__(".pushsection .text\n"
        ".balign " VALUE(SIGNAL_ENTRY_SIZE) "\n"
        ".globl signal_entries\n"
        ".hidden signal_entries\n"
        ".type signal_entries, @function\n"
        "signal_entries:\n"
        "    .cfi_startproc\n"
        "    .set entry_number, 0\n"
        "    .rept " VALUE(SIGNAL_ENTRIES) "\n"
        "    .byte 0xf3, 0x0f, 0x1e, 0xfa\n" /* endbr64 */
        "    mov $entry_number, %ecx\n"
        "    jmp 1f\n"
        "    .balign " VALUE(SIGNAL_ENTRY_SIZE) "\n"
        "    .set entry_number, entry_number + 1\n"
        "    .endr\n"
        "1:  lea 8(%rsp), %rax\n"
        "    push %rdi; .cfi_adjust_cfa_offset 8\n"
        "    push %rsi; .cfi_adjust_cfa_offset 8\n"
        "    push %rdx; .cfi_adjust_cfa_offset 8\n"
        "    cmp %rax, %rdx\n"
        "    je 2f\n"
        "    xor %edx, %edx\n"
        "2:  call signal_arrives\n"
        "    mov %rax, %r11\n"
        "    mov %rdx, %rcx\n"
        "    pop %rdx; .cfi_adjust_cfa_offset -8\n"
        "    pop %rsi; .cfi_adjust_cfa_offset -8\n"
        "    pop %rdi; .cfi_adjust_cfa_offset -8\n"
        "    add %rcx, %rsi\n"
        "    add %rcx, %rdx\n"
        "    add %rcx, %rsp\n"
        "    xor %eax, %eax\n"
        "    jmp *%r11\n"
        "    .cfi_endproc\n"
        ".size signal_entries, . - signal_entries\n"
        ".popsection");
/* clang-format on */

struct arrival arrival_of(const siginfo_t *information, const ucontext_t *context)
{
    struct position position = machine_interrupted(context);
    struct arrival arrival = {signal_facts_of(information, position.code, position.stack),
                              .position = position};
    /* There is no function where a bad pointer leads, but its caller's address is on the stack. */
    if (signal_is_bad_call(&arrival.facts) && memory_word(position.stack, &position.code))
        arrival.position = (struct position){position.code, position.stack + sizeof(void *),
                                             position.frame, false};
    return arrival;
}

struct arrival arrival_in_frame(uintptr_t context)
{
    return arrival_of((const siginfo_t *)(context + KERNEL_CONTEXT_SIZE),
                      (const ucontext_t *)context);
}

bool frame_faults_again(const siginfo_t *information, const ucontext_t *context)
{
    const greg_t *saved = context->uc_mcontext.gregs;
    return information->si_signo == SIGSEGV &&
           (information->si_code == SEGV_MAPERR || information->si_code == SEGV_ACCERR) &&
           saved[REG_TRAPNO] == PAGE_FAULT && saved[REG_CR2] == (greg_t)information->si_addr;
}

/* A write by the kernel grows the stack as its writing of a frame would, and cannot fault. */
static bool is_writable(uintptr_t address)
{
    return !KERNEL(rt_sigprocmask, SIG_BLOCK, NULL, address, sizeof(uint64_t)) || errno != EFAULT;
}

intptr_t frame_move(ucontext_t *context, uintptr_t top)
{
    uintptr_t low = (uintptr_t)context - sizeof(void *);
    uintptr_t limit = (uintptr_t)context->uc_mcontext.gregs[REG_RSP] - RED_ZONE;
    uintptr_t shift = (limit - top) & -(uintptr_t)STATE_ALIGNMENT;
    for (uintptr_t at = low; at < top; at = ((at + shift) | (RAW_PAGE - 1)) + 1 - shift)
        if (!is_writable(at + shift))
            return 0;
    memcpy((void *)(low + shift), (const void *)low, top - low);
    ucontext_t *moved = (ucontext_t *)((uintptr_t)context + shift);
    if (moved->uc_mcontext.fpregs)
        moved->uc_mcontext.fpregs = (fpregset_t)((uintptr_t)moved->uc_mcontext.fpregs + shift);
    return (intptr_t)shift;
}
