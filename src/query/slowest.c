/* The store lists each function's slowest calls. Where that will not do, each slice knows the most
 * that any of its calls has, and its rows are read only if they could beat what has been found. */

#include "base/heap.h"
#include "base/varint.h"
#include "query/search.h"
#include "query/slices.h"

enum {
    BATCH_MOST = 1 << 22
};

struct hunt {
    struct db *db;
    enum measure measure;
    size_t limit;
    uint32_t function; /* 0 for any */
    bool *named;
    struct heap best;      /* amount and minus the id, the worst first */
    struct heap_item last; /* of the batch before, if its value is not 0 */
};

static bool is_wanted(const struct hunt *hunt, uint32_t function)
{
    return hunt->function
               ? function == hunt->function
               : (!hunt->named || hunt->named[function]) && function != hunt->db->gap_function;
}

static bool was_given(const struct hunt *hunt, int64_t amount, int64_t id)
{
    struct heap_item last = hunt->last;
    return last.value && (amount != last.key ? amount > last.key : -id >= last.value);
}

/* Gives its parent. */
static int64_t offer(struct hunt *hunt, int64_t id)
{
    struct call call = {0};
    if (query_call(hunt->db, id, &call) && is_wanted(hunt, call.function) && !call.is_hidden &&
        !was_given(hunt, call.total[hunt->measure], id))
        heap_keep_best(&hunt->best, hunt->limit, call.total[hunt->measure], -id);
    return call.parent;
}

/* Gives false if the list is too short. */
static bool offer_listed(struct hunt *hunt)
{
    struct db *db = hunt->db;
    sqlite3_stmt *row =
        DB_QUERY(db, "SELECT is_all, calls FROM slowest WHERE function = ?", hunt->function);
    if (!db_step(db, row))
        return false;
    struct text steps = column_bytes(row, 1);
    const unsigned char *at = (const unsigned char *)steps.data, *end = at + steps.size;
    for (uint64_t id = 0, step; varint_get(&at, end, &step);)
        offer(hunt, (int64_t)((id += step) & INT64_MAX));
    if (hunt->best.count == hunt->limit || column_integer(row, 0))
        return true;
    hunt->best.count = 0;
    return false;
}

struct prospect {
    int64_t most, first, end;
};

static int compare_prospects(const void *left, const void *right)
{
    const struct prospect *a = left, *b = right;
    return a->most != b->most ? COMPARE(b->most, a->most) : COMPARE(a->first, b->first);
}

/* Less than UNKNOWN if it has no wanted call. */
static int64_t most_in(const struct hunt *hunt, const struct slice *slice)
{
    if (!slice->id)
        return INT64_MAX;
    int64_t most = INT64_MIN;
    struct subtotal subtotal;
    for (struct subtotal_reader reader = slice_subtotals(hunt->db, slice);
         subtotals_next(hunt->db, &reader, &subtotal);) {
        struct greatest greatest = subtotal_greatest(&subtotal, hunt->measure);
        if (greatest.call && is_wanted(hunt, subtotal.function))
            most = MAX(most, greatest.amount);
    }
    return most;
}

static bool may_win(const struct hunt *hunt, const struct prospect *prospect)
{
    if (hunt->best.count < hunt->limit)
        return prospect->most >= UNKNOWN;
    struct heap_item worst = hunt->best.items[0];
    return prospect->most != worst.key ? prospect->most > worst.key
                                       : prospect->first < -worst.value;
}

static void offer_scope(struct hunt *hunt, const struct scope *scope)
{
    struct db *db = hunt->db;
    ARRAY(struct prospect) prospects = {0};
    struct selections parts = select_calls(db, scope);
    for (size_t i = 0; i < parts.count; i++) {
        const struct selection *part = &parts.items[i];
        for (int64_t id = part->around; id && id >= part->root;)
            id = offer(hunt, id);
        struct slice slice;
        for (int64_t id = part->first; id < part->end && slice_holding(db, part->lane, id, &slice);
             id = slice.end)
            *ARRAY_ADD(prospects) =
                (struct prospect){most_in(hunt, &slice), id, MIN(slice.end, part->end)};
    }
    sort_items(prospects.items, prospects.count, sizeof *prospects.items, compare_prospects);
    for (size_t i = 0; i < prospects.count && may_win(hunt, &prospects.items[i]); i++)
        for (int64_t id = prospects.items[i].first, function;
             id < prospects.items[i].end && call_columns(db, id, &function, 1); id++)
            if (is_wanted(hunt, (uint32_t)function))
                offer(hunt, id);
    free(prospects.items);
    free(parts.items);
}

/* Empties the heap, and leaves its items in its array, the best first. Gives how many they are. */
static size_t sort_best(struct heap *best)
{
    size_t count = best->count;
    while (best->count) {
        struct heap_item worst = heap_pop(best);
        best->items[best->count] = worst;
    }
    return count;
}

void query_slowest(struct db *db, const struct scope *scope, uint32_t function, size_t limit,
                   struct call_list *calls)
{
    struct hunt hunt = {db, scope->measure, limit, function,
                        .named = function ? NULL : functions_named(db, scope->function)};
    bool may_be_listed = function && scope->measure == MEASURE_WALL && is_whole_trace(db, scope);
    if (limit && !(may_be_listed && offer_listed(&hunt)))
        offer_scope(&hunt, scope);
    ARRAY_RESERVE(*calls, hunt.best.count);
    calls->count = sort_best(&hunt.best);
    for (size_t i = 0; i < calls->count; i++)
        if (!query_call(db, -hunt.best.items[i].value, &calls->items[i]))
            calls->count = 0;
    free(hunt.named);
    free(hunt.best.items);
}

void query_each_slowest(struct db *db, const struct scope *scope, size_t expected,
                        call_visitor *visit, void *context)
{
    struct hunt hunt = {db, scope->measure, MAX(MIN(expected, BATCH_MOST), 1),
                        .named = functions_named(db, scope->function)};
    for (bool goes_on = true; goes_on; hunt.limit = MIN(16 * hunt.limit, BATCH_MOST)) {
        offer_scope(&hunt, scope);
        size_t count = sort_best(&hunt.best);
        struct call call;
        for (size_t i = 0; goes_on && i < count; i++) {
            hunt.last = hunt.best.items[i];
            goes_on = query_call(db, -hunt.last.value, &call) && visit(context, &call);
        }
        goes_on &= count == hunt.limit;
    }
    free(hunt.named);
    free(hunt.best.items);
}
