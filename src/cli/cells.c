#include "cli/stack.h"

#include "analysis/variables/contents.h"
#include "base/unicode.h"
#include "query/values.h"
#include "values/stored.h"

/* Past this a table shows the depth as a number, so that deep recursion stays readable. */
enum {
    DEEPEST_INDENT = 40,
    VALUE_CELLS = 100,
    THREAD_CELLS = 24
};

void cell_moment(struct question *question, int64_t time)
{
    bool is_read = cell_is_read(&question->table);
    cell_amount(&question->table, question->summary->clock == CLOCK_KIND_ORDER ? UNKNOWN : time,
                is_read ? format_moment(time, MICROSECOND).text : NULL);
}

void cell_measured(struct question *question, enum measure measure, int64_t amount)
{
    bool is_read = cell_is_read(&question->table);
    cell_amount(&question->table, amount,
                is_read ? format_amount(question->db, measure, amount).text : NULL);
}

void cell_count(struct question *question, int64_t count)
{
    bool is_read = cell_is_read(&question->table);
    cell_amount(&question->table, count, is_read ? format_count(count).text : NULL);
}

void cell_id(struct question *question, int64_t id)
{
    cell_amount(&question->table, id ? id : UNKNOWN, NULL);
}

static void add_indent(struct buffer *out, int indent)
{
    buffer_repeat(out, ' ', 2 * (size_t)MIN(indent, DEEPEST_INDENT));
    if (indent > DEEPEST_INDENT)
        buffer_printf(out, "[%d] ", indent);
}

static void add_location(struct buffer *out, const struct function *function)
{
    if (!function->file)
        return;

    buffer_printf(out, "  (%s", basename(function->file));
    if (function->line)
        buffer_printf(out, ":%lld", (long long)function->line);
    buffer_add_char(out, ')');
}

static void cells_of_location(struct question *question, const struct function *function)
{
    cell_string(&question->table, function->file);
    cell_id(question, function->line);
}

void cells_of_function(struct question *question, const struct function *function, int indent)
{
    struct buffer name = {0};
    if (question->format == FORMAT_TABLE)
        add_indent(&name, indent);
    buffer_add(&name, text_of(function->name));
    if (question->format == FORMAT_TABLE)
        add_location(&name, function);
    cell_text(&question->table, buffer_text(&name));
    buffer_free(&name);
    cells_of_location(question, function);
}

void cells_of_own_call(struct question *question, struct stack_moment moment, enum deed deed)
{
    struct db *db = question->db;
    struct call own = {0};
    struct position at = {0};
    if (query_own_call(db, moment.call, deed, &own) && question->format != FORMAT_TABLE)
        at = query_position_at(db, &own, moment);
    cell_id(question, own.id);
    cell_string(&question->table, own.id ? db_function(db, own.function)->name : NULL);
    cell_string(&question->table, at.file);
    cell_id(question, at.line);
    cell_id(question, moment.call);
}

void open_call_table(struct question *question)
{
    enum measure measure = question->scope.measure;
    bool is_time = measure == question->timing;
    const struct column columns[] = {
        {"call_id", "call", true},
        {"parent_id", NULL, true},
        {"start_ns", "start", true},
        {"duration_ns", "duration", true},
        {"self_ns", "self", true},
        {is_time ? NULL : measure_name(measure), is_time ? NULL : measure_name(measure), true},
        {"thread", "thread", false},
        {"depth", NULL, true},
        FUNCTION_COLUMNS,
        {"args", NULL, false},
        {"return", NULL, false},
        {"exception", NULL, false},
        {"unfinished", NULL, false},
        {"at_file", NULL, false},
        {"at_line", NULL, true},
        {"signal", NULL, false},
        {"variables", NULL, false},
        {"pid", NULL, true},
        {"tid", NULL, true},
        {"state", NULL, false},
        {"system_call", NULL, false},
        {"waits_for", NULL, false},
        {"holder", NULL, true},
        {"deadlock", NULL, true},
    };
    bool has_positions = question->invocation->command == &command_stack;
    bool has_states = option_given(question->invocation, &option_stack_end);
    table_open(&question->table, question->format, columns,
               COUNT_OF(columns) - (has_positions ? 0 : 4) - (has_states ? 0 : 7));
}

static void cell_of_name(struct question *question, const struct call *call, int indent,
                         const struct position *at, struct text marks)
{
    const struct function *function = db_function(question->db, call->function);
    struct buffer name = {0};
    if (question->format == FORMAT_TABLE) {
        add_indent(&name, indent);
        if (at && at->file && is_unwound(call))
            add_printable(&name, text_of(function->name));
        else
            add_signature(&name, question->db, call, VALUE_CELLS);
        if (at && at->file)
            buffer_printf(&name, "  (at %s:%lld)", basename(at->file), (long long)at->line);
        else if (at)
            add_location(&name, function);
        if (marks.size)
            add_printable(&name, marks);
        else if (call->flags & CALL_UNFINISHED)
            buffer_add(&name, TEXT("  [unfinished]"));
    } else {
        buffer_add(&name, text_of(function->name));
    }
    cell_text(&question->table, buffer_text(&name));
    buffer_free(&name);
    cells_of_location(question, function);
}

