#include "attach/machine.h"

#ifdef __x86_64__

#include "attach/blocking.h"
#include "attach/target.h"
#include "probes/abi/instruction_x86_64.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/reg.h>
#include <sys/user.h>
#include <ucontext.h>

enum {
    CODE_SEGMENT_64 = 0x33,
    SYSTEM_CALL_SIZE = 2,
    SYSTEM_CALLS = 512,
    SAVED_WORDS = sizeof(struct user_regs_struct) / sizeof(uint64_t)
};

static const uint8_t saved_at[REGISTER_COUNT] = {RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8,
                                                 R9,  R10, R11, R12, R13, R14, R15, RIP};
static const uint8_t argument_registers[] = {5, 4, 1, 10, 8, 9};

bool registers_get(pid_t tid, struct registers *registers)
{
    uint64_t saved[SAVED_WORDS];
    if (ptrace(PTRACE_GETREGS, tid, NULL, saved))
        return false;
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        registers->value[i] = saved[saved_at[i]];
    registers->known = (1U << REGISTER_COUNT) - 1;
    registers->call = (int64_t)saved[ORIG_RAX];
    registers->is_foreign = saved[CS] != CODE_SEGMENT_64;
    return true;
}

void registers_set(pid_t tid, const struct registers *registers)
{
    uint64_t saved[SAVED_WORDS];
    if (ptrace(PTRACE_GETREGS, tid, NULL, saved))
        return;
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        saved[saved_at[i]] = registers->value[i];
    ptrace(PTRACE_SETREGS, tid, NULL, saved);
}

struct registers registers_in_call(const struct system_call *call, uint64_t stack, uint64_t code)
{
    struct registers registers = {.value = {[REGISTER_SP] = stack, [REGISTER_PC] = code},
                                  .known = 1U << REGISTER_SP | 1U << REGISTER_PC,
                                  .call = call->number};
    for (size_t i = 0; call->number >= 0 && i < COUNT_OF(argument_registers); i++) {
        registers.value[argument_registers[i]] = call->arguments[i];
        registers.known |= 1U << argument_registers[i];
    }
    return registers;
}

/* A system call leaves its own end in rcx. The kernel steps back over one that it will make again,
 * and puts its number back; the number of one that failed is found in the code before it. */
static void find_interrupted_call(const struct target *target, uint64_t end,
                                  struct registers *registers)
{
    uint8_t code[CODE_BEHIND];
    uint64_t *at = &registers->value[REGISTER_PC], result = registers->value[REGISTER_RESULT];
    if (target_read(target, end - sizeof code, code, sizeof code) != sizeof code ||
        !code_ends_in_system_call(code))
        return;
    if (*at + SYSTEM_CALL_SIZE == end) {
        registers->call = (int64_t)result;
        *at = end;
    }
    for (int number = 0; *at == end && result == (uint64_t)-EINTR && number < SYSTEM_CALLS;
         number++)
        if (blocking_call(number) && code_loads_number(code, number))
            registers->call = number;
}

bool registers_at_signal(const struct target *target, uint64_t context, struct registers *registers)
{
    static const uint8_t kept_at[REGISTER_COUNT] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    gregset_t kept;
    if (!context || target_read(target, context + offsetof(ucontext_t, uc_mcontext.gregs), kept,
                                sizeof kept) != sizeof kept)
        return false;
    *registers = (struct registers){.known = (1U << REGISTER_COUNT) - 1, .call = -1};
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        registers->value[i] = (uint64_t)kept[kept_at[i]];
    find_interrupted_call(target, (uint64_t)kept[REG_RCX], registers);
    return true;
}

struct system_call registers_call(const struct registers *registers)
{
    struct system_call call = {.number = registers->call,
                               .result = (int64_t)registers->value[REGISTER_RESULT]};
    for (size_t i = 0; i < COUNT_OF(argument_registers); i++)
        call.arguments[i] = registers->value[argument_registers[i]];
    return call;
}

void registers_call_again(struct registers *registers, const struct system_call *call)
{
    for (size_t i = 0; i < COUNT_OF(argument_registers); i++)
        registers->value[argument_registers[i]] = call->arguments[i];
    registers->value[REGISTER_RESULT] = (uint64_t)call->number;
    registers->value[REGISTER_PC] -= SYSTEM_CALL_SIZE;
}

