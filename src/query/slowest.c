/* Each slice knows its longest call on each path, and how long the next was. Its rows are read only
 * if they could beat what has been found. */

#include "base/heap.h"
#include "query/search.h"
#include "query/slices.h"
#include "query/tree.h"
#include "schema/layout.h"

struct hunt {
    struct db *db;
    enum measure measure;
    size_t limit;
    uint32_t function; /* 0 for any */
    bool *named;
    /* With a path, `named` says where it may begin. */
    ARRAY(uint32_t) path;
    ARRAY(size_t) matched; /* by depth: how much of the path; SIZE_MAX once it has strayed */
    struct heap best;      /* amount and minus the id, the worst first */
    struct map kept;       /* their ids */
    struct call_list stack;
    size_t root_depth; /* of the selection being looked at */
};

/* For a path, calls must be offered parent first. */
static bool is_wanted(struct hunt *hunt, size_t depth, uint32_t function)
{
    if (depth < hunt->root_depth)
        return false;
    depth -= hunt->root_depth;
    bool is_named = !hunt->named || hunt->named[function];
    if (!hunt->path.count)
        return hunt->function ? function == hunt->function
                              : is_named && function != gap_function(hunt->db);
    hunt->matched.count = MIN(depth, hunt->matched.count);
    size_t matched = hunt->matched.count ? *ARRAY_LAST(hunt->matched) : 0;
    if (matched || is_named)
        matched = matched < hunt->path.count && hunt->path.items[matched] == function ? matched + 1
                                                                                      : SIZE_MAX;
    *ARRAY_ADD(hunt->matched) = matched;
    return matched == hunt->path.count;
}

/* What a call must exceed to be kept. */
static int64_t bar(const struct hunt *hunt)
{
    return hunt->best.count < hunt->limit ? UNKNOWN - 1 : hunt->best.items[0].key;
}

static void offer(struct hunt *hunt, int64_t id, int64_t amount)
{
    if (amount <= bar(hunt) || map_get(&hunt->kept, (uint64_t)id))
        return;
    if (hunt->best.count == hunt->limit)
        map_remove(&hunt->kept, (uint64_t)-heap_pop(&hunt->best).value);
    *map_at(&hunt->kept, (uint64_t)id) = 1;
    heap_push(&hunt->best, amount, -id);
}

static void look_at_stack(struct hunt *hunt, int64_t id, bool are_candidates)
{
    query_stack(hunt->db, id, &hunt->stack);
    for (size_t i = 0; i < hunt->stack.count; i++) {
        const struct call *call = &hunt->stack.items[i];
        if (is_wanted(hunt, i, call->function) && are_candidates)
            offer(hunt, call->id, call->total[hunt->measure]);
    }
}

struct prospect {
    int64_t most, first, end;
    size_t root_depth;
};

static void look_at_rows(struct hunt *hunt, const struct prospect *prospect)
{
    hunt->root_depth = prospect->root_depth;
    struct db *db = hunt->db;
    char **sql = &db->amounts_sql[hunt->measure];
    if (!*sql)
        *sql = db_own(
            db, xformat("SELECT id, function, depth, %s AS amount, flags FROM call WHERE id >= ? "
                        "AND id < ? AND coalesce(amount, -1) > ?",
                        measure_column(hunt->measure)));
    if (hunt->path.count)
        look_at_stack(hunt, prospect->first, false);
    sqlite3_stmt *row = DB_QUERY(db, *sql, prospect->first, prospect->end,
                                 hunt->path.count ? UNKNOWN - 1 : bar(hunt));
    while (db_step(db, row)) {
        uint64_t function = (uint64_t)column_integer(row, 1);
        if (function > (uint64_t)db->summary.functions ||
            !is_wanted(hunt, (size_t)column_integer(row, 2), (uint32_t)function))
            continue;
        bool is_known =
            hunt->measure || !(column_integer(row, 4) & (CALL_UNTIMED | CALL_UNCOUNTED));
        offer(hunt, column_integer(row, 0) & INT64_MAX, is_known ? column_amount(row, 3) : UNKNOWN);
    }
}

