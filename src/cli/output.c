#include "cli/question.h"

#include "analysis/no_output.h"
#include "query/output.h"

#include <stdio.h>

static const struct option_spec option_grep = {
    "grep", 'g', "PATTERN", "only lines that match; case matters if it has a capital"};
static const struct option_spec option_stream = {
    "stream", 0, "STREAM", "only stdout, stderr, syslog, logs or a log's name; may be given again"};
static const struct option_spec option_raw = {
    "raw", 0, NULL, "the bytes as they were written, escape sequences and all"};

enum {
    LISTED_STREAMS = 12
};

static bool write_bytes(void *context, struct text bytes)
{
    return fwrite(bytes.data, 1, bytes.size, context) == bytes.size;
}

static void print_line(struct question *question, const struct output_line *line, const char *label)
{
    struct db *db = question->db;
    struct table *table = &question->table;
    const struct output_fragment *first = line->fragments.items;
    cell_integer(table, line->number);
    cell_moment(question, first->time);
    cell_string(table, db_thread(db, db_lane(db, first->lane)->thread)->name);
    cells_of_own_call(question, (struct stack_moment){first->call, first->time, line->number, 0},
                      DEED_OUTPUT);
    cell_string(table, db_stream(db, line->stream));
    cell_string(table, label);
    cell_string(table, line->stream == STREAM_STDERR ? "!" : "");
    cell_output(table, buffer_text(&line->text));
}

static void print_lines(struct question *question, const struct output_filter *filter)
{
    const struct column columns[] = {
        {"line", "line", true},
        {"time_ns", question->summary->clock == CLOCK_KIND_ORDER ? NULL : "time", true},
        {"thread", question->summary->threads.count > 1 ? "thread" : NULL, false},
        {"call_id", NULL, true},
        OWN_CALL_COLUMNS,
        {"stream", NULL, false},
        {NULL, has_logs(question->summary) ? "stream" : NULL, false},
        {NULL, "", false},
        {"text", "text", false},
    };
    struct output_line line = {0};
    const char **labels = stream_labels(question->summary);
    table_open(&question->table, question->format, columns, COUNT_OF(columns));
    while (wants_rows(question) && query_next_line(question->db, filter, line.number, false, &line))
        print_line(question, &line, labels[line.stream]);
    table_close(&question->table);
    output_line_free(&line);
    free(labels);
}

static bool refuse_stream(const struct question *question, const char *name)
{
    const struct summary *summary = question->summary;
    const char **labels = stream_labels(summary);
    struct buffer list = {0};
    size_t shown = MIN(summary->streams.count, LISTED_STREAMS);
    for (size_t id = 1; id <= shown; id++)
        buffer_printf(&list, "%s%s",
                      id == 1                       ? ""
                      : id < summary->streams.count ? ", "
                                                    : " or ",
                      labels[id]);
    usage_error(question->invocation, "--stream is %s%s, not '%s'", buffer_string(&list),
                shown < summary->streams.count ? " or another that 'info' lists" : "", name);
    buffer_free(&list);
    free(labels);
    return false;
}

/* Raw bytes of a log would spoil those of the console, so they have to be asked for. */
static bool read_streams(const struct question *question, struct stream_set *set)
{
    const struct invocation *invocation = question->invocation;
    if (option_given(invocation, &option_raw) && !option_given(invocation, &option_stream))
        streams_pick(set, question->summary, STREAMS_CONSOLE);
    for (size_t i = 0; i < invocation->options.count; i++) {
        const char *name = invocation->options.items[i].value;
        if (invocation->options.items[i].spec != &option_stream ||
            streams_pick(set, question->summary, name))
            continue;
        if (strcmp(name, STREAM_NAME_SYSLOG) && strcmp(name, STREAMS_LOGS))
            return refuse_stream(question, name);
        tell("%s", why_no_logs(question->db, !strcmp(name, STREAM_NAME_SYSLOG)));
    }
    return true;
}

static int answer_for(struct question *question, const struct stream_set *streams)
{
    const struct invocation *invocation = question->invocation;
    const char *typed = option_value(invocation, &option_grep);
    struct regex pattern;
    struct error error = {0};
    if (typed && !compile_pattern(&pattern, typed, &error))
        return usage_error(invocation, "%s", error.message);
    struct output_filter filter = {question->scope, streams, typed ? &pattern : NULL};
    if (option_given(invocation, &option_raw))
        query_raw_output(question->db, &filter, write_bytes, stdout);
    else
        print_lines(question, &filter);
    if (typed)
        regex_free(&pattern);
    tell_lines(why_no_output(question->summary));
    return EXIT_SUCCESS;
}

int answer_output(struct question *question)
{
    struct stream_set streams = {0};
    int status = read_streams(question, &streams) ? answer_for(question, &streams) : EXIT_USAGE;
    free(streams.has.items);
    return status;
}

static int run(const struct invocation *invocation)
{
    const struct option_spec *for_lines[] = {&option_grep, &option_format, &option_limit};
    for (size_t i = 0; i < COUNT_OF(for_lines); i++)
        if (option_given(invocation, &option_raw) && option_given(invocation, for_lines[i]))
            return usage_error(invocation, "--raw gives bytes, not lines, so it cannot take --%s",
                               for_lines[i]->name);
    return ask(invocation, invocation->operand_count, answer_output);
}

const struct command command_output = {
    .name = "output",
    .operands = "FILE...",
    .summary = "Show what the program printed and logged, and who did",
    .least_operands = 1,
    .most_operands = INT_MAX,
    .options = OPTIONS(&option_grep, &option_stream, &option_raw, SCOPE_OPTIONS, &option_limit,
                       &option_format),
    .run = run,
};
