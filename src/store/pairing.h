/* Matches each enter with its leave, so that the second pass knows a call's end at its start. */
#pragma once

#include "store/state.h"

/* How far down a stack a leave looks for its call; beyond that it would take quadratic time. */
enum {
    DEEPEST_MATCH = 4096
};

/* Takes an enter, a leave, a thread's end or a moment. */
void pairing_add(struct trace *trace, struct track *track, const int64_t *event);
/* Frees what memory it can, for a track that expects no more. */
void pairing_rest(struct trace *trace, struct track *track);
/* At the end of the track's file: sorts what came out of order, and ends what is open. */
void pairing_finish(struct trace *trace, struct track *track);

/* Reads a track's ordered events, with those that fill its held places. */
struct ordered_reader {
    struct trace *trace;
    struct spool_reader own, held;
    int64_t held_depth; /* of the place that is being read, or UNKNOWN */
    struct event whole;
};

void ordered_open(struct ordered_reader *reader, struct trace *trace, const struct track *track);
/* Valid until the one after; NULL at the end. */
const int64_t *ordered_next(struct ordered_reader *reader);
void ordered_close(struct ordered_reader *reader);

void async_add(struct trace *trace, const struct track *track, const int64_t *event);
/* At the end of a file: pairs its async edges into spans on their processes' async tracks. */
void async_finish(struct trace *trace);