static int compare_prospects(const void *left, const void *right)
{
    const struct prospect *a = left, *b = right;
    return a->most != b->most ? COMPARE(b->most, a->most) : COMPARE(a->first, b->first);
}

/* Takes the calls that the slice can name, and gives the most that another in it may have. */
static int64_t take_longest(struct hunt *hunt, const struct slice *slice,
                            const struct selection *range)
{
    int64_t rest = UNKNOWN - 1;
    struct share share;
    for (struct slice_reader reader = slice_read(hunt->db, slice);
         slice_next(hunt->db, &reader, &share);) {
        if (!is_wanted(hunt, share.depth, share.function))
            continue;
        int64_t most = share.measured >> hunt->measure & 1 ? share.most[hunt->measure] : UNKNOWN;
        if (most > 0 && hunt->measure == MEASURE_WALL && share.longest_call) {
            int64_t id = slice->first + share.longest_call - 1;
            if (id >= range->first && id < range->end)
                offer(hunt, id, most);
            most = share.next_longest;
        }
        rest = MAX(rest, most);
    }
    return rest;
}

/* Frees what the hunt holds. */
static void run_hunt(struct hunt *hunt, const struct scope *scope, struct call_list *calls)
{
    struct db *db = hunt->db;
    ARRAY(struct prospect) prospects = {0};
    struct selections parts = select_calls(db, scope);
    for (size_t i = 0; hunt->limit && i < parts.count; i++) {
        struct selection range = parts.items[i];
        const struct lane *lane = range.lane;
        hunt->root_depth = range.depth;
        struct slice slice;
        look_at_stack(hunt, range.around, true);
        for (int64_t index = slice_holding(db, lane, range.first);
             range.first < range.end && slice_at(db, lane, index, &slice) &&
             slice.first < range.end;
             index++)
            *ARRAY_ADD(prospects) =
                (struct prospect){take_longest(hunt, &slice, &range), MAX(slice.first, range.first),
                                  MIN(slice.end, range.end), range.depth};
    }
    sort_items(prospects.items, prospects.count, sizeof *prospects.items, compare_prospects);
    for (size_t i = 0; i < prospects.count && prospects.items[i].most > bar(hunt); i++)
        look_at_rows(hunt, &prospects.items[i]);

    ARRAY_RESERVE(*calls, hunt->best.count);
    for (calls->count = hunt->best.count; hunt->best.count && calls->count;) {
        int64_t id = -heap_pop(&hunt->best).value;
        if (!query_call(db, id, &calls->items[hunt->best.count]))
            calls->count = 0;
    }
    free(prospects.items);
    free(parts.items);
    free(hunt->named);
    free(hunt->path.items);
    free(hunt->matched.items);
    free(hunt->best.items);
    map_free(&hunt->kept);
    free(hunt->stack.items);
}

void query_slowest(struct db *db, const struct scope *scope, uint32_t function, size_t limit,
                   struct call_list *calls)
{
    struct hunt hunt = {.db = db,
                        .measure = scope->measure,
                        .limit = limit,
                        .function = function,
                        .named = function ? NULL : functions_named(db, scope->function)};
    run_hunt(&hunt, scope, calls);
}

bool tree_slowest_call(struct db *db, const struct scope *scope, const struct tree *top_down,
                       uint32_t node, struct call *call)
{
    if (!node)
        return false;
    const struct tree_node *nodes = top_down->nodes.items;
    struct hunt hunt = {.db = db,
                        .measure = scope->measure,
                        .limit = 1,
                        .named = functions_named(db, scope->function)};
    hunt.path.items = xcalloc((size_t)nodes[node].depth + 1, sizeof *hunt.path.items);
    for (; node; node = nodes[node].parent, hunt.path.count++)
        hunt.path.items[nodes[node].depth] = nodes[node].function;
    struct call_list found = {0};
    run_hunt(&hunt, scope, &found);
    if (found.count)
        *call = found.items[0];
    free(found.items);
    return found.count;
}
