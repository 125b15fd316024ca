/* A `syscall` is a site if the instructions that lead to it, with no way in between them, give eax
 * a number that matters; and if those that follow can be moved to make room for a jump. Only the
 * functions that have its two bytes somewhere are decoded. */
#include "probes/abi/instruction_x86_64.h"
#include "probes/abi/system/calls.h"
#include "probes/system/sites.h"
#include "probes/unwind/frames.h"

enum {
    FUNCTION_MOST = 8192, /* bytes; the wrappers are short */
    WRAPPER_MOST = 96,
    REGISTERS = 16,
    RAX = 0,
    RCX = 1,
    RSP = 4,
    KEPT_BY_CALLS = 0xf028, /* rbx, rbp and r12 to r15 */
};

struct function {
    const uint8_t *start, *end;
    uint8_t entries[FUNCTION_MOST / 8]; /* a bit for each byte that a branch leads to */
    long registers[REGISTERS], pushed;
};

static bool decode(const struct function *function, const uint8_t *at, struct instruction *found)
{
    return at < function->end && instruction_decode(at, (size_t)(function->end - at), found);
}

static bool is_entry(const struct function *function, const uint8_t *at)
{
    size_t offset = (size_t)(at - function->start);
    return function->entries[offset / 8] >> offset % 8 & 1;
}

static const uint8_t *target_of(const struct instruction *instruction, const uint8_t *at)
{
    return (const uint8_t *)instruction_target(instruction, at, (uintptr_t)at);
}

/* The hook keeps the low 128 bits of the first 16 vector registers, and no more. */
static bool is_wide(const struct instruction *instruction, const uint8_t *at)
{
    return instruction->is_vector && (*at == 0xc5 ? at[1] & 4 : *at != 0xc4 || at[2] & 4);
}

static bool find_entries(struct function *function)
{
    struct instruction next;
    for (const uint8_t *at = function->start; at < function->end; at += next.size) {
        if (!decode(function, at, &next) || is_wide(&next, at))
            return false;
        if (next.flow != FLOW_JUMP && next.flow != FLOW_BRANCH && next.flow != FLOW_LOOP)
            continue;
        size_t offset = (size_t)(target_of(&next, at) - function->start);
        if (offset < FUNCTION_MOST)
            function->entries[offset / 8] |= (uint8_t)(1 << offset % 8);
    }
    return true;
}

static void forget(struct function *function, unsigned kept)
{
    for (int i = 0; i < REGISTERS; i++)
        if (!(kept >> i & 1))
            function->registers[i] = UNKNOWN;
    function->pushed = UNKNOWN;
}

static long immediate_of(const struct instruction *instruction, const uint8_t *at)
{
    int32_t value = at[instruction->size - 1]; /* its sign matters to no number */
    if (instruction->immediate_size == sizeof value)
        memcpy(&value, at + instruction->size - sizeof value, sizeof value);
    return instruction->immediate_size <= sizeof value ? value : UNKNOWN;
}

struct operands {
    int reg, other; /* the second is -1 for memory */
};

static struct operands operands_of(const struct instruction *instruction, const uint8_t *at)
{
    int modrm = at[instruction->modrm_at];
    return (struct operands){(modrm >> 3 & 7) | (instruction->rex & 4) << 1,
                             modrm >> 6 == 3 ? (modrm & 7) | (instruction->rex & 1) << 3 : -1};
}

static bool only_compares(const struct instruction *instruction, struct operands operands)
{
    int opcode = instruction->opcode, extension = operands.reg & 7;
    return !instruction->map && ((opcode >= 0x38 && opcode <= 0x3d) || opcode == 0x84 ||
                                 opcode == 0x85 || opcode == 0xa8 || opcode == 0xa9 ||
                                 (opcode >= 0x80 && opcode <= 0x83 && extension == 7) ||
                                 ((opcode == 0xf6 || opcode == 0xf7) && !extension));
}

/* Keeps track of the constants in registers. An instruction that is not known here is taken to
 * change any register that it names, or all of them if it names none. */
