/* The kernel is given one of the probe's entries in place of each handler of the program's, and in
 * place of each default action that ends the process. An entry records the signal. It then jumps to
 * the handler, leaving no frame of its own, or has the signal come again with its default action.
 *
 * Each entry stands for one action for ever. So the kernel holds all the state: nothing here need
 * follow a vfork or a race, and an entry that the program comes by works as its action would. */
#pragma once

#include "probes/abi/signals.h"
#include "probes/core/internal.h"
#include "probes/signals/signals.h"
#include "probes/unwind/machine.h"

#define SIGNAL_ENTRIES 256
#define SIGNAL_ENTRY_SIZE 16

/* A signal, and where it found its thread. */
struct arrival {
    struct signal_facts facts;
    struct position position;
    bool was_handled; /* and the handler may still be running */
};

/* actions.c */

struct entry_action {
    struct kernel_action own; /* the program's */
    bool is_final;            /* a sanitizer's handler, which ends the process unseen */
    atomic_bool is_ready;
};

extern __attribute__((visibility("hidden"))) struct entry_action entry_actions[SIGNAL_ENTRIES];

void actions_start(void);
bool action_is_default(int number);
/* The kernel has just reset a handler that was to run once. */
void action_was_reset(int number, const struct kernel_action *own);
/* Hands a default action back to the kernel. */
void action_release(int number);
bool actions_take_call(const kernel_request request, long *result);

/* stacks.c */

void stacks_start(void);
/* 0 if the kernel put the frame of a handler where it would have
 * without the probe, or else the top of the alternate stack that it was put on. */
uintptr_t stack_misplaced_top(const struct kernel_action *own, const ucontext_t *context);
bool stacks_take_call(const kernel_request request, long *result);

/* delivery.c */

void signals_start(void);

struct onward {
    signal_handler *handler;
    intptr_t shift; /* by which the signal's frame has moved */
};

/* `context` is NULL if the entry was called as a function. */
struct onward signal_arrives(int number, siginfo_t *information, ucontext_t *context,
                             uint32_t entry);

/* deaths.c */

/* The signal will end the process. Returns once that may happen. */
void death_comes(const struct arrival *arrival);
/* The same for a crash that the process is yet to report. */
void death_record(const struct arrival *arrival);
/* A crash signal is about to go to a handler. */
void death_may_follow(const struct arrival *arrival);

/* events.c */

void event_handled(const struct arrival *arrival);
void event_fatal(const struct arrival *arrival);

/* looks.c */

void looks_start(void);
void look_before(const struct arrival *arrival, const ucontext_t *context, bool is_fatal);

/* frames_x86_64.c */

extern __attribute__((visibility("hidden"))) const char signal_entries[];

struct arrival arrival_of(const siginfo_t *information, const ucontext_t *context);
/* Given the stack pointer with which a handler returns. */
struct arrival arrival_in_frame(uintptr_t context);
/* Whether the interrupted instruction raises the signal anew when it is run again. */
bool frame_faults_again(const siginfo_t *information, const ucontext_t *context);
/* Copies the frame, which ends at `top`, to the stack that was interrupted. Gives by how much it
 * moved, or 0 if there is no room. */
intptr_t frame_move(ucontext_t *context, uintptr_t top);
