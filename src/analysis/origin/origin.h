/* Where a value came from: back through copies, arguments, results, fields and items, to the
 * statement that made it. All that an answer points to lies in the inquiry's arena. */
#pragma once

#include "analysis/variables/execution.h"

enum origin_kind {
    ORIGIN_PRINTED,
    ORIGIN_READ, /* by the statement that was asked about */
    ORIGIN_COPIED,
    ORIGIN_ARGUMENT, /* as the function got it */
    ORIGIN_PASSED,   /* as its caller gave it */
    ORIGIN_RETURNED,
    /* A trail ends with one of these. */
    ORIGIN_COMPUTED,
    ORIGIN_BUILT, /* an object that was filled in later; what went into it is among the reads */
    ORIGIN_LITERAL,
    ORIGIN_UNTRACED, /* it came out of code that was not traced */
    ORIGIN_UNKNOWN,
};

const char *origin_kind_name(enum origin_kind kind);

struct held;

/* A value that a statement read. */
struct origin_read {
    struct text name, value;
    int64_t time; /* at which it had that value */
    const struct held *held;
};

struct origin_step {
    enum origin_kind kind;
    bool is_guess; /* it was reached by an equal value, and not by a recorded one */
    int depth;     /* how many computations lie between it and the value that was asked about */
    int64_t time, call;
    int64_t hit; /* the first of its statement, or 0 */
    uint32_t lane;
    const char *file; /* NULL if it is not known */
    int64_t line;
    struct text name, value;   /* the value is a spelling, or NO_TEXT */
    struct text source;        /* the statement, on one line; may be empty */
    struct text note;          /* says more of how a trail ends; may be empty */
    struct text read_as;       /* with a depth, the name by which a later statement read it */
    struct origin_read *reads; /* only the end of a trail has any */
    size_t read_count;
};

/* The last step first. Free `items` when done. */
struct trail {
    struct origin_step *items;
    size_t count, capacity;
};

/* These replace the contents of `trail`. They give false if there is nothing to follow. */

/* A variable such as order.total, as that frame or one of its callers has it then. */
bool origin_of_name(struct inquiry *inquiry, struct standpoint standpoint, struct text name,
                    struct trail *trail);
/* A number or a word that the frame or one of its callers is working with then. */
bool origin_of_value(struct inquiry *inquiry, struct standpoint standpoint, struct text value,
                     struct trail *trail);
/* A number or a word in a line of output, or else a variable of the call that printed it. */
bool origin_of_output(struct inquiry *inquiry, int64_t line, struct text typed,
                      struct trail *trail);
/* An argument by its name, "return", a value in either, or a variable as the call ends. */
bool origin_in_call(struct inquiry *inquiry, int64_t call, struct text typed, struct trail *trail);
bool origin_of_change(struct inquiry *inquiry, const struct change *change, struct trail *trail);
bool origin_of_read(struct inquiry *inquiry, const struct origin_read *read, struct trail *trail);

/* Goes on from what the last step read, and from what those read, up to `depths` computations in
 * all. Adds the ends of those trails, at most `most`, the latest first. */
void origin_deepen(struct inquiry *inquiry, int64_t depths, size_t most, struct trail *trail);

/* A line that ran, with the values that it read. */
struct origin_step step_of_hit(struct inquiry *inquiry, const struct hit *hit);
/* Adds `  [a = 1, b = 2]`, with long ones cut short; nothing if the step read no values. */
void add_reads(struct buffer *out, const struct origin_step *step);

/* The frame of the exception that a line of output reports, as it ended. False if there is none. */
bool standpoint_of_failure(struct db *db, int64_t line, struct standpoint *standpoint);
