/* Folding: giving up the oldest part of the timeline, and keeping what it adds up to.
 *
 * Each thread's chunks are played in order. Its calls go into a merged tree, as they would with
 * --no-timeline, and its output is extracted. The calls that are open where folding has got to are
 * in the tree for their time so far, and go on from there on the timeline as uncounted frames, so
 * that totals are exact. With --last only the open calls are kept, with their real starts. */
#pragma once

#include "base/map.h"
#include "record/keeper/extracts.h"

struct folded_frame {
    uint64_t start;
    uint32_t function, node; /* the second is 0 for a call that has no path of its own */
    uint32_t from;
    struct raw_call_line line;
    int64_t readings[RAW_MEASURES];
};

struct folded_stack {
    ARRAY(struct folded_frame) frames; /* the first is not a call */
    uint32_t fiber;
    uint64_t parked_at, parked; /* its clock stands still while another fiber runs */
};

struct folded_thread {
    struct raw_chunk origin;   /* for its chunks of output: its first time, and the next index */
    uint32_t next_index, from; /* the second is for the next enter */
    uint64_t time, cpu_read_at;
    int64_t counters[RAW_MEASURES];
    unsigned counted;
    struct folded_stack *stack;
    struct map stacks; /* by fiber */
    ARRAY(struct raw_node) nodes;
    struct map paths;         /* by parent and function: a node's number */
    struct map line_counters; /* by statement */
    struct raw_line_counter *running;
    struct buffer details; /* the records that wait for the next event */
    size_t open_edges;
    bool is_outline;
};

/* An end of an async span, until the other is folded too. */
struct folded_edge {
    struct folded_edge *next;
    struct folded_thread *thread;
    struct raw_async_edge raw;
};

struct fold {
    struct extracts extracts;
    struct raw_control *control;
    struct map threads;          /* by number */
    struct map edges;            /* by process, key and function */
    struct folded_thread *ended; /* stands for those that have ended, once there are many */
    size_t ended_count, edge_count;
    int64_t path_count, most_paths;
    int64_t system_cost, most_system_cost; /* of the system events that were extracted */
    ARRAY(struct raw_note) pauses;         /* and resumptions */
    struct buffer stack;
    bool has_changed;
};

/* `amendments` is as for extracts_add. */
void fold_chunk(struct fold *fold, const struct raw_chunk *chunk, bool ends_thread,
                struct amendments *amendments);
/* Counts the open calls' time so far. */
void fold_settle(struct fold *fold, struct folded_thread *thread);

/* fold_save.c */

/* The content of the file of totals. */
void fold_save(struct fold *fold, struct buffer *totals);

#define FOR_EACH_IN(type, item, map)                                                     \
    for (size_t slot_of_##item = 0; slot_of_##item < (map).slot_count; slot_of_##item++) \
        /* NOLINTNEXTLINE(bugprone-macro-parentheses) */                                 \
        for (type *item = (type *)(intptr_t)(map).slots[slot_of_##item].value; item; item = NULL)
