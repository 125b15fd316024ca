/* The threads that the watcher has stopped, and what they wrote. */
#pragma once

#include "base/buffer.h"
#include "native/symbols.h"
#include "probes/abi/pool.h"

#include <sys/types.h>

/* system_calls_x86_64.c */

struct system_call {
    int64_t number, result;
    uint64_t arguments[6];
    bool is_starting;
};

bool system_call_get(pid_t tid, struct system_call *call);
/* Has the call that just failed made again, unless a handler runs first. */
void system_call_restart(pid_t tid);

struct place {
    uint64_t instruction, stack;
};

bool place_get(pid_t tid, struct place *place);
void place_set(pid_t tid, struct place place);

/* watched_exec.c */

/* The thread has just executed a program that can load the probe, and is stopped. */
void watched_give_probe(struct pool *pool, pid_t tid, const char *program);

/* watched.c */

struct watched *watched_new(struct pool *pool);
/* Gives the payload of a RAW_SEEN; see watched_whole_stack. */
typedef struct text stack_finder(void *context, pid_t tid, bool is_whole);
/* For a tracer that finds stacks itself. */
struct watched *watched_new_attached(struct pool *pool, stack_finder *stack_of, void *context);
/* The header of the thread's chunks. */
struct raw_chunk watched_identify(struct watched *watched, pid_t tid);
/* Takes a call that is starting or has returned, and records its output or its system event. */
void watched_take_call(struct watched *watched, pid_t tid, const struct system_call *call);
/* Whether a call that is starting is a plain write to the console or a log. */
bool watched_writes_output(struct watched *watched, pid_t tid, const struct system_call *call);
/* The thread has just executed a program, or is in one that was running already. */
void watched_begin_program(struct watched *watched, pid_t tid);
/* Gives the thread's process, which is part of the recording from now on. */
pid_t watched_process(struct watched *watched, pid_t tid);
/* Records a moment of a stopped thread, with its stack. Gives where its payload is, or NULL; and
 * the chunk that holds it, unless `chunk` is NULL. */
void *watched_add(struct watched *watched, pid_t tid, enum raw_record type, struct text payload,
                  struct raw_chunk **chunk);
/* The same with a stack that one of the next two gave. */
void watched_add_seen(struct watched *watched, pid_t tid, struct text stack, enum raw_record type,
                      struct text payload);
struct text watched_stack(struct watched *watched, pid_t tid);
/* With the C library's frames, and both ends of any depth. */
struct text watched_whole_stack(struct watched *watched, pid_t tid, bool is_bad_call);
/* Records the signal that a thread has stopped for, before it is delivered. */
void watched_take_signal(struct watched *watched, pid_t tid);
/* A look cannot stop a thread that is traced already, so it sends one a signal, which must be
 * dropped. If this is that, it waits until the look is over. */
bool watched_is_for_look(struct raw_control *control, pid_t tid, int number);
bool watched_knows(const struct watched *watched, pid_t tid);
/* The thread has ended, or is another program now. */
void watched_forget(struct watched *watched, pid_t tid);

/* Gives how many bytes could be read. */
size_t watched_read(pid_t tid, uint64_t address, void *to, size_t size);
enum {
    WATCHED_NAME_SIZE = 32
};

void watched_name(pid_t tid, char name[WATCHED_NAME_SIZE]);
/* The number after a label in one of the thread's files in /proc, or 0. */
uint64_t watched_field(pid_t tid, const char *file, const char *label, int base);

/* watched_stack.c */

struct watched_stack *watched_stack_new(struct pool *pool, struct symbols *symbols, pid_t pid);
void watched_stack_free(struct watched_stack *stack);
/* The payload of a RAW_SEEN for a stopped thread, valid until the next call. */
struct text watched_stack_of(struct watched_stack *stack, pid_t tid, bool is_whole);
