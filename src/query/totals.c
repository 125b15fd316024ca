#include "query/totals.h"

#include "base/files.h"
#include "query/slices.h"
#include "spill/spread.h"

struct sums {
    struct totals_list *list;
    uint32_t *rows; /* by function: one more than its index in the list */
    uint32_t *open; /* by function: how often it is on the stack */
    ARRAY(uint32_t) stack;
};

static struct function_totals *row_of(const struct sums *sums, uint32_t function)
{
    return sums->rows[function] ? &sums->list->items[sums->rows[function] - 1] : NULL;
}

static struct function_totals *add_row(struct sums *sums, uint32_t function)
{
    struct function_totals *row = ARRAY_ADD(*sums->list);
    memset(row, 0xff, sizeof *row);
    memset(row->self, 0, sizeof row->self);
    row->function = function;
    sums->rows[function] = (uint32_t)sums->list->count;
    return row;
}

static void add_share(void *context, const struct share *share)
{
    struct sums *sums = context;
    while (sums->stack.count > share->depth)
        sums->open[sums->stack.items[--sums->stack.count]]--;
    struct function_totals *row = row_of(sums, share->function);
    row = row ? row : add_row(sums, share->function);
    if (share->calls != UNKNOWN)
        row->calls = add_clamped(MAX(row->calls, 0), share->calls);
    for (unsigned left = share->measured; left; left &= left - 1) {
        int measure = __builtin_ctz(left);
        row->total[measure] = add_clamped(MAX(row->total[measure], 0),
                                          sums->open[share->function] ? 0 : share->total[measure]);
        row->self[measure] = add_clamped(row->self[measure], share->self[measure]);
        if (share->taken >> measure & 1) {
            int64_t *self = &row_of(sums, *ARRAY_LAST(sums->stack))->self[measure];
            *self = add_clamped(*self, -share->total[measure]);
        }
    }
    sums->open[share->function]++;
    *ARRAY_ADD(sums->stack) = share->function;
}

static void read_stored(struct db *db, const struct sums *sums, bool with_spread)
{
    sqlite3_stmt *stored =
        DB_QUERY(db, "SELECT id, first_start, min, median, p95, max FROM function", 0);
    while (db_step(db, stored)) {
        uint64_t id = (uint64_t)column_integer(stored, 0);
        struct function_totals *row =
            id <= (uint64_t)db->summary.functions ? row_of(sums, (uint32_t)id) : NULL;
        if (row)
            row->first_start = column_amount(stored, 1);
        if (row && with_spread) {
            row->min = column_amount(stored, 2);
            row->median = column_amount(stored, 3);
            row->p95 = column_amount(stored, 4);
            row->max = column_amount(stored, 5);
        }
    }
}

struct measuring {
    const struct sums *sums;
    enum measure measure;
    struct spreads spreads;
    int64_t *seen; /* calls, by function */
};

static void measure_call(struct measuring *measuring, const struct call *call)
{
    struct function_totals *row = row_of(measuring->sums, call->function);
    if (!row)
        return;
    if ((uint64_t)call->start < (uint64_t)row->first_start)
        row->first_start = call->start;
    measuring->seen[call->function] += is_counted(call);
    if (is_counted(call) && call->total[measuring->measure] != UNKNOWN)
        spreads_add(&measuring->spreads, call->function, call->total[measuring->measure]);
}

static void measure_calls(struct db *db, const struct scope *scope, const struct sums *sums)
{
    struct scratch scratch;
    struct measuring measuring = {.sums = sums, .measure = scope->measure};
    measuring.seen = xcalloc((size_t)db->summary.functions + 1, sizeof *measuring.seen);
    scratch_open(&scratch, temporary_directory(), &db->error);
    spreads_open(&measuring.spreads, &scratch);
    struct selections parts = select_calls(db, scope);
    for (size_t i = 0; i < parts.count; i++) {
        struct selection calls = parts.items[i];
        struct call call = {.parent = calls.around};
        while (call.parent >= calls.root && query_call(db, call.parent, &call))
            measure_call(&measuring, &call);
        for (struct call_reader reader = calls_between(db, calls.first, calls.end);
             calls_next(db, &reader, &call);)
            measure_call(&measuring, &call);
    }
    struct spread spread;
    for (uint32_t function; db_ok(db) && (function = spreads_next(&measuring.spreads, &spread));) {
        struct function_totals *row = row_of(sums, function);
        /* Where short calls were thinned away, the rest would give a false picture. */
        if (measuring.seen[function] == row->calls) {
            row->min = spread.min;
            row->median = spread.median;
            row->p95 = spread.p95;
            row->max = spread.max;
        }
    }
    spreads_close(&measuring.spreads);
    scratch_close(&scratch);
    free(measuring.seen);
    free(parts.items);
}

