/* Pairs async edges by key. Sorting them first needs no memory for the keys that are open. */

#include "base/units.h"
#include "store/pairing.h"
#include "store/payload.h"
#include "store/spans.h"

enum {
    KEY,
    TIME,
    TAG,
    FUNCTION,
    PAYLOAD,
    TRACK,
    FIELDS,

    MOST_STACKS = 256 /* for one key; further processes share the last */
};

struct edge {
    int64_t field[FIELDS];
    int64_t inside; /* the time of the spans that have ended in it */
};

void async_add(struct trace *trace, const struct track *track, const int64_t *event)
{
    if (!trace->async_edges.scratch)
        sorter_open(&trace->async_edges, &trace->scratch, FIELDS, 2, SORT_MEMORY);
    sorter_add(&trace->async_edges,
               (int64_t[]){event[EVENT_KEY], event[EVENT_TIME], event[EVENT_TAG],
                           event[EVENT_SUBJECT], event[EVENT_OPENING], track->thread});
}

/* Gives the span's payload, with no more covered elsewhere than `room`. */
static int64_t limit_covered(struct trace *trace, int64_t offset, int64_t room)
{
    struct buffer memory = {0};
    struct payload payload = payload_load(&trace->scratch, offset, &memory);
    payload.number = MIN(payload.number, MAX(room, 0));
    offset = payload_save(&trace->scratch, &payload);
    buffer_free(&memory);
    return offset;
}

/* Without a `leave`, the span is unfinished. */
static void add_pair(struct trace *trace, struct edge *open, const int64_t *leave, size_t depth)
{
    const int64_t *enter = open[depth].field;
    struct event span;
    memset(&span, 0xff, sizeof span);
    unsigned flags = (enter[TAG] | (leave ? leave[TAG] : CALL_UNFINISHED)) & CALL_FLAGS_MASK;
    span.field[EVENT_TIME] = enter[TIME];
    span.field[EVENT_MINUS_LENGTH] =
        enter[TIME] - (leave ? leave[TIME] : ARRAY_LAST(trace->files)->last_time);
    span.field[EVENT_TAG] = make_tag(KIND_SPAN, (int64_t)depth, flags);
    span.field[EVENT_SUBJECT] = enter[FUNCTION];
    span.field[EVENT_OPENING] = enter[PAYLOAD];
    span.field[EVENT_CLOSING] = leave ? leave[PAYLOAD] : UNKNOWN;
    span.field[EVENT_KEY] = enter[KEY];
    int64_t length = -span.field[EVENT_MINUS_LENGTH];
    if (depth)
        open[depth - 1].inside = add_clamped(open[depth - 1].inside, length);
    if (enter[TAG] & FLAG_COVERED_ELSEWHERE) {
        span.field[EVENT_TAG] |= FLAG_COVERED_ELSEWHERE;
        span.field[EVENT_OPENING] =
            limit_covered(trace, enter[PAYLOAD], length - open[depth].inside);
    }
    struct track *task = track_of(trace, (uint32_t)open->field[TRACK]);
    spans_add(trace, task->name ? task : track_of(trace, (uint32_t)enter[TRACK]), span.field);
}

struct open_edges {
    struct edge *items;
    size_t count, capacity;
};

/* Spans of one key need not end in order, so the others stay open. */
static bool end_innermost(struct trace *trace, struct open_edges *open, const int64_t *leave)
{
    size_t floor = open->count - MIN(open->count, DEEPEST_MATCH);
    for (size_t i = open->count; i-- > floor;) {
        if (leave[FUNCTION] && leave[FUNCTION] != open->items[i].field[FUNCTION])
            continue;
        add_pair(trace, open->items, leave, i);
        memmove(&open->items[i], &open->items[i + 1], (--open->count - i) * sizeof *open->items);
        return true;
    }
    return false;
}

/* Processes may each use a key for spans of their own, so each has its stack of those that are
 * open. Only an end that matches nothing in its own is offered to the others. */
struct stacks {
    struct open_edges of[MOST_STACKS];
    uint32_t process[MOST_STACKS];
    size_t count;
};

static struct open_edges *stack_for(struct trace *trace, struct stacks *stacks, const int64_t *edge)
{
    uint32_t process = track_of(trace, (uint32_t)edge[TRACK])->process;
    size_t i = 0;
    while (i < stacks->count && stacks->process[i] != process)
        i++;
    if (i == stacks->count && i < MOST_STACKS)
        stacks->process[stacks->count++] = process;
    return &stacks->of[MIN(i, MOST_STACKS - 1)];
}

static void match(struct trace *trace, struct stacks *stacks, const int64_t *leave)
{
    bool has_ended = end_innermost(trace, stack_for(trace, stacks, leave), leave);
    for (size_t i = 0; i < stacks->count && !has_ended; i++)
        has_ended = end_innermost(trace, &stacks->of[i], leave);
    if (!has_ended)
        notice_at(trace, track_of(trace, (uint32_t)leave[TRACK]), "async ends that match no start",
                  leave[TIME]);
}

static void leave_unfinished(struct trace *trace, struct stacks *stacks)
{
    for (; stacks->count; stacks->count--)
        for (struct open_edges *open = &stacks->of[stacks->count - 1]; open->count;)
            add_pair(trace, open->items, NULL, --open->count);
}

void async_finish(struct trace *trace)
{
    struct stacks stacks = {0};
    int64_t key = 0;
    for (const int64_t *edge;
         trace->async_edges.scratch && (edge = sorter_next(&trace->async_edges)); key = edge[KEY]) {
        if (edge[KEY] != key)
            leave_unfinished(trace, &stacks);
        if ((edge[TAG] >> TAG_KIND_SHIFT) != KIND_ENTER) {
            match(trace, &stacks, edge);
            continue;
        }
        struct open_edges *open = stack_for(trace, &stacks, edge);
        if (open->count == MAX_DEPTH) {
            refuse_depth(trace, track_of(trace, (uint32_t)edge[TRACK]));
            break;
        }
        *ARRAY_ADD(*open) = (struct edge){0};
        memcpy(ARRAY_LAST(*open)->field, edge, sizeof open->items->field);
    }
    leave_unfinished(trace, &stacks);
    for (size_t i = 0; i < MOST_STACKS; i++)
        free(stacks.of[i].items);
    sorter_close(&trace->async_edges);
}