/* A thread may be named after its process's whole title. A table shortens that, and a stack gives
 * it only once. */
static void cell_of_thread(struct question *question, const struct call *call, bool is_repeated)
{
    struct db *db = question->db;
    struct text name = text_of(db_thread(db, db_lane(db, call->lane)->thread)->name);
    struct buffer shown = {0};
    if (question->format != FORMAT_TABLE || text_width(name) <= THREAD_CELLS)
        buffer_add(&shown, name);
    else if (!is_repeated)
        buffer_printf(&shown, "%.*s%s", TEXT_ARGS(text_fit(name, THREAD_CELLS - 1)),
                      unicode_is_shown() ? "…" : "~");
    cell_text(&question->table, buffer_text(&shown));
    buffer_free(&shown);
}

static void print_cells(struct question *question, const struct call *call, int indent,
                        const struct position *at, struct text marks)
{
    struct table *table = &question->table;
    struct db *db = question->db;
    struct values values = {0};
    if (question->format != FORMAT_TABLE)
        query_values(db, call->id, &values);
    struct call folded = *call;
    query_fold_self(db, &folded);
    cell_id(question, call->id);
    cell_id(question, call->parent);
    cell_moment(question, call->start);
    cell_measured(question, question->timing, call->total[question->timing]);
    cell_measured(question, question->timing, folded.self[question->timing]);
    cell_measured(question, question->scope.measure, call->total[question->scope.measure]);
    cell_of_thread(question, call, at && indent && table->rows);
    cell_integer(table, call->depth);
    cell_of_name(question, call, indent, at, marks);
    cell_json(table, values.arguments.size ? buffer_text(&values.arguments) : TEXT("{}"));
    cell_json(table, buffer_text(&values.result));
    cell_string(table, values.exception.size ? buffer_string(&values.exception) : NULL);
    cell_bool(table, call->flags & CALL_UNFINISHED);
    values_free(&values);
}

void print_call(struct question *question, const struct call *call, int indent)
{
    print_cells(question, call, indent, NULL, NO_TEXT);
}

static void add_marks(struct buffer *marks, const struct frame_row *row)
{
    if (row->signal)
        buffer_printf(marks, "  [%s]", row->signal);
    if (row->state) {
        buffer_add(marks, TEXT("  "));
        add_thread_state(marks, row->state);
    }
    if (row->others)
        buffer_printf(marks, "  [and %s more like this thread]", format_count(row->others).text);
}

static void cells_of_state(struct question *question, const struct frame_row *row)
{
    static const struct thread_state unknown;
    const struct thread_state *state = row->state ? row->state : &unknown;
    const struct thread *thread =
        db_thread(question->db, db_lane(question->db, row->call.lane)->thread);
    cell_id(question, strtoll(thread->pid, NULL, 10));
    cell_id(question, strtoll(thread->tid, NULL, 10));
    cell_string(&question->table, state->state);
    cell_string(&question->table, state->system_call);
    cell_string(&question->table, state->waits_for);
    cell_id(question, state->holder);
    cell_id(question, state->deadlock);
}

/* As a JSON object, or for a table without those that the signature already shows. */
static void add_variables(struct buffer *out, struct question *question,
                          const struct frame_row *row)
{
    struct variables variables = {0};
    struct buffer json = {0};
    bool is_table = question->format == FORMAT_TABLE;
    if (question->summary->changes)
        frame_variables(question->db, row->call.id, row->point, &variables);
    for (size_t i = 0; i < variables.count; i++) {
        const struct variable *each = &variables.items[i];
        if (!is_table || !(each->change.flags & CHANGE_ARGUMENT || is_code(text_of(each->value))))
            argument_add(is_table ? &json : out, text_of(each->name), text_of(each->value));
    }
    if (json.size) {
        buffer_add(out, TEXT("  "));
        add_arguments(out, buffer_text(&json), VALUE_CELLS);
    }
    buffer_free(&json);
    variables_free(&variables);
}

void print_frame(struct question *question, const struct frame_row *row, int depth, bool is_last)
{
    struct buffer marks = {0}, variables = {0};
    if (is_last)
        add_marks(&marks, row);
    add_variables(question->format == FORMAT_TABLE ? &marks : &variables, question, row);
    print_cells(question, &row->call, depth, &row->at, buffer_text(&marks));
    cell_string(&question->table, row->at.file);
    cell_id(question, row->at.line);
    cell_string(&question->table, row->signal);
    cell_json(&question->table,
              variables.size || !question->summary->changes ? buffer_text(&variables) : TEXT("{}"));
    buffer_free(&variables);
    if (option_given(question->invocation, &option_stack_end))
        cells_of_state(question, row);
    buffer_free(&marks);
}
