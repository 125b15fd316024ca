/* What the files of follow.h share. */
#pragma once

#include "attach/follow.h"
#include "attach/proc.h"
#include "attach/tracee.h"
#include "base/map.h"

struct followed_process {
    pid_t pid;
    size_t threads;
    struct sampled *sampled; /* NULL once it is no longer recorded */
    bool is_traced;          /* or else only polled */
    uint64_t round;          /* the last that it was sampled in */
};

struct followed {
    struct tracee tracee;
    struct followed_process *process;
    uint64_t serial; /* goes up with each call */
    bool is_seized;
    bool is_delayed; /* at the start of a write, until its runtime has given its stack */
};

struct follower {
    struct following *following;
    struct pool *pool;
    struct sampling *sampling;
    struct watched *watched;
    struct map threads, processes; /* by id */
    id_list joining;               /* processes that were found, and are next to be joined */
    uint64_t round;
};

static inline struct followed *followed_thread(const struct follower *follower, pid_t tid)
{
    return (struct followed *)(intptr_t)map_get(&follower->threads, (uint64_t)tid);
}

/* family.c: who is followed. */

/* Seizes the threads of a process, or else lists them to be polled; and finds its children. */
void family_join(struct follower *follower, pid_t pid);
/* For one that the kernel has seized for us, as it began. */
struct followed *family_add(struct follower *follower, pid_t tid);
void family_remove(struct follower *follower, struct followed *thread);
/* Gives the thread, which has the id of its process from now on. */
struct followed *family_take_exec(struct follower *follower, pid_t pid);
/* Ends its recording. Each of its threads is let go when it next stops. */
void family_leave(struct follower *follower, struct followed_process *process);
/* Replaces the list by the ids of all threads. */
void family_list(const struct follower *follower, id_list *tids);
/* Has a thread that was seized stop for the first time, if that can be done without harm now. */
void family_start(struct followed *thread);

/* conflicts.c */

/* The process that must be let go before the thread makes the call that it has stopped at, with the
 * kind of notice that says why; or NULL. */
struct followed_process *conflict_of(struct follower *follower, struct followed *thread,
                                     const char **notice);
