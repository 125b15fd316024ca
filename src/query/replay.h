/* A scope as the events that made it: lane by lane, each call entered and left, with its moments
 * in their place. Memory follows the depth of the calls, not their number.
 *
 * With a function in the scope, as in query_tree, its outermost calls are the roots. */
#pragma once

#include "query/values.h"

struct replayed {
    struct call call; /* its times and totals are cut to the range */
    size_t depth;     /* below the root */
    int64_t root;
    int64_t parked; /* cut like its totals */
    bool is_cut;
    bool wrote; /* whether any output, in the range or not, is tied to it */
};

enum moment_kind {
    MOMENT_LINE,  /* of output, at its first fragment */
    MOMENT_WRITE, /* the same output, as the bytes that were written */
    MOMENT_HIT,
    MOMENT_CHANGE, /* see query/changes.h */
    MOMENT_EVENT,  /* of any kind */
    MOMENT_RUN,
    MOMENT_CAUSE, /* a flow starts; only those with both ends in the scope are given */
    MOMENT_EFFECT,
};

struct moment {
    enum moment_kind kind;
    int64_t id; /* of the event, line, write, statement, change, run or flow */
    int64_t time;
    const struct replayed *in; /* an open call, or NULL */
    struct text text;          /* a name, or the output; any bytes */
    struct text arguments;     /* an event's fields: a strict JSON object, or empty */
    const char *event_kind;    /* NULL for a plain instant */
    struct text status;        /* of a run */
    enum outcome outcome;      /* of a run, if it was stated */
    uint32_t stream;
    int64_t at;      /* a write's position, or 0 */
    int64_t missing; /* bytes after a write that the trace lacks, or UNKNOWN */
    int64_t other;   /* the call at a flow's other end */
};

/* What the callbacks are given lasts until they return. They may run queries about single calls;
 * `begin_lane` may run any. */
struct player {
    void *context;
    unsigned moments; /* 1 << kind for each that is wanted */
    bool wants_values;
    void (*begin_lane)(void *context, const struct lane *lane);
    void (*enter)(void *context, const struct replayed *call, const struct values *values);
    void (*leave)(void *context, const struct replayed *call);
    void (*moment)(void *context, const struct moment *moment);
    const struct error *error; /* once it is set, the replay stops */
};

void query_replay(struct db *db, const struct scope *scope, const struct player *player);

/* The root that the call would be replayed under; 0 if it is not in the scope. */
int64_t query_root_in_scope(struct db *db, const struct scope *scope, int64_t id);
