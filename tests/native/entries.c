/* Functions that begin in each way that a patch must move, or must leave alone. */
#include <stdio.h>

#define FUNCTION(name, alignment, body)                                                       \
    long name(long, long (*)(long));                                                          \
    __asm__(".pushsection .text; .globl " #name "; .type " #name ", @function;" #name ":"     \
            ".cfi_startproc;" body "; .cfi_endproc; .size " #name ", . - " #name ";" alignment \
            "; .popsection")
#define PADDED ".nops 8"
#define PUSH(what) "push " what "; .cfi_adjust_cfa_offset 8;"
#define POP(what) "pop " what "; .cfi_adjust_cfa_offset -8;"

long stock = 40;
long twice(long n) { return 2 * n; }

FUNCTION(moves_load, PADDED, "mov stock(%rip), %rax; add %rdi, %rax; ret");
FUNCTION(moves_immediate, PADDED, "addq $2, stock(%rip); mov stock(%rip), %rax; ret");
FUNCTION(moves_branch, PADDED, "test %edi, %edi; jz 1f; mov $7, %eax; ret; 1: mov $8, %eax; ret");
FUNCTION(moves_branches, PADDED, "jo 1f; jno 1f; jmp 1f; ud2; 1: lea 3(%rdi), %rax; ret");
FUNCTION(moves_jump, PADDED, "jmp twice@PLT");
FUNCTION(moves_call, PADDED, PUSH("%rbx") "call twice@PLT;" POP("%rbx") "inc %rax; ret");
FUNCTION(moves_indirect_call, PADDED, PUSH("%rbx") "inc %edi; call *%rsi;" POP("%rbx") "ret");
FUNCTION(moves_into_padding, PADDED, "lea 1(%rdi), %eax; ret");
FUNCTION(moves_after_mark, PADDED, "endbr64; lea 2(%rdi), %rax; ret");
/* As handwritten code may, these two pass a value in the flags. */
FUNCTION(moves_flags, PADDED, "adc $0, %rdi; mov %rdi, %rax; stc; ret");
FUNCTION(moves_flags_caller, PADDED, PUSH("%rbx") "stc; call moves_flags; adc $0, %rax;" POP("%rbx") "ret");

/* A call that needs a patch itself is among the first instructions of these three. */
FUNCTION(moves_import, PADDED, "jmp *labs@GOTPCREL(%rip)");
FUNCTION(moves_import_call, PADDED, PUSH("%rbx") "call *labs@GOTPCREL(%rip);" POP("%rbx") "ret");
FUNCTION(moves_patched_call, PADDED, PUSH("%rbx") "call short_called;" POP("%rbx") "ret");

FUNCTION(short_called, "", "lea 5(%rdi), %eax; ret");
FUNCTION(short_one, "", "lea 1(%rdi), %eax; ret");
FUNCTION(loops_inside, PADDED, "xor %eax, %eax; 1: inc %eax; dec %edi; jns 1b; ret");
FUNCTION(loops_to_entry, PADDED, "1: sub $1, %rdi; jns 1b; mov %rdi, %rax; ret");
FUNCTION(switches_inside, PADDED,
         "xor %eax, %eax; 1: inc %eax; cmp $3, %eax; setae %cl; movzbl %cl, %ecx;"
         "lea 3f(%rip), %rdx; movslq (%rdx,%rcx,4), %rcx; add %rdx, %rcx; jmp *%rcx; 2: ret;"
         ".pushsection .rodata; 3: .long 1b - 3b, 2b - 3b; .popsection");
FUNCTION(calls_early, PADDED, PUSH("%rbx") "call *%rsi;" POP("%rbx") "inc %rax; ret");
FUNCTION(sees_caller, PADDED, "mov (%rsp), %rax; lea main(%rip), %rdx; sub %rdx, %rax; ret");
long lacks_table(long, long (*)(long));
__asm__(".pushsection .text; .type lacks_table, @function; lacks_table: mov $9, %eax; ret;"
        ".size lacks_table, . - lacks_table; .popsection");

int main(void)
{
    long (*const all[])(long, long (*)(long)) = {
        moves_load, moves_immediate, moves_branch, moves_branches, moves_jump, moves_call,
        moves_indirect_call, moves_into_padding, moves_after_mark, moves_flags_caller,
        moves_import, moves_import_call, moves_patched_call, short_one,
        loops_inside, loops_to_entry, switches_inside, calls_early, sees_caller, lacks_table};
    /* The first call of each takes the probe's slow way, and the later ones its quick way. */
    for (long n = 0; n < 3; n++)
        for (size_t i = 0; i < sizeof all / sizeof *all; i++)
            printf("%ld\n", all[i](n, twice));
    return short_called(-5, twice);
}
