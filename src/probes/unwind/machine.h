/* What unwinding and sampling need of a processor. */
#pragma once

#include "probes/unwind/frames.h"

struct position {
    uintptr_t code, stack, frame;
    bool is_exact; /* `code` is the next instruction to run, not a return address */
};

/* How to find the caller from one instruction. All zero guesses from the frame pointer. */
struct caller_rule {
    uint8_t base, frame;
    uint8_t return_gap; /* above the return address, as where a red zone was stepped over */
    int32_t base_offset, frame_offset;
};

enum step_result {
    STEP_FOUND,
    STEP_OUTERMOST,
    STEP_LOST
};

struct caller_rule machine_rule(const struct module *module, const struct frame_entry *entry,
                                uintptr_t address);
/* Whether the return address is on top of the stack, as it is when a function starts. */
bool machine_is_start(const struct caller_rule *rule);
bool machine_is_signal_frame(const struct caller_rule *rule);
enum step_result machine_step(const struct caller_rule *rule, struct position *position);

/* Where the caller is. */
struct position machine_here(void);
/* Where a signal came, given its handler's third argument. */
struct position machine_interrupted(const void *context);

typedef void signal_handler(int number, siginfo_t *information, void *context);

/* sigaction as the kernel has it, which also reaches the signals that glibc keeps to itself. */
struct kernel_action {
    signal_handler *handler; /* NULL for the default */
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

bool machine_sigaction(int number, const struct kernel_action *action, struct kernel_action *old);
/* For a handler of the probe's own, which runs with all signals blocked. */
struct kernel_action machine_action(signal_handler *handler);