static void keep_named(struct db *db, const char *glob, struct totals_list *totals)
{
    bool *named = functions_named(db, glob);
    int64_t gap = gap_function(db);
    size_t kept = 0;
    for (size_t i = 0; i < totals->count; i++) {
        struct function_totals row = totals->items[i];
        for (int measure = 0; measure < MEASURE_COUNT; measure++)
            row.self[measure] =
                row.total[measure] < 0 ? (row.total[measure] = UNKNOWN) : MAX(row.self[measure], 0);
        if (row.function != gap && (!named || named[row.function]))
            totals->items[kept++] = row;
    }
    totals->count = kept;
    free(named);
}

void query_totals(struct db *db, const struct scope *scope, int64_t spread_limit,
                  struct totals_list *totals)
{
    size_t ids = (size_t)db->summary.functions + 1;
    struct sums sums = {
        totals, xcalloc(ids, sizeof(uint32_t)), xcalloc(ids, sizeof(uint32_t)), {0}};
    totals->count = 0;
    walk_shares(db, scope, add_share, &sums);

    int64_t calls = 0;
    for (size_t i = 0; i < totals->count; i++)
        calls = add_clamped(calls, MAX(totals->items[i].calls, 0));
    bool is_whole = is_whole_time(db, scope) && !scope->threads && !scope->only_thread;
    bool is_stored = is_whole && scope->measure == MEASURE_WALL;
    if (is_whole)
        read_stored(db, &sums, is_stored);
    if (!is_stored && calls <= spread_limit && (calls || !is_whole))
        measure_calls(db, scope, &sums);
    keep_named(db, scope->function, totals);
    free(sums.rows);
    free(sums.open);
    free(sums.stack.items);
}

struct ordering {
    struct db *db;
    enum totals_order order;
    enum measure measure;
};

/* The least comes first. */
static int64_t sort_key(const struct function_totals *row, const struct ordering *by)
{
    const int64_t keys[ORDER_COUNT] = {[ORDER_SELF] = -row->self[by->measure],
                                       [ORDER_TOTAL] = -row->total[by->measure],
                                       [ORDER_CALLS] = -row->calls,
                                       [ORDER_MIN] = -row->min,
                                       [ORDER_MEDIAN] = -row->median,
                                       [ORDER_P95] = -row->p95,
                                       [ORDER_MAX] = -row->max,
                                       [ORDER_FIRST] = row->first_start & INT64_MAX};
    return keys[by->order];
}

static int compare_rows(const void *left, const void *right, void *context)
{
    const struct function_totals *a = left, *b = right;
    const struct ordering *by = context;
    int order = by->order == ORDER_NAME ? strcmp(db_function(by->db, a->function)->name,
                                                 db_function(by->db, b->function)->name)
                                        : COMPARE(sort_key(a, by), sort_key(b, by));
    if (!order)
        order = COMPARE(b->total[by->measure], a->total[by->measure]);
    if (!order)
        order = COMPARE(b->calls, a->calls);
    return order ? order : COMPARE(a->function, b->function);
}

void totals_sort(struct db *db, struct totals_list *totals, enum totals_order order,
                 enum measure measure)
{
    if (totals->count)
        qsort_r(totals->items, totals->count, sizeof *totals->items, compare_rows,
                &(struct ordering){db, order, measure});
}

const char *totals_order_name(enum totals_order order)
{
    static const char *const names[ORDER_COUNT] = {"self", "total", "calls", "min", "median",
                                                   "p95",  "max",   "first", "name"};
    return names[order];
}
