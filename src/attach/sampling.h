/* The stacks of running processes over time, written to a recording as samples. A waiting thread's
 * ends in a frame that says what it waits for. */
#pragma once

#include "attach/machine.h"
#include "probes/abi/pool.h"

/* Gives the header of that thread's chunks, with the numbers of its process and of itself. */
typedef struct raw_chunk thread_identity(void *context, pid_t tid);

struct sampling *sampling_new(struct pool *pool, thread_identity *identify, void *context);
/* Whether all that it began in other processes has ended, once those are freed. Call it again and
 * again; their threads must be able to run meanwhile. */
bool sampling_has_left(struct sampling *sampling);
/* The recording refers to files that it holds open, so free it only once that has been read. */
void sampling_free(struct sampling *sampling);

/* It stands for one program: a process that executes another needs a new one. With `may_ask`, its
 * runtime is asked for stacks. */
struct sampled *sampled_new(struct sampling *sampling, pid_t pid, bool may_ask);
void sampled_free(struct sampled *process);
/* Does beforehand what would keep a stopped thread waiting. */
void sampled_prepare(struct sampled *process);
/* The same for its runtime's first answer. Nothing may be traced yet. */
void sampled_await_language(struct sampled *process);
void sampled_has_new_code(struct sampled *process);
void sampled_forget(struct sampled *process, pid_t tid);

/* Begins each round of samples, which stands for so many periods of the recording's rate. */
void sampled_begin_round(struct sampled *process, uint32_t periods);
/* For a thread that runs. False if it must be stopped for that, and given to sampled_stopped. */
bool sampled_running(struct sampled *process, pid_t tid);
void sampled_stopped(struct sampled *process, pid_t tid, const struct registers *registers);
/* For a thread that is in a system call, or stopped by job control. `serial` is the same as before
 * only if it has not moved since. */
#define SERIAL_STOPPED UINT64_MAX
void sampled_still(struct sampled *process, pid_t tid, const struct registers *registers,
                   uint64_t serial);
/* As sampled_moment, but with the C library's frames. */
struct text sampled_whole_stack(struct sampled *process, pid_t tid,
                                const struct registers *registers);
/* For a thread that is not traced: it is sampled if it is blocked, and never stopped. */
void sampled_poll(struct sampled *process, pid_t tid);

/* Whether its runtime answers when it is asked for stacks. */
bool sampled_is_asked(const struct sampled *process);
/* For a thread of such a process that is about to write output. True if only its runtime knows its
 * stack, and has been asked. It must then be kept stopped until sampled_may_write; SIGALRM tells of
 * the answer. */
bool sampled_delays_write(struct sampled *process, pid_t tid, const struct registers *registers);
bool sampled_may_write(struct sampled *process, pid_t tid);
/* The payload of a RAW_SEEN for a stopped thread, valid until the next call. */
struct text sampled_moment(struct sampled *process, pid_t tid, const struct registers *registers);
