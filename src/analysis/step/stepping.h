/* Moving through a thread as a debugger would, in either direction. A call's stops are its entry,
 * then its lines and its children's stops as they came, then its return. */
#pragma once

#include "query/lines.h"

enum stop_kind {
    STOP_ENTRY,
    STOP_LINE,
    STOP_RETURN,
    STOP_WITHIN /* a moment between two stops, from which stepping can start */
};

struct stop {
    enum stop_kind kind;
    struct call call; /* its id is 0 for a line outside any call */
    struct hit hit;   /* at a line; within a call, only its time, lane and place */
};

enum stride {
    STRIDE_INTO,  /* the very next stop */
    STRIDE_OVER,  /* the next line of this call or, without lines, the call after this one */
    STRIDE_OUT,   /* where this call ends or, from there, where its caller does */
    STRIDE_AGAIN, /* the next call of this function, on any thread of the scope */
};

/* Ends with NULL. */
extern const char *const stride_names[];

/* Where a call was at a moment. False if there is no such call. */
bool stop_at(struct db *db, int64_t call, int64_t moment, struct stop *stop);
/* False, with the stop as it was, if there is nowhere to go. */
bool stop_move(struct db *db, const struct scope *scope, struct stop *stop, enum stride stride,
               bool backwards);
/* The lane's innermost call that never ended, or else its last outermost one. */
bool last_call(struct db *db, const struct lane *lane, struct call *call);

int64_t stop_time(const struct stop *stop);
uint32_t stop_lane(const struct stop *stop);
/* The last line that the parent of a call ran before it. False if lines were not recorded. */
bool calling_line(struct db *db, const struct call *call, struct hit *hit);
/* Moves from a call's start or end to its first or last line. False if it is then at no line. */
bool stop_nearest_line(struct db *db, struct stop *stop);
/* Where the stop is in the source: `file` is NULL and the result 0 if that is not known. */
int64_t stop_source_line(struct db *db, const struct stop *stop, const char **file);
