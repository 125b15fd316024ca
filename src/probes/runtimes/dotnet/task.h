/* What tasks.c and chains.c share. All tasks are guarded by object_map_lock. */
#pragma once

#include "probes/runtimes/dotnet/dotnet.h"

struct task {
    struct object_entry object_entry;
    struct task *next; /* among the unmapped */
    const struct method *method;
    uint64_t key; /* of its spans */
    struct run run;
    struct value machine; /* on the first step's stack, until an object holds it */
    size_t offset;        /* of the machine in that object */
    uint32_t step, users;
    probe_function waits[2]; /* the spans of the present wait, outermost first */
    bool is_listed;          /* in the object map, or among the unmapped */
    bool is_recorded, is_secret, is_root;

    struct task *awaiter; /* whose span its own lies in; it is one of that task's users */
    /* Until its key is settled, or it has an awaiter: */
    struct held *edges, *outline; /* the second is that of the outermost span that it leads to */
    uint32_t edge_count;
    bool is_settled, leads_to_own;
};

/* chains.c */

/* Begins a new task's own span, at the thread's present time. */
void chain_open(struct probe_thread *thread, struct task *task, probe_function function);
/* Enters or leaves one of its spans, if `function` is not 0. */
void chain_edge(struct probe_thread *thread, struct task *task, probe_function function,
                bool enters);
/* Puts the spans of `awaited` inside that of `task`, which awaits it at this line of `step`. False
 * if it is too late for that, or if the outermost of them is a library's. */
bool chain_join(struct task *task, struct task *awaited, probe_function step, uint32_t line);
/* Leaves the spans of a task that has no awaiter where they are. */
void chain_settle(struct task *task);
/* What its waits are called, or 0. Those of a task that has no span are its awaiter's. */
probe_function chain_awaiting(const struct task *task);
