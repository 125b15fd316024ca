/* The ways into the probe. gcc lets a caller count on any register that its callee does not use,
 * and assembly on the flags, so all of them are saved, not just those of the psABI. */
#include "probes/abi/registers_x86_64.h"
#include "probes/runtimes/native/entries.h"
#include "probes/unwind/stubs.h"

#include <cpuid.h>
#include <dlfcn.h>
#include <unistd.h>

#define FOR_ASSEMBLY __attribute__((used)) static

enum {

    /* Parts of the state that xsave knows. */
    YMM_HALVES = 4,
    UPPER_HALVES = 0x44,      /* of ymm0-15 and zmm0-15 */
    AVX_512_REGISTERS = 0xa0, /* k0-7 and zmm16-31 */
};

_Static_assert(sizeof(struct saved_registers) == 320, "as the assembly has it");

static const unsigned char branch_mark[] = {0xf3, 0x0f, 0x1e, 0xfa}; /* endbr64 */
static uint32_t enabled_state, guarded_state = UPPER_HALVES;
static bool knows_use;
static atomic_bool is_ready;

static inline __attribute__((always_inline, target("general-regs-only"))) uint32_t
read_control(uint32_t number)
{
    uint32_t low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(number));
    return low;
}

static __attribute__((noinline, cold, target("general-regs-only"))) bool get_ready(void)
{
    /* An indirect function is resolved before the probe is relocated, or the C library started. */
    static const void *volatile self = (const void *)&self;
    if (self != (const void *)&self || !environ)
        return false;
    unsigned a, b, c, d;
    __cpuid(1, a, b, c, d);
    if (c & bit_OSXSAVE) {
        enabled_state = read_control(0);
        __cpuid_count(0xd, 1, a, b, c, d);
        knows_use = a & 4;
    }
    is_ready = true;
    return true;
}

/* Some processors take longer to say whether these are in use than it takes to look. */
static inline __attribute__((always_inline, target("general-regs-only"))) bool
has_upper_halves(void)
{
    static const uint64_t upper[4] __attribute__((aligned(32))) = {0, 0, UINT64_MAX, UINT64_MAX};
    bool found;
    __asm__ volatile(".irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
                     "    vptest %1, %%ymm\\number\n"
                     "    jnz 1f\n"
                     ".endr\n"
                     "1:"
                     : "=@ccnz"(found)
                     : "m"(upper));
    return found;
}

/* What must be saved beyond xmm0-15, or -1 if the probe may not be entered yet. */
FOR_ASSEMBLY __attribute__((target("general-regs-only"))) int wide_state(void)
{
    if (UNLIKELY(!is_ready) && !get_ready())
        return -1;
    if ((enabled_state & UPPER_HALVES) == YMM_HALVES)
        return has_upper_halves() ? YMM_HALVES : 0;
    return (int)((knows_use ? read_control(1) : enabled_state) & guarded_state);
}

__asm__(".pushsection .text\n"
        ".macro each_vector, move\n"
        "    .set .Lat, 64\n"
        "    .irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
        "        \\move movaps, %xmm\\number\n"
        "        .set .Lat, .Lat + 16\n"
        "    .endr\n"
        ".endm\n"
        ".macro store, instruction, name\n"
        "    \\instruction \\name, .Lat(%rbx)\n"
        ".endm\n"
        ".macro fetch, instruction, name\n"
        "    \\instruction .Lat(%rbx), \\name\n"
        ".endm\n"

        /* `skipped` bytes of stack are no frame, to an unwinder. */
        ".macro way_in, name, function, skipped\n"
        "    .p2align 4\n"
        "    .globl \\name\n"
        "    .type \\name, @function\n"
        "\\name:\n"
        "    .cfi_startproc\n"
        "    .cfi_adjust_cfa_offset \\skipped\n"
        "    endbr64\n"
        "    push %rbp\n"
        "    .cfi_adjust_cfa_offset 8\n"
        "    .cfi_offset %rbp, -16 - \\skipped\n"
        "    mov %rsp, %rbp\n"
        "    .cfi_def_cfa_register %rbp\n"
        "    push %rax\n"
        "    lahf\n"
        "    seto %al\n"
        "    .irp register, rax, r11, r10, r9, r8, rcx, rdx, rsi, rdi\n"
        "        push %\\register\n"
        "    .endr\n"
        "    lea 8(%rbp), %rdi\n"
        "    call \\function\\()_quickly\n"
        "    test %al, %al\n"
        "    jz 2f\n"
        "1:  .irp register, rdi, rsi, rdx, rcx, r8, r9, r10, r11, rax\n"
        "        pop %\\register\n"
        "    .endr\n"
        "    add $127, %al\n" /* overflows if that flag was set */
        "    sahf\n"
        "    pop %rax\n"
        "    .cfi_remember_state\n"
        "    pop %rbp\n"
        "    .cfi_def_cfa %rsp, 8 + \\skipped\n"
        "    .cfi_same_value %rbp\n"
        "    ret\n"
        "    .cfi_restore_state\n"
        "2:  push %rbx\n"
        "    .cfi_offset %rbx, -104 - \\skipped\n"
        "    sub $328, %rsp\n"
        "    and $-64, %rsp\n"
        "    mov %rsp, %rbx\n"
        "    .set .Lat, 0\n"
        "    .irp pushed, 80, 72, 64, 56, 48, 40, 8, 64\n" /* the arguments, rax and rdx */
        "        mov -\\pushed(%rbp), %rax\n"
        "        store mov, %rax\n"
        "        .set .Lat, .Lat + 8\n"
        "    .endr\n"
        "    each_vector store\n"
        "    call wide_state\n"
        "    mov %rbx, %rdi\n"
        "    lea 8(%rbp), %rsi\n"
        "    test %eax, %eax\n"
        "    jnz 4f\n"
        "    call \\function\n"
        "3:  each_vector fetch\n"
        "    mov -88(%rbp), %rbx\n"
        "    lea -80(%rbp), %rsp\n"
        "    jmp 1b\n"
        "4:  js 3b\n"
        "    mov %eax, 320(%rbx)\n"
        "    sub $2688, %rsp\n" /* to the end of zmm31 */
        "    xor %edx, %edx\n"
        "    .irp word, 0, 1, 2, 3, 4, 5, 6, 7\n" /* xsave's header */
        "        mov %rdx, 512 + 8 * \\word(%rsp)\n"
        "    .endr\n"
        "    xsave (%rsp)\n"
        "    vzeroupper\n"
        "    call \\function\n"
        "    mov 320(%rbx), %eax\n"
        "    xor %edx, %edx\n"
        "    xrstor (%rsp)\n"
        "    jmp 3b\n"
        "    .cfi_endproc\n"
        "    .size \\name, . - \\name\n"
        ".endm\n"

        "way_in __fentry__, entries_enter, 0\n"
        "way_in machine_entered, entries_enter, 8\n"
        "way_in machine_returned, entries_leave, 0\n"

        ".globl machine_rehearsed, machine_rehearsed_entry\n"
        ".hidden machine_rehearsed, machine_rehearsed_entry, machine_entered, machine_returned\n"
        "machine_rehearsed:\n"
        "    .cfi_startproc\n"
        "    call __fentry__\n"
        "machine_rehearsed_entry:\n"
        "    ret\n"
        "    .cfi_endproc\n"
        ".popsection");

