/* Each track has a stack of open calls. An enter takes the next slot in the track's ring, and its
 * leave completes it there, so whole calls reach the spool in order of start. A call that is still
 * open when the ring comes round is moved to the scratch file and completed in that place.
 *
 * Real traces lose events, so the stack is repaired: a leave ends the innermost open call of its
 * function, and the calls above that one end with it, as unfinished. A leave that matches nothing
 * ends nothing. Once an event comes out of order, the rest are only collected; at the file's end,
 * what was paired is taken apart again, and all of it is sorted and paired anew.
 *
 * Time alone cannot order an end and a begin that touch. But many producers write each call whole,
 * only not in order of time, and then the file itself says which begin an end belongs to. If all
 * of a track reads so, an end goes ahead of the calls that begin at its time and outlast it. */

#include "store/pairing.h"

#include <assert.h>

/* A call that outlasts its track's ring costs a write and a read of the scratch file. */
enum {
    SMALLEST_RING = 4,
    LARGEST_RING = 2048,
    AHEAD = 12,
    MOST_HELD = 1024
};

static size_t ring_memory(const struct track *track)
{
    return (size_t)(track->ring_size * track->ring_width) * sizeof *track->ring;
}

/* It is only as wide as the trace's events, so that many threads' rings stay in the cache. */
static void resize_ring(struct trace *trace, struct track *track, int64_t size)
{
    struct track old = *track;
    track->ring_size = size;
    track->ring_width = trace->width;
    trace->track_memory += ring_memory(track) - ring_memory(&old);
    track->ring = memset(xmalloc(ring_memory(track)), 0xff, ring_memory(track));
    for (int64_t i = track->ordered.count; i < track->added; i++)
        memcpy(ring_slot(track, i), ring_slot(&old, i), (size_t)old.ring_width * sizeof *old.ring);
    free(old.ring);
}

static void spool_oldest(struct trace *trace, struct track *track)
{
    int64_t *event = ring_slot(track, track->ordered.count);
    if (event_flags(event) & FLAG_OPEN) {
        struct event whole;
        memset(&whole, 0xff, sizeof whole);
        memcpy(&whole, event, (size_t)track->ring_width * sizeof *event);
        int64_t late = scratch_append(&trace->scratch, &whole, sizeof whole);
        track->open.items[event_depth(event)].late = late;
        event[EVENT_TAG] = make_tag(KIND_LATE, 0, 0);
        event[EVENT_KEY] = late;
    }
    spool_add(&track->ordered, &trace->scratch, event, (int)track->ring_width);
    __builtin_prefetch(ring_slot(track, track->ordered.count + AHEAD));
}

static inline int64_t *next_slot(struct trace *trace, struct track *track)
{
    if (track->added - track->ordered.count == track->ring_size) {
        if (!track->ring || (track->ring_size < LARGEST_RING && trace->track_memory < TRACK_MEMORY))
            resize_ring(trace, track, MAX(2 * track->ring_size, SMALLEST_RING));
        else
            spool_oldest(trace, track);
    }
    return ring_slot(track, track->added++);
}

static void ring_add(struct trace *trace, struct track *track, const int64_t *event)
{
    int64_t *slot = next_slot(trace, track);
    memcpy(slot, event, EVENT_MEASURES * sizeof *event);
    for (int field = EVENT_MEASURES; field < track->ring_width; field++)
        slot[field] = event[field];
    slot[EVENT_TAG] = event[EVENT_TAG] | (int64_t)track->open.count << TAG_DEPTH_SHIFT;
}

int64_t *pairing_open(struct trace *trace, struct track *track, int64_t time, uint32_t function,
                      unsigned flags)
{
    int64_t *call = next_slot(trace, track), width = track->ring_width;
    call[EVENT_TIME] = track->last_time = time;
    call[EVENT_MINUS_LENGTH] = 0;
    call[EVENT_TAG] = make_tag(KIND_CALL, (int64_t)track->open.count, flags | FLAG_OPEN);
    call[EVENT_SUBJECT] = function;
    call[EVENT_CLOSING] = UNKNOWN;
    for (int field = EVENT_MEASURES; field < width; field += 2)
        memcpy(call + field, (int64_t[]){UNKNOWN, UNKNOWN}, 2 * sizeof *call);
    *ARRAY_ADD(track->open) = (struct open_call){track->added - 1, UNKNOWN, function};
    return call;
}

