#include "cli/lines.h"

#include "analysis/sources.h"

const struct option_spec option_file = {"file", 0, "GLOB",
                                        "only these source files, by path or its end"};
static const struct option_spec option_sort = {"sort", 's', "KEY",
                                               "self (the default), total, hits or line"};

enum line_order {
    BY_SELF,
    BY_TOTAL,
    BY_HITS,
    BY_LINE
};

bool select_lines(struct question *question, struct source_line_list *lines)
{
    if (question->summary->has_lines)
        query_lines(question->db, &question->scope,
                    option_value(question->invocation, &option_file), lines);
    else if (question->summary->has_sampled_lines)
        tell("%s holds only samples of lines; start the program under 'record --lines'",
             db_name(question->db));
    else
        tell("%s holds no lines; record with --lines", db_name(question->db));
    return question->summary->has_lines;
}

static int compare_lines(const void *left, const void *right, void *context)
{
    const struct source_line *a = left, *b = right;
    const int orders[] = {COMPARE(b->self, a->self), COMPARE(b->total, a->total),
                          COMPARE(b->hits, a->hits), 0};
    int order = orders[*(int *)context];
    order = order ? order : strcmp(a->file, b->file);
    return order ? order : COMPARE(a->line, b->line);
}

static void print_line(struct question *question, struct sources *sources,
                       const struct source_line *line)
{

    char *place = xformat("%s:%lld", basename(line->file), (long long)line->line);
    const struct source_file *file = source_file(sources, line->file);
    cell_string(&question->table, line->file);
    cell_integer(&question->table, line->line);
    cell_count(question, question->summary->has_sampled_lines ? UNKNOWN : line->hits);
    cell_measured(question, MEASURE_WALL, line->total);
    cell_measured(question, MEASURE_WALL, line->self);
    cell_string(&question->table, place);
    if (line->line >= 1 && line->line <= (int64_t)file->ends.count)
        cell_output(&question->table, text_trim(source_line_text(file, line->line)));
    else
        cell_null(&question->table);
    free(place);
}

static int answer(struct question *question)
{
    static const struct column columns[] = {{"file", NULL, false},     {"line", NULL, true},
                                            {"hits", "hits", true},    {"total_ns", "total", true},
                                            {"self_ns", "self", true}, {NULL, "line", false},
                                            {"text", "source", false}};
    int order = BY_SELF;
    struct source_line_list lines = {0};
    struct sources sources = {question->db, .or_at_hand = question->summary->has_sampled_lines};
    if (!read_choice(question->invocation, &option_sort,
                     (const char *[]){"self", "total", "hits", "line", NULL}, &order))
        return EXIT_USAGE;
    if (question->summary->has_sampled_lines && question->is_narrowed) {
        tell("the lines of %s come from samples, and are known only for the whole trace",
             db_name(question->db));
        return EXIT_FAILURE;
    }
    if (question->summary->has_sampled_lines)
        query_lines(question->db, &question->scope,
                    option_value(question->invocation, &option_file), &lines);
    else if (!select_lines(question, &lines))
        return EXIT_FAILURE;
    if (lines.count)
        qsort_r(lines.items, lines.count, sizeof *lines.items, compare_lines, &order);
    table_open(&question->table, question->format, columns, COUNT_OF(columns));
    for (size_t i = 0; i < lines.count && wants_rows(question); i++)
        if (lines.items[i].hits)
            print_line(question, &sources, &lines.items[i]);
    table_close(&question->table);
    sources_free(&sources);
    free(lines.items);
    return EXIT_SUCCESS;
}

const struct command command_lines = {
    .name = "lines",
    .operands = "DB",
    .summary = "Rank the source lines that ran",
    .least_operands = 1,
    .most_operands = 1,
    .options = OPTIONS(&option_sort, &option_file, SCOPE_OPTIONS, &option_limit, &option_format),
    .answer = answer,
};
