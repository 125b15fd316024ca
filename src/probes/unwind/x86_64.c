#include "probes/unwind/machine.h"
#include "probes/unwind/memory.h"
#include "probes/unwind/stubs.h"
#include "probes/unwind/trails.h"
#include "probes/unwind/unwind.h"

#include <dwarf.h>
#include <ucontext.h>

/* The psABI's numbers. */
enum {
    RBP = 6,
    RSP = 7
};

enum base {
    BASE_GUESSED,
    BASE_STACK,
    BASE_FRAME,
    BASE_BEHIND_FRAME, /* read from memory, in a function that realigns its stack */
    BASE_SIGNAL,
    BASE_OUTERMOST,
    BASE_LOST,
};

enum frame {
    FRAME_SAME,
    FRAME_AT_BASE,
    FRAME_AT_FRAME,
    FRAME_LOST
};

/* Compilers and linkers write two expressions for a frame's address. */
static void take_base_expression(struct caller_rule *rule, const uint8_t *expression,
                                 uintptr_t address)
{
    size_t size = expression[0];
    if (size > 2 && size < 8 && expression[1] == DW_OP_breg0 + RBP &&
        expression[size] == DW_OP_deref) {
        rule->base = BASE_BEHIND_FRAME;
        rule->base_offset = (int32_t)frames_signed_number(expression + 2);
    } else if (size == 11 && expression[1] == DW_OP_breg0 + RSP && expression[8] == DW_OP_ge) {
        /* An entry of the procedure linkage table, which pushes a word part of the way in. */
        rule->base = BASE_STACK;
        rule->base_offset = (int)(address % 16) >= expression[7] - DW_OP_lit0 ? 16 : 8;
    }
}

struct caller_rule machine_rule(const struct module *module, const struct frame_entry *entry,
                                uintptr_t address)
{
    struct frame_row row;
    struct caller_rule rule = {.base = BASE_LOST};
    if (!frames_row(module, entry, address, RBP, &row))
        return rule;
    if (row.is_signal || row.return_address.rule == COLUMN_UNDEFINED)
        return (struct caller_rule){.base = row.is_signal ? BASE_SIGNAL : BASE_OUTERMOST};
    if (row.return_address.rule != COLUMN_OFFSET || row.return_address.offset > -8 ||
        row.return_address.offset < -UINT8_MAX)
        return rule;
    rule.return_gap = (uint8_t)(-8 - row.return_address.offset);
    rule.base_offset = (int32_t)row.base_offset;
    if (row.base_expression)
        take_base_expression(&rule, row.base_expression, address);
    else if (row.base_register == RSP || row.base_register == RBP)
        rule.base = row.base_register == RSP ? BASE_STACK : BASE_FRAME;

    const struct column *saved = &row.frame_pointer;
    bool is_at_frame = saved->rule == COLUMN_EXPRESSION && saved->expression[0] == 2 &&
                       saved->expression[1] == DW_OP_breg0 + RBP;
    rule.frame = saved->rule == COLUMN_SAME     ? FRAME_SAME
                 : saved->rule == COLUMN_OFFSET ? FRAME_AT_BASE
                 : is_at_frame                  ? FRAME_AT_FRAME
                                                : FRAME_LOST;
    rule.frame_offset =
        (int32_t)(is_at_frame ? frames_signed_number(saved->expression + 2) : saved->offset);
    return rule;
}

bool machine_is_start(const struct caller_rule *rule)
{
    return rule->base == BASE_STACK && rule->base_offset == 8;
}

bool machine_is_signal_frame(const struct caller_rule *rule)
{
    return rule->base == BASE_SIGNAL;
}

static enum step_result leave_signal(struct position *position)
{
    uintptr_t saved = position->stack + offsetof(ucontext_t, uc_mcontext.gregs);
    position->is_exact = true;
    return memory_word(saved + REG_RIP * sizeof(greg_t), &position->code) &&
                   memory_word(saved + REG_RSP * sizeof(greg_t), &position->stack) &&
                   memory_word(saved + REG_RBP * sizeof(greg_t), &position->frame)
               ? STEP_FOUND
               : STEP_LOST;
}

