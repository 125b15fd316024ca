/* `history` and `origin`. */

#include "cli/investigate.h"

#include "analysis/origin/origin.h"
#include "analysis/runs.h"
#include "analysis/step/ending.h"
#include "analysis/variables/history.h"
#include "base/unicode.h"
#include "cli/stack.h"
#include "query/output.h"
#include "query/scan.h"
#include "query/values.h"
#include "values/stored.h"

#include <limits.h>

enum {
    USUAL_DEPTHS = 3,
    USUAL_DEEPER_ROWS = 12,
    MOST_DEEPER_ROWS = 10000,
    VALUE_CELLS = 32,
    SOURCE_CELLS = 100
};

static const struct option_spec option_at_failure = {
    "run", 0, "N", "where this run raised the exception that it failed with"};
static const struct option_spec option_depths = {
    "depth", 0, "N", "go on through N computations, however many rows; 1 stops at the first"};

static void tell_if_no_variables(const struct question *question)
{
    if (!question->summary->changes)
        tell("%s holds no variables; 'tracetui record --vars' keeps those of Python, Ruby and "
             "PowerShell",
             db_name(question->db));
}

/* A change that is made as a call ends has the time at which its caller goes on. */
static struct standpoint standpoint_at(struct db *db, struct spot spot)
{
    struct call call = {.lane = 1};
    struct change last;
    for (uint32_t lane = 1; !spot.line && lane <= db_summary(db)->lanes.count; lane++) {
        struct point point = point_at_time(db, lane, spot.time);
        if (query_change(db, point.change - 1, &last) && last.time == spot.time &&
            last.lane == lane)
            return (struct standpoint){last.call, point};
    }
    query_call(db, spot.call, &call);
    return (struct standpoint){spot.call, point_at_time(db, call.lane, spot.time)};
}

static int read_failure(struct question *question, struct standpoint *standpoint)
{
    const struct invocation *invocation = question->invocation;
    bool is_of_run = option_given(invocation, &option_at_failure);
    struct call call;
    int64_t run = 0;
    if (place_is_given(invocation) || (is_of_run && option_given(invocation, &option_stack_end)))
        return usage_error(invocation, "give one of --call, --line, --time, --end and --run");
    if (!read_count(invocation, &option_at_failure, 1, &run))
        return EXIT_USAGE;
    if (is_of_run ? run_raiser(question->db, run, &call)
                  : ending_frame(question->db, &question->scope, &call)) {
        *standpoint = (struct standpoint){call.id, point_at_return(question->db, &call)};
        return EXIT_SUCCESS;
    }
    tell(is_of_run ? "%s: no such run failed by an exception; 'tracetui runs' lists them"
                   : "%s: the run did not end in a crash, a hang or an uncaught exception",
         db_name(question->db));
    return EXIT_FAILURE;
}

static bool failure_is_given(const struct invocation *invocation)
{
    return option_given(invocation, &option_stack_end) ||
           option_given(invocation, &option_at_failure);
}

/* `spot` has a line or a call only if the user named one. */
static int read_standpoint(struct question *question, struct spot *spot,
                           struct standpoint *standpoint)
{
    struct call call;
    *spot = (struct spot){0};
    if (failure_is_given(question->invocation))
        return read_failure(question, standpoint);
    int status = read_place(question, spot);
    if (status)
        return status;
    if (option_given(question->invocation, &option_at_call) &&
        query_call(question->db, spot->call, &call)) {
        *standpoint = (struct standpoint){call.id, point_at_entry(question->db, &call)};
        return status;
    }
    if (!spot->line || !standpoint_of_failure(question->db, spot->line, standpoint))
        *standpoint = standpoint_at(question->db, *spot);
    spot->call = 0;
    return status;
}

/* Two cells: the value, and whether some of it is missing. */
static void cells_of_value(struct question *question, struct text spelling, size_t cells)
{
    struct buffer shown = {0};
    struct value_tree tree = {0};
    if (question->format == FORMAT_TABLE && spelling.data) {
        add_abridged(&shown, spelling, cells);
        cell_text(&question->table, buffer_text(&shown));
    } else {
        if (spelling.data)
            value_add(&shown, spelling);
        cell_json(&question->table, buffer_text(&shown));
    }
    cell_bool(&question->table, spelling.data && spelling_has_gap(&tree, spelling));
    value_tree_free(&tree);
    buffer_free(&shown);
}

static void cell_unless_empty(struct question *question, struct text text)
{
    if (text.size)
        cell_text(&question->table, text);
    else
        cell_null(&question->table);
}

#define MOMENT_COLUMNS                                                             \
    {"time_ns", "time", true}, {"call_id", "call", true}, {"thread", NULL, false}, \
        {"function", "function", false}, {"file", NULL, false},                    \
    {                                                                              \
        "line", NULL, true                                                         \
    }

