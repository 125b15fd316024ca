/* How a runtime gives a thread's frames in the program's own language. */
#pragma once

#include "attach/snapshot.h"

#define STOPPED_REMARK "the process is stopped, so %s cannot answer until it is continued"

/* A language has `read` or `ask`. Each replaces a thread's frames, or adds to them, and may set its
 * name and its wait. The native frames that it is given are not named yet; those that it leaves
 * will be. Both may be called any number of times. */
struct language {
    const char *name;
    /* Whether the process runs this language, going by its modules. Quick, and silent. */
    bool (*recognise)(struct target *target);
    /* Gives the state for the rest; or NULL, with a cause such as a version that is not known. */
    void *(*open)(struct target *target, struct error *error);
    /* From memory alone, while the thread stands still; the others run. This is on the path of each
     * sample and each write, so it takes microseconds. */
    void (*read)(void *state, struct target *target, struct snapshot_thread *thread);
    /* Asks the runtime about all threads, none of which is stopped, and may add some. It may wait,
     * within a limit. Under `record --pid` it and `open` are called on a thread of their own, with
     * a target of their own, and with threads that have no frames. */
    bool (*ask)(void *state, struct target *target, struct snapshot *snapshot, struct error *error);
    /* These two may take the place of `ask` under `record --pid`. `recall` is like `read`, but uses
     * the state that `learn` has on its own thread. It gives false for code that it does not know,
     * which the next `learn` then asks the runtime about. */
    bool (*recall)(void *state, struct target *target, struct snapshot_thread *thread);
    bool (*learn)(void *state, struct target *target, struct error *error);
    /* Leaves nothing behind in the process. */
    void (*close)(void *state);
    /* Globs for the runtime's own files, if it keeps threads of its own; then NULL. */
    const char *const *modules;
    int64_t ask_interval; /* the least time from one `ask` to the next, in nanoseconds */
};

/* The first that recognises a process is its language. Ends with NULL. */
extern const struct language *const languages[];

/* seek_language.c */

/* Sets the target's language, or else its remark if it runs one that has no reader. */
void language_recognise(struct target *target);
/* False if it has none, or that cannot be opened; the remark then says why. */
bool language_open(struct target *target);
/* Does nothing unless its language is open, and has `read`. */
void language_read(struct target *target, struct snapshot_thread *thread);
/* Does nothing unless its language has `ask`. The remark says why that failed. */
void language_ask(struct target *target, struct snapshot *snapshot);
/* Sets `is_background`. Native frames must not be named yet. */
void language_mark_background(struct target *target, struct snapshot *snapshot);
