/* A process that runs without our probe, as /proc shows it. Nothing here stops or changes it. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/memory.h"

#include <sys/types.h>

struct symbols;
/* What the targets of one thread of ours share: open files, and strings. */
struct observer *observer_new(struct symbols *symbols);
void observer_free(struct observer *observer);
/* A copy that lasts as long as the observer. Equal texts give the same pointer. */
const char *observer_keep(struct observer *observer, struct text text);

/* A file whose code a process has mapped. */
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
    bool has_sought_language;
    struct error remark; /* why it has only native frames, though it runs another language */
};

/* A thread's id stands for its process. NULL if there is none, or it has ended. */
struct target *target_open(struct observer *observer, pid_t pid, struct error *error);
void target_close(struct target *target);

/* Gives how many bytes could be read. */
size_t target_read(const struct target *target, uint64_t address, void *to, size_t size);
/* Replaces `text` by a whole file of /proc/ID/, such as "status". False with errno. */
__attribute__((format(printf, 3, 4))) bool proc_read(struct buffer *text, pid_t id,
                                                     const char *format, ...);

/* Modules are valid until the process's mappings are read again, as any walk of a stack may. */

/* The first whose name matches a glob, or NULL. With no glob, the program itself. */
struct target_module *target_module_named(struct target *target, const char *glob);
struct target_module *target_module_at(struct target *target, uint64_t address);
/* The process's address of a module's function or variable, exported or not; or 0. */
uint64_t target_symbol(struct target *target, struct target_module *module, const char *name);
/* A descriptor of the very file that is mapped, even if it was deleted or is in another mount
 * namespace; or -1. It is the observer's. */
int target_module_file(struct target *target, struct target_module *module);
