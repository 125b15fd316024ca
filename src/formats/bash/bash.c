/* The log of `bash -x`. A command lasts until the same shell's next line, since bash does not say
 * when one ends. Lines of other text are what the script printed. */
#include "base/map.h"
#include "formats/bash/syntax.h"
#include "formats/format.h"
#include "formats/reading.h"
#include "formats/samples.h"
#include "formats/scan.h"
#include "values/stored.h"

enum {
    LINES_JUDGED = 20,
    ORDER_STEP = 1000
};

struct shell {
    uint32_t thread;
    frame_list open;  /* the functions that it is in */
    uint32_t command; /* the command that is running inside those, or 0 */
    int64_t time, line;
    bool is_awaited; /* by the first shell, so it has ended when that goes on */
};

struct bash {
    struct trace *trace;
    struct input *input;
    ARRAY(struct shell) shells;
    struct map shell_by_pid; /* index + 1 */
    size_t current, first_unsettled;
    enum clock_kind clock;
    struct calendar calendar;
    bool is_waiting;
    int64_t now;
    frame_list stack;
    struct buffer line, arguments, printed;
};

static bool has_times(const struct bash *bash)
{
    return bash->clock != CLOCK_KIND_ORDER;
}

static bool recognise(struct text head)
{
    struct calendar calendar = {0};
    struct traced traced;
    int count = 0;
    for (int i = 0; i < LINES_JUDGED && head.size; i++) {
        struct text line = take_until(&head, '\n');
        if (text_starts(line, TEXT("@@ ")) || text_starts(line, TEXT("--- ")))
            return false; /* a diff */
        if (bash_parse_line(&calendar, line, &traced) &&
            (traced.clock == CLOCK_KIND_EPOCH || ++count == 3 || (!i && !head.size)))
            return true;
    }
    return count == 2 && !head.size;
}

static void read_stack(struct bash *bash, struct text functions)
{
    bash->stack.count = 0;
    for (struct text name; (name = take_word(&functions)).size;)
        /* bash calls the script itself main. */
        if ((functions.size || !text_equal(name, TEXT("main"))) &&
            !frames_add(&bash->stack, trace_function(bash->trace, name, NO_TEXT, 0), bash->input))
            break;
    frames_reverse(&bash->stack);
}

/* Where the prompt names only the innermost function, its callers follow from the lines before. */
static void infer_stack(struct bash *bash, const struct traced *traced)
{
    int64_t number = map_get(&bash->shell_by_pid, traced->pid);
    bash->stack.count = 0;
    if (!traced->functions.size)
        return;
    uint32_t function = trace_function(bash->trace, traced->functions, NO_TEXT, 0);
    const struct shell *shell =
        bash->shells.count ? &bash->shells.items[number ? number - 1 : 0] : &(struct shell){0};
    size_t depth = function == shell->command ? 0 : shell->open.count;
    while (depth && shell->open.items[depth - 1] != function)
        depth--;
    if (!depth && function != shell->command && text_equal(traced->functions, TEXT("main")))
        return;
    for (size_t i = 0; i < (depth ? depth - 1 : shell->open.count); i++)
        *ARRAY_ADD(bash->stack) = shell->open.items[i];
    *ARRAY_ADD(bash->stack) = function;
}

static void leave(struct bash *bash, struct shell *shell, uint32_t function, unsigned flags)
{
    trace_leave(bash->trace, shell->thread, shell->time, function,
                &(struct details){.flags = flags | (has_times(bash) ? 0 : CALL_UNTIMED)});
}

static void unwind(struct bash *bash, struct shell *shell, size_t depth, unsigned flags)
{
    if (shell->command)
        leave(bash, shell, shell->command, flags ? CALL_UNTIMED : 0);
    shell->command = 0;
    while (shell->open.count > depth)
        leave(bash, shell, shell->open.items[--shell->open.count], flags);
}

static void settle_subshells(struct bash *bash)
{
    for (; bash->first_unsettled < bash->shells.count; bash->first_unsettled++) {
        struct shell *shell = &bash->shells.items[bash->first_unsettled];
        if (shell->is_awaited) {
            shell->time = MAX(shell->time, bash->now);
            unwind(bash, shell, 0, 0);
        }
    }
    bash->is_waiting = false;
}

