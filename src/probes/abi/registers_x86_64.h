#pragma once

#include <stdint.h>

/* Registers that carry the two halves of a value lie side by side. */
struct saved_registers {
    uint64_t arguments[6]; /* rdi, rsi, rdx, rcx, r8, r9 */
    uint64_t results[2];   /* rax, rdx */
    uint8_t vectors[16][16];
};
