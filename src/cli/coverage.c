#include "cli/lines.h"

#include "analysis/coverage/reports.h"
#include "base/files.h"
#include "cli/destination.h"

#include <errno.h>
#include <stdio.h>

static const struct option_spec option_report = {"format", 0, "FORMAT",
                                                 "table, json, csv, lcov or cobertura"};
static const struct option_spec option_to = {"to", 0, "FORMAT", "the same, as for export"};
static const struct option_spec option_report_file = {"output", 'o', "FILE",
                                                      "write an lcov or cobertura report here"};

enum {
    REPORT_LCOV = FORMAT_CSV + 1,
    REPORT_COBERTURA
};

/* As JSON, or for a person as "3, 7-12", where a range passes over lines that cannot run. */
static void list_lines(struct buffer *out, const struct coverage *file, bool ran, bool as_ranges)
{
    buffer_set(out, as_ranges ? TEXT("") : TEXT("["));
    for (const struct source_line *line = file->first; line < file->end; line++) {
        const struct source_line *first = line;
        if ((line->hits > 0) != ran)
            continue;
        while (as_ranges && line + 1 < file->end && (line[1].hits > 0) == ran)
            line++;
        buffer_printf(out, "%s%lld", out->size > !as_ranges ? ", " : "", (long long)first->line);
        if (line > first)
            buffer_printf(out, "-%lld", (long long)line->line);
    }
    buffer_add(out, as_ranges ? TEXT("") : TEXT("]"));
}

static void print_row(struct question *question, const struct coverage *covered, const char *name)
{
    struct table *table = &question->table;
    struct buffer list = {0};
    buffer_printf(&list, "%.1f", (double)(int)(coverage_rate(covered) * 1000 + 1e-6) / 10);
    cell_string(table, name ? name : "all files");
    cell_count(question, coverage_lines(covered));
    cell_count(question, covered->ran);
    cell_json(table, buffer_text(&list));
    for (int ran = 1; ran >= 0; ran--) {
        list_lines(&list, name ? covered : &(struct coverage){0}, ran,
                   question->format != FORMAT_JSON);
        (question->format == FORMAT_JSON ? cell_json : cell_text)(table, buffer_text(&list));
    }
    buffer_free(&list);
}

static void print_table(struct question *question, const struct coverage *all)
{
    static const struct column columns[] = {
        {"file", "file", false},        {"executable", "lines", true},
        {"covered", "ran", true},       {"percent", "%", true},
        {"covered_lines", NULL, false}, {"missed_lines", "did not run", false}};
    table_open(&question->table, question->format, columns, COUNT_OF(columns));
    for (struct coverage file = {0}; coverage_next_file(all, &file) && wants_rows(question);)
        print_row(question, &file, file.first->file);
    if (question->format == FORMAT_TABLE && question->table.rows > 1)
        print_row(question, all, NULL);
    table_close(&question->table);
}

static int write_report(const struct invocation *invocation, struct text report)
{
    const char *path = option_value(invocation, &option_report_file);
    struct error error = {0};
    struct draft draft;
    if (!path || !strcmp(path, "-")) {
        fwrite(report.data, 1, report.size, stdout);
    } else if (is_same_file(invocation->operands[0], path)) {
        error_set(&error, "%s is the trace itself; write the report elsewhere", path);
    } else if (draft_open(&draft, path, &error)) {
        if (!write_at(draft.fd, report.data, report.size, 0))
            error_set(&error, "%s: %s", path, strerror(errno));
        draft_close(&draft, path, option_given(invocation, &option_force), &error);
    }
    if (failed(&error))
        tell("%s", error.message);
    return failed(&error) ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int answer(struct question *question)
{
    static const char *const formats[] = {"table", "json", "csv", "lcov", "cobertura", NULL};
    const struct invocation *invocation = question->invocation;
    int format = FORMAT_TABLE, status = EXIT_SUCCESS;
    struct source_line_list lines = {0};
    if (!read_choice(invocation, &option_report, formats, &format) ||
        !read_choice(invocation, &option_to, formats, &format))
        return EXIT_USAGE;
    if (format < REPORT_LCOV && option_given(invocation, &option_report_file))
        return usage_error(invocation, "-o needs --format lcov or cobertura");
    ARRAY_RESERVE(lines, 1);
    bool has_lines = select_lines(question, &lines) && !db_error(question->db);
    struct coverage all = coverage_of(lines.items, lines.items + lines.count);
    struct buffer report = {0};
    if (!has_lines) {
        status = EXIT_FAILURE;
    } else if (format < REPORT_LCOV) {
        question->format = (enum table_format)format;
        print_table(question, &all);
    } else {
        const struct summary *summary = question->summary;
        if (format == REPORT_LCOV)
            report_lcov(&report, &all);
        else
            report_cobertura(&report, &all,
                             summary->clock == CLOCK_KIND_EPOCH ? summary->origin / MILLISECOND
                                                                : 0);
        status = write_report(invocation, buffer_text(&report));
    }
    buffer_free(&report);
    free(lines.items);
    return status;
}

const struct command command_coverage = {
    .name = "coverage",
    .operands = "DB",
    .summary = "Show which lines ran and which did not, or write LCOV or Cobertura",
    .least_operands = 1,
    .most_operands = 1,
    .options = OPTIONS(&option_report, &option_to, &option_report_file, &option_force, &option_file,
                       SCOPE_OPTIONS),
    .answer = answer,
};
