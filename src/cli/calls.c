#include "cli/question.h"

#include "query/search.h"

static const struct option_spec option_sort = {
    "sort", 's', "KEY", "start (the default), or duration for the slowest first"};

static bool print_next(void *context, const struct call *call)
{
    struct question *question = context;
    if (call->depth < question->depths && wants_rows(question))
        print_call(question, call, question->scope.function ? 0 : call->depth);
    return wants_rows(question);
}

static bool print_slow(void *context, const struct call *call)
{
    struct question *question = context;
    if (call->depth < question->depths && wants_rows(question))
        print_call(question, call, 0);
    return wants_rows(question);
}

static int answer(struct question *question)
{
    int by_duration = 0;
    if (!read_choice(question->invocation, &option_sort,
                     (const char *[]){"start", "duration", NULL}, &by_duration))
        return EXIT_USAGE;
    tell_if_no_calls(question);
    open_call_table(question);
    if (by_duration)
        query_each_slowest(question->db, &question->scope, (size_t)question->limit, print_slow,
                           question);
    else
        query_calls(question->db, &question->scope, print_next, question);
    table_close(&question->table);
    return EXIT_SUCCESS;
}

const struct command command_calls = {
    .name = "calls",
    .operands = "FILE...",
    .summary = "List single calls with their arguments and results",
    .least_operands = 1,
    .most_operands = INT_MAX,
    .merges_operands = true,
    .options = OPTIONS(&option_sort, &option_depth, SCOPE_OPTIONS, MEASURE_OPTIONS, &option_limit,
                       &option_format),
    .answer = answer,
};
