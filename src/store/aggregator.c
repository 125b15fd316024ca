/* Totals over millions of calls must not read their rows, so the store sums them ahead at three
 * sizes: a slice of one lane, a stretch of time over all lanes (time_buckets.c), and the whole
 * trace.
 *
 * Each sum is a merged tree, and a call is added whole to the slice in which it starts. It adds its
 * total to its own self time and takes it off its parent's, even if the parent began in an earlier
 * slice; so a slice starts with a copy of the open stack, with nothing in it. Trees can therefore
 * be added in any order, and a range of time is whole slices plus corrections at its two ends (see
 * query/subtotals.c). A slice that is hardly smaller than its rows is left out, unless it holds
 * what the rows lack. */

#include "store/aggregator.h"

#include "base/units.h"

/* A slice that takes more says little that its rows do not. */
enum {
    MOST_BYTES_A_CALL = 2
};

struct aggregator_frame {
    uint32_t function, node;
    unsigned measured;
};

void aggregator_open(struct aggregator *aggregator, struct time_buckets *buckets, int64_t grain,
                     int measures)
{
    *aggregator = (struct aggregator){.buckets = buckets, .grain = grain, .first_call = 1};
    paths_open(&aggregator->paths, measures);
}

bool aggregator_should_cut(const struct aggregator *aggregator, int64_t start)
{
    /* The next slice starts with a copy of the stack, which it should outweigh. */
    return aggregator->added &&
           (start >= aggregator->bucket_end ||
            aggregator->added >= aggregator->grain + (int64_t)aggregator->stack.count);
}

void aggregator_add(struct aggregator *aggregator, int64_t start,
                    const struct aggregated_call *call)
{
    if (!aggregator->added++)
        aggregator->bucket = bucket_at(aggregator->buckets, start, &aggregator->bucket_end);
    aggregator->rows_lack_something |= call->covered_elsewhere > 0;
    aggregator->stack.count = MIN(aggregator->stack.count, call->depth);
    struct aggregator_frame parent =
        aggregator->stack.count ? *ARRAY_LAST(aggregator->stack) : (struct aggregator_frame){0};
    struct aggregator_frame frame = {
        call->function, paths_child(&aggregator->paths, parent.node, call->function), 0};
    struct path *path = path_at(&aggregator->paths, frame.node),
                *above = path_at(&aggregator->paths, parent.node);
    for (int measure = 0; measure < aggregator->paths.measures; measure++) {
        struct amount *own = &path->amount[measure];
        int64_t total = call->total[measure];
        if (total == UNKNOWN)
            continue;
        frame.measured |= 1U << measure;
        own->total = add_clamped(own->total, total);
        own->self = add_clamped(own->self, total - (measure ? 0 : call->covered_elsewhere));
        if (parent.measured >> measure & 1)
            above->amount[measure].self = add_clamped(above->amount[measure].self, -total);
    }
    add_known(&path->calls, call->calls);
    path->measured |= frame.measured;
    aggregator->measured |= frame.measured;
    *ARRAY_ADD(aggregator->stack) = frame;
}

void aggregator_name(struct aggregator *aggregator, size_t depth, int64_t id, const int64_t *total)
{
    struct path *path = path_at(&aggregator->paths, aggregator->stack.items[depth].node);
    for (int measure = 0; measure < aggregator->paths.measures; measure++)
        keep_greatest(&path->amount[measure].greatest, (struct greatest){total[measure], id});
}

static void write_slice(struct aggregator *aggregator, int64_t rows)
{
    paths_encode(&aggregator->paths, aggregator->first_call - 1, &aggregator->encoded);
    struct text subtotals = buffer_text(&aggregator->encoded);
    buckets_add(aggregator->buckets, rows ? aggregator->bucket : WHOLE_TRACE, subtotals,
                aggregator->first_call - 1, aggregator->added);
    if (aggregator->rows_lack_something || rows != aggregator->added ||
        (int64_t)subtotals.size <= rows * MOST_BYTES_A_CALL)
        bulk_add(&aggregator->table, ++aggregator->slices,
                 (int64_t[]){aggregator->first_call, rows}, 2, &subtotals, 1, 1);
}

void aggregator_cut(struct aggregator *aggregator, int64_t next_call, size_t depth)
{
    if (aggregator->added)
        write_slice(aggregator, next_call - aggregator->first_call);
    aggregator->first_call = next_call;
    aggregator->added = 0;
    aggregator->rows_lack_something = false;
    aggregator->stack.count = MIN(aggregator->stack.count, depth);
    paths_clear(&aggregator->paths);
    uint32_t node = 0;
    for (size_t i = 0; i < aggregator->stack.count; i++) {
        struct aggregator_frame *frame = &aggregator->stack.items[i];
        node = frame->node = paths_child(&aggregator->paths, node, frame->function);
        path_at(&aggregator->paths, node)->measured = frame->measured;
    }
}

void aggregator_free(struct aggregator *aggregator)
{
    paths_close(&aggregator->paths);
    free(aggregator->stack.items);
    buffer_free(&aggregator->encoded);
}
