#include "probes/abi/instruction_x86_64.h"

#include <string.h>

/* What follows each opcode, sixteen to a row:
 *   .  nothing             m  ModRM                  x  is not an opcode    p  is a prefix
 *   b  a byte              B  ModRM and a byte       j  a distance of one byte
 *   z  2 or 4 bytes        Z  ModRM and 2 or 4       J  a distance of four
 *   v  2, 4 or 8 bytes     w  2 bytes                e  3 bytes             a  an address
 *   r  ModRM that names registers, whatever its mode L  ModRM and 4 bytes   W  ModRM and 2 bytes */
static const char forms[2][257] = {
    "mmmmbzxxmmmmbzxx"
    "mmmmbzxxmmmmbzxx"
    "mmmmbzpxmmmmbzpx"
    "mmmmbzpxmmmmbzpx"
    "pppppppppppppppp"
    "................"
    "xxxmppppzZbB...."
    "jjjjjjjjjjjjjjjj"
    "BZxBmmmmmmmmmmmm"
    "..........x....."
    "aaaa....bz......"
    "bbbbbbbbvvvvvvvv"
    "BBw.xxBZe.w..bx."
    "mmmmxxx.mmmmmmmm"
    "jjjjbbbbJJxj...."
    "p.pp..mm......mm",

    "mmmmx.....x.xm.B"
    "mmmmmmmmmmmmmmmm"
    "rrrrxxxxmmmmmmmm"
    "......x.xxxxxxxx"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm"
    "BBBBmmm.mmxxmmmm"
    "JJJJJJJJJJJJJJJJ"
    "mmmmmmmmmmmmmmmm"
    "...mBmmm...mBmmm"
    "mmmmmmmmmmBmmmmm"
    "mmBmBBBm........"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm",
};

enum {
    REX_B = 1,
    REX_W = 8,
    CALL_CODE = 0xe8,
    JUMP_CODE = 0xe9,
};

struct decoding {
    /* The longest run of prefixes can be followed by all else, and reading needs no checks. */
    uint8_t bytes[2 * INSTRUCTION_MOST + 2];
    size_t at;
    bool is_short, has_short_address;
    uint8_t repeat;
    struct instruction *found;
};

static void read_prefixes(struct decoding *decoding)
{
    for (; decoding->at < INSTRUCTION_MOST && forms[0][decoding->bytes[decoding->at]] == 'p';
         decoding->at++) {
        uint8_t prefix = decoding->bytes[decoding->at];
        decoding->found->rex = (prefix & 0xf0) == 0x40 ? prefix : 0;
        decoding->is_short |= prefix == 0x66;
        decoding->has_short_address |= prefix == 0x67;
        if (prefix == 0xf2 || prefix == 0xf3)
            decoding->repeat = prefix;
    }
}

/* The size of the VEX, XOP or EVEX prefix that starts here, if one does. */
static size_t vector_prefix(const uint8_t *code, uint8_t *map)
{
    if (code[0] == 0xc5)
        *map = 1;
    else if (code[0] == 0xc4 || (code[0] == 0x8f && (code[1] & 0x1f) >= 8))
        *map = code[1] & 0x1f;
    else if (code[0] == 0x62)
        *map = code[1] & 7;
    else
        return 0;
    return code[0] == 0xc5 ? 2 : code[0] == 0x62 ? 4 : 3;
}

static int vector_form(uint8_t map, uint8_t opcode)
{
    if (map == 1)
        return opcode == 0x77 ? '.' : forms[1][opcode] == 'B' ? 'B' : 'm';
    /* Map 4 is APX's, whose forms are not known here. */
    return map <= 10 ? "xxmBxmmxBmL"[map] : 'x';
}

/* Gives the opcode's form. */
static int read_opcode(struct decoding *decoding)
{
    struct instruction *found = decoding->found;
    const uint8_t *code = decoding->bytes + decoding->at;
    size_t escape = vector_prefix(code, &found->map);
    found->is_vector = escape;
    if (!escape && code[0] == 0x0f) {
        found->map = code[1] == 0x38 ? 2 : code[1] == 0x3a ? 3 : 1;
        escape = found->map == 1 ? 1 : 2;
    }
    found->opcode = code[escape];
    decoding->at += escape + 1;
    if (found->is_vector || found->map > 1)
        return vector_form(found->map, found->opcode);
    bool is_test = !(code[escape + 1] & 0x30);
    if (!found->map && (found->opcode & 0xfe) == 0xf6 && is_test)
        return found->opcode & 1 ? 'Z' : 'B';
    if (found->map && found->opcode == 0x78 && (decoding->is_short || decoding->repeat))
        return 'W';
    return forms[found->map][found->opcode];
}

