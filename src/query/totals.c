#include "query/totals.h"

#include "base/files.h"
#include "query/hiding.h"
#include "query/slices.h"
#include "schema/layout.h"
#include "spill/spread.h"

/* No larger than the trace's measures need, so that many functions' stay in the cache. */
struct sum {
    bool is_seen;
    unsigned measured;
    int64_t calls;
    struct {
        int64_t total, self;
    } amount[];
};

struct sums {
    struct subtotal_visitor visitor;
    char *by_function;
    size_t size;
    unsigned measures;
    struct recursion recursion;
};

static struct sum *sum_of(const struct sums *sums, uint32_t function)
{
    return (struct sum *)(sums->by_function + function * sums->size);
}

static void add_subtotal(struct subtotal_visitor *visitor, const struct subtotal *subtotal,
                         unsigned taken)
{
    struct sums *sums = (struct sums *)visitor;
    bool has_total = is_outermost(&sums->recursion, subtotal);
    struct sum *sum = sum_of(sums, subtotal->function);
    sum->calls = sum->is_seen ? sum->calls : UNKNOWN;
    sum->is_seen = true;
    add_known(&sum->calls, subtotal->calls);
    sum->measured |= subtotal->measured & sums->measures;
    for (unsigned left = subtotal->measured & sums->measures; left; left &= left - 1) {
        int measure = __builtin_ctz(left);
        const struct amount *amount = &subtotal->amount[measure];
        sum->amount[measure].total =
            add_clamped(MAX(sum->amount[measure].total, 0), has_total ? amount->total : 0);
        sum->amount[measure].self = add_clamped(sum->amount[measure].self, amount->self);
        if (taken >> measure & 1) {
            int64_t *self = &sum_of(sums, sums->recursion.stack.items[subtotal->depth - 1])
                                 ->amount[measure]
                                 .self;
            *self = add_clamped(*self, -amount->total);
        }
    }
}

static void add_row(struct totals_list *totals, uint32_t function, const struct sum *sum)
{
    struct function_totals *row = memset(ARRAY_ADD(*totals), 0xff, sizeof *row);
    row->function = function;
    row->calls = sum->calls;
    for (unsigned left = sum->measured; left; left &= left - 1) {
        int measure = __builtin_ctz(left);
        if (sum->amount[measure].total >= 0) {
            row->total[measure] = sum->amount[measure].total;
            row->self[measure] = MAX(sum->amount[measure].self, 0);
        }
    }
}

/* Gives the number of calls in the scope, of whatever function. */
static int64_t add_up(struct db *db, const struct scope *scope, struct totals_list *totals)
{
    size_t functions = (size_t)db->summary.functions, seen = 0;
    struct sums sums = {.visitor = {add_subtotal, false},
                        .size = sizeof(struct sum) + (size_t)db->measures * 2 * sizeof(int64_t),
                        .measures = (1U << db->measures) - 1};
    sums.by_function = xcalloc(functions + 1, sums.size);
    recursion_open(&sums.recursion, functions);
    walk_subtotals(db, scope, &sums.visitor);
    recursion_close(&sums.recursion);
    for (uint32_t id = 1; id <= functions; id++)
        seen += sum_of(&sums, id)->is_seen;
    totals->count = 0;
    ARRAY_RESERVE(*totals, seen);
    bool *named = functions_named(db, scope->function);
    int64_t calls = 0;
    for (uint32_t id = 1; id <= functions; id++) {
        const struct sum *sum = sum_of(&sums, id);
        calls = add_clamped(calls, MAX(sum->calls, 0));
        if (sum->is_seen && id != db->gap_function && (!named || named[id]))
            add_row(totals, id, sum);
    }
    free(named);
    free(sums.by_function);
    return calls;
}

static void read_stored(struct db *db, struct totals_list *totals, bool with_spread)
{
    struct record record;
    for (size_t i = 0;
         i < totals->count && btree_row(db, &db->function_rows, totals->items[i].function, &record);
         i++) {
        int64_t stored[FUNCTION_ROW_COLUMNS];
        struct function_totals *row = &totals->items[i];
        if (record_integers(&record, stored, FUNCTION_ROW_COLUMNS) < FUNCTION_ROW_COLUMNS)
            continue;
        row->first_start = MAX(stored[FUNCTION_ROW_FIRST_START], UNKNOWN);
        if (with_spread) {
            row->min = MAX(stored[FUNCTION_ROW_MIN], UNKNOWN);
            row->median = MAX(stored[FUNCTION_ROW_MEDIAN], UNKNOWN);
            row->p95 = MAX(stored[FUNCTION_ROW_P95], UNKNOWN);
            row->max = MAX(stored[FUNCTION_ROW_MAX], UNKNOWN);
        }
    }
}

enum {
    WAITING = 8
};

struct seen {
    int64_t calls, first_start;
};

/* Functions lie all over memory, so each call waits its turn while its function is fetched. */
struct measuring {
    struct spreads spreads;
    struct seen *seen; /* by function */
    struct waiting_call {
        int64_t start, amount;
        uint32_t function;
        bool is_counted;
    } waiting[WAITING];
    size_t next;
};

static struct waiting_call waiting_call(const struct call *call, enum measure measure)
{
    return (struct waiting_call){call->start, call->total[measure], call->function,
                                 is_counted(call)};
}