bool code_ends_in_system_call(const uint8_t code[CODE_BEHIND])
{
    return !memcmp(code + CODE_BEHIND - SYSTEM_CALL_SIZE, "\x0f\x05", SYSTEM_CALL_SIZE);
}

bool code_loads_number(const uint8_t code[CODE_BEHIND], int64_t number)
{
    uint8_t move[] = {0xb8, (uint8_t)number, (uint8_t)(number >> 8), 0, 0};
    if (!number) /* xor %eax, %eax */
        return !memcmp(code + CODE_BEHIND - 2 - SYSTEM_CALL_SIZE, "\x31\xc0", 2);
    return memmem(code, CODE_BEHIND, move, sizeof move);
}

bool code_ends_in_call(const uint8_t code[CODE_BEHIND], uint64_t end, uint64_t *callee)
{
    static const uint8_t sizes[] = {JUMP_SIZE, 2, 3, 4, 6, 7};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        struct instruction last;
        const uint8_t *start = code + CODE_BEHIND - sizes[i];
        if (instruction_decode(start, sizes[i], &last) && last.size == sizes[i] &&
            (last.flow == FLOW_CALL || last.flow == FLOW_INDIRECT_CALL)) {
            *callee =
                last.flow == FLOW_CALL ? instruction_target(&last, start, end - last.size) : 0;
            return true;
        }
    }
    return false;
}

/* Pushes, and constants added to rsp or taken from it. */
static int64_t room_taken(const struct instruction *instruction, const uint8_t *code)
{
    if (!instruction->map && !instruction->is_vector && (instruction->opcode & 0xf8) == 0x50)
        return sizeof(uint64_t);
    if (code[0] != 0x48 || (code[1] & 0xfd) != 0x81 || (code[2] != 0xec && code[2] != 0xc4))
        return 0;
    int32_t amount = code[3] - (code[3] & 0x80) * 2;
    if (instruction->immediate_size == sizeof amount)
        memcpy(&amount, code + 3, sizeof amount);
    return code[2] == 0xec ? amount : -(int64_t)amount;
}

int64_t code_frame_size(const uint8_t code[PROLOGUE_MOST])
{
    int64_t size = -1;
    struct instruction next;
    for (size_t at = 0; instruction_decode(code + at, PROLOGUE_MOST - at, &next); at += next.size) {
        if (size >= 0 && next.flow != FLOW_ONWARD)
            break;
        if (size >= 0)
            size += room_taken(&next, code + at);
        else if (next.size == 3 && !memcmp(code + at, "\x48\x89\xe5", 3))
            size = 0;
    }
    return size;
}

#else

bool registers_get(pid_t tid, struct registers *registers)
{
    (void)tid, (void)registers;
    return false;
}

void registers_set(pid_t tid, const struct registers *registers)
{
    (void)tid, (void)registers;
}

struct registers registers_in_call(const struct system_call *call, uint64_t stack, uint64_t code)
{
    (void)stack, (void)code;
    return (struct registers){.call = call->number};
}

bool registers_at_signal(const struct target *target, uint64_t context, struct registers *registers)
{
    (void)target, (void)context, (void)registers;
    return false;
}

struct system_call registers_call(const struct registers *registers)
{
    return (struct system_call){.number = registers->call};
}

void registers_call_again(struct registers *registers, const struct system_call *call)
{
    (void)registers, (void)call;
}

bool code_ends_in_system_call(const uint8_t code[CODE_BEHIND])
{
    (void)code;
    return false;
}

bool code_loads_number(const uint8_t code[CODE_BEHIND], int64_t number)
{
    (void)code, (void)number;
    return false;
}

bool code_ends_in_call(const uint8_t code[CODE_BEHIND], uint64_t end, uint64_t *callee)
{
    (void)code, (void)end;
    *callee = 0;
    return false;
}

int64_t code_frame_size(const uint8_t code[PROLOGUE_MOST])
{
    (void)code;
    return -1;
}

#endif
