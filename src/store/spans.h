/* Puts a track's spans in order of start, the longest first. Most producers write a span when it
 * ends, which is nearly that order: small sorts as they come leave only a few for a large one. */
#pragma once

#include "store/state.h"

void spans_add(struct trace *trace, struct track *track, const int64_t *span);
/* At the end of the track's file. */
void spans_finish(struct trace *trace, struct track *track);

struct span_reader {
    struct spool_reader sorted;
    struct sorter stragglers;
    const int64_t *next_sorted, *next_straggler, *given;
};

void span_reader_open(struct span_reader *reader, struct trace *trace, const struct track *track);
/* Valid until the one after; NULL at the end. */
const int64_t *span_reader_next(struct span_reader *reader);
void span_reader_close(struct span_reader *reader);
