/* Nothing is sorted. Calls are spooled in groups of functions few enough to stay in the cache. A
 * pass over a group counts them in bins, which narrows the range where each percentile can lie; the
 * next pass needs only the calls in those ranges. */

#include "spill/spread.h"

enum {
    FUNCTION,
    AMOUNT,
    COUNT,
    ID,
    FIELDS
};
enum {
    REPEAT_BITS = 14,
    FEWEST_BINS = 8,
    MOST_BINS = 4096,
    BINS_A_GROUP = 1 << 18,
    RANKS = 2
};

/* Short calls take few distinct times. Once enough of one have gone by, the rest cannot be among
 * the greatest, and are only counted. */
struct spread_repeat {
    uint32_t function, with_ids;
    int64_t amount, count;
};

void spreads_open(struct spreads *spreads, struct scratch *scratch, size_t functions)
{
    *spreads = (struct spreads){
        .scratch = scratch,
        .functions = functions,
        .of = xcalloc(functions + 1, sizeof *spreads->of),
        .repeats = xcalloc(1 << REPEAT_BITS, sizeof *spreads->repeats),
    };
    while (functions >> spreads->group_bits >= SPREAD_GROUPS)
        spreads->group_bits++;
}

static void spool_calls(struct spreads *spreads, uint32_t function, int64_t amount, int64_t count,
                        int64_t id)
{
    if (count) {
        struct spread *spread = &spreads->of[function];
        spread->min = spread->count ? MIN(spread->min, amount) : amount;
        spread->max = MAX(spread->max, amount);
        spread->count += count;
    }
    spool_add(&spreads->groups[function >> spreads->group_bits], spreads->scratch,
              (int64_t[]){function, amount, count, id}, FIELDS);
}

static void end_repeat(struct spreads *spreads, const struct spread_repeat *repeat)
{
    if (repeat->count)
        spool_calls(spreads, repeat->function, repeat->amount, repeat->count, 0);
}

/* False if enough earlier calls are at least as great. Each time that a screenful has cleared a bar
 * somewhat above the floor, the floor rises to the least of them. */
static bool may_be_greatest(struct spread *spread, int64_t amount)
{
    uint64_t height = (uint64_t)amount + 2; /* so that UNKNOWN is above a floor of 0 */
    if (height <= spread->floor)
        return false;
    if (height - spread->floor > spread->floor / 8) {
        spread->next_floor = spread->cleared ? MIN(spread->next_floor, height) : height;
        if (++spread->cleared == GREATEST_KEPT) {
            spread->floor = spread->next_floor;
            spread->cleared = 0;
        }
    }
    return true;
}

void spreads_add(struct spreads *spreads, uint32_t function, int64_t amount, bool is_counted,
                 int64_t id)
{
    uint64_t hash = ((uint64_t)amount + ((uint64_t)function << 24)) * 0x9e3779b97f4a7c15U;
    struct spread_repeat *repeat = &spreads->repeats[hash >> (64 - REPEAT_BITS)];
    if (repeat->function != function || repeat->amount != amount) {
        end_repeat(spreads, repeat);
        *repeat = (struct spread_repeat){function, 0, amount, 0};
    }
    is_counted &= amount >= 0;
    if (id && repeat->with_ids < GREATEST_KEPT && may_be_greatest(&spreads->of[function], amount)) {
        repeat->with_ids++;
        spool_calls(spreads, function, amount, is_counted, id);
    } else {
        repeat->count += is_counted;
    }
}

struct bin {
    int64_t count, min, max;
};

/* The search for one percentile: it has this rank, from 1, among the calls in `range`. */
struct search {
    struct bin range;
    int64_t rank;
    uint64_t counted; /* how many amounts from the range's least it counts in this pass */
    uint64_t first_key;
    int shift;
    bool is_wide;
    size_t first_bin;
};

struct group {
    struct spreads *spreads;
    size_t first_function, functions;
    struct search (*searches)[RANKS];
    struct heap *greatest;
    ARRAY(struct bin) bins;
};

static bool is_open(const struct search *search)
{
    return search->range.min < search->range.max;
}

/* Over a wide range bins grow with the amount, as a double's bits do, so outliers take few. */
static inline uint64_t key_of(const struct search *search, int64_t amount)
{
    uint64_t bits;
    memcpy(&bits, &(double){(double)amount + 1}, sizeof bits);
    return search->is_wide ? bits : (uint64_t)amount;
}

static inline size_t bin_of(const struct search *search, int64_t amount)
{
    return search->first_bin + ((key_of(search, amount) - search->first_key) >> search->shift);
}

static void give_bins(struct group *group, struct search *search, const struct search *before)
{
    struct bin range = search->range;
    size_t most = MIN(MIN((size_t)range.count, MOST_BINS), BINS_A_GROUP / group->functions);
    search->is_wide = range.max / 2 > range.min;
    search->first_key = key_of(search, range.min);
    uint64_t keys_a_bin = (key_of(search, range.max) - search->first_key) / MAX(most, FEWEST_BINS);
    search->shift = keys_a_bin ? 64 - __builtin_clzll(keys_a_bin) : 0;
    bool shares_bins = before && before->range.min == range.min;
    search->counted = shares_bins ? 0 : (uint64_t)(range.max - range.min) + 1;
    search->first_bin = shares_bins ? before->first_bin : group->bins.count;
    size_t end = bin_of(search, range.max) + 1;
    ARRAY_RESERVE(group->bins, end);
    for (; group->bins.count < end; group->bins.count++)
        group->bins.items[group->bins.count] = (struct bin){0, INT64_MAX, 0};
}

