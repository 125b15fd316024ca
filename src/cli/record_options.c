/* The record command, as far as its options. */
#include "base/units.h"
#include "cli/destination.h"
#include "cli/process.h"
#include "cli/record.h"
#include "formats/rules_file.h"
#include "lens/lens.h"
#include "native/watch.h"

#include <limits.h>

static const struct option_spec
    option_include = {"include", 0, "GLOB", "trace only these functions, modules or files"},
    option_exclude = {"exclude", 0, "GLOB", "do not trace these"},
    option_rules = {"rules", 0, "FILE", "follow a ruleset; see tracetui-rules(5)"},
    option_lens = {"lens", 0, "NAME", "capture what a lens needs; 'tracetui lens' lists them"},
    option_args = {"args", 0, NULL, "capture arguments and results"},
    option_only_runs = {"only-runs", 0, "GLOB", "keep values and lines only in runs so named"},
    option_clock = {"clock", 0, "fine|coarse", "coarse is cheaper, and steps by a millisecond"},
    option_cpu_time = {"cpu-time", 0, NULL, "measure each thread's CPU time too"},
    option_lines = {"lines", 0, NULL, "record each line that runs, and keep the source"},
    option_vars = {"vars", 0, NULL, "record each change of a variable; implies --args and --lines"},
    option_allocations = {"allocations", 0, NULL, "count allocations and garbage collections"},
    option_no_timeline = {"no-timeline", 0, NULL, "keep only totals and output"},
    option_no_system = {"no-system", 0, NULL, "do not record files, connections and children"},
    option_min_duration = {"min-duration", 0, "TIME", "leave shorter calls off the timeline"},
    option_paused = {"paused", 0, NULL, "trace no calls until 'tracetui resume'"},
    option_start_at = {"start-at", 0, "GLOB", "trace no calls until this function is called"},
    option_last = {"last", 0, "SIZE", "keep only the last SIZE bytes of events"},
    option_max_size = {"max-size", 0, "SIZE",
                       "take no more disk than this, not half of what is free"},
    option_sample = {"sample", 0, "HZ", "sample the stacks of running threads"},
    option_wait = {"wait", 0, NULL, "go on until the last descendant ends, or until Ctrl-C"},
    option_log_file = {"log-file", 0, "GLOB", "take these files for logs too"},
    option_no_logs = {"no-logs", 0, NULL, "do not keep what goes to logs, syslog or the journal"},
    option_for = {"for", 0, "TIME", "with --pid: watch for this long, not until Ctrl-C"},
    option_live = {"follow", 0, NULL, "with --pid: browse the trace as it grows"},
    option_sample_waiting = {"sample-waiting", 0, NULL, "with --sample, of waiting threads too"},
    option_open = {"open", 0, NULL, "browse the trace when the program ends"},
    option_quiet = {"quiet", 'q', NULL, "say nothing unless the trace cannot be written"};

enum {
    MOST_SAMPLE_HZ = 10000,
    ATTACHED_SAMPLE_HZ = 100,
    LEAST_LAST = 64 << 10
};

static void read_lens(struct rules *rules, const char *name, struct error *error)
{
    struct lens lens;
    if (lens_open(&lens, name, rules, error))
        buffer_printf(&rules->lenses, "%s%s", rules->lenses.size ? "\n" : "", lens.name);
    lens_free(&lens);
}

static bool read_rules(const struct invocation *invocation, struct rules *rules)
{
    struct error error = {0};
    rules_add_built_in(rules);
    if (!option_given(invocation, &option_no_logs))
        rules_add_built_in_logs(rules);
    for (size_t i = 0; i < invocation->options.count && !failed(&error); i++) {
        const struct given_option *option = &invocation->options.items[i];
        unsigned kinds = option->spec == &option_include    ? RULE_INCLUDE
                         : option->spec == &option_exclude  ? RULE_EXCLUDE
                         : option->spec == &option_start_at ? RULE_START
                         : option->spec == &option_args     ? RULE_ARGUMENTS | RULE_RESULT
                         : option->spec == &option_vars     ? RULES_OF_VARIABLES
                                                            : 0;
        if (kinds)
            rules_add_option(rules, kinds, option->spec->name, option->value);
        else if (option->spec == &option_only_runs)
            rules_add_only_runs(rules, option->value);
        else if (option->spec == &option_log_file)
            rules_add_log(rules, option->value);
        else if (option->spec == &option_rules)
            rules_read(rules, option->value, &error);
        else if (option->spec == &option_lens)
            read_lens(rules, option->value, &error);
    }
    if (failed(&error))
        tell("%s", error.message);
    return !failed(&error);
}

