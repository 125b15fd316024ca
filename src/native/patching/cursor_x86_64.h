/* Going through a module's instructions. */
#pragma once

#include "native/patching/object.h"
#include "probes/abi/instruction_x86_64.h"

#include <string.h>

enum {
    /* Registers as instructions number them. */
    RAX = 0,
    RBX = 3,
    RSP = 4,
    RBP = 5,
    R12 = 12,

    LOAD_CODE = 0x8b,
    PUSH_CODE = 0x50,
    POP_CODE = 0x58,
};

struct cursor {
    uint64_t address, end;
    const uint8_t *code;
    struct instruction at;
};

static inline struct cursor cursor_over(const struct object *object, uint64_t start, uint64_t end)
{
    size_t room;
    const uint8_t *code = object_bytes(object, start, &room);
    return (struct cursor){start, start + MIN(end - start, room), code, {0}};
}

/* A byte that starts no instruction counts as a trap. */
static inline bool advance(struct cursor *cursor)
{
    if (cursor->address + cursor->at.size >= cursor->end)
        return false;
    cursor->address += cursor->at.size;
    cursor->code += cursor->at.size;
    if (!instruction_decode(cursor->code, cursor->end - cursor->address, &cursor->at))
        cursor->at = (struct instruction){.size = 1, .flow = FLOW_TRAP, .opcode = 0xf4};
    return true;
}

static inline uint64_t target_of(const struct cursor *cursor)
{
    return instruction_target(&cursor->at, cursor->code, cursor->address);
}

static inline bool is_opcode(const struct cursor *cursor, uint8_t opcode)
{
    return !cursor->at.map && cursor->at.opcode == opcode;
}

static inline bool is_direct_jump(const struct cursor *cursor)
{
    return cursor->at.flow >= FLOW_JUMP && cursor->at.flow <= FLOW_LOOP;
}

static inline bool is_indirect(const struct cursor *cursor)
{
    return cursor->at.flow == FLOW_INDIRECT_CALL || cursor->at.flow == FLOW_INDIRECT_JUMP;
}

/* What a ModRM byte names. */
struct operands {
    int reg, base; /* the second is -1 for memory with none */
    bool is_memory, has_index;
    int64_t offset;
};

static inline struct operands operands_of(const struct cursor *cursor)
{
    const uint8_t *modrm = cursor->code + cursor->at.modrm_at;
    int rex = cursor->at.rex, mode = *modrm >> 6, has_sib = mode != 3 && (*modrm & 7) == 4;
    int base = modrm[has_sib] & 7;
    int32_t wide = 0;
    if (mode == 2 || (!mode && base == 5))
        memcpy(&wide, modrm + 1 + has_sib, sizeof wide);
    return (struct operands){(*modrm >> 3 & 7) | (rex & 4) << 1,
                             !mode && base == 5 ? -1 : base | (rex & 1) << 3, mode != 3,
                             has_sib && ((modrm[1] >> 3 & 7) != 4 || rex & 2),
                             mode == 1 ? (int8_t)modrm[1 + has_sib] : wide};
}

/* The register of a push, a pop or a move of a constant; or -1. */
static inline int register_in_opcode(const struct cursor *cursor, uint8_t first_opcode)
{
    bool matches = !cursor->at.map && (cursor->at.opcode & 0xf8) == first_opcode;
    return matches ? (cursor->at.opcode & 7) | (cursor->at.rex & 1) << 3 : -1;
}