static void read_modrm(struct decoding *decoding, bool names_registers)
{
    decoding->found->modrm_at = (uint8_t)decoding->at;
    uint8_t modrm = decoding->bytes[decoding->at++], mode = modrm >> 6, base = modrm & 7;
    if (mode == 3 || names_registers)
        return;
    if (base == 4) {
        base = decoding->bytes[decoding->at++] & 7;
    } else if (!mode && base == 5) {
        decoding->found->distance_at = (uint8_t)decoding->at;
        decoding->found->distance_size = 4;
    }
    decoding->at += mode == 1 ? 1 : mode == 2 || base == 5 ? 4 : 0;
}

static uint8_t immediate_size(const struct decoding *decoding, int form)
{
    bool is_wide = decoding->found->rex & REX_W;
    uint8_t operand = decoding->is_short && !is_wide ? 2 : 4;
    switch (form) {
    case 'b':
    case 'B':
    case 'j':
        return 1;
    case 'w':
    case 'W':
        return 2;
    case 'e':
        return 3;
    case 'J':
    case 'L':
        return 4;
    case 'z':
    case 'Z':
        return operand;
    case 'v':
        return is_wide ? 8 : operand;
    case 'a':
        return decoding->has_short_address ? 4 : 8;
    default:
        return 0;
    }
}

static enum flow one_byte_flow(uint8_t opcode, uint8_t modrm)
{
    unsigned extension = modrm >> 3 & 7;
    if ((opcode & 0xf0) == 0x70)
        return FLOW_BRANCH;
    if ((opcode & 0xfc) == 0xe0 || (opcode == 0xc7 && modrm == 0xf8))
        return FLOW_LOOP;
    if (opcode == JUMP_CODE || opcode == 0xeb)
        return FLOW_JUMP;
    if (opcode == CALL_CODE)
        return FLOW_CALL;
    if (opcode == 0xff && extension >= 2 && extension <= 5)
        return extension < 4 ? FLOW_INDIRECT_CALL : FLOW_INDIRECT_JUMP;
    if ((opcode & 0xf6) == 0xc2 || opcode == 0xcf)
        return FLOW_RETURN;
    return opcode == 0xcc || opcode == 0xf4 ? FLOW_TRAP : FLOW_ONWARD;
}

static enum flow two_byte_flow(uint8_t opcode)
{
    if ((opcode & 0xf0) == 0x80)
        return FLOW_BRANCH;
    if (opcode == 0x0b || opcode == 0xb9 || opcode == 0xff)
        return FLOW_TRAP;
    return opcode == 0x05 ? FLOW_SYSCALL : FLOW_ONWARD;
}

static void classify(const struct decoding *decoding)
{
    struct instruction *found = decoding->found;
    if (found->is_vector || found->map > 1)
        return;
    found->flow = found->map ? two_byte_flow(found->opcode)
                             : one_byte_flow(found->opcode, decoding->bytes[found->modrm_at]);
    found->is_nop = found->map
                        ? found->opcode == 0x1f
                        : found->opcode == 0x90 && !(found->rex & REX_B) && !decoding->repeat;
    if (found->flow >= FLOW_JUMP && found->flow <= FLOW_CALL) {
        found->distance_size = found->immediate_size;
        found->distance_at = found->size - found->distance_size;
        found->immediate_size = 0;
    }
}

bool instruction_decode(const uint8_t *code, size_t room, struct instruction *instruction)
{
    struct decoding decoding = {.found = instruction};
    *instruction = (struct instruction){0};
    if (room >= INSTRUCTION_MOST)
        memcpy(decoding.bytes, code, room = INSTRUCTION_MOST);
    else
        for (size_t i = 0; i < room; i++)
            decoding.bytes[i] = code[i];
    read_prefixes(&decoding);
    int form = read_opcode(&decoding);
    if (form == 'm' || form == 'r' || (form >= 'A' && form <= 'Z' && form != 'J'))
        read_modrm(&decoding, form == 'r');
    instruction->immediate_size = immediate_size(&decoding, form);
    instruction->size = (uint8_t)(decoding.at + instruction->immediate_size);
    if (form == 'x' || form == 'p' || instruction->size > room)
        return false;
    classify(&decoding);
    return true;
}

