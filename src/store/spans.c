#include "store/spans.h"

enum {
    KEYS = EVENT_TAG + 1,
    LARGE_BATCH = 128 << 10,
    SMALL_BATCH = 1 << 10
};

static bool is_before(const int64_t *a, const int64_t *b)
{
    int key = 0;
    while (key + 1 < KEYS && a[key] == b[key])
        key++;
    return a[key] < b[key];
}

static void spool_batch(struct trace *trace, struct track *track)
{
    struct sorter *batch = track->span_batch;
    for (const int64_t *span; (span = sorter_next(batch));)
        spool_add(&track->spans, &trace->scratch, span, batch->width);
    sorter_empty(batch);
}

void spans_finish(struct trace *trace, struct track *track)
{
    if (!track->span_batch)
        return;
    spool_batch(trace, track);
    trace->track_memory -= track->span_memory;
    sorter_close(track->span_batch);
    free(track->span_batch);
    track->span_batch = NULL;
}

void spans_add(struct trace *trace, struct track *track, const int64_t *span)
{
    if (track->span_batch && track->span_batch->width != trace->width)
        spans_finish(trace, track);
    if (!track->span_batch) {
        track->span_memory = trace->track_memory < TRACK_MEMORY ? LARGE_BATCH : SMALL_BATCH;
        trace->track_memory += track->span_memory;
        track->span_batch = xmalloc(sizeof *track->span_batch);
        sorter_open(track->span_batch, &trace->scratch, trace->width, KEYS, track->span_memory);
    }
    if (sorter_is_full(track->span_batch))
        spool_batch(trace, track);
    if (track->spans.count && is_before(span, track->spans.last))
        spool_add(&track->stragglers, &trace->scratch, span, trace->width);
    else
        sorter_add(track->span_batch, span);
}

void span_reader_open(struct span_reader *reader, struct trace *trace, const struct track *track)
{
    sorter_open(&reader->stragglers, &trace->scratch, trace->width, KEYS, SORT_MEMORY);
    spool_reader_open(&reader->sorted, &track->stragglers, &trace->scratch);
    for (const int64_t *span; (span = spool_next(&reader->sorted));)
        sorter_add(&reader->stragglers, span);
    spool_reader_close(&reader->sorted);
    spool_reader_open(&reader->sorted, &track->spans, &trace->scratch);
    reader->next_sorted = spool_next(&reader->sorted);
    reader->next_straggler = sorter_next(&reader->stragglers);
    reader->given = NULL;
}

const int64_t *span_reader_next(struct span_reader *reader)
{
    if (reader->given && reader->given == reader->next_sorted)
        reader->next_sorted = spool_next(&reader->sorted);
    else if (reader->given)
        reader->next_straggler = sorter_next(&reader->stragglers);
    const int64_t *sorted = reader->next_sorted, *straggler = reader->next_straggler;
    return reader->given =
               straggler && (!sorted || is_before(straggler, sorted)) ? straggler : sorted;
}

void span_reader_close(struct span_reader *reader)
{
    spool_reader_close(&reader->sorted);
    sorter_close(&reader->stragglers);
}
