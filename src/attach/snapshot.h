/* Where each thread of a running process is, and what it waits for. */
#pragma once

#include "attach/machine.h"
#include "attach/target.h"

#define GENERATED_CODE "[generated code]"

/* All strings here are the observer's, and NULL where nothing is known. */

struct snapshot_frame {
    const char *function; /* NULL for a native frame that is not named yet */
    const char *file;     /* with `line`, where the function is defined */
    const char *at_file;  /* with `at_line`, where the frame stands */
    uint32_t line, at_line;
    const char *module;

    /* Of a native frame. */
    struct image *image; /* NULL for code that is in no file */
    uint64_t address;    /* within its instruction: the image's, or else the process's */
    uint64_t start;      /* of its function, likewise; or 0 */
    uint64_t stack;      /* its stack pointer */
};

/* In a recorded process, the probe stands between the program and the C library. */
static inline bool frame_is_probes(const struct snapshot_frame *frame)
{
    return frame->module && strstr(frame->module, "tracetui-probe");
}

struct snapshot_wait {
    const char *call; /* the system call, such as "read" */
    const char *what; /* such as "pipe:[4026]", "child 12 (sleep)" or "mutex accounts" */
    pid_t holder;     /* the one thread that can end the wait, or 0 */
    uint64_t address; /* of a futex, or 0 */
    bool is_timed;    /* it will give up by itself, so it is no deadlock */
    bool is_sure;     /* its runtime gave all waits at one instant, so it needs no second look */
};

struct snapshot_thread {
    pid_t tid;       /* 0 for one that only its language knows, such as a virtual thread */
    pid_t inner_tid; /* as the process knows it, in its own namespace */
    const char *name;
    char state;                          /* as ps shows it */
    ARRAY(struct snapshot_frame) frames; /* innermost first */
    const char *cut;                     /* why the frames are not all there */
    struct registers
        generated;      /* at its innermost frame in no file; none is known if it has none */
    bool is_background; /* it is the runtime's own, and idle */
    bool is_torn;       /* its language was changing its frames, so it has only native ones */
    struct snapshot_wait wait;
    int deadlock; /* from 1: the cycle of waits that it is in */
};

struct snapshot {
    ARRAY(struct snapshot_thread) threads; /* by id */
    ARRAY(const char *) deadlocks;         /* each in words */
    struct error refusal;                  /* what the kernel did not allow, and what would work */
};

/* Takes what it can, with all frames named. False if the process has ended. A blocked thread is
 * seldom stopped at all, and a running one only while its stack is read; see stops.h for what that
 * asks of the caller. Free it in any case. */
bool snapshot_take(struct target *target, struct snapshot *snapshot, struct error *error);
/* The same in haste, for a process that is held as a signal reaches it: no runtime is asked, and no
 * frame is named. If `context` is not 0, the thread is in a handler that was given that. */
bool snapshot_take_signalled(struct target *target, pid_t tid, uint64_t context,
                             struct snapshot *snapshot, struct error *error);
/* Such as "waiting". */
const char *snapshot_state_name(char state);
void snapshot_free(struct snapshot *snapshot);

/* By the id that the process knows; or NULL. */
struct snapshot_thread *snapshot_thread(struct snapshot *snapshot, pid_t inner_tid);

/* goroutines.c: adds those that are on no thread, if it is a Go program. */
void snapshot_add_goroutines(struct target *target, struct snapshot *snapshot);
/* names.c: names each native frame, and adds those that were inlined there. */
void snapshot_name_frames(struct observer *observer, struct snapshot *snapshot);
