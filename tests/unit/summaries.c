/* Time buckets, slices and the lists of slowest calls against a naive model. A small grain gives a
 * few thousand calls as many of each as a huge trace has. */

#include "tests/support/unit.h"

#include "base/files.h"
#include "query/search.h"
#include "query/slices.h"
#include "query/totals.h"
#include "query/tree.h"
#include "store/store.h"

#include <unistd.h>

enum {
    THREADS = 3,
    CALLS = 9000,
    MOST_FUNCTIONS = 40
};

/* Ids are those that the store gives: thread by thread, each parent first. */
struct known_call {
    int64_t start, end, parent;
    uint32_t thread, function;
};

static const struct shape {
    int64_t grain;
    uint64_t functions, depth;
    bool has_slices, has_functions, has_paths; /* the last two, of a time bucket */
} shapes[] = {
    {5, 2, 2, false, true, true},
    {40, 2, 2, true, true, true},
    {5, 3, 30, false, true, false},
    {1, MOST_FUNCTIONS, 6, false, false, false},
    {20, MOST_FUNCTIONS, 1, false, false, true},
};

static struct known_call known[1 + CALLS];

static void add_thread(struct trace *trace, const struct shape *shape, uint64_t *seed,
                       int64_t first, int64_t end)
{
    static const uint64_t steps[] = {1, 2, 10, 10, 300};
    uint32_t thread = trace_thread(trace, TEXT("1"), text_of(format_count(first).text));
    for (int64_t now = thread - 1, open = 0, next = first, depth = 0; next < end || open;
         now += (int64_t)random_below(seed, steps[random_below(seed, COUNT_OF(steps))])) {
        if (next == end || (int64_t)random_below(seed, shape->depth) <
                               depth - (depth == 1 && shape->depth > 1 && next % 997)) {
            trace_leave(trace, thread, known[open].end = now, 0, NULL);
            open = known[open].parent;
            depth--;
        } else {
            known[next] = (struct known_call){now, 0, open, thread,
                                              1 + (uint32_t)random_below(seed, shape->functions)};
            trace_enter(trace, thread, now, known[next].function, NULL);
            open = next++;
            depth++;
        }
    }
}

static struct db *make_trace(const struct shape *shape, uint64_t *seed)
{
    struct error error = {0};
    char *path = xformat("%s/tracetui-test-%d.db", temporary_directory(), getpid());
    struct trace *trace =
        store_create(path, &(struct store_options){.replace = true, .grain = shape->grain}, &error);
    ck_assert_msg(trace, "%s", error.message);
    store_begin_file(trace, "test");
    for (int64_t id = 1; id <= MOST_FUNCTIONS; id++)
        trace_function(trace, text_of(format_count(id).text), NO_TEXT, 0);
    static const int64_t firsts[THREADS + 1] = {1, CALLS / 2, CALLS - 20, CALLS + 1};
    for (int i = 0; i < THREADS; i++)
        add_thread(trace, shape, seed, firsts[i], firsts[i + 1]);
    ck_assert_msg(store_finish(trace), "%s", error.message);
    struct db *db = db_open(path, "test", &error);
    unlink(path);
    free(path);
    ck_assert_msg(db, "%s", error.message);
    return db;
}

static bool is_in(const struct scope *scope, const struct known_call *call)
{
    return scope_has_thread(scope, call->thread) && call->start < scope->until &&
           (call->start >= scope->from || call->end > scope->from);
}

static int64_t time_in(const struct scope *scope, const struct known_call *call)
{
    return MIN(call->end, scope->until) - MAX(call->start, scope->from);
}

static bool is_slower(int64_t id, int64_t other)
{
    int64_t lead = (known[id].end - known[id].start) - (known[other].end - known[other].start);
    return !other || (lead ? lead > 0 : id < other);
}

struct sum {
    int64_t calls, total, self, slowest;
};

/* Gives whether it left paths out. */
static bool check_tree(struct db *db, const struct scope *scope, size_t most_paths)
{
    struct tree tree;
    query_greatest_paths(db, scope, most_paths, &tree);
    const struct tree_node *nodes = tree.nodes.items;
    struct sum *sums = xcalloc(tree.nodes.count, sizeof *sums);
    uint32_t node_of[1 + CALLS] = {0};
    int64_t whole = 0;
    int wrong = 0;
    for (int64_t id = 1; id <= CALLS; id++) {
        const struct known_call *call = &known[id];
        uint32_t parent = node_of[call->parent];
        uint32_t node = parent || !call->parent ? nodes[parent].first_child : 0;
        while (node && nodes[node].function != call->function)
            node = nodes[node].next_sibling;
        node_of[id] = node;
        if (!is_in(scope, call))
            continue;
        whole += call->parent ? 0 : time_in(scope, call);
        wrong += !node && (!tree.lacks_paths || time_in(scope, call) > nodes[0].total / 10);
        sums[node].calls++;
        sums[node].total += time_in(scope, call);
        sums[node].self += time_in(scope, call);
        sums[parent].self -= time_in(scope, call);
        sums[node].slowest = is_slower(id, sums[node].slowest) ? id : sums[node].slowest;
    }
    for (size_t i = 1; i < tree.nodes.count; i++)
        wrong += nodes[i].calls != sums[i].calls || nodes[i].total != sums[i].total ||
                 nodes[i].self != sums[i].self || nodes[i].slowest != sums[i].slowest ||
                 (nodes[i].next_sibling && nodes[nodes[i].next_sibling].total > nodes[i].total);
    ck_assert_msg(!wrong, "%d nodes from %ld to %ld", wrong, (long)scope->from, (long)scope->until);
    ck_assert_int_eq(MAX(nodes[0].total, 0), whole);
    ck_assert_uint_le(tree.nodes.count, most_paths + 100);
    bool lacks_paths = tree.lacks_paths;
    free(sums);
    tree_free(&tree);
    return lacks_paths;
}

