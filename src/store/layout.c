#include "base/heap.h"
#include "store/build.h"
#include "store/pairing.h"
#include "store/spans.h"

enum {
    PROGRESS_STEP = 1 << 16
};

struct side_lane {
    ARRAY(int64_t) ends;
    int64_t key;
};

/* Spans that do not nest on the main lane, each given to a side lane on which it does. */
struct side {
    struct sorter events; /* the lane's number, then the event */
    ARRAY(struct side_lane) lanes;
    struct heap busy, idle;
    struct map by_key;             /* the lane that a key's spans last went to */
    int64_t moved_depth, moved_to; /* a paired call, whose descendants follow it */
};

static void side_add(struct side *side, int64_t lane, const int64_t *event)
{
    int64_t record[1 + EVENT_FIELDS] = {lane};
    memcpy(record + 1, event, (size_t)(side->events.width - 1) * sizeof *event);
    sorter_add(&side->events, record);
}

/* Puts a span inside an open one of the same key, if it fits there. */
static bool side_nest(struct side *side, const int64_t *span)
{
    int64_t number = map_get(&side->by_key, (uint64_t)span[EVENT_KEY]);
    if (!number || event_kind(span) != KIND_SPAN)
        return false;
    struct side_lane *lane = &side->lanes.items[number - 1];
    while (lane->ends.count && *ARRAY_LAST(lane->ends) <= span[EVENT_TIME])
        lane->ends.count--;
    if (!lane->ends.count || *ARRAY_LAST(lane->ends) < event_end(span))
        return false;
    *ARRAY_ADD(lane->ends) = event_end(span);
    side_add(side, number, span);
    return true;
}

static void side_place(struct side *side, const int64_t *event)
{
    while (side->busy.count && side->busy.items[0].key <= event[EVENT_TIME])
        heap_push(&side->idle, heap_pop(&side->busy).value, 0);
    if (!side->idle.count) {
        *ARRAY_ADD(side->lanes) = (struct side_lane){0};
        heap_push(&side->idle, (int64_t)side->lanes.count, 0);
    }
    int64_t number = heap_pop(&side->idle).key;
    struct side_lane *lane = &side->lanes.items[number - 1];
    heap_push(&side->busy, event_end(event), number);
    if (map_get(&side->by_key, (uint64_t)lane->key) == number)
        map_remove(&side->by_key, (uint64_t)lane->key);
    lane->ends.count = 0;
    lane->key = event[EVENT_KEY];
    if (event_kind(event) == KIND_SPAN) {
        *ARRAY_ADD(lane->ends) = event_end(event);
        *map_at(&side->by_key, (uint64_t)lane->key) = number;
    } else {
        side->moved_depth = event_depth(event);
        side->moved_to = number;
    }
    side_add(side, number, event);
}

static void side_finish(struct build *build, struct side *side, const struct track *track)
{
    int64_t current = 0;
    for (const int64_t *record; (record = sorter_next(&side->events)); current = record[0]) {
        if (current && record[0] != current)
            lane_end(build);
        if (record[0] != current)
            lane_begin(build, track, track->kind == LANE_ASYNC ? LANE_ASYNC : LANE_OVERLAP);
        lane_advance(build, record + 1);
        lane_add(build, record + 1);
    }
    if (current)
        lane_end(build);
    for (size_t i = 0; i < side->lanes.count; i++)
        free(side->lanes.items[i].ends.items);
    free(side->lanes.items);
    free(side->busy.items);
    free(side->idle.items);
    map_free(&side->by_key);
    sorter_close(&side->events);
}

static void place_on_thread(struct build *build, struct side *side, const int64_t *event)
{
    if (side->moved_to && event_kind(event) != KIND_SPAN) {
        if (event_depth(event) > side->moved_depth) {
            side_add(side, side->moved_to, event);
            return;
        }
        side->moved_to = 0;
    }
    /* A call that never ended is taken to end with its parent. */
    if (event_end(event) > lane_advance(build, event) && !(event_flags(event) & CALL_UNFINISHED)) {
        if (side_nest(side, event))
            return;
        side_place(side, event);
        notice_at(build->trace, build->track, "overlapping calls moved to lanes of their own",
                  event[EVENT_TIME]);
    } else if (build->stack.count > 1 || !side_nest(side, event)) {
        lane_add(build, event);
    }
}

static bool comes_first(const struct build *build, const int64_t *ordered, const int64_t *span)
{
    if (!ordered || !span)
        return ordered;
    if (ordered[EVENT_TIME] != span[EVENT_TIME])
        return ordered[EVENT_TIME] < span[EVENT_TIME];
    return ordered[EVENT_MINUS_LENGTH] <= span[EVENT_MINUS_LENGTH] || lane_claims(build, ordered);
}

static void count_progress(struct build *build)
{
    const struct store_options *options = &build->trace->options;
    if (++build->events_done % PROGRESS_STEP == 0 && options->progress)
        options->progress(options->context, "nesting calls", build->events_done,
                          build->events_in_all);
}

static void lay_out_thread(struct build *build, struct side *side, const struct track *track,
                           struct span_reader *spans)
{
    struct trace *trace = build->trace;
    struct ordered_reader reader;
    ordered_open(&reader, trace, track);
    lane_begin(build, track, track->kind);
    lane_add_totals(build, &track->totals);
    const int64_t *ordered = ordered_next(&reader), *span = span_reader_next(spans);
    for (; (ordered || span) && !failed(trace->error); count_progress(build)) {
        if (comes_first(build, ordered, span)) {
            place_on_thread(build, side, ordered);
            ordered = ordered_next(&reader);
        } else {
            place_on_thread(build, side, span);
            span = span_reader_next(spans);
        }
    }
    lane_end(build);
    ordered_close(&reader);
}

void lay_out_track(struct build *build, struct track *track)
{
    struct trace *trace = build->trace;
    struct side side = {0};
    struct span_reader spans;
    sorter_open(&side.events, &trace->scratch, 1 + trace->width, 1, SORT_MEMORY);
    span_reader_open(&spans, trace, track);
    if (track->kind == LANE_ASYNC) {
        for (const int64_t *span; (span = span_reader_next(&spans)); count_progress(build))
            if (!side_nest(&side, span))
                side_place(&side, span);
    } else {
        lay_out_thread(build, &side, track, &spans);
    }
    span_reader_close(&spans);
    side_finish(build, &side, track);
}
