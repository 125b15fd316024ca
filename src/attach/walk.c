#include "attach/walk.h"

#include "attach/rules.h"

#include <dwarf.h>

enum {
    WORD = sizeof(uint64_t),
    WINDOW_SIZE = 8 << 10,
    FRAMES_MOST = 16384,
    STUB_MOST = 128,
    OPERANDS_MOST = 16,
    SEARCH_MOST = 64 << 10, /* of room that a function took after its prologue */
};

struct walk {
    struct target *target;
    struct registers registers;
    bool is_unsure;
    uint64_t window_start;
    size_t window_size;
    char window[WINDOW_SIZE];
};

static bool read_word(struct walk *walk, uint64_t address, uint64_t *word)
{
    if (walk->window_size < WORD || address - walk->window_start > walk->window_size - WORD) {
        walk->window_start = address;
        walk->window_size = target_read(walk->target, address, walk->window, WINDOW_SIZE);
        if (walk->window_size < WORD)
            return false;
    }
    memcpy(word, walk->window + (address - walk->window_start), WORD);
    return true;
}

static bool has(const struct registers *registers, uint64_t number)
{
    return number < REGISTER_COUNT && registers->known >> number & 1;
}

static void give(struct registers *registers, unsigned number, uint64_t value)
{
    registers->value[number] = value;
    registers->known |= 1U << number;
}

static bool push_operand(const struct walk *walk, const Dwarf_Op *operation, uint64_t frame,
                         uint64_t *value)
{
    unsigned atom = operation->atom;
    if (atom == DW_OP_call_frame_cfa)
        *value = frame;
    else if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
        *value = atom - DW_OP_lit0;
    else if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
        *value = operation->number;
    else if (atom >= DW_OP_breg0 && has(&walk->registers, atom - DW_OP_breg0))
        *value = walk->registers.value[atom - DW_OP_breg0] + operation->number;
    else
        return false;
    return true;
}

static bool combine(unsigned atom, uint64_t *left, uint64_t right)
{
    switch (atom) {
    case DW_OP_plus:
        return *left += right, true;
    case DW_OP_minus:
        return *left -= right, true;
    case DW_OP_mul:
        return *left *= right, true;
    case DW_OP_and:
        return *left &= right, true;
    case DW_OP_shl:
        return *left <<= right % 64, true;
    case DW_OP_ge:
        return *left = (int64_t)*left >= (int64_t)right, true;
    default:
        return false;
    }
}

/* What signal frames, PLT entries, realigned stacks and cryptographic assembly use. */
static bool evaluate(struct walk *walk, const struct location *location, uint64_t frame,
                     uint64_t *value)
{
    uint64_t stack[OPERANDS_MOST + 1] = {0}, *top = stack;
    for (size_t i = 0; i < location->count; i++) {
        const Dwarf_Op *operation = &location->operations[i];
        if (operation->atom == DW_OP_plus_uconst)
            *top += operation->number;
        else if (top < stack + OPERANDS_MOST && push_operand(walk, operation, frame, top + 1))
            top++;
        else if (top > stack && combine(operation->atom, top - 1, *top))
            top--;
        else if (operation->atom != DW_OP_deref || !read_word(walk, *top, top))
            return false;
    }
    *value = *top;
    return true;
}

static bool compute(struct walk *walk, const struct location *location, uint64_t frame,
                    uint64_t *value)
{
    if (location->operations)
        return evaluate(walk, location, frame, value);
    if (location->base != REGISTER_COUNT && !has(&walk->registers, location->base))
        return false;
    *value = (location->base == REGISTER_COUNT ? frame : walk->registers.value[location->base]) +
             (uint64_t)location->offset;
    return true;
}

static bool step_by_rule(struct walk *walk, const struct unwind_rule *rule)
{
    struct registers caller = walk->registers;
    uint64_t frame, value;
    if (!compute(walk, &rule->frame, 0, &frame))
        return false;
    give(&caller, REGISTER_SP, frame);
    for (const struct location *saved = rule->saved; saved < rule->saved + rule->count; saved++) {
        if (compute(walk, saved, frame, &value) &&
            (saved->is_value || read_word(walk, value, &value)))
            give(&caller, saved->restores, value);
        else
            caller.known &= ~(1U << saved->restores);
    }
    bool goes_up = rule->kind == RULE_IS_SIGNAL ||
                   caller.value[REGISTER_SP] >= walk->registers.value[REGISTER_SP];
    walk->registers = caller;
    return goes_up && has(&caller, REGISTER_PC) && has(&caller, REGISTER_SP);
}

static bool follows_call(struct walk *walk, uint64_t address, uint64_t *callee)
{
    uint8_t code[CODE_BEHIND];
    return target_module_at(walk->target, address) &&
           target_read(walk->target, address - sizeof code, code, sizeof code) == sizeof code &&
           code_ends_in_call(code, address, callee);
}

/* For code with no tables. Not all of it keeps a frame pointer, so what that leads to is checked.
 */
