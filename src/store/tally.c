/* Totals over millions of calls must not read their rows, so the store sums them ahead at three
 * sizes: a slice of one lane, a stretch of time over all lanes (eras.c), and the whole trace.
 *
 * Each sum is a merged tree, and a call is added whole to the slice in which it starts. It adds its
 * total to its own self time and takes it off its parent's, even if the parent began in an earlier
 * slice; so a slice starts with a copy of the open stack, with nothing in it. Trees can therefore
 * be added in any order, and a range of time is whole slices plus corrections at its two ends (see
 * query/shares.c). A slice that is hardly smaller than its rows is left out, unless it holds what
 * the rows lack. */

#include "store/tally.h"

#include "base/units.h"

/* A slice that takes more says little that its rows do not. */
enum {
    MOST_BYTES_A_CALL = 2
};

struct tally_frame {
    uint32_t function, node;
    unsigned measured;
};

void tally_open(struct tally *tally, struct eras *eras, int64_t grain, int measures)
{
    *tally = (struct tally){.eras = eras, .grain = grain, .first_call = 1};
    paths_open(&tally->paths, measures);
}

bool tally_is_ripe(const struct tally *tally, int64_t start)
{
    /* The next slice starts with a copy of the stack, which it should outweigh. */
    return tally->added &&
           (start >= tally->era_end || tally->added >= tally->grain + (int64_t)tally->stack.count);
}

void tally_add(struct tally *tally, int64_t start, const struct tallied *call)
{
    if (!tally->added++)
        tally->era = era_at(tally->eras, start, &tally->era_end);
    tally->rows_lack_something |= call->covered_elsewhere > 0;
    tally->stack.count = MIN(tally->stack.count, call->depth);
    struct tally_frame parent =
        tally->stack.count ? *ARRAY_LAST(tally->stack) : (struct tally_frame){0};
    struct tally_frame frame = {call->function,
                                paths_child(&tally->paths, parent.node, call->function), 0};
    struct path *path = path_at(&tally->paths, frame.node),
                *above = path_at(&tally->paths, parent.node);
    for (int measure = 0; measure < tally->paths.measures; measure++) {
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
    tally->measured |= frame.measured;
    *ARRAY_ADD(tally->stack) = frame;
}

void tally_name(struct tally *tally, size_t depth, int64_t id, const int64_t *total)
{
    struct path *path = path_at(&tally->paths, tally->stack.items[depth].node);
    for (int measure = 0; measure < tally->paths.measures; measure++)
        keep_greatest(&path->amount[measure].greatest, (struct greatest){total[measure], id});
}

static void write_slice(struct tally *tally, int64_t rows)
{
    paths_encode(&tally->paths, tally->first_call - 1, &tally->encoded);
    struct text shares = buffer_text(&tally->encoded);
    eras_add(tally->eras, rows ? tally->era : WHOLE_ERA, shares, tally->first_call - 1,
             tally->added);
    if (tally->rows_lack_something || rows != tally->added ||
        (int64_t)shares.size <= rows * MOST_BYTES_A_CALL)
        bulk_add(&tally->table, ++tally->slices, (int64_t[]){tally->first_call, rows}, 2, &shares,
                 1, 1);
}

void tally_cut(struct tally *tally, int64_t next_call, size_t depth)
{
    if (tally->added)
        write_slice(tally, next_call - tally->first_call);
    tally->first_call = next_call;
    tally->added = 0;
    tally->rows_lack_something = false;
    tally->stack.count = MIN(tally->stack.count, depth);
    paths_clear(&tally->paths);
    uint32_t node = 0;
    for (size_t i = 0; i < tally->stack.count; i++) {
        struct tally_frame *frame = &tally->stack.items[i];
        node = frame->node = paths_child(&tally->paths, node, frame->function);
        path_at(&tally->paths, node)->measured = frame->measured;
    }
}

void tally_free(struct tally *tally)
{
    paths_close(&tally->paths);
    free(tally->stack.items);
    buffer_free(&tally->encoded);
}
