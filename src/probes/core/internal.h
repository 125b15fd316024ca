/* What the files of the core, and those that capture the console and native values, share. Other
 * runtimes need none of it. */
#pragma once

#include "probes/abi/pool.h"
#include "probes/core/probe.h"

/* process.c */

extern __attribute__((visibility("hidden"))) struct pool probe_pool;

/* Gives the process a number of its own. */
void process_announce(void);
/* Whether this is a child of vfork, in its parent's memory. */
bool process_is_borrowed(void);

/* fork.c */

void forks_start(void);
/* Takes a process that was forked behind the C library's back for a new one. False for a task that
 * shares its thread-local storage with another, and so can have no state of its own. */
bool forks_check(void);
/* After a system call that the program made by syscall(3). */
void forks_saw_call(const kernel_request request, long result);

/* exec.c */

/* True, with its result, if the program's system call executes another and has been made. */
bool exec_take_call(const kernel_request request, long *result);

/* imports.c */

/* Binds the probe's own calls to the C library. Call it before it makes many. */
void imports_bind(void);

/* memory.c */

void probe_set_memory_aside(void);

/* sandbox.c */

/* True, with its result, if the program's system call restricts it and has been made. */
bool sandbox_take_call(const kernel_request request, long *result);
/* The process's filters, as a number for a child to inherit; 0 for none. */
uint32_t sandbox_filters(void);
void sandbox_inherit(uint32_t filters);

/* log.c */

/* A new, zeroed and pinned chunk, or NULL. */
struct raw_chunk *chunk_take(const struct probe_thread *thread, enum raw_chunk_kind kind,
                             uint32_t index);
/* Drops its thread's pin. */
void chunk_finish(struct raw_chunk *chunk);

static inline void chunk_release(struct raw_chunk *chunk)
{
    chunk->pins--;
}

void log_close(struct probe_thread *thread);
/* Moves the thread's time on. */
void log_time(struct probe_thread *thread, uint64_t now);

/* thread.c */

struct probe_thread *thread_new(void);
void thread_free(struct probe_thread *thread);
void threads_start(void);
void threads_forked(void);
/* The process may be about to end, so its open calls are known to have lasted until now. */
void thread_mark_time(void);
/* Passes on the name that the system has for the calling thread, unless a runtime named it. */
void thread_find_name(struct probe_thread *thread);

/* jumps.c */

/* The thread will never return to the hook that it is in. The calls whose place is below `place`
 * end too, unless that is 0. */
void thread_recover(struct probe_thread *thread, uintptr_t place);

/* calls.c */

void calls_catch_up(struct probe_thread *thread);
/* Ends the pause that --start-at began. */
void calls_start_recording(void);

/* totals.c */

void totals_enter(struct probe_thread *thread, struct probe_frame *frame, uint64_t now);
void totals_leave(struct probe_thread *thread, struct probe_frame *frame, uint64_t now);
void totals_close(struct probe_thread *thread);
/* A clock that stands still in a pause. */
uint64_t totals_clock(const struct probe_thread *thread, uint64_t now);

/* tallies.c */

void tallies_hit(struct probe_thread *thread, uint32_t statement, uint64_t now);
void tallies_leave(struct probe_thread *thread, struct probe_frame *frame, uint64_t now);
void tallies_close(struct probe_thread *thread);

/* runs.c */

void runs_define(probe_function function, const struct function_facts *facts);
void runs_enter(struct probe_thread *thread, struct probe_frame *frame);

/* recent.c */

enum {
    SECRET_LEAST = 4 /* anything shorter would mask innocent text */
};

/* A spelling that has just been written to the thread's chunk. */
void recent_add(struct probe_thread *thread, char *text, size_t size);
/* These bytes of the chunk are to hold something else. */
void recent_drop(struct probe_thread *thread, const void *start, size_t size);
void recent_erase(struct probe_thread *thread, const char *secret, size_t size);
void recent_close(struct probe_thread *thread);

/* calibrate.c */

void calibration_forked(void);
/* In ticks: what a charge costs outside the time that it measures, and what a hit costs. */
extern __attribute__((visibility("hidden"))) struct unseen_costs {
    uint64_t charge, hit;
} unseen_costs;

/* environment.c */

const char *environment_value(char *const *environment, const char *name);
/* Takes the probe's variables out of the process's own environment. */
void environment_hide(void);

/* The bytes that environment_for_child needs. */
size_t environment_size(char *const *environment);
/* The environment with the probe's variables, built in `room`. */
char *const *environment_for_child(char *const *environment, bool is_awaited, void *room);
/* Writes them as assignments for a shell, in no more than that room, and gives their end. */
char *environment_for_shell(char *text);