static void follow(struct function *function, const struct instruction *instruction,
                   const uint8_t *at)
{
    long *registers = function->registers;
    struct operands operands = operands_of(instruction, at);
    int opcode = instruction->map || instruction->is_vector ? UNKNOWN : instruction->opcode;
    int in_opcode = (opcode & 7) | (instruction->rex & 1) << 3;
    if (instruction->flow == FLOW_BRANCH || instruction->is_nop ||
        only_compares(instruction, operands) || (opcode & ~7) == 0x50)
        return;
    if (instruction->flow != FLOW_ONWARD) {
        forget(function, instruction->flow == FLOW_CALL ? KEPT_BY_CALLS : 0);
    } else if ((opcode & ~7) == 0xb8) {
        registers[in_opcode] = immediate_of(instruction, at);
    } else if (opcode == 0x68 || opcode == 0x6a) {
        function->pushed = immediate_of(instruction, at);
    } else if (opcode == 0x89 || opcode == 0xc7) {
        if (operands.other >= 0)
            registers[operands.other] =
                opcode == 0x89 ? registers[operands.reg] : immediate_of(instruction, at);
    } else if (!instruction->modrm_at) {
        forget(function, 0);
    } else {
        bool has_extension = opcode >= 0x80 && opcode <= 0x83;
        if (!has_extension)
            registers[operands.reg] = UNKNOWN;
        if (operands.other >= 0 && opcode != 0x63 && opcode != 0x8b)
            registers[operands.other] = UNKNOWN;
    }
}

/* An unwinder that finds a thread in the copy goes by rsp and rcx. */
static bool can_move(const struct instruction *instruction, const uint8_t *at)
{
    struct operands operands = operands_of(instruction, at);
    int written = instruction->opcode == 0x89 ? operands.other : operands.reg;
    return instruction->flow == FLOW_BRANCH || only_compares(instruction, operands) ||
           (!instruction->map && !instruction->is_vector &&
            (instruction->opcode == 0x89 || instruction->opcode == 0x8b) && written != RSP &&
            written != RCX);
}

/* 0 if there is none. */
static size_t room_at(const struct function *function, const uint8_t *place)
{
    struct instruction next;
    const uint8_t *at = place;
    for (; at < place + JUMP_SIZE; at += next.size)
        if (!decode(function, at, &next) || !can_move(&next, at) ||
            (at > place && is_entry(function, at)))
            return 0;
    return (size_t)(at - place);
}

static void add_site(struct raw_sites *sites, struct raw_site site)
{
    if (sites->count < RAW_SITES_MOST)
        sites->list[sites->count++] = site;
}

static void find_in(struct function *function, const uint8_t *origin, const uint8_t *shared,
                    struct raw_sites *sites)
{
    struct instruction next;
    forget(function, 0);
    for (const uint8_t *at = function->start; decode(function, at, &next); at += next.size) {
        if (is_entry(function, at))
            forget(function, 0);
        long number = function->registers[RAX];
        size_t room = next.flow == FLOW_SYSCALL && system_call_matters(number)
                          ? room_at(function, at + next.size)
                          : 0;
        if (room)
            add_site(sites, (struct raw_site){(uint32_t)(at + next.size - origin), (uint16_t)number,
                                              (uint8_t)room, false});
        else if (next.flow == FLOW_CALL && next.size == JUMP_SIZE &&
                 target_of(&next, at) == shared && system_call_matters(function->pushed))
            add_site(sites, (struct raw_site){(uint32_t)(at - origin), .is_call = true});
        follow(function, &next, at);
    }
}

static bool is_candidate(const uint8_t *at, const uint8_t *shared)
{
    int32_t distance;
    if (at[0] == 0x0f && at[1] == 0x05)
        return true;
    if (!shared || at[0] != 0xe8)
        return false;
    memcpy(&distance, at + 1, sizeof distance);
    return (intptr_t)at + JUMP_SIZE + distance == (intptr_t)shared;
}

void sites_find(struct code_range code, const uint8_t *shared, struct raw_sites *sites)
{
    const struct module *module = module_of_code((uintptr_t)code.low);
    struct frame_entry entry;
    sites->count = 0;
    for (const uint8_t *at = code.low; module && at < code.high - JUMP_SIZE; at++) {
        if (!shared && !(at = memchr(at + 1, 0x05, (size_t)(code.high - at - 1))))
            break;
        if (!is_candidate(at - !shared, shared) || !frames_find(module, (uintptr_t)at, &entry))
            continue;
        struct function function = {.start = (const uint8_t *)entry.start,
                                    .end = (const uint8_t *)entry.end};
        if (entry.end - entry.start < FUNCTION_MOST && find_entries(&function))
            find_in(&function, code.low, shared, sites);
        at = function.end - 1;
    }
}

/* Its seventh argument is the number. */
const uint8_t *sites_shared_function(const uint8_t *wait4)
{
    struct function function = {wait4, .end = wait4 + WRAPPER_MOST, .pushed = UNKNOWN};
    struct instruction next;
    for (const uint8_t *at = wait4; wait4 && decode(&function, at, &next); at += next.size) {
        if (next.flow != FLOW_ONWARD)
            return next.flow == FLOW_CALL && function.pushed == SYS_wait4 ? target_of(&next, at)
                                                                          : NULL;
        follow(&function, &next, at);
    }
    return NULL;
}
