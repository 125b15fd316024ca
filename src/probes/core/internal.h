/* What the files of the core, and those that capture the console and native values, share. Other
 * runtimes need none of it. */
#pragma once

#include "probes/abi/pool.h"
#include "probes/core/probe.h"

/* process.c */

extern __attribute__((visibility("hidden"))) struct pool probe_pool;

/* Joins the recording that a value of RAW_VARIABLE names. */
bool process_attach(const char *variable);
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

/* exports.c */

/* As dlvsym with RTLD_NEXT, or as dlsym if `version` is NULL. Only while the probe is being loaded.
 */
void *exports_find(const char *name, const char *version);

/* imports.c */

/* Binds the probe's own calls to the C library. Call it before it makes many. */
void imports_bind(void);

/* memory.c */

/* For when it can map no more. */
void probe_set_memory_aside(void);
/* The program has asked for all new memory to be locked. */
extern __attribute__((visibility("hidden"))) atomic_bool probe_unlocks_its_memory;

/* seccomp.c. The process's filters are known by a number, which is 0 for none. */

enum {
    SECCOMP_FORBIDS_ALL = RAW_FILTER_WORDS
};

struct sock_filter;
uint32_t seccomp_filters(void);
/* The number for those and one more. Call it with the process's lock. */
uint32_t seccomp_with(const struct sock_filter *code, uint32_t length);
/* The probe obeys these from now on. */
void seccomp_obey(uint32_t filters);
/* The process is about to lose the right to read the time. */
void seccomp_give_up_clock(void);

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
/* Passes on the name that the system has for the calling thread, unless a runtime named it. */
void thread_find_name(struct probe_thread *thread);
const char *title_to_announce(void);
/* Notes the title that the program has given its process since then. */
void title_check(void);

/* recovery.c */

/* For code that holds something during a hook. Add it from a constructor. */
struct recovery {
    void (*let_go)(const struct probe_thread *thread);
    struct recovery *next;
};

void recovery_add(struct recovery *recovery);
/* Leaves the calls whose place on the stack is below this. */
void thread_unwind(struct probe_thread *thread, uintptr_t place);
/* The thread will never return to the hook that it is in. The calls whose place is below `place`
 * end too, unless that is 0. */
void thread_recover(struct probe_thread *thread, uintptr_t place);

/* calls.c */

void calls_catch_up(struct probe_thread *thread);
/* Gives the next moment the shown frames of a stack, from this one up, as frames that were seen. */
void probe_name_frames(struct probe_thread *thread, const struct probe_stack *stack,
                       const struct probe_frame *frame);
/* Ends the pause that --start-at began. */
void calls_start_recording(void);

/* standby.c */

void standby_forked(void);

/* totals.c */

void totals_enter(struct probe_thread *thread, struct probe_frame *frame, uint64_t now);
void totals_leave(struct probe_thread *thread, struct probe_frame *frame, uint64_t now);
/* Closes a call that was being entered or left, and so is not on the stack. */
void totals_recover(struct probe_thread *thread);
/* The running stack is put away, or goes on: a tree has no place for the time between. */
void totals_park(struct probe_thread *thread, bool parks);
void totals_close(struct probe_thread *thread);
/* A clock that stands still in a pause. */
uint64_t totals_clock(const struct probe_thread *thread, uint64_t now);

/* line_counters.c */

void line_counters_hit(struct probe_thread *thread, uint32_t statement, uint64_t now);
void line_counters_leave(struct probe_thread *thread, struct probe_frame *frame, uint64_t now);
void line_counters_close(struct probe_thread *thread);

/* runs.c */

void runs_define(probe_function function, const struct function_facts *facts);
void runs_define_like(probe_function function, probe_function model);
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

/* Takes the probe's variables out of the process's own environment. */
void environment_hide(void);

/* The bytes that environment_for_child needs. */
size_t environment_size(char *const *environment);
/* The environment with the probe's variables, built in `room`. */
char *const *environment_for_child(char *const *environment, bool is_awaited, void *room);
/* Writes them as assignments for a shell, in no more than that room, and gives their end. */
char *environment_for_shell(char *text);
