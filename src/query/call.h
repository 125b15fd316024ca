/* Single calls, and moving among them. Each takes microseconds, whatever the size of the trace. */
#pragma once

#include "base/buffer.h"
#include "query/scope.h"

struct call {
    int64_t id, parent;  /* `parent` is 0 at depth 0 */
    int64_t descendants; /* they have the ids that follow its own */
    uint32_t lane, function;
    int depth;
    unsigned flags;                                    /* of enum call_flag */
    bool is_hidden;                                    /* see hiding.h */
    int64_t start, end;                                /* where it lies on the timeline */
    int64_t total[MEASURE_COUNT], self[MEASURE_COUNT]; /* to show; each may be UNKNOWN */
};

/* Only query_call and query_stack give hidden calls.
 *
 * All of these give false if there is no such call, and then leave the result as it was. The result
 * may be the same struct as the call that they start from. */
bool query_call(struct db *db, int64_t id, struct call *call);
bool query_first_child(struct db *db, const struct call *call, struct call *child);
bool query_last_child(struct db *db, const struct call *call, struct call *child);
/* The outermost calls of a lane are each other's siblings. */
bool query_next_sibling(struct db *db, const struct call *call, struct call *sibling);
bool query_previous_sibling(struct db *db, const struct call *call, struct call *sibling);
/* The innermost call running at that time, no deeper than `max_depth`. */
bool query_call_at(struct db *db, uint32_t lane, int64_t time, int max_depth, struct call *call);
/* The same, or if none was running, the outermost call nearest in time. */
bool query_call_near(struct db *db, uint32_t lane, int64_t time, int max_depth, struct call *call);
/* The id of the lane's first call that starts at or after `time`, or one past its last. */
int64_t query_first_call_from(struct db *db, uint32_t lane, int64_t time);

struct call_list {
    struct call *items;
    size_t count, capacity;
};

/* A call and those around it, outermost first. Replaces the list's contents. */
void query_stack(struct db *db, int64_t id, struct call_list *stack);

/* Siblings in a row that call one function, with no output of their parent between them. */
struct repeat {
    int64_t first, last; /* call ids */
    int64_t count;       /* 1 if the call stands alone */
    int64_t total;       /* their wall time, or UNKNOWN */
};

struct repeat query_repeat(struct db *db, const struct call *call);
