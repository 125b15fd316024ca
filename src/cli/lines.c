#include "cli/lines.h"

#include "base/intern.h"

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

struct source {
    struct buffer text;
    ARRAY(size_t) starts; /* of each line, and one past the last */
};

struct sources {
    struct intern paths;
    ARRAY(struct source) files;
};

static struct text text_of_line(struct db *db, struct sources *sources,
                                const struct source_line *line)
{
    uint32_t id = intern_add(&sources->paths, text_of(line->file));
    if (id > sources->files.count) {
        struct source *source = ARRAY_ADD(sources->files);
        query_source(db, line->file, false, &source->text);
        for (size_t at = 0; at <= source->text.size; at++)
            if (!at || at == source->text.size || source->text.data[at - 1] == '\n')
                *ARRAY_ADD(source->starts) = at;
    }
    const struct source *source = &sources->files.items[id - 1];
    if (line->line < 1 || (size_t)line->line >= source->starts.count)
        return NO_TEXT;
    const size_t *start = &source->starts.items[line->line - 1];
    return text_trim(text_between(source->text.data + start[0], source->text.data + start[1]));
}

static void print_line(struct question *question, struct sources *sources,
                       const struct source_line *line)
{
    const char *slash = strrchr(line->file, '/');
    char *place = xformat("%s:%lld", slash ? slash + 1 : line->file, (long long)line->line);
    struct text text = text_of_line(question->db, sources, line);
    cell_string(&question->table, line->file);
    cell_integer(&question->table, line->line);
    cell_count(question, line->hits);
    cell_measured(question, MEASURE_WALL, line->total);
    cell_measured(question, MEASURE_WALL, line->self);
    cell_string(&question->table, place);
    if (text.data)
        cell_output(&question->table, text);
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
    struct sources sources = {0};
    if (!read_choice(question->invocation, &option_sort,
                     (const char *[]){"self", "total", "hits", "line", NULL}, &order))
        return EXIT_USAGE;
    if (!select_lines(question, &lines))
        return EXIT_FAILURE;
    if (lines.count)
        qsort_r(lines.items, lines.count, sizeof *lines.items, compare_lines, &order);
    table_open(&question->table, question->format, columns, COUNT_OF(columns));
    for (size_t i = 0; i < lines.count && wants_rows(question); i++)
        if (lines.items[i].hits)
            print_line(question, &sources, &lines.items[i]);
    table_close(&question->table);
    for (size_t i = 0; i < sources.files.count; i++) {
        buffer_free(&sources.files.items[i].text);
        free(sources.files.items[i].starts.items);
    }
    free(sources.files.items);
    intern_free(&sources.paths);
    free(lines.items);
    return EXIT_SUCCESS;
}

static int run(const struct invocation *invocation)
{
    return ask(invocation, 1, answer);
}

const struct command command_lines = {
    .name = "lines",
    .operands = "DB",
    .summary = "Rank the source lines that ran",
    .least_operands = 1,
    .most_operands = 1,
    .options = OPTIONS(&option_sort, &option_file, SCOPE_OPTIONS, &option_limit, &option_format),
    .run = run,
};
