/* What attaching needs to know of the processor. */
#pragma once

#include "native/watched.h"

/* DWARF's numbers. */
enum {
    REGISTER_RESULT = 0,
    REGISTER_FP = 6,
    REGISTER_SP = 7,
    REGISTER_PC = 16,
    REGISTER_COUNT
};

struct registers {
    uint64_t value[REGISTER_COUNT];
    uint32_t known;  /* a bit for each */
    int64_t call;    /* the number of the system call that it stopped in or just after, or -1 */
    bool is_foreign; /* it runs 32-bit code */
};

/* These two are for a thread that we have stopped. */
bool registers_get(pid_t tid, struct registers *registers);
void registers_set(pid_t tid, const struct registers *registers);

/* What is known of a thread in a call, or with the number -1 in none. */
struct registers registers_in_call(const struct system_call *call, uint64_t stack, uint64_t code);
struct target;
/* Those that a signal interrupted, from the address of its handler's context. */
bool registers_at_signal(const struct target *target, uint64_t context,
                         struct registers *registers);

struct system_call registers_call(const struct registers *registers);
/* Readies a thread that has just made a system call to make this one from the same place. */
void registers_call_again(struct registers *registers, const struct system_call *call);

enum {
    CODE_BEHIND = 32, /* so many bytes, up to a return address or the end of a system call */
    PROLOGUE_MOST = 128
};

bool code_ends_in_system_call(const uint8_t code[CODE_BEHIND]);
/* Whether it loads this number, as it would for a system call. */
bool code_loads_number(const uint8_t code[CODE_BEHIND], int64_t number);
/* `callee` becomes 0 if the call is indirect. */
bool code_ends_in_call(const uint8_t code[CODE_BEHIND], uint64_t end, uint64_t *callee);
/* How far a function's prologue moves the stack pointer below its frame pointer, or -1. */
int64_t code_frame_size(const uint8_t code[PROLOGUE_MOST]);
