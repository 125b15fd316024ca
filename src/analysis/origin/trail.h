/* What the files of origin share. */
#pragma once

#include "analysis/origin/origin.h"
#include "analysis/variables/evaluate.h"

/* The value that is being followed, and where it lies in what a lead holds. */
struct wanted {
    struct route route;
    struct route hint; /* with is_inside, the route that it last had, whose end may still be good */
    bool is_inside;    /* it is somewhere in what the route ends at, or in its text */
    bool is_printed;   /* so a number may have been rounded */
    struct text value; /* NO_TEXT if it is not known */
    int64_t identity;
    struct point asked; /* when the object had the contents that are of interest */
};

enum lead_kind {
    LEAD_NONE,
    LEAD_CHANGE,
    LEAD_BLOCK, /* its value, by the hit of its last statement */
    LEAD_RESULT,
    LEAD_ARGUMENT,
    LEAD_PASSED
};

struct lead {
    enum lead_kind kind;
    int64_t id;       /* of a change, a hit or a call */
    struct text name; /* of an argument */
    struct wanted wanted;
    bool is_guess;
    bool is_unseen; /* what it holds does not show the value, which may never have been there */
};

/* What a statement did to the value: it passed it on from `next`, or else the trail ends. */
struct verdict {
    struct lead next;
    enum origin_kind ending;
    const struct execution *execution; /* and the node of that which made it; may be NULL */
    const struct node *made;
    struct text note;
    const struct execution *via; /* a statement on the way that is a step of its own, or NULL */
    bool is_guess;
    bool is_astray; /* the value cannot have been made here, and how it came here is not known */
};

/* likeness.c */

enum likeness {
    LIKE_NOT,
    LIKE_UNKNOWN, /* one of the two is not known, or not all of it */
    LIKE_HOLDS,
    LIKE_SAME
};

enum likeness likeness_of(const struct wanted *wanted, struct text spelling, int64_t identity);
/* Whether nothing shows that it is another value. */
bool may_be(const struct wanted *wanted, struct text spelling, int64_t identity);
/* Whether it is a list or a map, or is hidden and so may be. */
bool is_container(struct text spelling);
bool is_map(struct text spelling);
/* Whether it is so common, as 0 and None are, that another like it means nothing. */
bool is_commonplace(struct text spelling);
/* Whether another like it, anywhere in the program, is likely to be a copy. */
bool is_rare(struct text spelling);
/* The same value, wherever it lies in what is looked at. */
struct wanted anywhere_inside(struct wanted wanted);

/* Whether it is a part of the value at hand, and not all of it. */
static inline bool is_part(const struct wanted *wanted)
{
    return wanted->route.count || wanted->is_inside;
}

/* follow.c: through a statement's source. */

struct verdict follow_node(const struct execution *execution, const struct node *node,
                           struct wanted wanted);
/* The same, but false unless the node turns out to hold the value. */
bool try_follow(const struct execution *execution, const struct node *node, struct wanted wanted,
                struct verdict *verdict);
/* To an item of one of two lists that `+` or `+=` joins. */
bool follow_joined(const struct execution *execution, const struct node *node, struct wanted wanted,
                   struct verdict *verdict);
/* Counts from the end if it is negative. NULL if there is none, or if one has a star. */
const struct node *child_at(const struct node *first, int64_t index);
/* Whether the items of what a loop goes through have their turns as their keys. */
bool is_indexed(const struct execution *execution, const struct node *node);
/* From a value to its wanted part. */
struct held descend(struct inquiry *inquiry, struct held held, struct wanted *wanted);
/* To the source of a value that is known to be the wanted one; LEAD_NONE if it has none. */
struct lead lead_to(struct inquiry *inquiry, const struct held *held, struct wanted wanted);
struct verdict guessed(struct verdict verdict, bool is_guess);
struct verdict ends_with(const struct execution *execution, const struct node *made,
                         enum origin_kind ending);

/* endings.c */

/* The trail ends with a node that hands on nothing like the wanted value. */
struct verdict made_by(const struct execution *execution, const struct node *node,
                       const struct wanted *wanted);
