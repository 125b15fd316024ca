#include "cli/investigate.h"

#include "analysis/why_not/why_not.h"

static const struct option_spec option_reference = {
    "reference", 'r', "DB", "a trace in which it did run; without one, the source is read"};

static int answer(struct question *question)
{
    static const struct column columns[] = {
        {"kind", "finding", false}, {"call_id", "call", true}, {"function", NULL, false},
        {"file", NULL, false},      {"line", NULL, true},      {"detail", "detail", false}};
    const struct invocation *invocation = question->invocation;
    const char *path = option_value(invocation, &option_reference);
    struct db *reference = path ? open_other(invocation, path) : NULL;
    if (path && !reference)
        return EXIT_FAILURE;
    struct reason_list reasons = {0};
    why_not(question->db, &question->scope, invocation->operands[1], reference, &reasons);
    table_open(&question->table, question->format, columns, COUNT_OF(columns));
    for (size_t i = 0; i < reasons.count && wants_rows(question); i++) {
        const struct reason *reason = &reasons.items[i];
        cell_string(&question->table, reason_kind_names[reason->kind]);
        cell_id(question, reason->call);
        cell_string(&question->table, reason->function);
        cell_string(&question->table, reason->file);
        cell_id(question, reason->line);
        cell_string(&question->table, reason->detail);
    }
    table_close(&question->table);
    reasons_free(&reasons);
    return reference ? close_other(reference, EXIT_SUCCESS) : EXIT_SUCCESS;
}

static int run(const struct invocation *invocation)
{
    if (!*invocation->operands[1])
        return usage_error(invocation, "the function's name is empty");
    return ask(invocation, 1, answer);
}

const struct command command_why_not = {
    .name = "why-not",
    .operands = "DB FUNCTION",
    .summary = "Explain why a function was never called",
    .least_operands = 2,
    .most_operands = 2,
    .options = OPTIONS(&option_reference, &option_from, &option_until, &option_thread, &option_run,
                       &option_limit, &option_format),
    .run = run,
};
