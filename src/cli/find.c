#include "cli/investigate.h"

#include "analysis/find/find.h"

static const struct option_spec option_where = {
    "where", 'w', "CONDITION", "only calls that meet it: 'total < 0 and duration > 5ms'"};
static const struct option_spec option_kind = {
    "kind", 'k', "LIST",
    "look only in these: argument, return, exception, variable, output, system"};
static const struct option_spec option_exact = {"exact", 'x', NULL, "match only a whole value"};
static const struct option_spec option_rounded = {"rounded", 0, NULL,
                                                  "also match numbers that round to VALUE"};
static const struct option_spec option_regex = {"regex", 'E', NULL,
                                                "VALUE is an extended regular expression"};

/* Gives whether any was a value of a call. */
static bool print_findings(struct question *question, struct finder *finder)
{
    static const struct column columns[] = {
        {"call_id", "call", true},   {"time_ns", "time", true},       {"line", NULL, true},
        {"thread", "thread", false}, {"function", "function", false}, {"kind", "in", false},
        {"name", NULL, false},       {"value", "value", false}};
    struct buffer name = {0}, json = {0}, kind = {0};
    bool has_value = false;
    table_open(&question->table, question->format, columns, COUNT_OF(columns));
    for (struct finding finding; wants_rows(question) && finder_next(finder, &finding);) {
        has_value |= finding.kind < FOUND_OUTPUT;
        finding_describe(question->db, &finding, &name, &json);
        buffer_set(&kind, text_of(finding_kind_names[finding.kind]));
        if (question->format == FORMAT_TABLE && finding.line)
            buffer_printf(&kind, " line %lld", (long long)finding.line);
        else if (question->format == FORMAT_TABLE && name.size)
            buffer_printf(&kind, " %s", buffer_string(&name));
        cell_id(question, finding.call);
        cell_moment(question, finding.time);
        cell_id(question, finding.line);
        cells_of_call(question, finding.call, finding.lane, false);
        cell_text(&question->table, buffer_text(&kind));
        cell_string(&question->table, name.size ? buffer_string(&name) : NULL);
        cell_value(question, buffer_text(&json));
    }
    buffer_free(&name);
    buffer_free(&json);
    buffer_free(&kind);
    return has_value;
}

static void print_calls(struct question *question, struct finder *finder)
{
    struct call call;
    open_call_table(question);
    for (struct finding finding; wants_rows(question) && finder_next(finder, &finding) &&
                                 query_call(question->db, finding.call, &call);)
        print_call(question, &call, 0);
}

static void explain_nothing(const struct search *search, struct finder *finder)
{
    const char *unseen = search->condition ? condition_unseen_name(search->condition) : NULL;
    if (finder_lacks_values(finder))
        tell("the trace holds no arguments or results; 'tracetui record --args' keeps them");
    else if (unseen)
        tell("none of the calls has a value named %s", unseen);
    if (finder_met_partial(finder))
        tell("some values were masked or cut, so it may be in what is missing");
    if (search->condition && condition_met_partial(search->condition))
        tell("a rule for a type says which of its fields are kept; see tracetui-rules(5)");
}

static bool read_condition(const struct invocation *invocation, struct search *search)
{
    const char *typed = option_value(invocation, &option_where);
    struct error error = {0};
    int fault = 0;
    if (!typed || (search->condition = condition_parse(typed, &error, &fault)))
        return true;
    usage_error(invocation, "--where: %s, at %s%s%s", error.message, typed[fault] ? "'" : "the end",
                typed + fault, typed[fault] ? "'" : "");
    return false;
}

static bool read_needle(const struct invocation *invocation, struct needle *needle)
{
    const struct option_spec *styles[] = {[NEEDLE_WHOLE] = &option_exact,
                                          [NEEDLE_ROUNDED] = &option_rounded,
                                          [NEEDLE_REGEX] = &option_regex};
    enum needle_style style = NEEDLE_USUAL;
    struct error error = {0};
    for (size_t i = NEEDLE_WHOLE; i < COUNT_OF(styles); i++) {
        if (option_given(invocation, styles[i]) && style)
            error_set(&error, "give only one of --exact, --rounded and --regex");
        else if (option_given(invocation, styles[i]))
            style = (enum needle_style)i;
    }
    if (failed(&error) || !needle_set(needle, invocation->operands[1], style, &error))
        usage_error(invocation, "%s", error.message);
    return !failed(&error);
}

static int answer(struct question *question)
{
    const struct invocation *invocation = question->invocation;
    struct needle needle = {0};
    struct search search = {.needle = invocation->operands[1] ? &needle : NULL,
                            .scope = question->scope};
    bool is_right = read_kinds(invocation, &option_kind,
                               (const char *[]){"argument", "return", "exception", "variable",
                                                "output", "system", NULL},
                               &search.left_out) &&
                    read_condition(invocation, &search) &&
                    (!search.needle || read_needle(invocation, &needle));
    if (is_right) {
        struct finder *finder = finder_open(question->db, &search);
        bool has_value = search.needle && print_findings(question, finder);
        if (!search.needle)
            print_calls(question, finder);
        bool may_be_rounded = search.needle && !has_value && wants_rows(question) &&
                              !search.left_out && needle_may_be_rounded(&needle) &&
                              query_has_values(question->db);
        bool is_empty = !question->table.rows && question->limit && !db_error(question->db);
        table_close(&question->table);
        if (is_empty)
            explain_nothing(&search, finder);
        else if (search.condition && condition_met_partial(search.condition))
            tell("other calls may meet it too, but what it asks about was masked or cut");
        if (may_be_rounded && question->format == FORMAT_TABLE)
            tell("no argument or result is just %s; --rounded also finds those that round to it",
                 needle.typed);
        finder_close(finder);
    }
    needle_free(&needle);
    condition_free(search.condition);
    return is_right ? EXIT_SUCCESS : EXIT_USAGE;
}

static int run(const struct invocation *invocation)
{
    if (invocation->operand_count < 2 && !option_given(invocation, &option_where))
        return usage_error(invocation, "give a VALUE to find, or a condition with --where");
    return ask(invocation, 1, answer);
}

const struct command command_find = {
    .name = "find",
    .operands = "DB [VALUE]",
    .summary = "Find where a value first appears, or calls that meet a condition",
    .least_operands = 1,
    .most_operands = 2,
    .options = OPTIONS(&option_where, &option_kind, &option_exact, &option_rounded, &option_regex,
                       SCOPE_OPTIONS, &option_timing, &option_limit, &option_format),
    .run = run,
};