/* What a look-up, a slice or a call such as sorted() takes its items from; or NULL. */
const struct node *taken_from(const struct execution *execution, const struct node *node,
                              const struct wanted *wanted);

/* candidates.c: by the values that a statement read, where its form does not tell. These give false
 * if none is like the wanted one. */

/* Follows whichever value under the node is most like it, and at least so alike. */
bool follow_likest(const struct execution *execution, const struct node *node, struct wanted wanted,
                   enum likeness least, struct verdict *verdict);
/* Through a call that was not traced, or to a part of what an operator made. */
bool follow_equal(const struct execution *execution, const struct node *node, struct wanted wanted,
                  struct verdict *verdict);

/* containers.c: finding an item by its value. */

/* Goes down from a container to the item that is wanted, as far as that can be found. */
void narrow(struct inquiry *inquiry, struct held *held, struct wanted *wanted);
/* What put an item into a container that has changed in place since; LEAD_NONE if none is found. */
struct lead lead_to_mover(struct inquiry *inquiry, const struct held *held, struct wanted wanted);
/* A recent change that gave the same object, or a field or item of that name the same value. With
 * no key, it may have given anything that value, if that is rare. */
struct lead lead_to_namesake(struct inquiry *inquiry, const struct key *key, struct wanted wanted,
                             struct point point, uint32_t lane);

/* roles.c: which part of a statement gave the value. */

struct verdict follow_change(const struct execution *execution, const struct change *change,
                             struct wanted wanted);
/* Moves `execution` back to the statement that returned, if another ran on the way out. */
struct verdict follow_result(const struct execution **execution, struct wanted wanted);
/* The expression that gives a statement's value, outside Python. */
const struct node *last_value(const struct node *node);

/* yields.c: into and out of Ruby's blocks. These give false if it is not known how. */

bool follow_parameter(const struct execution *execution, const struct change *change,
                      struct text name, struct wanted wanted, struct verdict *verdict);
/* From a yield, or from a call that gives what its block does, to the block's last statement. */
bool follow_block(const struct execution *execution, const struct node *node, struct wanted wanted,
                  struct verdict *verdict);

/* arguments.c: false if the source does not tell. `written` may get the argument as the caller
 * wrote it. */
bool follow_argument(const struct execution *execution, const struct call *callee, struct text name,
                     struct wanted wanted, struct text *written, struct verdict *verdict);
/* The same for a node that is taken to be the call. */
bool follow_written(const struct execution *execution, const struct node *call,
                    const struct call *callee, struct text name, struct wanted wanted,
                    struct text *written, struct verdict *verdict);
/* False if the statement only resumed it, or if untraced code called it. */
bool is_call_of(const struct execution *execution, const struct call *callee);

/* deferred.c: gives the earlier statement that named the function and read the value; or NULL. */
const struct execution *follow_deferred(struct inquiry *inquiry, const struct call *callee,
                                        struct text name, struct wanted wanted,
                                        struct text *written, struct verdict *verdict);

/* calls.c: with no variables, by the values of calls alone. */

/* Among the arguments of a call, and the results of what it called up to call `last`. */
struct lead lead_among_calls(struct inquiry *inquiry, const struct call *call, int64_t last,
                             struct wanted wanted);
/* Among the results of any calls that ended shortly before this one began. */
struct lead lead_among_earlier(struct inquiry *inquiry, const struct call *call, int64_t last,
                               struct wanted wanted);

/* reads.c: these give the step its reads. */

void list_reads(struct origin_step *step, const struct execution *execution,
                const struct node *node);
void list_call_values(struct origin_step *step, struct inquiry *inquiry, const struct call *call,
                      int64_t last);
/* Gives whether the object's contents changed between the step and when it was asked about. */
bool list_contents(struct origin_step *step, struct inquiry *inquiry, const struct wanted *wanted);

/* trail.c */

/* A step with its place filled in. */
struct origin_step step_in(const struct execution *execution, int64_t time);
/* Adds the step with what the verdict says of it, and then all that follow from that. */
void add_trail_from(struct inquiry *inquiry, struct origin_step step, struct verdict verdict,
                    struct trail *trail);
void add_trail(struct inquiry *inquiry, struct lead lead, struct trail *trail);