/* Gives 0, or the exit status for a mistake. */
static int read_settings(const struct invocation *invocation, struct request *request)
{
    static const struct option_spec *const of_timeline[] = {
        &option_args,         &option_lens,   &option_only_runs, &option_last,
        &option_min_duration, &option_sample, &option_vars};
    struct recording_options *recording = &request->recording;
    const char *clock = option_value(invocation, &option_clock);
    const char *duration = option_value(invocation, &option_min_duration);
    const char *last = option_value(invocation, &option_last);
    if (clock && strcmp(clock, "fine") && strcmp(clock, "coarse"))
        return usage_error(invocation, "--clock is fine or coarse, not '%s'", clock);
    if (duration &&
        (!parse_duration(text_of(duration), &request->min_duration) || request->min_duration < 0))
        return usage_error(invocation, "--min-duration takes a time such as 50us, not '%s'",
                           duration);
    if (last && (!parse_size(text_of(last), &recording->last) || recording->last < LEAST_LAST))
        return usage_error(invocation, "--last takes a size of 64K or more, not '%s'", last);
    const char *most = option_value(invocation, &option_max_size);
    if (most && (!parse_size(text_of(most), &recording->max_size) ||
                 recording->max_size < RECORDING_LEAST_SIZE))
        return usage_error(invocation, "--max-size takes a size of 1M or more, not '%s'", most);

    const char *rate = option_value(invocation, &option_sample);
    char *end;
    long hz = rate ? strtol(rate, &end, 10) : 0;
    if (rate && (*end || hz < 1 || hz > MOST_SAMPLE_HZ))
        return usage_error(invocation, "--sample takes a rate from 1 to %d, not '%s'",
                           MOST_SAMPLE_HZ, rate);
    if (rate && !processor_is_supported)
        return usage_error(invocation, "--sample is not supported on this processor");
    if (!rate && option_given(invocation, &option_sample_waiting) &&
        !option_given(invocation, &option_pid))
        return usage_error(invocation, "--sample-waiting needs --sample");
    recording->sample_hz = (uint32_t)hz;

    recording->options =
        (clock && !strcmp(clock, "coarse") ? RAW_OPTION_COARSE : 0) |
        (option_given(invocation, &option_no_logs) ? 0 : RAW_OPTION_SYSLOG) |
        (option_given(invocation, &option_wait) ? RAW_OPTION_WAITS : 0) |
        (option_given(invocation, &option_sample_waiting) ? RAW_OPTION_SAMPLES_WAITING : 0) |
        (option_given(invocation, &option_lines) ? RAW_OPTION_LINES : 0) |
        (option_given(invocation, &option_allocations) ? RAW_OPTION_ALLOCATIONS : 0) |
        (option_given(invocation, &option_cpu_time) ? RAW_OPTION_CPU_TIME : 0) |
        (option_given(invocation, &option_no_system) ? RAW_OPTION_NO_SYSTEM : 0) |
        (option_given(invocation, &option_no_timeline) ? RAW_OPTION_NO_TIMELINE : 0);
    if (recording->options & RAW_OPTION_COARSE && recording->options & RAW_OPTION_CPU_TIME)
        return usage_error(invocation, "--cpu-time needs the fine clock");
    for (size_t i = 0; recording->options & RAW_OPTION_NO_TIMELINE && i < COUNT_OF(of_timeline);
         i++)
        if (option_given(invocation, of_timeline[i]))
            return usage_error(invocation,
                               "--%s needs a timeline, so it cannot go with --no-timeline",
                               of_timeline[i]->name);
    recording->paused =
        option_given(invocation, &option_paused) || option_given(invocation, &option_start_at);
    request->replaces = option_given(invocation, &option_force);
    request->quiet = option_given(invocation, &option_quiet);
    request->opens = option_given(invocation, &option_open);
    return 0;
}

static int read_process(const struct invocation *invocation, struct request *request)
{
    const char *duration = option_value(invocation, &option_for);
    if (!option_given(invocation, &option_pid))
        return duration || option_given(invocation, &option_live)
                   ? usage_error(invocation, "--%s needs --pid", duration ? "for" : "follow")
               : !invocation->operand_count
                   ? usage_error(invocation, "expected PROGRAM [ARG...], or --pid")
                   : 0;
    /* These are for the probe. */
    const struct option_spec *const refused[] = {
        &option_include,     &option_exclude,      &option_lens,   &option_args,
        &option_lines,       &option_allocations,  &option_clock,  &option_cpu_time,
        &option_no_timeline, &option_min_duration, &option_paused, &option_start_at,
        &option_only_runs,   &option_vars};
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        if (option_given(invocation, refused[i]))
            return usage_error(invocation,
                               "--%s cannot go with --pid: calls can be traced only in a program "
                               "that 'record' starts",
                               refused[i]->name);
    if (!read_pid(invocation, &request->pid))
        return EXIT_USAGE;
    if (duration &&
        (!parse_duration(text_of(duration), &request->duration) || request->duration <= 0))
        return usage_error(invocation, "--for takes a time such as 30s or 5m, not '%s'", duration);
    request->opens |= option_given(invocation, &option_live);
    request->recording.options |= RAW_OPTION_ATTACHED;
    if (!request->recording.sample_hz)
        request->recording.sample_hz = ATTACHED_SAMPLE_HZ;
    return 0;
}

static int run(const struct invocation *invocation)
{
    struct request request = {0};
    int status = read_settings(invocation, &request);
    if (status || (status = read_process(invocation, &request)))
        return status;
    char *path = read_rules(invocation, &request.rules) ? destination_path(invocation) : NULL;
    status =
        path ? (request.pid ? record_process : record)(invocation, &request, path) : EXIT_FAILURE;
    free(path);
    rules_free(&request.rules);
    return status;
}

const struct command command_record = {
    .name = "record",
    .operands = "PROGRAM [ARG...]",
    .summary = "Run a program, and write its calls and output to a database",
    .most_operands = INT_MAX,
    .runs_program = true,
    .options = OPTIONS(&option_output, &option_force, &option_include, &option_exclude,
                       &option_rules, &option_lens, &option_args, &option_lines, &option_vars,
                       &option_only_runs, &option_allocations, &option_clock, &option_cpu_time,
                       &option_no_timeline, &option_no_system, &option_min_duration, &option_paused,
                       &option_start_at, &option_last, &option_max_size, &option_sample,
                       &option_sample_waiting, &option_wait, &option_log_file, &option_no_logs,
                       &option_open, &option_quiet, &option_pid, &option_for, &option_live),
    .run = run,
};

const struct command *const record_commands[] = {&command_record, &command_pause, &command_resume,
                                                 NULL};
