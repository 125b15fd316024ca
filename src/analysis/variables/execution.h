/* One run of one statement: when it began and ended, and which call each of its calls became. */
#pragma once

#include "analysis/variables/statement.h"
#include "base/map.h"
#include "query/changes.h"

/* What questions about values share. All zero but for the first two to begin with. They need every
 * call, so whoever hides calls must suspend that while asking; see query/hiding.h. */
struct inquiry {
    struct db *db;
    struct sources *sources;
    struct arena arena; /* holds all that the answers point to */
    struct map statements;
    int nesting; /* of expressions that are being followed */
};

/* Each is parsed once. */
const struct statement *statement_in(struct inquiry *inquiry, const char *file, int64_t line);
/* The statement that begins a function or a class, below any decorators. */
const struct statement *head_of(struct inquiry *inquiry, const struct function *function);
void inquiry_free(struct inquiry *inquiry);

/* A frame at a moment, from which names are looked up. */
struct standpoint {
    int64_t call;
    struct point point;
};

struct callee {
    struct call call;
    const struct node *node; /* that made it, or NULL if that is not known */
    bool is_doubtful;        /* the node ran more often than once, or perhaps not at all */
    bool is_ambiguous;       /* another node may have made it */
    bool is_generator;       /* so its result is an item, and not the value of the node */
};

struct execution {
    struct inquiry *inquiry;
    struct call call; /* its id is 0 outside any call */
    const char *file; /* NULL if not known */
    int64_t line;
    const struct statement *statement;
    struct hit first;   /* its id is 0 if the call has no lines */
    struct hit last;    /* of the call by the end, which may be a line of a block that it ran */
    bool has_variables; /* they were recorded, and its source is at hand */
    struct point start, end;
    /* The latest calls that it made, in order; also through comprehensions and built-ins. */
    struct callee *callees;
    size_t callee_count;
    bool has_all_callees;
    int64_t beginning; /* the call that is just being made, or 0 */
    /* To look at one turn of a comprehension: its loop, and the index of the item. */
    const struct node *loop;
    int64_t turn;
};

/* The statement that made a change. */
const struct execution *execution_of_change(struct inquiry *inquiry, const struct change *change);
/* The statement that a line is a part of. */
const struct execution *execution_of_hit(struct inquiry *inquiry, const struct hit *hit);
/* The last statement of a call. */
const struct execution *execution_of_return(struct inquiry *inquiry, const struct call *call);
/* The statement of `caller` that is running as a call below it begins. */
const struct execution *execution_of_call(struct inquiry *inquiry, const struct call *caller,
                                          const struct call *below);
/* The statement that a call is running at that time. */
const struct execution *execution_at(struct inquiry *inquiry, const struct call *call,
                                     int64_t time);
/* The one that the same call ran before; NULL if there is none. */
const struct execution *execution_before(const struct execution *later);
/* What a user typed, as if it ran at the standpoint. */
const struct execution *execution_of_text(struct inquiry *inquiry, struct standpoint standpoint,
                                          struct text text);
/* From the line of a loop, to its first turn. `turn` counts from 0, and is -1 if that is too far.
 */
const struct execution *execution_of_first_turn(const struct execution *loop, int64_t *turn);

/* In Ruby a call needs no brackets. */
static inline bool is_call(const struct execution *execution, const struct node *node)
{
    return node->kind == NODE_CALL ||
           (node->kind == NODE_FIELD && is_ruby(execution->statement->syntax));
}

bool is_at_statement(const struct execution *execution, struct position at);
/* NULL if the node made no call that was recorded, or that has not ended yet. */
const struct callee *callee_of(const struct execution *execution, const struct node *node);
/* Whether its result went into the statement, but is not known to be the value of one node. */
bool is_unplaced(const struct execution *execution, const struct callee *callee);
/* Whether it has no source. */
bool is_builtin(struct inquiry *inquiry, const struct call *call);
/* Whether it is an __init__ or an initialize. */
bool is_constructor(struct db *db, const struct call *call);
/* Whether it is one stretch of a generator or a coroutine. */
bool is_resumable(struct db *db, const struct call *call);
/* Whether its result is the next item of a generator or an iterator. */
bool yields(struct db *db, const struct call *call);
bool is_generator_expression(struct db *db, const struct call *call);
/* Of any kind, that one too. */
bool is_comprehension(struct db *db, const struct call *call);
/* Whether it is the frame of a comprehension, a lambda or a block. */
bool is_nested_code(struct db *db, const struct call *call);
