#include "cli/investigate.h"

#include "analysis/diff/variables.h"
#include "cli/deaths.h"
#include "ui/ui.h"

#include <unistd.h>

/* diff(1) has 1 for a difference and 2 for trouble, so until the end a difference is this. */
enum {
    FOUND_DIFFERENCE = 3
};

static const struct option_spec option_first = {"first", 0, NULL,
                                                "only the first difference in behaviour"};
static const struct option_spec option_call = {
    "call", 0, "ID", "give it twice to compare two calls, of one trace or of two"};
static const struct option_spec option_kind = {
    "kind", 'k', "LIST",
    "only these: call, argument, return, exception, line, output, system, variable"};
static const struct option_spec option_ignore = {"ignore", 'I', "REGEX",
                                                 "text that is noise as well; may be repeated"};
static const struct option_spec option_exclude = {
    "exclude", 0, "GLOB", "pass over these functions and all below them; may be repeated"};
static const struct option_spec option_exact = {"exact", 0, NULL,
                                                "count times, ids and temporary names too"};
static const struct option_spec option_timing_change = {"timing-change", 0, NULL,
                                                        "rank functions by how their time changed"};

/* A table says in one cell what JSON says in three. */
static void cell_of_kind(struct question *question, const struct difference *difference,
                         struct difference_text *text)
{
    struct buffer kind = {0};
    int64_t count = MAX(difference->sides[LEFT].count, difference->sides[RIGHT].count);
    buffer_add(&kind, text_of(difference_kind_names[difference->kind]));
    const char *name = buffer_string(&text->name);
    if (difference->kind == DIFFERENCE_OUTPUT)
        name = !strcmp(name, "stdout") || !strcmp(name, "stderr") ? "" : basename(name);
    if (question->format == FORMAT_TABLE && *name)
        buffer_printf(&kind, " %s", name);
    if (question->format == FORMAT_TABLE && count > 1 &&
        (difference->kind == DIFFERENCE_CALL || difference->kind == DIFFERENCE_SYSTEM))
        buffer_printf(&kind, " x%s", format_count(count).text);
    cell_text(&question->table, buffer_text(&kind));
    cell_string(&question->table, text->name.size ? buffer_string(&text->name) : NULL);
    cell_integer(&question->table, MAX(count, 1));
    buffer_free(&kind);
}

static void print_difference(struct question *question, struct db *const dbs[SIDES],
                             const struct difference *difference, struct difference_text *text)
{
    const struct difference_side *sides = difference->sides;
    int subject = difference_subject(difference);
    struct db *db = dbs[subject];
    struct call call = {0};
    cell_of_kind(question, difference, text);
    for (int side = 0; side < SIDES; side++)
        cell_id(question, difference_call(&sides[side]));
    for (int side = 0; side < SIDES; side++)
        cell_amount(&question->table,
                    db_summary(dbs[side])->clock == CLOCK_KIND_ORDER ? UNKNOWN : sides[side].time,
                    NULL);
    cell_string(&question->table,
                sides[subject].lane ? db_thread(db, db_lane(db, sides[subject].lane)->thread)->name
                                    : NULL);
    query_call(db, difference_call(&sides[subject]), &call);
    cell_string(&question->table,
                query_call(db, call.parent, &call) ? db_function(db, call.function)->name : NULL);
    cell_string(&question->table, text->function);
    for (int side = 0; side < SIDES; side++)
        cell_value(question, buffer_text(&text->values[side]));
}

static void tell_overlooked(struct overlooked overlooked, bool differs, bool is_whole)
{
    struct buffer places = {0};
    if (overlooked.noisy_calls)
        buffer_printf(&places, "%s%s", count_of(overlooked.noisy_calls, "call").text,
                      overlooked.noisy_lines ? " and " : "");
    if (overlooked.noisy_lines)
        buffer_printf(&places, "%s of output", count_of(overlooked.noisy_lines, "line").text);
    if (places.size)
        tell("differences in %s%s were taken for noise; --exact shows them",
             is_whole ? "" : "at least ", buffer_string(&places));
    if (!differs && overlooked.partial_calls)
        tell("values of %s were masked or cut, so the runs may differ in what is missing",
             count_of(overlooked.partial_calls, "call").text);
    buffer_free(&places);
}

static bool print_differences(struct question *question, struct db *right,
                              const struct diff_options *options)
{
    static const struct column columns[] = {{"kind", "difference", false},
                                            {"name", NULL, false},
                                            {"count", NULL, true},
                                            {"left_call_id", "left call", true},
                                            {"right_call_id", "right call", true},
                                            {"left_time_ns", NULL, true},
                                            {"right_time_ns", NULL, true},
                                            {"thread", NULL, false},
                                            {"caller", "caller", false},
                                            {"function", "function", false},
                                            {"left", "left", false},
                                            {"right", "right", false}};
    struct diff *diff = diff_open(question->db, right, options);
    struct difference_text text = {0};
    struct difference difference;
    if (diff_uncompared(diff))
        tell("only one of the traces holds %s, so those are not compared", diff_uncompared(diff));
    bool differs = diff_next(diff, &difference);
    bool is_whole = !differs;
    struct buffer variables = {0}, words = {0};
    if (differs)
        add_variables_read(&variables, (struct db *[]){question->db, right}, &difference);
    if (differs || question->format != FORMAT_TABLE) {
        table_open(&question->table, question->format, columns, COUNT_OF(columns));
        for (bool has_row = differs && wants_rows(question); has_row;
             has_row = wants_rows(question) && diff_next(diff, &difference)) {
            diff_describe(diff, &difference, &text);
            print_difference(question, (struct db *[]){question->db, right}, &difference, &text);
        }
        is_whole |= wants_rows(question);
        table_close(&question->table);
    }
    if (!db_error(question->db) && !db_error(right))
        tell_overlooked(diff_overlooked(diff), differs, is_whole);
    buffer_printf(&words, "just before they part, both runs read from the environment: %s",
                  buffer_string(&variables));
    if (variables.size)
        tell_printable(&words);
    buffer_free(&variables);
    buffer_free(&words);
    difference_text_free(&text);
    diff_close(diff);
    return differs;
}

