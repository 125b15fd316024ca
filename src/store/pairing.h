/* Matches each enter with its leave, so that the second pass knows a call's end at its start. */
#pragma once

#include "base/units.h"
#include "store/state.h"

/* How far down a stack a leave looks for its call; beyond that it would take quadratic time. */
enum {
    DEEPEST_MATCH = 4096
};

/* Takes an enter, a leave, a thread's end or a moment. */
void pairing_add(struct trace *trace, struct track *track, const int64_t *event);

/* The quick way for an enter or a leave, if this holds. */
static inline bool pairing_is_in_step(const struct trace *trace, const struct track *track,
                                      int64_t time)
{
    return time >= track->last_time && track->ring_width == trace->width &&
           !track->unordered.count && !track->is_filling;
}

/* Gives the call, for its key, its opening payload and its opening readings to be set. */
int64_t *pairing_open(struct trace *trace, struct track *track, int64_t time, uint32_t function,
                      unsigned flags);

static inline int64_t *ring_slot(const struct track *track, int64_t number)
{
    return track->ring + (number & (track->ring_size - 1)) * track->ring_width;
}

/* Gives the call, for its closing payload and its amounts to be set; or NULL, if the leave must go
 * to pairing_add. */
static inline int64_t *pairing_close(struct track *track, int64_t time, uint32_t function,
                                     unsigned flags)
{
    const struct open_call *open = track->open.count ? ARRAY_LAST(track->open) : NULL;
    if (!open || open->late >= 0 || (function && function != open->function))
        return NULL;
    int64_t *call = ring_slot(track, open->number);
    track->open.count--;
    track->last_time = time;
    call[EVENT_MINUS_LENGTH] = call[EVENT_TIME] - time;
    call[EVENT_TAG] ^= FLAG_OPEN;
    call[EVENT_TAG] |= flags | (function ? 0 : FLAG_NAMELESS_LEAVE);
    return call;
}

/* Sets a call's amount of a measure, from the reading at its end. */
static inline void take_reading(int64_t *amount, int64_t reading)
{
    if (reading != UNKNOWN && amount[1] != UNKNOWN)
        amount[0] = MAX(add_clamped(reading, -amount[1]), 0);
}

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
