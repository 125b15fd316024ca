/* Aligns two runs, or two calls, and gives their differences one at a time, the earliest first. */
#pragma once

#include "analysis/diff/events.h"

enum difference_kind {
    DIFFERENCE_CALL,
    DIFFERENCE_ARGUMENT,
    DIFFERENCE_RETURN,
    DIFFERENCE_EXCEPTION,
    DIFFERENCE_LINE,
    DIFFERENCE_OUTPUT,
    DIFFERENCE_SYSTEM,
    DIFFERENCE_VARIABLE,
    DIFFERENCE_KINDS
};

/* Ends with NULL. */
extern const char *const difference_kind_names[];

struct difference_side {
    uint32_t lane;           /* 0 if this run lacks the thread */
    int64_t within;          /* the call in which it happened; 0 for none */
    struct diff_event event; /* what this run did there; its kind is DIFF_EVENT_NONE if nothing */
    int64_t count;           /* of events like it in a row */
    struct diff_event same;  /* the last thing before it in that call that the runs had in common */
    int64_t time;
};

/* One of kind DIFFERENCE_RETURN with no events is between the programs' exit statuses. */
struct difference {
    enum difference_kind kind;
    struct difference_side sides[SIDES];
    int argument;       /* which, counting the left call's and then those that only the right has */
    int64_t same_count; /* events in common since the call began, or last differed */
};

struct diff_options {
    int64_t calls[SIDES];        /* compare only these; 0 for the whole runs */
    unsigned left_out;           /* 1 << kind for each kind that is not wanted */
    bool is_exact;               /* noise counts too */
    const struct regex *ignored; /* text that is noise as well; may be NULL */
    const char *passed_over;     /* a glob of functions to pass over, with all below; may be NULL */
    /* Only differences in this part of the left run, in or below its functions. May be NULL. */
    const struct scope *scope;
};

/* Where the runs may differ although no difference was given. */
struct overlooked {
    int64_t noisy_calls, noisy_lines; /* they differ in something that was taken for noise */
    int64_t partial_calls;            /* a value of theirs was masked or cut */
};

struct diff;

/* Why the trace cannot be aligned, or NULL. */
const char *diff_obstacle(struct db *db);
/* The two may be one. What the options point to must outlive the result. */
struct diff *diff_open(struct db *left, struct db *right, const struct diff_options *options);
/* False after the last, and once either database has an error. */
bool diff_next(struct diff *diff, struct difference *difference);
/* What is left out because only one run recorded it, such as "values"; or NULL. */
const char *diff_uncompared(const struct diff *diff);
/* So far, and only where a difference would have been wanted. */
struct overlooked diff_overlooked(const struct diff *diff);
/* About how many per cent of the left run it has been through. */
int diff_progress(const struct diff *diff);
void diff_close(struct diff *diff);

/* The call that a side leads to: the one that differs or, failing that, the one around it. */
static inline int64_t difference_call(const struct difference_side *side)
{
    return side->event.kind == DIFF_EVENT_CALL ? side->event.id
           : side->event.writer                ? side->event.writer
                                               : side->within;
}

/* On the left run's clock, if that run has a place for it. */
static inline int64_t difference_time(const struct difference *difference)
{
    return difference->sides[difference->sides[LEFT].lane ? LEFT : RIGHT].time;
}

/* The side that has something to show; the left if both do. */
static inline int difference_subject(const struct difference *difference)
{
    return !difference->sides[LEFT].event.kind && difference->sides[RIGHT].event.kind;
}

/* All zero to begin with, and good for many differences. */
struct difference_text {
    const char *function; /* NULL outside any call */
    struct buffer name; /* of the argument or variable, the stream, the operation or "exit status";
                           else empty */
    struct buffer values[SIDES]; /* strict JSON; empty for nothing */
};

void diff_describe(struct diff *diff, const struct difference *difference,
                   struct difference_text *text);
void difference_text_free(struct difference_text *text);
/* Adds a line of output, a statement or a system event as plain text. */
void diff_add_event(struct diff *diff, int side, const struct difference_side *place,
                    const struct diff_event *event, struct buffer *out);