/* A pipeline or substitution has no line in the first shell. If the subshell's line is not an
 * earlier one, as a background job's would be, the first shell's command is over and it waits. */
static bool is_awaited(struct bash *bash, const struct traced *traced)
{
    struct shell *first = &bash->shells.items[0];
    if (bash->is_waiting || traced->line >= first->line || bash->stack.count > first->open.count) {
        first->time = MAX(first->time, bash->now);
        if (first->command && bash->stack.count > first->open.count &&
            bash->stack.items[first->open.count] == first->command) {
            *ARRAY_ADD(first->open) = first->command;
            first->command = 0;
        }
        unwind(bash, first, MIN(first->open.count, bash->stack.count), 0);
        bash->is_waiting = true;
    }
    return bash->is_waiting;
}

static struct shell *shell_of(struct bash *bash, const struct traced *traced)
{
    int64_t *number = map_at(&bash->shell_by_pid, traced->pid);
    if (!*number) {
        struct shell shell = {.is_awaited = bash->shells.count && is_awaited(bash, traced)};
        struct label id = traced->pid ? id_label(traced->pid) : (struct label){""};
        shell.thread = trace_thread(bash->trace, text_of(id.text), text_of(id.text));
        trace_name_thread(bash->trace, shell.thread,
                          bash->shells.count ? TEXT("subshell") : TEXT("bash"));
        *ARRAY_ADD(bash->shells) = shell;
        *number = (int64_t)bash->shells.count;
    }
    bash->current = *number - 1;
    if (!bash->current)
        settle_subshells(bash);
    return &bash->shells.items[bash->current];
}

static void follow_stack(struct bash *bash, struct shell *shell)
{
    const frame_list *stack = &bash->stack;
    size_t depth = 0;
    while (depth < MIN(stack->count, shell->open.count) &&
           stack->items[depth] == shell->open.items[depth])
        depth++;
    /* The command before was the call of a function or script, which this line is in. */
    if (depth == shell->open.count && depth < stack->count &&
        stack->items[depth] == shell->command) {
        *ARRAY_ADD(shell->open) = stack->items[depth++];
        shell->command = 0;
    }
    unwind(bash, shell, depth, 0);
    for (; depth < stack->count; depth++) {
        trace_enter(bash->trace, shell->thread, shell->time, stack->items[depth],
                    &(struct details){.flags = CALL_UNCOUNTED});
        *ARRAY_ADD(shell->open) = stack->items[depth];
    }
}

/* What comes before the first command waits for it. */
static void send_printed(struct bash *bash)
{
    const struct shell *shell = &bash->shells.items[bash->current];
    trace_write(bash->trace, shell->thread, shell->time,
                &(struct written){.stream = STREAM_STDOUT, .bytes = buffer_text(&bash->printed)});
    bash->printed.size = 0;
}

static void read_traced(struct bash *bash, const struct traced *traced)
{
    bash->now = bash->clock == CLOCK_KIND_EPOCH         ? traced->time
                : bash->clock == CLOCK_KIND_TIME_OF_DAY ? time_of_day_after(bash->now, traced->time)
                                                        : bash->now + ORDER_STEP;
    if (traced->has_callers)
        read_stack(bash, traced->functions);
    else
        infer_stack(bash, traced);
    struct shell *shell = shell_of(bash, traced);
    shell->time = MAX(shell->time, bash->now);
    shell->line = traced->line;
    send_printed(bash);
    follow_stack(bash, shell);
    bash->arguments.size = 0;
    struct text command = mask_command(bash->input->masks, traced->command);
    argument_add(&bash->arguments, TEXT("command"), command);
    if (traced->place.size)
        argument_add(&bash->arguments, TEXT("at"), traced->place);
    struct text name = mask_name(bash->input->masks, bash_command_name(traced->command));
    shell->command = trace_function(
        bash->trace, text_equal(name, TEXT(".")) ? TEXT("source") : name, NO_TEXT, 0);
    const char *colon =
        traced->place.size ? memchr(traced->place.data, ':', traced->place.size) : NULL;
    uint32_t at =
        colon ? trace_position(bash->trace, text_between(traced->place.data, colon), traced->line)
              : 0;
    trace_enter(bash->trace, shell->thread, shell->time, shell->command,
                &(struct details){.arguments = buffer_text(&bash->arguments),
                                  .frame = {.at = at, .called_from = at}});
}