/* Takes the one that has waited longest in exchange. */
static void measure_in_turn(struct measuring *measuring, struct waiting_call call)
{
    struct waiting_call *slot = &measuring->waiting[measuring->next++ % WAITING], due = *slot;
    *slot = call;
    __builtin_prefetch(&measuring->seen[call.function]);
    spreads_expect(&measuring->spreads, call.function);
    if (!due.function)
        return;
    struct seen *seen = &measuring->seen[due.function];
    seen->calls += due.is_counted;
    if ((uint64_t)due.start < (uint64_t)seen->first_start)
        seen->first_start = due.start;
    spreads_add(&measuring->spreads, due.function, due.amount, due.is_counted, 0);
}

static void measure_scope(struct db *db, const struct scope *scope, struct measuring *measuring)
{
    /* Recursive calls still count when they are collapsed. */
    db_suspend_hiding(db);
    struct selections parts = select_calls(db, scope);
    for (size_t i = 0; i < parts.count; i++) {
        struct selection calls = parts.items[i];
        struct call call = {.parent = calls.around};
        while (call.parent >= calls.root && query_call(db, call.parent, &call))
            measure_in_turn(measuring, waiting_call(&call, scope->measure));
        for (int64_t id = calls.first; id < calls.end && query_call(db, id, &call); id++)
            measure_in_turn(measuring, waiting_call(&call, scope->measure));
    }
    for (size_t i = 0; i < WAITING; i++)
        measure_in_turn(measuring, (struct waiting_call){0});
    spreads_finish(&measuring->spreads, NULL, NULL);
    db_resume_hiding(db);
    free(parts.items);
}

static void measure_calls(struct db *db, const struct scope *scope, struct totals_list *totals)
{
    struct scratch scratch;
    size_t functions = (size_t)db->summary.functions;
    struct measuring measuring = {.seen = xcalloc(functions + 1, sizeof *measuring.seen)};
    for (size_t id = 1; id <= functions; id++)
        measuring.seen[id].first_start = UNKNOWN;
    scratch_open(&scratch, temporary_directory(), &db->error);
    spreads_open(&measuring.spreads, &scratch, functions);
    measure_scope(db, scope, &measuring);
    for (size_t i = 0; i < totals->count; i++) {
        struct function_totals *row = &totals->items[i];
        struct spread spread = measuring.spreads.of[row->function];
        struct seen seen = measuring.seen[row->function];
        if ((uint64_t)seen.first_start < (uint64_t)row->first_start)
            row->first_start = seen.first_start;
        /* Where short calls were thinned away, the rest would give a false picture. */
        if (spread.count && seen.calls == row->calls) {
            row->min = spread.min;
            row->median = spread.median;
            row->p95 = spread.p95;
            row->max = spread.max;
        }
    }
    spreads_close(&measuring.spreads);
    scratch_close(&scratch);
    free(measuring.seen);
}

bool query_totals(struct db *db, const struct scope *scope, int64_t spread_limit,
                  struct totals_list *totals)
{
    int64_t calls = add_up(db, scope, totals);
    bool is_whole = is_whole_trace(db, scope);
    bool is_stored = is_whole && scope->measure == MEASURE_WALL;
    if (is_whole)
        read_stored(db, totals, is_stored);
    bool needs_pass = !is_stored && (calls || !is_whole);
    if (needs_pass && calls <= spread_limit)
        measure_calls(db, scope, totals);
    return !needs_pass || calls <= spread_limit;
}

/* What a row is sorted by, apart from it so that all fit in the cache. */
struct rank {
    union {
        int64_t key; /* the least comes first */
        const char *name;
    };
    int64_t total, calls;
    uint32_t function, index;
};

static int64_t sort_key(const struct function_totals *row, enum totals_order order,
                        enum measure measure)
{
    const int64_t keys[ORDER_COUNT] = {[ORDER_SELF] = -row->self[measure],
                                       [ORDER_TOTAL] = -row->total[measure],
                                       [ORDER_CALLS] = -row->calls,
                                       [ORDER_MIN] = -row->min,
                                       [ORDER_MEDIAN] = -row->median,
                                       [ORDER_P95] = -row->p95,
                                       [ORDER_MAX] = -row->max,
                                       [ORDER_FIRST] = row->first_start & INT64_MAX};
    return keys[order];
}

static int compare_ranks(const void *left, const void *right, void *by_name)
{
    const struct rank *a = left, *b = right;
    int order = by_name ? strcmp(a->name, b->name) : COMPARE(a->key, b->key);
    if (!order)
        order = COMPARE(b->total, a->total);
    if (!order)
        order = COMPARE(b->calls, a->calls);
    return order ? order : COMPARE(a->function, b->function);
}

void totals_sort(struct db *db, struct totals_list *totals, enum totals_order order,
                 enum measure measure)
{
    struct function_totals *rows = totals->items;
    struct rank *ranks = xcalloc(totals->count, sizeof *ranks);
    for (uint32_t i = 0; i < totals->count; i++) {
        ranks[i] = (struct rank){{sort_key(&rows[i], order, measure)},
                                 rows[i].total[measure],
                                 rows[i].calls,
                                 rows[i].function,
                                 i};
        if (order == ORDER_NAME)
            ranks[i].name = db_function(db, rows[i].function)->name;
    }
    qsort_r(ranks, totals->count, sizeof *ranks, compare_ranks, order == ORDER_NAME ? ranks : NULL);
    totals->items = xrealloc(NULL, totals->capacity = totals->count, sizeof *rows);
    for (size_t i = 0; i < totals->count; i++)
        totals->items[i] = rows[ranks[i].index];
    free(rows);
    free(ranks);
}

const char *totals_order_name(enum totals_order order)
{
    static const char *const names[ORDER_COUNT] = {"self", "total", "calls", "min", "median",
                                                   "p95",  "max",   "first", "name"};
    return names[order];
}