/* These two go by who called them, so a tail call must show its real return address. */
__asm__(".pushsection .text\n"
        ".irp name, dlopen, dlsym\n"
        "    .globl \\name\n"
        "    .type \\name, @function\n"
        "\\name:\n"
        "    .cfi_startproc\n"
        "    endbr64\n"
        "    sub $24, %rsp\n"
        "    .cfi_adjust_cfa_offset 24\n"
        "    mov %rdi, (%rsp)\n"
        "    mov %rsi, 8(%rsp)\n"
        "    lea 24(%rsp), %rdi\n"
        "    call before_\\name\n"
        "    mov (%rsp), %rdi\n"
        "    mov 8(%rsp), %rsi\n"
        "    add $24, %rsp\n"
        "    .cfi_adjust_cfa_offset -24\n"
        "    jmp *%rax\n"
        "    .cfi_endproc\n"
        ".endr\n"
        ".popsection");

FOR_ASSEMBLY void *before_dlsym(uintptr_t *slot)
{
    static void *_Atomic next;
    entries_release(slot);
    if (!next)
        next = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5");
    return next;
}

FOR_ASSEMBLY void *before_dlopen(uintptr_t *slot)
{
    entries_release(slot);
    return NEXT_NAMED(void *, "dlopen");
}

void machine_returned(void);

/* int3; call machine_returned; jmp *target(%rip) */
void machine_write_stub(unsigned char *stub)
{
    uintptr_t address = (uintptr_t)stub;
    memset(stub, 0xcc, RETURNS_STUB_SIZE);
    instruction_call(stub + 1, address + 1, (uintptr_t)machine_returned);
    instruction_jump_through(stub + 1 + JUMP_SIZE, address + 1 + JUMP_SIZE, address + RETURNS_SIZE);
}

/* With a shadow stack, the processor checks every return address. */
bool machine_allows_stubs(void)
{
    uint64_t shadow = 0;
    __asm__ volatile("rdsspq %0" : "+r"(shadow));
    return !shadow;
}

/* A nested function has pushed r10, and pops it next. */
bool machine_is_plain_entry(uintptr_t after_call)
{
    const unsigned char *next = (const unsigned char *)after_call;
    return next[0] != 0x41 || next[1] != 0x5a;
}

uintptr_t machine_function_start(uintptr_t after_call)
{
    const unsigned char *call = (const unsigned char *)after_call - JUMP_SIZE;
    call -= *call != 0xe8 || call[-1] == 0x67;
    bool is_marked = !memcmp(call - sizeof branch_mark, branch_mark, sizeof branch_mark);
    return (uintptr_t)call - (is_marked ? sizeof branch_mark : 0);
}

/* Only if the register holds a value: reading an empty one would raise a flag. */
void machine_read_x87(void *to)
{
    uint16_t status;
    __asm__ volatile("fxam; fnstsw %0" : "=a"(status));
    if ((status & 0x4500) != 0x4100)
        __asm__ volatile("fld %%st(0); fstpt %0" : "=m"(*(char(*)[10])to));
}

/* jmp *0(%rip) */
void machine_write_thunk(unsigned char *thunk, void (*way_in)(void))
{
    instruction_jump_through(thunk, 0, 1 + JUMP_SIZE);
    memcpy(thunk + 1 + JUMP_SIZE, (const void *)&way_in, sizeof way_in);
    /* -pg stops gcc from counting on these across a call; a patch does not. */
    guarded_state |= AVX_512_REGISTERS;
}

size_t machine_patch_room(const unsigned char **place)
{
    struct instruction nop;
    size_t size = 0;
    *place += memcmp(*place, branch_mark, sizeof branch_mark) ? 0 : sizeof branch_mark;
    for (; size < JUMP_SIZE; size += nop.size)
        if (!instruction_decode(*place + size, INSTRUCTION_MOST, &nop) || !nop.is_nop)
            return 0;
    return size;
}
