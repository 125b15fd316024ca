/* The changes of variables, fields and items, in the order in which they came. */
#pragma once

#include "query/frames.h"
#include "query/lines.h"

/* A lane's changes have consecutive ids, in order of time. See struct changed in trace/trace.h. */
struct change {
    int64_t id, time;
    int64_t call;                  /* that made it; 0 outside any */
    int64_t after_call, after_hit; /* the last of each to have started, on this lane or before */
    uint32_t lane;
    enum variable_kind kind;
    unsigned flags; /* of enum change_flag */
    int64_t position;
    int64_t owner, identity;
    int64_t frame; /* of a local, the identity of its frame if that outlives the call; else 0 */
};

struct changes {
    struct change *items;
    size_t count, capacity;
};

/* Whether a line made it, as against a call's entry or a mere look. */
static inline bool is_stored(const struct change *change)
{
    return change->kind < VARIABLE_FRAME && !(change->flags & (CHANGE_ARGUMENT | CHANGE_SEEN));
}

/* False if there is no such change. */
bool query_change(struct db *db, int64_t id, struct change *change);

/* All zero to begin with, and good for many queries. The texts are valid UTF-8. */
struct change_texts {
    struct buffer name, through;
    struct buffer json;  /* the value as strict JSON; empty if it was deleted */
    struct buffer value; /* its spelling */
    struct buffer label; /* total, cart.rate or prices['tea'] */
};

void query_change_texts(struct db *db, const struct change *change, struct change_texts *texts);
void change_texts_free(struct change_texts *texts);
/* set, changed, argument, seen or deleted. */
const char *change_manner(const struct change *change, const struct change_texts *texts);
const char *variable_kind_name(enum variable_kind kind);

/* A moment among the changes. Those of its own time have happened if their id is below `change`. */
struct point {
    int64_t time, change;
};

#define TRACE_END ((struct point){INT64_MAX, INT64_MAX})

static inline bool has_happened(const struct change *change, struct point point)
{
    return change->time != point.time ? change->time < point.time : change->id < point.change;
}

static inline struct point point_before(const struct change *change)
{
    return (struct point){change->time, change->id};
}

static inline struct point point_after(const struct change *change)
{
    return (struct point){change->time, change->id + 1};
}

/* As the line starts to run. */
struct point point_at_hit(struct db *db, const struct hit *hit);
/* As the call is made, so in its caller. */
struct point point_at_call(struct db *db, const struct call *call);
/* Once it has its parameters. */
struct point point_at_entry(struct db *db, const struct call *call);
struct point point_at_return(struct db *db, const struct call *call);
/* After all that the lane did up to that time. */
struct point point_at_time(struct db *db, uint32_t lane, int64_t time);

/* 0 if what it returned is not known to be an object. */
int64_t query_result_identity(struct db *db, const struct call *call);

/* The child of `call` that call `id` is or lies below. */
bool query_child_around(struct db *db, const struct call *call, int64_t id, struct call *child);
/* The last hit of the call itself up to hit `id`, passing over those of its children. */
bool query_own_hit_up_to(struct db *db, const struct call *call, int64_t id, struct hit *hit);
/* What the line set in its own call, up to the call's next line. Replaces the list's contents, and
 * stops at `most`. */
void query_changes_of_hit(struct db *db, const struct hit *hit, size_t most, struct changes *list);