static void cells_of_moment(struct question *question, int64_t time, int64_t call, uint32_t lane,
                            struct position at)
{
    cell_moment(question, time);
    cell_id(question, call);
    cells_of_call(question, call, lane, false);
    cell_string(&question->table, at.file);
    cell_id(question, at.line);
}

static void print_history(struct question *question, struct sources *sources,
                          struct history *history)
{
    static const struct column columns[] = {
        MOMENT_COLUMNS,        {"kind", NULL, false},      {"name", "name", false},
        {"how", "how", false}, {"value", "value", false},  {"cut", NULL, false},
        {"by", NULL, false},   {"source", "source", false}};
    struct buffer place = {0};
    if (history)
        history_narrow(history, &question->scope);
    table_open(&question->table, question->format, columns, COUNT_OF(columns));
    for (struct history_row row; history && wants_rows(question) && history_next(history, &row);) {
        struct position at = query_position(question->db, row.change.position);
        place.size = 0;
        if (at.file)
            add_source_place(&place, sources, at.file, at.line);
        cells_of_moment(question, row.change.time, row.change.call, row.change.lane, at);
        cell_string(&question->table, variable_kind_name(row.kind));
        cell_text(&question->table, row.name);
        cell_string(&question->table, row.how);
        cells_of_value(question, row.value, 2 * (size_t)VALUE_CELLS);
        cell_unless_empty(question, row.by);
        cell_unless_empty(question, buffer_text(&place));
    }
    table_close(&question->table);
    buffer_free(&place);
}

static int answer_history(struct question *question)
{
    const struct invocation *invocation = question->invocation;
    bool has_place = place_is_given(invocation) || failure_is_given(invocation);
    struct standpoint standpoint = {0};
    struct spot spot = {0};
    int status = has_place ? read_standpoint(question, &spot, &standpoint) : EXIT_SUCCESS;
    if (status)
        return status;
    struct sources sources = {.db = question->db, .or_at_hand = true};
    struct inquiry inquiry = {question->db, .sources = &sources};
    struct history *history = history_open(&inquiry, text_of(invocation->operands[1]),
                                           has_place ? &standpoint : NULL, question->scope.from);
    print_history(question, &sources, history);
    tell_if_no_variables(question);
    if (!history && question->summary->changes)
        tell("no variable or field named %s was recorded%s", invocation->operands[1],
             has_place ? " there" : "");
    history_close(history);
    inquiry_free(&inquiry);
    sources_free(&sources);
    return EXIT_SUCCESS;
}

static void cell_of_reads(struct question *question, const struct origin_step *step)
{
    struct buffer json = {0};
    for (size_t i = 0; i < step->read_count; i++) {
        const struct origin_read *read = &step->reads[i];
        buffer_printf(&json, "%c{\"name\":", i ? ',' : '[');
        json_add_string(&json, read->name);
        buffer_add(&json, TEXT(",\"value\":"));
        value_add(&json, read->value);
        buffer_printf(&json, ",\"time_ns\":%lld}", (long long)read->time);
    }
    buffer_add(&json, step->read_count ? TEXT("]") : TEXT("[]"));
    cell_json(&question->table, buffer_text(&json));
    buffer_free(&json);
}

/* A table has in one cell the place, the statement, what it read and how the trail ends. */
static void cell_of_statement(struct question *question, const struct origin_step *step)
{
    struct buffer text = {0};
    if (step->file)
        buffer_printf(&text, "%s:%lld%s", basename(step->file), (long long)step->line,
                      step->source.size ? ": " : "");
    add_abridged(&text, step->source, SOURCE_CELLS);
    add_reads(&text, step);
    if (step->note.size)
        buffer_printf(&text, "  (%.*s)", TEXT_ARGS(step->note));
    cell_unless_empty(question, text_trim(buffer_text(&text)));
    buffer_free(&text);
}

static void print_step(struct question *question, const struct origin_step *step)
{
    struct buffer shown = {0};
    bool is_table = question->format == FORMAT_TABLE;
    cells_of_moment(question, step->time, step->call, step->lane,
                    (struct position){step->file, step->line});
    buffer_repeat(&shown, ' ', is_table ? 2 * (size_t)MIN(step->depth, 8) : 0);
    buffer_printf(&shown, "%s%s", origin_kind_name(step->kind),
                  is_table && step->is_guess ? " (guess)" : "");
    cell_text(&question->table, buffer_text(&shown));
    cell_bool(&question->table, step->is_guess);
    cell_integer(&question->table, step->depth);
    shown.size = 0;
    add_abridged(&shown, is_table && step->depth ? step->read_as : step->name,
                 is_table ? VALUE_CELLS : SIZE_MAX);
    cell_unless_empty(question, buffer_text(&shown));
    cells_of_value(question, step->value, VALUE_CELLS);
    cell_unless_empty(question, step->read_as);
    cell_unless_empty(question, step->source);
    cell_of_reads(question, step);
    cell_unless_empty(question, step->note);
    cell_of_statement(question, step);
    buffer_free(&shown);
}