static void print(struct bash *bash, struct text text, bool ends_line)
{
    buffer_add(&bash->printed, text);
    buffer_add(&bash->printed, ends_line ? TEXT("\n") : NO_TEXT);
    if (bash->shells.count)
        send_printed(bash);
}

/* A script may turn tracing on before it sets PS4. The lines up to there count as output. */
static void find_clock(struct bash *bash, struct text head)
{
    for (struct traced traced; head.size && !has_times(bash);) {
        if (bash_parse_line(&bash->calendar, take_until(&head, '\n'), &traced)) {
            bash->clock = traced.clock;
            bash->now = traced.time;
        }
    }
    trace_clock(bash->trace, bash->clock, 0);
}

/* Where a traced line starts, which is later if output with no line end came first. */
static const char *find_traced(struct bash *bash, struct text line, struct traced *traced)
{
    for (const char *at = line.data; at;) {
        struct text rest = text_from(line, at);
        if (bash_parse_line(&bash->calendar, rest, traced) && traced->clock == bash->clock)
            return at;
        while (take_prefix(&rest, TEXT("+")))
            continue;
        at = has_times(bash) ? text_find(rest, TEXT("+")) : NULL;
    }
    return NULL;
}

static void read_line(struct bash *bash, struct text line)
{
    struct input *input = bash->input;
    struct traced traced, next;
    const char *start = find_traced(bash, line, &traced);
    /* A command that was traced with another PS4 is shown as output, but is none. */
    if (!start && bash_parse_line(&bash->calendar, line, &next)) {
        print(bash, text_between(line.data, next.command.data), false);
        line = mask_command(input->masks, text_from(line, next.command.data));
    }
    if (start != line.data)
        print(bash, start ? text_between(line.data, start) : line, !start && !input->line_is_cut);
    if (!start)
        return;
    if (input->line_is_cut) {
        notice_line(bash->trace, input, "commands with no line end skipped");
        return;
    }
    buffer_set(&bash->line, text_from(line, start));
    bool in_quotes = bash_ends_in_quotes(traced.command, false);
    while (in_quotes && input_allows(input, bash->line.size) && input_line(input, &line)) {
        /* Patterns are traced with no quoting, so a lone quote need not open anything. */
        if (bash_parse_line(&bash->calendar, line, &next) && next.clock == traced.clock) {
            unread_line(input, line);
            break;
        }
        buffer_add_char(&bash->line, '\n');
        buffer_add(&bash->line, line);
        in_quotes = bash_ends_in_quotes(line, true);
    }
    if (failed(input->error))
        return;
    bash_parse_line(&bash->calendar, buffer_text(&bash->line), &traced);
    read_traced(bash, &traced);
}

static void search_coming_commands(struct bash *bash, int64_t *seen)
{
    struct traced traced;
    for (struct text ahead = lines_ahead(bash->input, seen); ahead.size;) {
        struct text line = take_until(&ahead, '\n');
        if ((memchr(line.data, '=', line.size) || memchr(line.data, '-', line.size)) &&
            bash_parse_line(&bash->calendar, line, &traced))
            mask_command(bash->input->masks, traced.command);
    }
}

static void read_bash(struct input *input, struct trace *trace)
{
    struct bash bash = {
        .trace = trace, .input = input, .first_unsettled = 1, .clock = CLOCK_KIND_ORDER};
    find_clock(&bash, input_window(input));
    int64_t seen = 0;
    search_coming_commands(&bash, &seen);
    for (struct text line; input_line(input, &line) && !trace_failed(trace);) {
        read_line(&bash, line);
        search_coming_commands(&bash, &seen);
    }
    if (!bash.shells.count)
        error_set(input->error, "line %lld: cut short before its first whole command",
                  (long long)input->line);
    for (size_t i = 0; i < bash.shells.count; i++) {
        bash.shells.items[i].time += has_times(&bash) ? 0 : ORDER_STEP;
        unwind(&bash, &bash.shells.items[i], 0, CALL_UNFINISHED);
        free(bash.shells.items[i].open.items);
    }
    free(bash.shells.items);
    free(bash.stack.items);
    map_free(&bash.shell_by_pid);
    buffer_free(&bash.line);
    buffer_free(&bash.printed);
    buffer_free(&bash.arguments);
}

const struct format format_bash = {.name = "bash", .recognise = recognise, .read = read_bash};