uint64_t instruction_target(const struct instruction *instruction, const uint8_t *code,
                            uint64_t address)
{
    const uint8_t *at = code + instruction->distance_at;
    uint64_t distance = 0, sign = 0;
    for (size_t i = 0; i < instruction->distance_size; i++) {
        distance |= (uint64_t)at[i] << 8 * i;
        sign = UINT64_C(0x80) << 8 * i;
    }
    return address + instruction->size + ((distance ^ sign) - sign);
}

static bool put_distance(uint8_t *at, uint64_t end, uint64_t target)
{
    int32_t distance = (int32_t)(target - end);
    memcpy(at, &distance, sizeof distance);
    return end + (uint64_t)(int64_t)distance == target;
}

bool instruction_jump(uint8_t *code, uint64_t from, uint64_t to)
{
    code[0] = JUMP_CODE;
    return put_distance(code + 1, from + JUMP_SIZE, to);
}

bool instruction_call(uint8_t *code, uint64_t from, uint64_t to)
{
    code[0] = CALL_CODE;
    return put_distance(code + 1, from + JUMP_SIZE, to);
}

bool instruction_jump_through(uint8_t *code, uint64_t from, uint64_t slot)
{
    code[0] = 0xff;
    code[1] = 0x25;
    return put_distance(code + 2, from + 1 + JUMP_SIZE, slot);
}

static size_t copy(const struct instruction *instruction, const uint8_t *code, uint64_t from,
                   uint8_t *moved, uint64_t to)
{
    memcpy(moved, code, instruction->size);
    bool reaches = !instruction->distance_size ||
                   put_distance(moved + instruction->distance_at, to + instruction->size,
                                instruction_target(instruction, code, from));
    return reaches ? instruction->size : 0;
}

/* Not a far call, nor one through the stack, which the push would shift. */
static bool can_become_jump(const struct instruction *instruction, const uint8_t *code)
{
    const uint8_t *modrm = code + instruction->modrm_at;
    uint8_t base = *modrm < 0xc0 && (*modrm & 7) == 4 ? modrm[1] & 7 : *modrm & 7;
    return !(*modrm & 8) && (base != 4 || instruction->rex & REX_B);
}

/* push address(%rip); jmp callee; address: .quad */
static size_t move_call(const struct instruction *instruction, const uint8_t *code, uint64_t from,
                        uint8_t *moved, uint64_t to)
{
    uint8_t push[MOVED_CALL_JUMP] = {0xff, 0x35, 0, 0, 0, 0}, *jump = moved + sizeof push;
    size_t size = 0;
    if (instruction->flow == FLOW_CALL) {
        if (instruction_jump(jump, to + sizeof push, instruction_target(instruction, code, from)))
            size = JUMP_SIZE;
    } else if (can_become_jump(instruction, code)) {
        size = copy(instruction, code, from, jump, to + sizeof push);
        jump[instruction->modrm_at] ^= 0x30;
    }
    uint64_t after = from + instruction->size;
    push[2] = (uint8_t)size;
    memcpy(moved, push, sizeof push);
    memcpy(jump + size, &after, sizeof after);
    return size ? sizeof push + size + sizeof after : 0;
}

size_t instruction_move(const struct instruction *instruction, const uint8_t *code, uint64_t from,
                        uint8_t moved[INSTRUCTION_MOVED_MOST], uint64_t to)
{
    uint64_t target = instruction_target(instruction, code, from);
    switch (instruction->flow) {
    case FLOW_LOOP:
        return 0;
    case FLOW_JUMP:
        return instruction_jump(moved, to, target) ? JUMP_SIZE : 0;
    case FLOW_BRANCH:
        moved[0] = 0x0f;
        moved[1] = 0x80 | (instruction->opcode & 0xf);
        return put_distance(moved + 2, to + 1 + JUMP_SIZE, target) ? 1 + JUMP_SIZE : 0;
    case FLOW_CALL:
    case FLOW_INDIRECT_CALL:
        return move_call(instruction, code, from, moved, to);
    default:
        return copy(instruction, code, from, moved, to);
    }
}