static void print_origin(struct question *question, const struct trail *trail)
{
    static const struct column columns[] = {
        MOMENT_COLUMNS,         {"step", "step", false},  {"guess", NULL, false},
        {"depth", NULL, true},  {"name", "name", false},  {"value", "value", false},
        {"cut", NULL, false},   {"read_as", NULL, false}, {"source", NULL, false},
        {"reads", NULL, false}, {"note", NULL, false},    {NULL, "source", false}};
    table_open(&question->table, question->format, columns, COUNT_OF(columns));
    for (size_t i = 0; i < trail->count && wants_rows(question); i++)
        print_step(question, &trail->items[i]);
    table_close(&question->table);
}

/* Replaces the trail with that of one of the values which its last step read. */
static bool go_on(struct inquiry *inquiry, const char *name, struct trail *trail)
{
    const struct origin_step last = *ARRAY_LAST(*trail);
    struct buffer names = {0};
    for (size_t i = last.read_count; i--;)
        if (text_equal(last.reads[i].name, text_of(name)) &&
            origin_of_read(inquiry, &last.reads[i], trail))
            return true;
    for (size_t i = 0; i < last.read_count; i++)
        buffer_printf(&names, "%s%.*s", i ? ", " : "; it read ", TEXT_ARGS(last.reads[i].name));
    tell("the statement that made %.*s did not read %s%s", TEXT_ARGS(last.name), name,
         buffer_string(&names));
    buffer_free(&names);
    return false;
}

static bool find_origin(struct question *question, struct inquiry *inquiry, struct spot spot,
                        struct standpoint standpoint, struct trail *trail)
{
    char **operands = question->invocation->operands;
    struct text typed = text_of(operands[1]);
    bool found = spot.line   ? origin_of_output(inquiry, spot.line, typed, trail)
                 : spot.call ? origin_in_call(inquiry, spot.call, typed, trail)
                             : origin_of_name(inquiry, standpoint, typed, trail) ||
                                   origin_of_value(inquiry, standpoint, typed, trail);
    if (!found && !db_error(question->db))
        tell("%s is not %sthe name or the value of anything that was recorded there", operands[1],
             spot.line ? "a word that a traced call printed in that line, nor " : "");
    if (!found || ARRAY_LAST(*trail)->kind == ORIGIN_UNKNOWN || question->format == FORMAT_TABLE)
        tell_if_no_variables(question);
    for (operands += 2; found && *operands; operands++)
        found = go_on(inquiry, *operands, trail);
    return found;
}

static int answer_origin(struct question *question)
{
    struct standpoint standpoint = {0};
    struct spot spot = {0};
    /* With no variables, all that lies further back is guesswork. */
    int64_t depths = question->summary->changes ? USUAL_DEPTHS : 1;
    int status = read_count(question->invocation, &option_depths, 1, &depths)
                     ? read_standpoint(question, &spot, &standpoint)
                     : EXIT_USAGE;
    if (status)
        return status;
    struct sources sources = {.db = question->db, .or_at_hand = true};
    struct inquiry inquiry = {question->db, .sources = &sources};
    struct trail trail = {0};
    bool found = find_origin(question, &inquiry, spot, standpoint, &trail);
    if (found) {
        origin_deepen(&inquiry, depths,
                      option_given(question->invocation, &option_depths)
                          ? (size_t)MIN(question->limit, MOST_DEEPER_ROWS)
                          : USUAL_DEEPER_ROWS,
                      &trail);
        print_origin(question, &trail);
    }
    free(trail.items);
    inquiry_free(&inquiry);
    sources_free(&sources);
    return found ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command command_history = {
    .name = "history",
    .operands = "DB NAME",
    .summary = "List each value that a variable or a field had, and who set it",
    .least_operands = 2,
    .most_operands = 2,
    .options =
        OPTIONS(PLACE_OPTIONS, &option_stack_end, &option_at_failure, &option_from, &option_until,
                &option_thread, &option_function, &option_limit, &option_format),
    .answer = answer_history,
};

const struct command command_origin = {
    .name = "origin",
    .operands = "DB VALUE|NAME [READ]...",
    .summary = "Follow a value back to the statement that made it",
    .least_operands = 2,
    .most_operands = INT_MAX,
    .options = OPTIONS(PLACE_OPTIONS, &option_stack_end, &option_at_failure, &option_depths,
                       &option_thread, &option_limit, &option_format),
    .answer = answer_origin,
};