static int read_calls(const struct question *question, struct db *right, int64_t calls[SIDES])
{
    const struct invocation *invocation = question->invocation;
    struct db *dbs[] = {question->db, right};
    for (size_t i = 0, side = 0; i < invocation->options.count && side < SIDES; i++) {
        struct given_option option = invocation->options.items[i];
        if (option.spec != &option_call)
            continue;
        if (!parse_integer(text_of(option.value), &calls[side]) || calls[side] < 1)
            return usage_error(invocation, "--call takes a call's id, not '%s'", option.value);
        if (calls[side] > db_summary(dbs[side])->call_rows) {
            tell("%s: there is no call %s", db_name(dbs[side]), option.value);
            return EXIT_FAILURE;
        }
        side++;
    }
    for (int side = 0; side < SIDES; side++) {
        if (diff_obstacle(dbs[side])) {
            tell("%s: %s; --timing-change can compare it", db_name(dbs[side]),
                 diff_obstacle(dbs[side]));
            return EXIT_FAILURE;
        }
    }
    return EXIT_SUCCESS;
}

/* The right run is the one being investigated, so it is the one that the other views show. */
static int browse_differences(struct question *question, struct db *right,
                              const struct diff_options *options)
{
    struct error error = {0};
    bool ran = ui_run(
        right, &(struct ui_options){.scope = WHOLE_TRACE, .other = question->db, .diff = options},
        &error);
    db_clear_error(question->db);
    db_clear_error(right);
    if (!ran)
        tell("%s", error.message);
    return ran ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int show_differences(struct question *question, struct db *right,
                            const struct diff_options *options)
{
    const struct invocation *invocation = question->invocation;
    if (option_given(invocation, &option_first))
        question->limit = MIN(question->limit, 1);
    else if (isatty(STDOUT_FILENO) && !option_given(invocation, &option_format) &&
             !option_given(invocation, &option_limit))
        return browse_differences(question, right, options);
    return print_differences(question, right, options) ? FOUND_DIFFERENCE : EXIT_SUCCESS;
}

static int compare_behaviour(struct question *question, struct db *right)
{
    const struct invocation *invocation = question->invocation;
    char *ignored = joined_values(invocation, &option_ignore, '|');
    char *excluded = joined_values(invocation, &option_exclude, '\n');
    struct diff_options options = {.is_exact = option_given(invocation, &option_exact),
                                   .passed_over = excluded,
                                   .scope = question->is_narrowed ? &question->scope : NULL};
    struct error error = {0};
    struct regex pattern;
    int status = read_kinds(invocation, &option_kind, difference_kind_names, &options.left_out)
                     ? read_calls(question, right, options.calls)
                     : EXIT_USAGE;
    if (!status && ignored && !compile_pattern(&pattern, ignored, &error))
        status = usage_error(invocation, "--ignore: %s", error.message);
    if (!status) {
        options.ignored = ignored ? &pattern : NULL;
        status = show_differences(question, right, &options);
        if (ignored)
            regex_free(&pattern);
    }
    free(ignored);
    free(excluded);
    return status;
}

static int answer(struct question *question)
{
    const struct invocation *invocation = question->invocation;
    const char *other = invocation->operands[1];
    struct db *right = other ? open_other(invocation, other) : question->db;
    if (!right)
        return EXIT_FAILURE;
    if (other)
        db_hide(right, db_hiding(question->db));
    bool got_slower = false;
    int status = option_given(invocation, &option_timing_change)
                     ? answer_timing(question, right, &got_slower)
                     : compare_behaviour(question, right);
    status = got_slower ? FOUND_DIFFERENCE : status;
    return other ? close_other(right, status) : status;
}

static int run(const struct invocation *invocation)
{
    bool is_timing = option_given(invocation, &option_timing_change);
    int calls = 0;
    for (size_t i = 0; i < invocation->options.count; i++)
        calls += invocation->options.items[i].spec == &option_call;
    if (calls ? calls != SIDES : invocation->operand_count != SIDES)
        return usage_error(invocation, "give two traces, or --call twice");
    if (is_timing && (calls || option_given(invocation, &option_first)))
        return usage_error(invocation, "--timing-change goes with neither --first nor --call");
    if (!is_timing &&
        (option_given(invocation, &option_threshold) || option_given(invocation, &option_rank)))
        return usage_error(invocation, "--threshold and --sort go with --timing-change");
    int status = ask(invocation, 1, answer);
    return status == FOUND_DIFFERENCE ? 1 : status ? 2 : 0;
}

const struct command command_diff = {
    .name = "diff",
    .operands = "DB [DB]",
    .summary = "Compare two runs, or two calls: what they did, or how long it took",
    .least_operands = 1,
    .most_operands = 2,
    .options = OPTIONS(&option_first, &option_call, &option_kind, &option_ignore, &option_exclude,
                       &option_exact, &option_timing_change, &option_threshold, &option_rank,
                       SCOPE_OPTIONS, MEASURE_OPTIONS, &option_limit, &option_format),
    .run = run,
};
