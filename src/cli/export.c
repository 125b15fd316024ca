#include "export/export.h"
#include "base/files.h"
#include "cli/destination.h"
#include "cli/investigate.h"
#include "query/hiding.h"

#include <signal.h>

static const struct writer *const writers[] = {
    &writer_chrome, &writer_speedscope, &writer_folded, &writer_pprof,
    &writer_otlp,   &writer_asciicast,  &writer_svg,    &writer_database,
};

static const struct option_spec option_to = {
    "to", 0, "FORMAT", "chrome, speedscope, folded, pprof, otlp, asciicast, svg or db"};
static const struct option_spec option_file = {"output", 'o', "FILE",
                                               "write here, not to standard output"};
static const struct option_spec option_no_values = {
    "no-values", 0, NULL, "leave out arguments, results, exceptions' text and counters"};
static const struct option_spec option_no_output = {"no-output", 0, NULL,
                                                    "leave out the program's output"};
static const struct option_spec option_no_source = {"no-source", 0, NULL,
                                                    "leave out source text and line hits"};
static const struct option_spec option_since = {
    "since", 0, "OLD", "colour a flame graph by the change since this trace"};

/* NULL, after telling the user, if there is none. */
static const struct writer *chosen_writer(const struct invocation *invocation)
{
    const char *names[COUNT_OF(writers) + 1] = {0};
    for (size_t i = 0; i < COUNT_OF(writers); i++)
        names[i] = writers[i]->name;
    int choice = -1;
    if (read_choice(invocation, &option_to, names, &choice) && choice < 0)
        usage_error(invocation, "say which format with --to: %s", option_to.help);
    return choice < 0 ? NULL : writers[choice];
}

static const char *chosen_path(const struct invocation *invocation)
{
    const char *path = option_value(invocation, &option_file);
    return path && strcmp(path, "-") ? path : NULL;
}

static int answer(struct question *question)
{
    const struct invocation *invocation = question->invocation;
    const struct writer *writer = chosen_writer(invocation);
    struct export export = {
        .db = question->db,
        .summary = question->summary,
        .scope = &question->scope,
        .is_narrowed = question->is_narrowed,
        .path = chosen_path(invocation),
        .replace = option_given(invocation, &option_force),
        .without_values = option_given(invocation, &option_no_values),
        .without_output = option_given(invocation, &option_no_output),
        .without_source = option_given(invocation, &option_no_source),
    };
    const char *since = option_value(invocation, &option_since);
    if (since && question->is_narrowed)
        return usage_error(invocation, "--since compares whole traces, so it cannot be narrowed");
    if (since && !(export.since = open_other(invocation, since)))
        return EXIT_FAILURE;
    if (since)
        db_hide(export.since, db_hiding(question->db));
    /* Past a limit on file size, a write should fail with a message. */
    signal(SIGXFSZ, SIG_IGN);
    bool is_written = export_run(&export, writer);
    if (export.since)
        db_close(export.since);
    if (!is_written) {
        if (!db_error(question->db))
            tell("%s", export.error.message);
        return EXIT_FAILURE;
    }
    if (writer == &writer_database)
        destination_report(export.path);
    else if (export.path)
        tell("wrote %s", export.path);
    return EXIT_SUCCESS;
}

static int check_options(const struct invocation *invocation, const struct writer *writer)
{
    const char *path = chosen_path(invocation);
    if (path ? !*path : writer->medium != MEDIUM_TEXT)
        return usage_error(invocation, "--to %s needs the name of a file after -o", writer->name);
    for (int i = 0; path && i < invocation->operand_count; i++)
        if (is_same_file(invocation->operands[i], path))
            return usage_error(invocation, "%s is the trace itself; write elsewhere", path);
    for (size_t i = 0; i < invocation->options.count; i++) {
        const struct option_spec *spec = invocation->options.items[i].spec;
        if (spec == &option_since && path && is_same_file(option_value(invocation, spec), path))
            return usage_error(invocation, "%s is the older trace; write elsewhere", path);
        bool is_measure = spec == &option_timing || spec == &option_measure;
        bool is_omission =
            spec == &option_no_values || spec == &option_no_output || spec == &option_no_source;
        if ((is_measure && !writer->takes_measure) || (is_omission && writer != &writer_database) ||
            (spec == &option_since && writer != &writer_svg))
            return usage_error(invocation, "--%s does not go with --to %s%s", spec->name,
                               writer->name,
                               is_omission ? "; export to db with it, then export that" : "");
    }
    return EXIT_SUCCESS;
}

static int run_export(const struct invocation *invocation)
{
    const struct writer *writer = chosen_writer(invocation);
    if (!writer || check_options(invocation, writer))
        return EXIT_USAGE;
    const char *path = chosen_path(invocation);
    struct error error = {0};
    if (path && !draft_can_become(path, option_given(invocation, &option_force), &error)) {
        tell("%s", error.message);
        return EXIT_FAILURE;
    }
    return ask(invocation, invocation->operand_count, answer);
}

const struct command command_export = {
    .name = "export",
    .operands = "FILE...",
    .summary = "Write a trace, or part of it, for another tool or for a ticket",
    .least_operands = 1,
    .most_operands = INT_MAX,
    .options = OPTIONS(&option_to, &option_file, &option_force, SCOPE_OPTIONS, MEASURE_OPTIONS,
                       &option_no_values, &option_no_output, &option_no_source, &option_since),
    .run = run_export,
};
