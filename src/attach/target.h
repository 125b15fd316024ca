/* A process that runs without our probe, as /proc shows it. Nothing here stops or changes it. */
#pragma once

#include "attach/proc.h"
#include "base/error.h"

struct symbols;
/* What the targets of one thread of ours share: open files, and strings. */
struct observer *observer_new(struct symbols *symbols);
void observer_free(struct observer *observer);
/* A copy that lasts as long as the observer. Equal texts give the same pointer. */
const char *observer_keep(struct observer *observer, struct text text);

/* Code that a process has mapped. Its path is empty if it was generated. */
struct target_module {
    const char *path, *name; /* as the process sees it, and the last part of that; both are kept */
    uint64_t start, end;     /* of one executable mapping */
    uint64_t offset, device, inode;
    struct image *image; /* see image.h; NULL until it is needed */
    uint64_t bias;       /* from the file's addresses to the process's, once there is an image */
};

struct target {
    struct observer *observer;
    pid_t pid;
    pid_t inner_pid; /* as it knows itself, in its own namespace */
    pid_t live_tid;  /* for /proc/TID/root and the like: the first thread may have ended */
    uid_t uid;       /* effective */
    gid_t gid;
    ARRAY(struct target_module) modules; /* by address */
    int64_t modules_read;                /* when */
    int refusal;                         /* the errno if its memory may not be read, or 0 */

    const struct language *language; /* see language.h; NULL for native code */
    void *language_state;
    struct error remark; /* why it has only native frames, though it runs another language */
};

/* A thread's id stands for its process. NULL if there is none, or it has ended. */
struct target *target_open(struct observer *observer, pid_t pid, struct error *error);
void target_close(struct target *target);
/* Finds its modules again, and a thread that lives. */
void target_refresh(struct target *target);
/* Our id for a thread or child of the process, by the one that it knows; or 0. */
pid_t target_outer_id(const struct target *target, pid_t inner);

/* Gives how many bytes could be read. */
size_t target_read(const struct target *target, uint64_t address, void *to, size_t size);

/* Modules are valid until the process's mappings are read again, as any walk of a stack may. */

/* The first whose name matches a glob, or NULL. With no glob, the program itself. */
struct target_module *target_module_named(struct target *target, const char *glob);
struct target_module *target_module_at(struct target *target, uint64_t address);
/* The process's address of a module's function or variable, exported or not; or 0. */
uint64_t target_symbol(struct target *target, struct target_module *module, const char *name);
/* A descriptor of the very file that is mapped, even if it was deleted or is in another mount
 * namespace; or -1. It is the observer's. */
int target_module_file(struct target *target, struct target_module *module);
/* Adds the name of the variable at an address, as in "accounts+0x28"; or else the address. */
void target_name_variable(struct target *target, uint64_t address, struct buffer *name);