static void enter(struct trace *trace, struct track *track, const int64_t *event)
{
    if (track->open.count == MAX_DEPTH) {
        refuse_depth(trace, track);
        return;
    }
    int64_t *call = pairing_open(trace, track, event[EVENT_TIME], (uint32_t)event[EVENT_SUBJECT],
                                 event_flags(event));
    call[EVENT_OPENING] = event[EVENT_OPENING];
    call[EVENT_KEY] = event[EVENT_KEY];
    for (int field = EVENT_MEASURES; field < trace->width; field += 2)
        call[field + 1] = event[field];
}

static void complete(int64_t *call, const int64_t *leave, int width)
{
    call[EVENT_TAG] |= event_flags(leave) | (leave[EVENT_SUBJECT] ? 0 : FLAG_NAMELESS_LEAVE);
    call[EVENT_CLOSING] = leave[EVENT_OPENING];
    for (int field = EVENT_MEASURES; field < width; field += 2)
        take_reading(call + field, leave[field]);
}

/* Without a `leave`, the call is unfinished. */
static void close_innermost(struct trace *trace, struct track *track, int64_t time,
                            const int64_t *leave)
{
    assert(track->open.count);
    struct open_call open = track->open.items[--track->open.count];
    struct event late;
    int64_t *call = open.late < 0 ? ring_slot(track, open.number) : late.field;
    if (open.late >= 0)
        scratch_read(&trace->scratch, open.late, &late, sizeof late);
    call[EVENT_MINUS_LENGTH] = call[EVENT_TIME] - time;
    call[EVENT_TAG] &= ~(int64_t)FLAG_OPEN;
    if (leave)
        complete(call, leave, trace->width);
    else
        call[EVENT_TAG] |= CALL_UNFINISHED | FLAG_NO_LEAVE;
    if (open.late >= 0)
        scratch_overwrite(&trace->scratch, open.late, &late, sizeof late);
}

static void close_down_to(struct trace *trace, struct track *track, size_t depth, int64_t time)
{
    while (track->open.count > depth)
        close_innermost(trace, track, time, NULL);
}

static void leave(struct trace *trace, struct track *track, const int64_t *event)
{
    size_t count = track->open.count, floor = count - MIN(count, DEEPEST_MATCH);
    int64_t function = event[EVENT_SUBJECT];
    while (count > floor && function && track->open.items[count - 1].function != function)
        count--;
    if (count == floor) {
        /* Its enter may yet come. If not, the second pass counts it. */
        ring_add(trace, track, event);
        return;
    }
    close_down_to(trace, track, count, event[EVENT_TIME]);
    close_innermost(trace, track, event[EVENT_TIME], event);
}

static void add_in_order(struct trace *trace, struct track *track, const int64_t *event)
{
    if (track->ring && track->ring_width != trace->width)
        resize_ring(trace, track, track->ring_size);
    track->last_time = event[EVENT_TIME];
    enum event_kind kind = event_kind(event);
    if (kind == KIND_ENTER) {
        enter(trace, track, event);
    } else if (kind == KIND_LEAVE) {
        leave(trace, track, event);
    } else {
        if (kind == KIND_END_THREAD)
            close_down_to(trace, track, 0, event[EVENT_TIME]);
        ring_add(trace, track, event);
    }
}

void pairing_add(struct trace *trace, struct track *track, const int64_t *event)
{
    if (track->is_filling)
        add_in_order(trace, track->held, event);
    else if (!track->unordered.count && event[EVENT_TIME] >= track->last_time)
        add_in_order(trace, track, event);
    else
        spool_add(&track->unordered, &trace->scratch, event, trace->width);
}

void ordered_open(struct ordered_reader *reader, struct trace *trace, const struct track *track)
{
    static const struct spool none;
    reader->trace = trace;
    reader->held_depth = UNKNOWN;
    spool_reader_open(&reader->own, &track->ordered, &trace->scratch);
    spool_reader_open(&reader->held, track->held ? &track->held->ordered : &none, &trace->scratch);
}

