#include "cli/load.h"

#include "base/files.h"
#include "base/units.h"
#include "cli/destination.h"
#include "cli/stack.h"
#include "formats/recording/directory.h"
#include "formats/rules_file.h"

#include <unistd.h>

#include <limits.h>

static const struct option_spec option_log = {"log", 0, "FILE",
                                              "add a log to the output; may be given again"};
static const struct option_spec option_log_offset = {"log-offset", 0, "T",
                                                     "add this, such as -2h, to the logs' times"};
static const struct option_spec option_log_time = {
    "log-time", 0, "MEMBER", "take a JSON log's times from this, such as a.b"};
static const struct option_spec option_log_dates = {"log-dates", 0, "ORDER",
                                                    "read 03/10/2026 in a log as dmy or mdy"};
static const struct option_spec option_sample_type = {"sample-type", 0, "NAME",
                                                      "read this pprof sample type or perf event"};
static const struct option_spec option_rules = {"rules", 0, "FILE",
                                                "mask more or reveal; see tracetui-rules(5)"};

const struct option_spec option_follow = {
    "follow", 0, NULL, "open a recording that is still running, and keep up with it"};

static bool parse_log_offset(const struct invocation *invocation, int64_t *offset)
{
    struct text text = text_of(option_value(invocation, &option_log_offset));
    bool is_negative = text_starts(text, TEXT("-"));
    *offset = 0;
    if (!text.data)
        return true;
    if (!parse_duration(text_after(text, is_negative || text_starts(text, TEXT("+"))), offset) ||
        *offset > MAX_TIME)
        return false;
    *offset *= is_negative ? -1 : 1;
    return true;
}

static enum date_order date_order(const struct invocation *invocation)
{
    struct text order = text_of(option_value(invocation, &option_log_dates));
    return text_equal(order, TEXT("dmy"))   ? DAY_FIRST
           : text_equal(order, TEXT("mdy")) ? MONTH_FIRST
                                            : DATE_ORDER_UNKNOWN;
}

static bool load(const struct invocation *invocation, const char *destination)
{
    struct error error = {0};
    struct rules rules = {0};
    ARRAY(const char *) logs = {0};
    rules_add_built_in(&rules);
    for (size_t i = 0; i < invocation->options.count && !failed(&error); i++) {
        const struct given_option *given = &invocation->options.items[i];
        if (given->spec == &option_rules)
            rules_read(&rules, given->value, &error);
        else if (given->spec == &option_log)
            *ARRAY_ADD(logs) = given->value;
    }
    struct load_options options = {&rules,
                                   logs.items,
                                   logs.count,
                                   .sample_type = option_value(invocation, &option_sample_type),
                                   .replace = option_given(invocation, &option_force),
                                   .shows_progress = true};
    parse_log_offset(invocation, &options.log.offset);
    options.log.time_member = option_value(invocation, &option_log_time);
    options.log.date_order = date_order(invocation);
    if (failed(&error) || !load_files(invocation->operands, (size_t)invocation->operand_count,
                                      &options, destination, &error))
        tell("%s", error.message);
    rules_free(&rules);
    free(logs.items);
    return !failed(&error);
}

static bool asks_where_threads_are(const struct invocation *invocation)
{
    return option_given(invocation, &option_stack_end) || invocation->command == &command_browse ||
           (invocation->command == &command_lens && invocation->operand_count > 1 &&
            !strcmp(invocation->operands[1], "waits"));
}

struct db *open_operands(const struct invocation *invocation, char *const *paths, int count,
                         bool *was_loaded)
{
    struct error error = {0};
    bool follows = option_given(invocation, &option_follow);
    struct load_options options = {.shows_progress = true,
                                   .looks_at_threads = asks_where_threads_are(invocation),
                                   .wants_only_end = option_given(invocation, &option_stack_end) ||
                                                     (follows && isatty(STDOUT_FILENO))};
    struct db *db = load_open(paths, (size_t)count, follows, &options, was_loaded, &error);
    if (!db)
        tell("%s", error.message);
    return db;
}

static int run_load(const struct invocation *invocation)
{
    const char *given = option_value(invocation, &option_output);
    for (int i = 0; given && i < invocation->operand_count; i++)
        if (is_same_file(invocation->operands[i], given))
            return usage_error(invocation, "%s is the trace itself; write the database elsewhere",
                               given);
    for (size_t i = 0; given && i < invocation->options.count; i++)
        if (invocation->options.items[i].spec == &option_log &&
            is_same_file(invocation->options.items[i].value, given))
            return usage_error(invocation, "%s is the log itself; write the database elsewhere",
                               given);
    if (!parse_log_offset(invocation, &(int64_t){0}))
        return usage_error(invocation, "--log-offset takes a time such as 1.5s or -2h");
    if (option_given(invocation, &option_log_dates) && !date_order(invocation))
        return usage_error(invocation, "--log-dates takes dmy or mdy");
    for (int i = 0; option_given(invocation, &option_rules) && i < invocation->operand_count; i++)
        if (db_recognise(invocation->operands[i]) || recording_exists(invocation->operands[i]))
            return usage_error(
                invocation,
                "--rules is for other tools' traces, and %s was masked when it was made",
                invocation->operands[i]);
    char *path = destination_path(invocation);
    bool loaded = path && load(invocation, path);
    if (loaded)
        destination_report(path);
    free(path);
    return loaded ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command command_load = {
    .name = "load",
    .operands = "FILE...",
    .summary = "Put traces, or - for standard input, and logs into a database",
    .least_operands = 1,
    .most_operands = INT_MAX,
    .options =
        OPTIONS(&option_output, &option_force, &option_rules, &option_log, &option_log_offset,
                &option_log_time, &option_log_dates, &option_sample_type),
    .run = run_load,
};
