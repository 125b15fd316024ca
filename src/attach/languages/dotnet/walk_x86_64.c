/* A method that calls another keeps a frame pointer, as does the runtime between two methods. Only
 * the innermost may have none, or not yet, or no longer; its instructions then say how deep the
 * return address lies. */
#include "attach/languages/dotnet/walk.h"

#include "attach/image.h"
#include "attach/languages/languages.h"

enum {
    MOST_FRAMES = 16384,
    HAS_FRAME = -1,
    PUSH_RAX = 0x50,
    PUSH_RDI = 0x57,
    POP_RBP = 0x5d,
    REX_B = 0x41,
    RETURN = 0xc3
};

static bool is_managed(struct target *target, uint64_t address)
{
    struct target_module *module = target_module_at(target, address);
    return module && !image_of(target, module);
}

static bool take(struct text *code, struct text instruction)
{
    bool is_next = text_starts(*code, instruction);
    *code = text_after(*code, is_next ? instruction.size : 0);
    return is_next;
}

/* How far a prologue has moved the stack pointer by its end, unless it sets the frame pointer. */
static int64_t depth_after(struct text code)
{
    int64_t depth = 0;
    for (int32_t size; code.size;) {
        uint8_t opcode = (uint8_t)code.data[code.size > 1 && *code.data == REX_B];
        if (opcode >= PUSH_RAX && opcode <= PUSH_RDI) {
            depth += 8;
            code = text_after(code, *code.data == REX_B ? 2 : 1);
        } else if (take(&code, TEXT("\x48\x83\xec")) && code.size) { /* sub rsp, imm8 */
            depth += (uint8_t)*code.data;
            code = text_after(code, 1);
        } else if (take(&code, TEXT("\x48\x81\xec")) && code.size >= sizeof size) {
            memcpy(&size, code.data, sizeof size);
            depth += size;
            code = text_after(code, sizeof size);
        } else if (!take(&code, TEXT("\xc5\xf8\x77"))) { /* vzeroupper */
            break;
        }
    }
    /* mov rbp, rsp; lea rbp, [rsp + N]; or mov rax, [rbp], which takes over a running frame. */
    bool sets_frame = take(&code, TEXT("\x48\x8b\xec")) || take(&code, TEXT("\x48\x8d\x6c")) ||
                      take(&code, TEXT("\x48\x8d\xac")) || take(&code, TEXT("\x48\x8b\x45\x00"));
    return sets_frame ? HAS_FRAME : depth;
}

/* `start` is 0 for code that is not known. A stub is a jump through memory. */
static int64_t return_address_depth(struct target *target, uint64_t start, uint64_t pc)
{
    char prologue[PROLOGUE_MOST];
    uint8_t around[3] = {0};
    target_read(target, pc - 1, around, sizeof around);
    bool is_jump =
        around[1] == 0xe9 || around[1] == 0xff || (around[1] == 0x48 && around[2] == 0xff);
    if (around[1] == RETURN || (is_jump && around[0] == POP_RBP) ||
        (around[1] == 0xff && around[2] == 0x25 && !start))
        return 0;
    return start
               ? depth_after((struct text){prologue, target_read(target, start, prologue,
                                                                 MIN(pc - start, sizeof prologue))})
               : HAS_FRAME;
}

static bool follows_call(struct target *target, uint64_t address)
{
    uint8_t code[CODE_BEHIND];
    uint64_t callee;
    return target_read(target, address - sizeof code, code, sizeof code) == sizeof code &&
           code_ends_in_call(code, address, &callee);
}

bool managed_walk(struct methods *methods, struct target *target, struct snapshot_thread *thread)
{
    const struct registers *registers = &thread->generated;
    if (!(registers->known >> REGISTER_FP & 1))
        return true;
    uint64_t pc = registers->value[REGISTER_PC], sp = registers->value[REGISTER_SP];
    uint64_t link[] = {registers->value[REGISTER_FP], 0}; /* the next frame and a return address */
    struct snapshot_frame own = {.address = pc - !!thread->frames.items->image};
    enum code_kind kind = methods_describe(methods, target, own.address, &own);
    int64_t depth = return_address_depth(target, own.start, pc);
    if (depth != HAS_FRAME &&
        (thread->is_torn = !target_read(target, sp + (uint64_t)depth, &link[1], 8) ||
                           !follows_call(target, link[1])))
        return true;
    keep_foreign_frames(thread, NULL, "*/Microsoft.NETCore.App/*");
    if (kind == CODE_METHOD || (kind != CODE_STUB && depth == HAS_FRAME))
        *ARRAY_ADD(thread->frames) = own;
    bool is_known = kind != CODE_NEW;
    for (uint64_t frame = sp - 1; thread->frames.count < MOST_FRAMES;) {
        if (link[1] && is_managed(target, link[1] - 1))
            is_known &= methods_add_frame(methods, target, link[1] - 1, thread) != CODE_NEW;
        if (link[0] <= frame)
            break;
        frame = link[0];
        if (target_read(target, frame, link, sizeof link) != sizeof link)
            break;
    }
    return is_known;
}
