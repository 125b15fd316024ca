#include "cli/destination.h"
#include "cli/question.h"

static const struct option_spec option_sort = {
    "sort", 's', "KEY", "self (the default), total, calls, min, median, p95, max, first or name"};

/* Measures other than time, which have columns of their own. */
static const struct {
    enum measure measure;
    const char *key, *heading, *self_key, *self_heading;
} extras[] = {
    {MEASURE_SAMPLES, "samples", "samples", "self_samples", "self"},
    {MEASURE_WEIGHT, "weight", "weight", "self_weight", "self"},
    {MEASURE_ALLOCATIONS, "allocations", "allocs", "self_allocations", "self"},
    {MEASURE_GC_COUNT, "gc_count", "GCs", "self_gc_count", NULL},
    {MEASURE_GC_TIME, "gc_ns", "GC time", "self_gc_ns", NULL},
};

/* Calls in a part of the trace, past which reading them all would keep the user waiting. */
enum {
    SPREAD_LIMIT = 2000000
};

static void open_table(struct question *question)
{
    unsigned measured = question->summary->measured;
    bool timed = measured >> question->timing & 1, counted = question->summary->calls != UNKNOWN;
    bool spread = timed && counted && question->timing == question->scope.measure;
    const struct column first[] =
        {
            {"calls", counted ? "calls" : NULL, true},
            {"total_ns", timed ? "total" : NULL, true},
            {"self_ns", timed ? "self" : NULL, true},
            {"min_ns", spread ? "min" : NULL, true},
            {"median_ns", spread ? "median" : NULL, true},
            {"p95_ns", spread ? "p95" : NULL, true},
            {"max_ns", spread ? "max" : NULL, true},
            {"first_start_ns", NULL, true},
        },
                        last[] = {FUNCTION_COLUMNS};
    struct column columns[COUNT_OF(first) + 2 * COUNT_OF(extras) + COUNT_OF(last)], *next = columns;
    next = mempcpy(next, first, sizeof first);
    for (size_t i = 0; i < COUNT_OF(extras); i++) {
        bool is_shown = measured >> extras[i].measure & 1 && extras[i].measure != question->timing;
        *next++ = (struct column){extras[i].key, is_shown ? extras[i].heading : NULL, true};
        *next++ =
            (struct column){extras[i].self_key, is_shown ? extras[i].self_heading : NULL, true};
    }
    memcpy(next, last, sizeof last);
    table_open(&question->table, question->format, columns, COUNT_OF(columns));
}

static void print_row(struct question *question, const struct function_totals *row)
{
    enum measure timing = question->timing;
    const int64_t spread[] = {row->min, row->median, row->p95, row->max};
    cell_count(question, row->calls);
    cell_measured(question, timing, row->total[timing]);
    cell_measured(question, timing, row->self[timing]);
    for (size_t i = 0; i < COUNT_OF(spread); i++)
        cell_measured(question, timing, timing == question->scope.measure ? spread[i] : UNKNOWN);
    cell_moment(question, row->first_start);
    for (size_t i = 0; i < COUNT_OF(extras); i++) {
        cell_measured(question, extras[i].measure, row->total[extras[i].measure]);
        cell_measured(question, extras[i].measure, row->self[extras[i].measure]);
    }
    cells_of_function(question, db_function(question->db, row->function), 0);
}

void print_totals(struct question *question, enum totals_order order)
{
    struct totals_list totals = {0};
    bool needs_spread = order >= ORDER_MIN && order <= ORDER_FIRST;
    if (!query_totals(question->db, &question->scope, needs_spread ? INT64_MAX : SPREAD_LIMIT,
                      &totals))
        tell("min to max are left out for over %s calls; --sort max works them out",
             format_count(SPREAD_LIMIT).text);
    totals_sort(question->db, &totals, order, question->scope.measure);
    open_table(question);
    for (size_t i = 0; i < totals.count && wants_rows(question); i++)
        print_row(question, &totals.items[i]);
    table_close(&question->table);
    free(totals.items);
}

static int answer(struct question *question)
{
    const char *orders[ORDER_COUNT + 1] = {0};
    for (int i = 0; i < ORDER_COUNT; i++)
        orders[i] = totals_order_name(i);
    int order = ORDER_SELF;
    if (!read_choice(question->invocation, &option_sort, orders, &order))
        return EXIT_USAGE;
    tell_dropped(question->db);
    print_totals(question, order);
    return EXIT_SUCCESS;
}

const struct command command_top = {
    .name = "top",
    .operands = "FILE...",
    .summary = "Rank the functions by time or calls",
    .least_operands = 1,
    .most_operands = INT_MAX,
    .merges_operands = true,
    .options = OPTIONS(&option_sort, SCOPE_OPTIONS, MEASURE_OPTIONS, &option_limit, &option_format),
    .answer = answer,
};