static void check_totals(struct db *db, const struct scope *scope)
{
    struct sum sums[1 + MOST_FUNCTIONS] = {{0}};
    int64_t calls = 0;
    for (const struct known_call *call = known + 1; call <= known + CALLS; call++) {
        if (!is_in(scope, call))
            continue;
        int64_t around = call->parent;
        while (around && known[around].function != call->function)
            around = known[around].parent;
        calls++;
        sums[call->function].calls++;
        sums[call->function].total += around ? 0 : time_in(scope, call);
        sums[call->function].self += time_in(scope, call);
        sums[known[call->parent].function].self -= time_in(scope, call);
    }
    struct totals_list totals = {0};
    query_totals(db, scope, 0, &totals);
    for (size_t i = 0; i < totals.count; i++) {
        const struct function_totals *row = &totals.items[i];
        const struct sum *sum = &sums[row->function];
        ck_assert(row->calls == sum->calls && *row->total == sum->total && *row->self == sum->self);
        calls -= row->calls;
    }
    ck_assert_int_eq(calls, 0);
    free(totals.items);
}

/* They are in order, and no call that was left out is slower than the last. */
static void check_slowest(struct db *db, const struct scope *scope, uint32_t function, size_t limit)
{
    struct call_list found = {0};
    query_slowest(db, scope, function, limit, &found);
    int64_t last = found.count == limit ? ARRAY_LAST(found)->id : 0;
    size_t expected = 0, in_order = 0;
    for (int64_t id = 1; id <= CALLS; id++)
        expected += is_in(scope, &known[id]) && (!function || known[id].function == function) &&
                    (id == last || is_slower(id, last));
    for (size_t i = 0; i < found.count; i++)
        in_order += is_in(scope, &known[found.items[i].id]) &&
                    (!function || found.items[i].function == function) &&
                    (!i || is_slower(found.items[i - 1].id, found.items[i].id));
    ck_assert(found.count == expected && in_order == expected);
    free(found.items);
}

START_TEST(any_range_adds_up_as_its_calls_do)
{
    uint64_t seed = (uint64_t)_i + 1;
    struct db *db = make_trace(&shapes[_i], &seed);
    size_t bucket_count;
    const struct time_bucket *buckets = query_buckets(db, &bucket_count);
    ck_assert_int_eq(bucket_count - 1, CALLS / (shapes[_i].grain * 80));
    struct slice slice;
    ck_assert_int_eq(slice_at(db, db_lane(db, 1), 10, &slice), shapes[_i].has_slices);
    ck_assert_int_eq(buckets->has_functions, shapes[_i].has_functions);
    ck_assert_int_eq(buckets->has_paths, shapes[_i].has_paths);
    int pruned = 0;
    for (int round = 0; round < 60; round++) {
        int64_t edges[2];
        for (int i = 0; i < 2; i++) {
            const struct known_call *call = &known[1 + random_below(&seed, CALLS)];
            const int64_t moments[] = {call->start, call->end,
                                       buckets[random_below(&seed, bucket_count)].start};
            edges[i] = moments[random_below(&seed, COUNT_OF(moments))];
        }
        struct scope scope =
            round < 6 ? WHOLE_TRACE
                      : (struct scope){.from = MIN(edges[0], edges[1]),
                                       .until = MAX(edges[0], edges[1]) + (edges[0] == edges[1])};
        scope.only_thread = round % 2 ? 0 : (uint32_t)random_below(&seed, THREADS + 1);
        ck_assert(!check_tree(db, &scope, MOST_PATHS));
        pruned += check_tree(db, &scope, 1000);
        check_totals(db, &scope);
        check_slowest(db, &scope, (uint32_t)round % 3, round % 5 ? 7 : 100);
    }
    ck_assert_int_eq(pruned > 0, shapes[_i].depth > 2);
    ck_assert_pstr_eq(db_error(db), NULL);
    db_close(db);
}
END_TEST

static int probes;

static bool is_less(struct db *db, int64_t id, const int64_t *sought)
{
    probes += !db;
    return id < *sought;
}

START_TEST(a_search_from_a_recent_row_ends_right_and_soon)
{
    uint64_t seed = 1;
    for (int round = 0; round < 3000; round++) {
        int64_t end = 5 + (int64_t)random_below(&seed, UINT64_C(1) << round % 31);
        int64_t sought = (int64_t)random_below(&seed, (uint64_t)end + 3);
        int64_t recent = round % 2 ? sought + 1 : (int64_t)random_below(&seed, (uint64_t)end + 3);
        int most_probes = round % 2 && sought >= 5 && recent < end ? 5 : 48;
        probes = 0;
        int64_t found = first_not_before(NULL, 5, end, &recent, is_less, &sought);
        ck_assert(found == MIN(MAX(sought, 5), end) && recent == found && probes <= most_probes);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_search_from_a_recent_row_ends_right_and_soon);
    tcase_add_loop_test(tests, any_range_adds_up_as_its_calls_do, 0, COUNT_OF(shapes));
}
