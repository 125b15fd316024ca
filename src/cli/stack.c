#include "cli/stack.h"

#include "analysis/debug_advice.h"
#include "analysis/runs.h"
#include "cli/process.h"
#include "query/frames.h"
#include "query/output.h"

#include <limits.h>

static const struct option_spec option_line = {"line", 0, "N",
                                               "of the call that printed this line of output"};
static const struct option_spec option_time = {"time", 0, "TIME", "of each thread at this moment"};
static const struct option_spec option_call = {"call", 0, "ID", "of this call"};

const struct option_spec option_stack_end = {
    "end", 0, NULL, "where the run hung, crashed or raised an uncaught exception"};

static bool is_in_scope(struct question *question, const struct call *call)
{
    const struct scope *scope = &question->scope;
    return call->start < scope->until && (call->end > scope->from || call->start >= scope->from) &&
           scope_has_call(question->db, scope, call->id) &&
           scope_has_thread(scope, db_lane(question->db, call->lane)->thread) &&
           (!scope->function ||
            name_matches(scope->function, db_function(question->db, call->function)->name));
}

void stack_rows(struct db *db, int64_t id, int64_t time, int64_t line, frame_rows *rows)
{
    struct call_list stack = {0};
    query_stack(db, id, &stack);
    struct call top;
    struct point point = !query_call(db, id, &top)            ? TRACE_END
                         : time == UNKNOWN || time >= top.end ? point_at_return(db, &top)
                                                              : point_at_time(db, top.lane, time);
    for (size_t i = 0; i < stack.count && !stack.items[i].is_hidden; i++) {
        const struct call *frame = &stack.items[i];
        *ARRAY_ADD(*rows) = (struct frame_row){
            *frame, .point = point,
            .at = i + 1 < stack.count
                      ? query_position_calling(db, frame, frame + 1)
                      : query_position_at(db, frame, (struct stack_moment){id, time, line, 0})};
    }
    free(stack.items);
}

void print_frames(struct question *question, const frame_rows *rows)
{
    if (!question->first_stack && rows->count)
        question->first_stack = ARRAY_LAST(*rows)->call.id;
    for (size_t i = 0; i < rows->count && wants_rows(question); i++)
        if (is_in_scope(question, &rows->items[i].call))
            print_frame(question, &rows->items[i], (int)i, i + 1 == rows->count);
}

void print_stack(struct question *question, int64_t id, int64_t time, int64_t line,
                 const char *signal)
{
    frame_rows rows = {0};
    stack_rows(question->db, id, time, line, &rows);
    if (rows.count)
        ARRAY_LAST(rows)->signal = signal;
    print_frames(question, &rows);
    free(rows.items);
}

static void print_stacks_at(struct question *question, int64_t time)
{
    struct call call;
    for (uint32_t lane = 1; lane <= question->summary->lanes.count; lane++)
        if (query_call_at(question->db, lane, time, INT_MAX, &call))
            print_stack(question, call.id, time, 0, NULL);
}

static bool exists(const struct question *question, const char *what, int64_t number, int64_t count)
{
    if (number > count)
        tell("%s: there is no %s %lld; the trace has %s", db_name(question->db), what,
             (long long)number, format_count(count).text);
    return number <= count;
}

static void advise_on_names(const struct question *question)
{
    struct buffer advice = {0};
    struct call own;
    if (query_own_call(question->db, question->first_stack, DEED_OUTPUT, &own) &&
        add_debug_advice(&advice, question->db, &own))
        tell("%s", buffer_string(&advice));
    buffer_free(&advice);
}

static void print_raise(struct question *question)
{
    struct call call;
    int64_t run = question->scope.run;
    if (!run_raiser(question->db, run, &call)) {
        tell("run %lld did not fail by an exception", (long long)run);
        return;
    }
    /* It may be on another thread, in a hook that ran before, or after the answer was sent. */
    question->scope.run = 0;
    question->scope.until = MAX(question->scope.until, add_clamped(call.end, 1));
    question->scope.from = MIN(question->scope.from, call.start);
    print_stack(question, call.id, call.end, 0, NULL);
}

static void tell_run_of_line(const struct question *question, int64_t line)
{
    struct call call;
    long long run = run_of_line(question->db, line);
    if (run && run_raiser(question->db, run, &call))
        tell("the line is about run %lld; see its raise with: tracetui stack %s --run %lld", run,
             db_name(question->db), run);
    else if (run)
        tell("the line is about run %lld; see it with: tracetui tree %s --run %lld", run,
             db_name(question->db), run);
}

static int answer(struct question *question)
{
    const struct invocation *invocation = question->invocation;
    int64_t number = 0, id = 0, time = 0;
    if (!read_count(invocation, &option_line, 1, &number) ||
        !read_count(invocation, &option_call, 1, &id) ||
        !read_moment(question, &option_time, &time))
        return EXIT_USAGE;
    if (!exists(question, "line", number, question->summary->output_lines) ||
        !exists(question, "call", id, question->summary->call_rows))
        return EXIT_FAILURE;
    struct output_line line = {0};
    if (query_line(question->db, number, &line) && !(id = line.fragments.items[0].call))
        tell("line %lld was printed outside any traced call", (long long)number);
    int64_t printed = line.fragments.count ? line.fragments.items[0].time : UNKNOWN;
    output_line_free(&line);
    tell_if_no_calls(question);
    open_call_table(question);
    if (option_given(invocation, &option_time))
        print_stacks_at(question, time);
    else if (option_given(invocation, &option_stack_end))
        print_ending(question);
    else if (!number && !id)
        print_raise(question);
    else
        print_stack(question, id, printed, number, NULL);
    table_close(&question->table);
    tell_run_of_line(question, number);
    if (question->format == FORMAT_TABLE)
        advise_on_names(question);
    return EXIT_SUCCESS;
}

static int run(const struct invocation *invocation)
{
    if (option_given(invocation, &option_pid))
        return stack_of_process(invocation);
    if (!invocation->operand_count)
        return usage_error(invocation, "expected DB, or --pid");
    int moments = option_given(invocation, &option_line) + option_given(invocation, &option_time) +
                  option_given(invocation, &option_call) +
                  option_given(invocation, &option_stack_end);
    if (moments > 1 || (!moments && !option_given(invocation, &option_run)))
        return usage_error(invocation,
                           "give one of --line, --time, --call and --end, or --run alone");
    return ask(invocation, 1, answer);
}

const struct command command_stack = {
    .name = "stack",
    .operands = "[DB]",
    .summary = "Show the stack at a line of output, a moment or the end; or a process's",
    .most_operands = 1,
    .options = OPTIONS(&option_line, &option_time, &option_call, &option_stack_end, &option_pid,
                       SCOPE_OPTIONS, MEASURE_OPTIONS, &option_limit, &option_format),
    .run = run,
};