enum step_result machine_step(const struct caller_rule *rule, struct position *position)
{
    static const struct caller_rule guess = {BASE_FRAME, FRAME_AT_BASE, 0, 16, -16};
    if (UNLIKELY(rule->base >= BASE_SIGNAL))
        return rule->base == BASE_SIGNAL      ? leave_signal(position)
               : rule->base == BASE_OUTERMOST ? STEP_OUTERMOST
                                              : STEP_LOST;
    rule = rule->base == BASE_GUESSED ? &guess : rule;
    uintptr_t base = (rule->base == BASE_STACK ? position->stack : position->frame) +
                     (uintptr_t)(intptr_t)rule->base_offset;
    if ((rule->base == BASE_BEHIND_FRAME && !memory_word(base, &base)) || base <= position->stack ||
        !memory_word(base - 8 - rule->return_gap, &position->code))
        return STEP_LOST;
    uintptr_t saved = (rule->frame == FRAME_AT_BASE ? base : position->frame) +
                      (uintptr_t)(intptr_t)rule->frame_offset;
    if (rule->frame == FRAME_LOST ||
        (rule->frame != FRAME_SAME && !memory_word(saved, &position->frame)))
        position->frame = 0;
    position->stack = base;
    position->is_exact = false;
    return position->code ? STEP_FOUND : STEP_OUTERMOST;
}

void machine_lay_trail(const struct caller_rule *rule, const struct position *before,
                       const struct position *after, struct trail *trail)
{
    if (rule->base == BASE_OUTERMOST)
        return;
    if ((rule->base != BASE_STACK && rule->base != BASE_FRAME) || rule->frame > FRAME_AT_BASE)
        trail->is_broken = true;
    else if (rule->base == BASE_FRAME && trail->frame_slot)
        trail_add(trail, trail->frame_slot, before->frame);
    else if (rule->base == BASE_FRAME)
        trail->needs_frame = true;
    trail_add(trail, after->stack - 8 - rule->return_gap, after->code);
    if (rule->frame == FRAME_AT_BASE)
        trail->frame_slot = after->stack + (uintptr_t)(intptr_t)rule->frame_offset;
}

static PROBE_LOCAL struct position lent;

static struct position caller_of(const uintptr_t *frame)
{
    return (struct position){frame[1], (uintptr_t)(frame + 2), frame[0], false};
}

__attribute__((noinline)) struct position machine_here(void)
{
    return lent.code ? lent : caller_of(__builtin_frame_address(0));
}

__attribute__((noinline)) void unwind_lend_stack(bool lends)
{
    lent = lends ? caller_of(__builtin_frame_address(0)) : (struct position){0};
}

struct position machine_interrupted(const void *context)
{
    const greg_t *saved = ((const ucontext_t *)context)->uc_mcontext.gregs;
    return (struct position){(uintptr_t)saved[REG_RIP], (uintptr_t)saved[REG_RSP],
                             (uintptr_t)saved[REG_RBP], true};
}

enum {
    HAS_RESTORER = 0x04000000
};

void machine_end_signal(void);

/* Unwinders know the end of a signal by these very instructions. */
__asm__(".pushsection .text\n"
        "    nop\n"
        "machine_end_signal:\n"
        "    movq $15, %rax\n"
        "    syscall\n"
        ".globl machine_end_signal\n"
        ".hidden machine_end_signal\n"
        ".popsection");

bool machine_sigaction(int number, const struct kernel_action *action, struct kernel_action *old)
{
    return !KERNEL(rt_sigaction, number, action, old, sizeof action->mask);
}

/* The kernel takes these two out of any mask. */
struct kernel_action machine_action(signal_handler *handler)
{
    return (struct kernel_action){handler, SA_SIGINFO | SA_RESTART | SA_ONSTACK | HAS_RESTORER,
                                  machine_end_signal,
                                  ~(UINT64_C(1) << (SIGKILL - 1) | UINT64_C(1) << (SIGSTOP - 1))};
}

#define STRING(text) #text
#define VALUE(macro) STRING(macro)

/* To an unwinder a stub is a frame of no size. The stub's address is still just below the stack
 * pointer, and leads to its target. libgcc tells frames apart by their addresses, so this one is
 * given an address that no other can have, and the stack pointer is stated apart from it. */
/* clang-format off */
__asm__(".pushsection .bss.stubs, \"aw\", @nobits\n"
        ".p2align 12\n"
        ".globl returns_stubs\n"
        ".hidden returns_stubs\n"
        "returns_stubs:\n"
        "    .cfi_startproc simple\n"
        "    .cfi_def_cfa %rsp, 4\n"
        /* val_expression rsp: breg7 0 */
        "    .cfi_escape 0x16, 7, 2, 0x77, 0\n"
        /* val_expression rip: breg7 -8; deref; const1s -16; and; plus_uconst RETURNS_SIZE; deref */
        "    .cfi_escape 0x16, 16, 12, 0x77, 0x78, 0x06, 0x09, 0xf0, 0x1a, "
        "0x23, 0x80, 0x80, 0x80, " VALUE(RETURNS_SIZE) " >> 21, 0x06\n"
        "    .skip " VALUE(RETURNS_SIZE) "\n"
        "    .cfi_endproc\n"
        "    .skip " VALUE(RETURNS_SIZE) "\n"
        ".popsection");
/* clang-format on */
