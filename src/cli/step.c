#include "cli/investigate.h"

#include "analysis/sources.h"
#include "analysis/step/stepping.h"
#include "query/output.h"

#include <limits.h>

static const struct option_spec option_back = {"back", 'b', NULL, "step backwards"};
static const struct option_spec option_repeat = {"limit", 'n', "N",
                                                 "repeat the last step until there are N rows"};

static int stride_named(const char *word)
{
    for (int i = 0; stride_names[i]; i++)
        if (!strcmp(word, stride_names[i]))
            return i;
    return -1;
}

static void print_stop(struct question *question, struct sources *sources, const struct stop *stop)
{
    static const char *const kinds[] = {"entry", "line", "return", "within"};
    struct table *table = &question->table;
    const char *file;
    int64_t line = stop_source_line(question->db, stop, &file);
    struct buffer place = {0};
    if (file && line)
        add_source_place(&place, sources, file, line);
    cell_string(table, kinds[stop->kind]);
    cell_id(question, stop->call.id);
    cell_moment(question, stop_time(stop));
    cell_integer(table, stop->call.depth);
    cells_of_call(question, stop->call.id, stop_lane(stop), stop->kind == STOP_RETURN);
    cell_string(table, file);
    cell_id(question, line);
    cell_integer(table, query_line_at(question->db, stop_time(stop)));
    cell_string(table, place.size ? buffer_string(&place) : NULL);
    buffer_free(&place);
}

static int find_start(struct question *question, bool backwards, struct stop *stop)
{
    struct spot spot = {.time = backwards ? INT64_MAX : 0};
    int status = place_is_given(question->invocation) ? read_place(question, &spot) : EXIT_SUCCESS;
    struct call call;
    for (uint32_t lane = 1; !status && !spot.call && lane <= question->summary->lanes.count; lane++)
        if (scope_has_thread(&question->scope, db_lane(question->db, lane)->thread) &&
            query_call_near(question->db, lane, MIN(spot.time, question->summary->duration), 0,
                            &call))
            spot.call = call.id;
    if (status || stop_at(question->db, spot.call, spot.time, stop))
        return status;
    tell("%s: there are no single calls to step through", db_name(question->db));
    return EXIT_FAILURE;
}

static int answer(struct question *question)
{
    static const struct column columns[] = {
        {"stop", "stop", false},    {"call_id", "call", true},   {"time_ns", "time", true},
        {"depth", "depth", true},   {"thread", "thread", false}, {"function", "function", false},
        {"file", NULL, false},      {"line", NULL, true},        {"output_lines", "printed", true},
        {"source", "source", false}};
    const struct invocation *invocation = question->invocation;
    bool backwards = option_given(invocation, &option_back);
    int64_t rows = invocation->operand_count;
    struct stop stop;
    int status = read_count(invocation, &option_repeat, 1, &rows)
                     ? find_start(question, backwards, &stop)
                     : EXIT_USAGE;
    if (status)
        return status;
    struct sources sources = {.db = question->db, .or_at_hand = true};
    table_open(&question->table, question->format, columns, COUNT_OF(columns));
    print_stop(question, &sources, &stop);
    for (int64_t row = 1; row < rows && wants_rows(question); row++) {
        int index = (int)MIN(row, invocation->operand_count - 1);
        int stride = index ? stride_named(invocation->operands[index]) : STRIDE_INTO;
        if (!stop_move(question->db, &question->scope, &stop, (enum stride)stride, backwards))
            break;
        print_stop(question, &sources, &stop);
    }
    table_close(&question->table);
    sources_free(&sources);
    return EXIT_SUCCESS;
}

static int run(const struct invocation *invocation)
{
    for (int i = 1; i < invocation->operand_count; i++)
        if (stride_named(invocation->operands[i]) < 0)
            return usage_error(invocation, "a step is into, over, out or again, not '%s'",
                               invocation->operands[i]);
    return ask(invocation, 1, answer);
}

const struct command command_step = {
    .name = "step",
    .operands = "DB [into|over|out|again]...",
    .summary = "Step from a place as a debugger would, and list the stops",
    .least_operands = 1,
    .most_operands = INT_MAX,
    .options = OPTIONS(PLACE_OPTIONS, &option_back, &option_thread, &option_repeat, HIDING_OPTIONS,
                       &option_format),
    .run = run,
};
