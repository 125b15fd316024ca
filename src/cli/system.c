#include "cli/investigate.h"

#include "analysis/failures.h"
#include "query/output.h"

enum {
    FAILURES_BEFORE = 10
};

static const struct option_spec option_failed = {"failed", 0, NULL, "only what failed"};
static const struct option_spec option_kind = {"kind", 'k', "LIST",
                                               "only these: file, process, network, signal"};
static const struct option_spec option_grep = {
    "grep", 'g', "PATTERN", "only events that match; case matters if it has a capital"};
static const struct option_spec option_before = {
    "line", 0, "N", "what failed before this line of output, the likeliest cause first"};

static void cell_if_known(struct table *table, struct text text)
{
    if (text.size)
        cell_text(table, text);
    else
        cell_null(table);
}

/* A table ends with what may be long, in one cell. */
static void print_event(struct question *question, const struct system_row *row)
{
    struct table *table = &question->table;
    const struct system_event *event = &row->event;
    struct buffer what = {0};
    cell_moment(question, row->time);
    cell_string(table, db_thread(question->db, db_lane(question->db, row->lane)->thread)->name);
    cells_of_own_call(question, (struct stack_moment){row->call, row->time, 0, row->at},
                      DEED_SYSTEM);
    cell_string(table, system_kind_names[event->kind]);
    cell_text(table, event->operation);
    cell_if_known(table, event->target);
    if (question->format == FORMAT_TABLE) {
        cell_text(table, event->error);
        buffer_add(&what, event->target);
        if (event->detail.size)
            buffer_printf(&what, "%s(%.*s)", what.size ? "  " : "", TEXT_ARGS(event->detail));
    } else {
        cell_if_known(table, event->error);
    }
    cell_if_known(table, event->detail);
    cell_text(table, buffer_text(&what));
    buffer_free(&what);
}

static void open_table(struct question *question)
{
    const struct column columns[] = {
        {"time_ns", question->summary->clock == CLOCK_KIND_ORDER ? NULL : "time", true},
        {"thread", question->summary->threads.count > 1 ? "thread" : NULL, false},
        {"call_id", "call", true},
        OWN_CALL_COLUMNS,
        {"kind", NULL, false},
        {"operation", "operation", false},
        {"target", NULL, false},
        {"error", "error", false},
        {"detail", NULL, false},
        {NULL, "target", false},
    };
    table_open(&question->table, question->format, columns, COUNT_OF(columns));
}

static void print_events(struct question *question, const struct system_filter *filter)
{
    struct system_row row = {0};
    while (wants_rows(question) &&
           query_next_system_event(question->db, filter, row.number, false, &row))
        print_event(question, &row);
    system_row_free(&row);
}

static void print_failures(struct question *question, struct system_filter filter,
                           const struct output_line *line)
{
    struct db *db = question->db;
    const struct output_fragment *last = ARRAY_LAST(line->fragments);
    int64_t cause = likeliest_failure(db, last->lane, last->time, line->number);
    struct system_row row = {0};
    filter.only_failed = true;
    filter.scope.until = MIN(filter.scope.until, last->time + 1);
    if (!option_given(question->invocation, &option_limit))
        question->limit = FAILURES_BEFORE;
    if (cause && wants_rows(question) &&
        query_next_system_event(db, &filter, cause - 1, false, &row) && row.number == cause)
        print_event(question, &row);
    for (row.number = INT64_MAX;
         wants_rows(question) && query_next_system_event(db, &filter, row.number, true, &row);)
        if (row.number != cause)
            print_event(question, &row);
    system_row_free(&row);
}

static int print_answer(struct question *question, const struct system_filter *filter,
                        int64_t number)
{
    struct output_line line = {0};
    if (number && !query_line(question->db, number, &line)) {
        tell("%s: the trace has no such line", db_name(question->db));
        return EXIT_FAILURE;
    }
    open_table(question);
    if (number)
        print_failures(question, *filter, &line);
    else
        print_events(question, filter);
    bool is_empty = !question->table.rows && question->limit && !db_error(question->db);
    table_close(&question->table);
    output_line_free(&line);
    if (is_empty && question->summary->system_events)
        tell("of the trace's %s, none %s",
             count_of(question->summary->system_events, "system event").text,
             number                ? "failed before that line"
             : filter->only_failed ? "of those asked for failed"
                                   : "is one of those asked for");
    tell_lines(why_no_system_events(question->summary));
    return EXIT_SUCCESS;
}

static int answer(struct question *question)
{
    const struct invocation *invocation = question->invocation;
    const char *typed = option_value(invocation, &option_grep);
    struct regex pattern;
    struct system_filter filter = {.scope = question->scope,
                                   .only_failed = option_given(invocation, &option_failed),
                                   .pattern = typed ? &pattern : NULL};
    struct error error = {0};
    int64_t line = 0;
    if (!read_kinds(invocation, &option_kind, system_kind_names, &filter.left_out) ||
        !read_count(invocation, &option_before, 1, &line))
        return EXIT_USAGE;
    if (typed && !compile_pattern(&pattern, typed, &error))
        return usage_error(invocation, "%s", error.message);
    int status = print_answer(question, &filter, line);
    if (typed)
        regex_free(&pattern);
    return status;
}

const struct command command_system = {
    .name = "system",
    .operands = "FILE...",
    .summary = "List the files, processes, connections and signals of a run",
    .least_operands = 1,
    .most_operands = INT_MAX,
    .merges_operands = true,
    .options = OPTIONS(&option_failed, &option_kind, &option_grep, &option_before, SCOPE_OPTIONS,
                       &option_limit, &option_format),
    .answer = answer,
};