static const int64_t *next_whole(struct ordered_reader *reader, struct spool_reader *spool)
{
    const int64_t *event = spool_next(spool);
    if (!event || event_kind(event) != KIND_LATE)
        return event;
    scratch_read(&reader->trace->scratch, event[EVENT_KEY], &reader->whole, sizeof reader->whole);
    return trace_failed(reader->trace) ? NULL : reader->whole.field;
}

const int64_t *ordered_next(struct ordered_reader *reader)
{
    for (;;) {
        const int64_t *event = reader->held_depth < 0 ? NULL : next_whole(reader, &reader->held);
        if (event && event_kind(event) != KIND_HELD) {
            memmove(&reader->whole, event, sizeof reader->whole);
            reader->whole.field[EVENT_TAG] += reader->held_depth << TAG_DEPTH_SHIFT;
            return reader->whole.field;
        }
        reader->held_depth = UNKNOWN;
        if (!(event = next_whole(reader, &reader->own)) || event_kind(event) != KIND_HELD)
            return event;
        reader->held_depth = event_depth(event);
    }
}

void ordered_close(struct ordered_reader *reader)
{
    spool_reader_close(&reader->own);
    spool_reader_close(&reader->held);
}

static void drain(struct trace *trace, struct track *track)
{
    close_down_to(trace, track, 0, ARRAY_LAST(trace->files)->last_time);
    while (track->ordered.count < track->added)
        spool_oldest(trace, track);
    trace->track_memory -= ring_memory(track);
    free(track->ring);
    track->ring = NULL;
    track->ring_size = 0;
}

static void split_call(const int64_t *call, struct event *enter, struct event *leave)
{
    memcpy(enter, call, sizeof *enter);
    *leave = *enter;
    unsigned flags = event_flags(call), at_start = CALL_UNTIMED | CALL_UNCOUNTED | CALL_CONTINUED |
                                                   CALL_GAP | CALL_PARKED | FLAG_COVERED_ELSEWHERE;
    enter->field[EVENT_TAG] = make_tag(KIND_ENTER, 0, flags & at_start);
    enter->field[EVENT_CLOSING] = UNKNOWN;
    leave->field[EVENT_TIME] = event_end(call);
    leave->field[EVENT_TAG] = make_tag(KIND_LEAVE, 0, flags & ~at_start & ~FLAG_NAMELESS_LEAVE);
    leave->field[EVENT_OPENING] = call[EVENT_CLOSING];
    leave->field[EVENT_MINUS_LENGTH] = 0;
    if (flags & FLAG_NAMELESS_LEAVE)
        leave->field[EVENT_SUBJECT] = 0;
    for (int field = EVENT_MEASURES; field < EVENT_FIELDS; field += 2) {
        enter->field[field] = call[field + 1];
        if (call[field] != UNKNOWN)
            leave->field[field] = add_clamped(call[field], call[field + 1]);
    }
}

struct begin {
    int64_t time, function;
};

struct reordering {
    struct sorter sorter;
    ARRAY(struct begin) begins; /* that are open, in the file's order */
    bool is_in_pairs;
    ARRAY(struct event) held; /* from a begin on, while their time lasts */
    size_t held_depth;
    int64_t traded_at; /* when an end last went to a call that began after its own */
};

/* A leave is given the length that its call has if the file is in pairs. */
static void collect(struct reordering *order, int64_t *event)
{
    enum event_kind kind = event_kind(event);
    const struct begin *begin = order->begins.count ? ARRAY_LAST(order->begins) : NULL;
    if (kind == KIND_ENTER && (order->is_in_pairs &= order->begins.count < MAX_DEPTH)) {
        *ARRAY_ADD(order->begins) = (struct begin){event[EVENT_TIME], event[EVENT_SUBJECT]};
    } else if (kind == KIND_LEAVE) {
        order->is_in_pairs &= begin && begin->time <= event[EVENT_TIME] &&
                              (!event[EVENT_SUBJECT] || event[EVENT_SUBJECT] == begin->function);
        event[EVENT_MINUS_LENGTH] = begin ? begin->time - event[EVENT_TIME] : 0;
        order->begins.count -= !!begin;
    }
    sorter_add(&order->sorter, event);
}

static int64_t innermost_start(struct trace *trace, const struct track *track)
{
    const struct open_call *open = ARRAY_LAST(track->open);
    struct event late;
    if (open->late < 0)
        return ring_slot(track, open->number)[EVENT_TIME];
    scratch_read(&trace->scratch, open->late, &late, sizeof late);
    return late.field[EVENT_TIME];
}

