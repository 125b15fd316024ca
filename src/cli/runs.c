#include "cli/question.h"

#include "base/units.h"
#include "query/runs.h"

static const enum measure extras[] = {MEASURE_ALLOCATIONS, MEASURE_GC_COUNT, MEASURE_GC_TIME};

static void cell_word(struct question *question, struct text word)
{
    int64_t code;
    if (parse_integer(word, &code))
        cell_id(question, code);
    else if (word.size)
        cell_text(&question->table, word);
    else
        cell_null(&question->table);
}

static void print_run(struct question *question, const struct run *run)
{
    struct call root = {0};
    query_call(question->db, run->call, &root);
    cell_id(question, run->id);
    cell_id(question, run->call);
    cell_moment(question, run->start);
    cell_measured(question, MEASURE_WALL, run->end - run->start);
    cell_measured(question, question->timing, run->total[question->timing]);
    cell_count(question, run->calls);
    for (size_t i = 0; i < COUNT_OF(extras); i++)
        cell_measured(question, extras[i], run->total[extras[i]]);
    cell_string(&question->table,
                db_thread(question->db, db_lane(question->db, root.lane)->thread)->name);
    struct run_ending ending = query_run_ending(question->db, run->id);
    bool is_table = question->format == FORMAT_TABLE;
    if (!is_table)
        cell_text(&question->table, buffer_text(&run->name));
    cell_word(question, ending.outcome);
    cell_word(question, ending.status);
    if (is_table)
        cell_text(&question->table, buffer_text(&run->name));
}

static void list_runs(struct question *question)
{
    unsigned measured = question->summary->measured;
    const struct column columns[] = {
        {"run", "run", true},
        {"call_id", NULL, true},
        {"start_ns", "start", true},
        {"duration_ns", "duration", true},
        {"running_ns", "running", true},
        {"calls", "calls", true},
        {"allocations", measured >> MEASURE_ALLOCATIONS & 1 ? "allocs" : NULL, true},
        {"gc_count", measured >> MEASURE_GC_COUNT & 1 ? "GCs" : NULL, true},
        {"gc_ns", measured >> MEASURE_GC_TIME & 1 ? "GC time" : NULL, true},
        {"thread", "thread", false},
        /* A long name is best last, but scripts may count on the order of the fields. */
        {"name", "outcome", false},
        {"outcome", "status", false},
        {"status", "name", false},
    };
    struct run_list ids = {0};
    struct run run = {0};
    query_runs(question->db, &question->scope, &ids);
    table_open(&question->table, question->format, columns, COUNT_OF(columns));
    for (size_t i = 0;
         i < ids.count && wants_rows(question) && query_run(question->db, ids.items[i], &run); i++)
        print_run(question, &run);
    table_close(&question->table);
    buffer_free(&run.name);
    free(ids.items);
}

static int answer(struct question *question)
{
    if (!question->summary->runs)
        tell("%s has no runs; tracetui-rules(5) says how to mark them", db_name(question->db));
    if (question->scope.run)
        print_totals(question, ORDER_FIRST);
    else
        list_runs(question);
    return EXIT_SUCCESS;
}

const struct command command_runs = {
    .name = "runs",
    .operands = "FILE...",
    .summary = "List requests, jobs or tests, the slowest first",
    .least_operands = 1,
    .most_operands = INT_MAX,
    .merges_operands = true,
    .options = OPTIONS(SCOPE_OPTIONS, MEASURE_OPTIONS, &option_limit, &option_format),
    .answer = answer,
};