static bool step_by_frame_pointer(struct walk *walk)
{
    struct registers *registers = &walk->registers;
    uint64_t frame = registers->value[REGISTER_FP], outer, address, callee;
    if (!has(registers, REGISTER_FP) || frame < registers->value[REGISTER_SP] ||
        !read_word(walk, frame, &outer) || !read_word(walk, frame + WORD, &address) ||
        !follows_call(walk, address, &callee))
        return false;
    registers->known = 0;
    give(registers, REGISTER_FP, outer);
    give(registers, REGISTER_SP, frame + WORD + WORD);
    give(registers, REGISTER_PC, address);
    return true;
}

/* The C library's clone has no table at its system call, and no frame. */
static bool step_out_of_stub(struct walk *walk)
{
    struct registers *registers = &walk->registers;
    uint64_t address, callee;
    if (!read_word(walk, registers->value[REGISTER_SP], &address) ||
        !follows_call(walk, address, &callee) || registers->value[REGISTER_PC] - callee > STUB_MOST)
        return false;
    registers->value[REGISTER_SP] += WORD;
    registers->value[REGISTER_PC] = address;
    return true;
}

static bool step(struct walk *walk, const struct unwind_rule *rule, bool is_innermost)
{
    return rule->kind != RULE_IS_MISSING
               ? step_by_rule(walk, rule)
               : (is_innermost && step_out_of_stub(walk)) || step_by_frame_pointer(walk);
}

/* /proc does not show a blocked thread's frame pointer, and stopping the thread may spoil its call.
 * But the function's prologue says how far above the stack pointer that is, at the least. The
 * answer is sure if the return address there follows a call of this very function. One further up,
 * past what alloca took, counts only if it does. */
static void deduce_frame_pointer(struct walk *walk, uint64_t start)
{
    uint8_t code[PROLOGUE_MOST] = {0};
    target_read(walk->target, start, code, sizeof code);
    int64_t size = code_frame_size(code);
    uint64_t least = walk->registers.value[REGISTER_SP] + (uint64_t)size, address, callee;
    for (uint64_t frame = least;
         size >= 0 && frame < least + SEARCH_MOST && read_word(walk, frame + WORD, &address);
         frame += WORD) {
        if (follows_call(walk, address, &callee) && (frame == least || callee == start)) {
            give(&walk->registers, REGISTER_FP, frame);
            walk->is_unsure |= frame != least || callee != start;
            return;
        }
    }
}

static void add_frame(struct snapshot_thread *thread, struct snapshot_frame frame)
{
    const struct snapshot_frame *last = thread->frames.count ? ARRAY_LAST(thread->frames) : NULL;
    if (frame.image || !last || last->image)
        *ARRAY_ADD(thread->frames) = frame;
}

/* Gives why it ended early, or NULL. */
static const char *walk_frames(struct walk *walk, struct snapshot_thread *thread)
{
    static const struct unwind_rule missing = {.kind = RULE_IS_MISSING};
    struct registers *registers = &walk->registers;
    for (bool is_exact = registers->call < 0; thread->frames.count < FRAMES_MOST;) {
        uint64_t address = registers->value[REGISTER_PC] - !is_exact;
        struct target_module *module = target_module_at(walk->target, address);
        if (!module)
            return registers->value[REGISTER_PC] || !thread->frames.count
                       ? "the next address is not in any code"
                       : NULL;
        struct image *image = image_of(walk->target, module);
        uint64_t bias = image ? module->bias : 0, stack = registers->value[REGISTER_SP];
        const struct unwind_rule *rule = image ? rule_at(image, address - bias) : &missing;
        if (!image && !thread->generated.known)
            thread->generated = *registers;
        add_frame(thread, (struct snapshot_frame){.module = image ? image->name : NULL,
                                                  .image = image,
                                                  .address = address - bias,
                                                  .start = rule->start,
                                                  .stack = stack});
        if (rule->kind == RULE_IS_OUTERMOST)
            return NULL;
        if (rule->start && rule->frame.base == REGISTER_FP && !has(registers, REGISTER_FP))
            deduce_frame_pointer(walk, rule->start + bias);
        if (!step(walk, rule, thread->frames.count == 1))
            return rule->kind == RULE_IS_MISSING ? "its code has no tables for unwinding"
                                                 : "its caller cannot be found";
        if (thread->frames.count > 1 && registers->value[REGISTER_SP] == stack)
            return "its caller cannot be found";
        is_exact = rule->kind == RULE_IS_SIGNAL;
    }
    return "the stack is too deep";
}

bool walk_stack(struct target *target, const struct registers *registers,
                struct snapshot_thread *thread)
{
    struct walk walk;
    walk.target = target;
    walk.registers = *registers;
    walk.is_unsure = false;
    walk.window_start = walk.window_size = 0;
    thread->frames.count = thread->generated.known = 0;
    thread->is_torn = false;
    thread->cut = registers->is_foreign ? "it runs 32-bit code" : walk_frames(&walk, thread);
    return !walk.is_unsure && (!thread->cut || has(&walk.registers, REGISTER_FP));
}

void walk_prepare(struct target *target)
{
    for (size_t i = 0; i < target->modules.count; i++) {
        Dwarf_Addr bias;
        Dwarf_Frame *frame = NULL;
        struct image *image = image_of(target, &target->modules.items[i]);
        /* A table with no index is read through by the first search that fails. */
        if (image)
            dwarf_cfi_addrframe(dwfl_module_eh_cfi(image->module, &bias), image->end, &frame);
        free(frame);
    }
}