/* Gives whether any search goes on. */
static bool plan_pass(struct group *group)
{
    group->bins.count = 0;
    for (size_t i = 0; i < group->functions; i++)
        for (int rank = 0; rank < RANKS; rank++)
            if (is_open(&group->searches[i][rank]))
                give_bins(group, &group->searches[i][rank],
                          rank ? &group->searches[i][rank - 1] : NULL);
    return group->bins.count;
}

static inline bool count_in_bin(struct group *group, const struct search *search,
                                const int64_t *calls)
{
    int64_t amount = calls[AMOUNT];
    if ((uint64_t)amount - (uint64_t)search->range.min >= search->counted || !calls[COUNT])
        return false;
    struct bin *bin = &group->bins.items[bin_of(search, amount)];
    *bin = (struct bin){bin->count + calls[COUNT], MIN(bin->min, amount), MAX(bin->max, amount)};
    return true;
}

static void narrow(const struct group *group, struct search *search)
{
    const struct bin *bin = &group->bins.items[search->first_bin],
                     *last = &group->bins.items[bin_of(search, search->range.max)];
    for (; bin < last && bin->count < search->rank; bin++)
        search->rank -= bin->count;
    search->range = *bin;
    search->counted = 0;
}

/* The first pass needs all of its calls again; a later one leaves only those in a range. */
static void make_pass(struct group *group, struct spool *calls, bool is_first)
{
    struct scratch *scratch = group->spreads->scratch;
    struct spool rest = {0};
    struct spool_reader reader;
    spool_reader_open(&reader, calls, scratch);
    for (const int64_t *call; (call = spool_next(&reader));) {
        size_t index = (size_t)call[FUNCTION] - group->first_function;
        struct heap *greatest = &group->greatest[index];
        if (is_first && call[ID] &&
            (greatest->count < GREATEST_KEPT || call[AMOUNT] > greatest->items[0].key))
            heap_keep_best(greatest, GREATEST_KEPT, call[AMOUNT], -call[ID]);
        bool is_needed = false;
        for (int rank = 0; rank < RANKS; rank++)
            is_needed |= count_in_bin(group, &group->searches[index][rank], call);
        if (is_needed && !is_first)
            spool_add(&rest, scratch, call, ID);
    }
    spool_reader_close(&reader);
    if (!is_first) {
        spool_free(calls, scratch);
        *calls = rest;
    }
    for (size_t i = 0; i < group->functions; i++)
        for (int rank = 0; rank < RANKS; rank++)
            if (is_open(&group->searches[i][rank]))
                narrow(group, &group->searches[i][rank]);
}

static void finish_group(struct group *group, struct spool *calls)
{
    struct spread *spreads = group->spreads->of + group->first_function;
    for (size_t i = 0; i < group->functions; i++) {
        struct bin all = {spreads[i].count, spreads[i].min, spreads[i].max};
        group->searches[i][0] = (struct search){.range = all, .rank = (all.count + 1) / 2};
        group->searches[i][1] = (struct search){.range = all, .rank = all.count - all.count / 20};
        group->greatest[i].count = 0;
    }
    for (bool is_first = true; plan_pass(group) || is_first; is_first = false)
        make_pass(group, calls, is_first);
    for (size_t i = 0; i < group->functions; i++) {
        spreads[i].median = group->searches[i][0].range.min;
        spreads[i].p95 = group->searches[i][1].range.min;
    }
    spool_free(calls, group->spreads->scratch);
}

void spreads_finish(struct spreads *spreads,
                    void (*visit)(void *context, uint32_t function, struct heap *greatest),
                    void *context)
{
    for (size_t i = 0; i < 1 << REPEAT_BITS; i++)
        end_repeat(spreads, &spreads->repeats[i]);
    size_t size = (size_t)1 << spreads->group_bits;
    struct group group = {.spreads = spreads,
                          .searches = xcalloc(size, sizeof *group.searches),
                          .greatest = xcalloc(size, sizeof *group.greatest)};
    for (size_t first = 0; first <= spreads->functions; first += size) {
        group.first_function = first;
        group.functions = MIN(size, spreads->functions + 1 - first);
        finish_group(&group, &spreads->groups[first / size]);
        for (size_t i = !first; visit && i < group.functions; i++)
            visit(context, (uint32_t)(first + i), &group.greatest[i]);
    }
    for (size_t i = 0; i < size; i++)
        free(group.greatest[i].items);
    free(group.greatest);
    free(group.searches);
    free(group.bins.items);
}

void spreads_close(struct spreads *spreads)
{
    for (size_t i = 0; i < SPREAD_GROUPS; i++)
        spool_free(&spreads->groups[i], spreads->scratch);
    free(spreads->of);
    free(spreads->repeats);
}
