/* diff --timing-change */
#include "cli/investigate.h"

#include "analysis/diff/timing.h"
#include "analysis/words.h"

#include <math.h>

const struct option_spec option_threshold = {"threshold", 0, "SIZE",
                                             "least change that counts: 10%, 5ms, or both in turn"};
const struct option_spec option_rank = {"sort", 's', "KEY", "rank by self (the default) or total"};

static bool read_threshold(const struct question *question, struct threshold *threshold)
{
    const struct invocation *invocation = question->invocation;
    bool is_time = measure_is_time(question->db, question->scope.measure), has_percent = false;
    for (size_t i = 0; i < invocation->options.count; i++) {
        if (invocation->options.items[i].spec != &option_threshold)
            continue;
        struct text typed = text_of(invocation->options.items[i].value);
        struct text number = {typed.data, typed.size - text_ends(typed, TEXT("%"))};
        long double percent;
        if ((is_time || number.size < typed.size) && read_number(number, &percent) &&
            percent >= 0) {
            threshold->percent = (double)percent;
            has_percent = true;
        } else if ((is_time ? parse_duration : parse_integer)(typed, &threshold->amount) &&
                   threshold->amount >= 0) {
            threshold->percent = has_percent ? threshold->percent : 0;
        } else {
            usage_error(invocation, "--threshold takes a size such as 10%% or %s, not '%s'",
                        is_time ? "5ms" : "100", typed.data);
            return false;
        }
    }
    return true;
}

static void print_change(struct question *question, const struct timing_change *row, bool by_total)
{
    struct table *table = &question->table;
    enum measure measure = question->scope.measure;
    if (question->format == FORMAT_TABLE) {
        cell_string(table, change_label(question->db, measure, row->change).text);
        cell_string(table, change_percent_label(row).text);
    } else {
        cell_integer(table, row->change);
        if (row->before > 0)
            cell_real(table, round((double)row->change * 1000 / (double)row->before) / 10);
        else
            cell_null(table);
    }
    for (int side = 0; side < SIDES; side++)
        cell_measured(question, measure, by_total ? row->total[side] : row->self[side]);
    for (int side = 0; side < SIDES; side++)
        cell_count(question, row->calls[side]);
    cells_of_function(question, row->function, 0);
}

/* The same threads, by name. */
static struct scope scope_for(const struct question *question, struct db *right, bool *threads)
{
    struct scope scope = question->scope;
    const struct invocation *invocation = question->invocation;
    for (size_t i = 0; i < invocation->options.count; i++)
        if (invocation->options.items[i].spec == &option_thread)
            select_threads(right, invocation->options.items[i].value, threads);
    scope.threads = scope.threads ? threads : NULL;
    return scope;
}

int answer_timing(struct question *question, struct db *right, bool *got_slower)
{
    enum measure measure = question->scope.measure;
    struct threshold threshold = USUAL_THRESHOLD;
    int by_total = 0;
    if (!read_threshold(question, &threshold) ||
        !read_choice(question->invocation, &option_rank, (const char *[]){"self", "total", NULL},
                     &by_total))
        return EXIT_USAGE;
    if (question->scope.run)
        return usage_error(question->invocation, "--timing-change does not go with --run");
    bool is_time = measure_is_time(question->db, measure);
    if (!(question->summary->measured & db_summary(right)->measured & 1U << measure) ||
        measure_is_time(right, measure) != is_time) {
        tell("the traces do not both have %s figures", measure_name(measure));
        return EXIT_FAILURE;
    }
    const struct column columns[] = {
        {is_time ? "change_ns" : "change", "change", true},
        {"change_percent", "%", true},
        {is_time ? "left_ns" : "left", by_total ? "left total" : "left self", true},
        {is_time ? "right_ns" : "right", by_total ? "right total" : "right self", true},
        {"left_calls", "left calls", true},
        {"right_calls", "right calls", true},
        FUNCTION_COLUMNS};
    bool *threads = xcalloc(db_summary(right)->threads.count + 2, sizeof *threads);
    struct timing_list list = {0};
    timing_changes((struct db *[]){question->db, right},
                   (struct scope[]){question->scope, scope_for(question, right, threads)}, by_total,
                   &list);
    table_open(&question->table, question->format, columns, COUNT_OF(columns));
    for (size_t i = 0; i < list.count; i++) {
        if (!timing_is_notable(&list, &list.items[i], threshold))
            continue;
        *got_slower |= list.items[i].change > 0;
        if (wants_rows(question))
            print_change(question, &list.items[i], by_total);
    }
    table_close(&question->table);
    free(list.items);
    free(threads);
    return EXIT_SUCCESS;
}
