/* As much of an x86-64 instruction as it takes to move it. Probes and the recorder share this. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    INSTRUCTION_MOST = 15,
    INSTRUCTION_MOVED_MOST = 32,
    MOVED_CALL_JUMP = 6, /* how far into a moved call its jump is */
    JUMP_SIZE = 5,       /* of a jump or call that reaches 2 GB */
};

enum flow {
    FLOW_ONWARD,
    FLOW_JUMP,
    FLOW_BRANCH, /* a conditional jump */
    FLOW_LOOP,   /* loop, jrcxz and xbegin, which cannot be moved */
    FLOW_CALL,
    FLOW_INDIRECT_JUMP,
    FLOW_INDIRECT_CALL,
    FLOW_RETURN,
    FLOW_TRAP, /* int3, ud2, hlt */
    FLOW_SYSCALL,
};

struct instruction {
    uint8_t size;
    uint8_t flow;
    uint8_t map, opcode; /* map 0 has the one-byte opcodes, and 1 those after 0f */
    uint8_t rex;         /* or 0 */
    uint8_t modrm_at;    /* or 0 */
    /* A branch's distance, or an operand's from rip; both count from the end. 0 without one. */
    uint8_t distance_at, distance_size;
    uint8_t immediate_size; /* these are the last bytes */
    bool is_vector;         /* VEX, EVEX or XOP, whose maps are their own */
    bool is_nop;
};

/* False if the bytes are no instruction, or one that is longer than `room`. */
bool instruction_decode(const uint8_t *code, size_t room, struct instruction *instruction);

/* Where the distance of the instruction at `address` leads. */
uint64_t instruction_target(const struct instruction *instruction, const uint8_t *code,
                            uint64_t address);

/* Writes code for address `to` that does what the instruction does at `from`. A call returns to
 * just after `from`, so no unwinder meets the copy. Gives its size, or 0 if there can be none. */
size_t instruction_move(const struct instruction *instruction, const uint8_t *code, uint64_t from,
                        uint8_t moved[INSTRUCTION_MOVED_MOST], uint64_t to);

/* Each writes JUMP_SIZE bytes for address `from`. False if `to` is out of reach. */
bool instruction_jump(uint8_t *code, uint64_t from, uint64_t to);
bool instruction_call(uint8_t *code, uint64_t from, uint64_t to);
/* A byte more, to jump to the address that is kept at `slot`. */
bool instruction_jump_through(uint8_t *code, uint64_t from, uint64_t slot);