static void release_held(struct trace *trace, struct track *track, struct reordering *order)
{
    for (size_t i = 0; i < order->held.count; i++)
        add_in_order(trace, track, order->held.items[i].field);
    order->held.count = order->held_depth = 0;
}

static void add_sorted(struct trace *trace, struct track *track, struct reordering *order,
                       struct event *whole)
{
    int64_t *event = whole->field, time = event[EVENT_TIME];
    enum event_kind kind = event_kind(event);
    int64_t start = time + (kind == KIND_LEAVE ? event[EVENT_MINUS_LENGTH] : 0);
    if (kind == KIND_LEAVE)
        event[EVENT_MINUS_LENGTH] = 0;
    if (order->held.count && (!order->held_depth || order->held.count == MOST_HELD ||
                              order->held.items->field[EVENT_TIME] != time))
        release_held(trace, track, order);
    if (order->is_in_pairs && start == time && (kind == KIND_ENTER || order->held.count)) {
        order->held_depth += (size_t)((kind == KIND_ENTER) - (kind == KIND_LEAVE));
        *ARRAY_ADD(order->held) = *whole;
        return;
    }
    if (order->is_in_pairs && start < time && track->open.count && !event[EVENT_SUBJECT]) {
        /* Two calls that end together may trade their ends unharmed. */
        int64_t taken = innermost_start(trace, track);
        if (taken > start)
            order->traded_at = time;
        else if (taken < start && time > order->traded_at)
            notice_at(trace, track, "calls that overlap, whose ends were paired by time", start);
    }
    add_in_order(trace, track, event);
}

/* Turns what was paired back into the events that it came from, in their order. */
static void unpair(struct trace *trace, struct track *track, struct reordering *order)
{
    ARRAY(struct event) leaves = {0};
    struct ordered_reader reader;
    struct event plain;
    ordered_open(&reader, trace, track);
    for (bool more = true; more;) {
        const int64_t *event = ordered_next(&reader);
        more = event;
        while (leaves.count > (event ? (size_t)event_depth(event) : 0))
            if (!(event_flags(leaves.items[--leaves.count].field) & FLAG_NO_LEAVE))
                collect(order, leaves.items[leaves.count].field);
        if (!more)
            break;
        if (event_kind(event) == KIND_CALL) {
            split_call(event, &plain, ARRAY_ADD(leaves));
        } else {
            memcpy(&plain, event, sizeof plain);
            plain.field[EVENT_TAG] = make_tag(event_kind(event), 0, event_flags(event));
        }
        collect(order, plain.field);
    }
    ordered_close(&reader);
    spool_free(&track->ordered, &trace->scratch);
    track->added = 0;
    free(leaves.items);
}

static void sort_and_pair_again(struct trace *trace, struct track *track)
{
    struct reordering order = {.is_in_pairs = true};
    struct spool_reader reader;
    struct event whole;
    size_t size = (size_t)trace->width * sizeof *whole.field;
    memset(&whole, 0xff, sizeof whole);
    sorter_open(&order.sorter, &trace->scratch, trace->width, 1, SORT_MEMORY);
    unpair(trace, track, &order);
    spool_reader_open(&reader, &track->unordered, &trace->scratch);
    for (const int64_t *event; (event = spool_next(&reader));)
        collect(&order, memcpy(whole.field, event, size));
    spool_reader_close(&reader);
    spool_free(&track->unordered, &trace->scratch);

    for (const int64_t *event; (event = sorter_next(&order.sorter));)
        add_sorted(trace, track, &order, memcpy(&whole, event, size));
    release_held(trace, track, &order);
    sorter_close(&order.sorter);
    free(order.begins.items);
    free(order.held.items);
    drain(trace, track);
}

void pairing_rest(struct trace *trace, struct track *track)
{
    if (!track->open.count)
        drain(trace, track);
    spool_flush(&track->ordered, &trace->scratch);
}

void pairing_finish(struct trace *trace, struct track *track)
{
    if (track->held)
        drain(trace, track->held);
    drain(trace, track);
    if (track->unordered.count)
        sort_and_pair_again(trace, track);
}
