/* What the kernel shows of a process. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

struct process_state {
    char state;      /* as ps shows it; 0 if there is no such process */
    int64_t started; /* in nanoseconds since boot */
    pid_t parent;
    char name[16];
};

struct process_state process_state(pid_t pid);

/* Replaces this process's name and command line. Its arguments are then gone. */
void process_rename(const char *name);
/* The same, and leaves its session, its directory and its standard streams, so as to keep none of
 * them in use. */
void process_detach(const char *name);
