/* Files of /proc about other processes. An id may be a thread's. */
#pragma once

#include "base/buffer.h"
#include "base/memory.h"

#include <sys/stat.h>
#include <sys/types.h>

/* Each names a file of /proc/ID/, such as "status", and gives false with errno. */

/* Replaces `text` by the whole file. */
__attribute__((format(printf, 3, 4))) bool proc_read(struct buffer *text, pid_t id,
                                                     const char *format, ...);
/* Whether the file has this text in it. */
bool proc_holds(pid_t id, const char *file, const char *text);
/* Adds where a link leads. */
__attribute__((format(printf, 3, 4))) bool proc_link(struct buffer *text, pid_t id,
                                                     const char *format, ...);
__attribute__((format(printf, 3, 4))) bool proc_stat(struct stat *status, pid_t id,
                                                     const char *format, ...);

struct thread_status {
    char name[64];
    char state; /* as ps shows it; 0 if there is no such thread */
    pid_t pid, parent, tracer, inner_tid;
    uid_t uid, real_uid;
    gid_t gid, real_gid;
    int threads;
    bool has_memory;
    uint64_t pending, ignored, caught; /* a bit for each signal */
    uint64_t capabilities;             /* that it is permitted */
    uint64_t switches;                 /* while this stays the same, a sleeper has not run */
};

struct thread_status proc_status(pid_t tid);

static inline bool state_is_alive(char state)
{
    return state && state != 'Z' && state != 'X';
}

typedef ARRAY(pid_t) id_list;

/* Each replaces the list, which is sorted. */
void proc_processes(id_list *ids);
void proc_threads(id_list *ids, pid_t pid);
void proc_descriptors(id_list *ids, pid_t id);
void proc_children(id_list *ids, pid_t pid);

/* The monotonic time at which a sleeping thread last ran, or a little later; 0 if it is unknown. */
int64_t proc_last_ran(pid_t tid);

/* A descriptor of ours for what a process has open, or -1. It needs Linux 5.6. */
int proc_borrow(pid_t pid, int descriptor);
