/* The log of `bash -x`. A command lasts until the same shell's next line, since bash does not say
 * when one ends. Lines of other text are what the script printed. */
#include "base/map.h"
#include "formats/format.h"
#include "formats/reading.h"
#include "formats/samples.h"
#include "formats/scan.h"
#include "trace/values.h"

enum {
    LINES_JUDGED = 20,
    ORDER_STEP = 1000
};

/* + TIME PID FILE:LINE [FUNCTION CALLER...] COMMAND; each part before the command may be absent. */
struct traced {
    bool has_time;
    int64_t time, pid, line;
    struct text place, functions, command;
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
    ARRAY(struct shell) shells;
    struct map shell_by_pid; /* index + 1 */
    size_t current, first_unsettled;
    bool has_times, is_waiting;
    int64_t now;
    frame_list stack;
    struct buffer line, arguments;
};

static bool is_plus(char c)
{
    return c == '+';
}

static bool take_time(struct text *rest, int64_t *time)
{
    struct text after = *rest;
    struct text seconds = take_while(&after, is_digit);
    /* The locale chooses the decimal mark. */
    if (seconds.size != 10 || !parse_seconds(seconds, time) ||
        (!take_prefix(&after, TEXT(".")) && !take_prefix(&after, TEXT(","))))
        return false;
    struct text fraction = take_while(&after, is_digit);
    int64_t ns;
    if (fraction.size > 9 || !parse_decimal(fraction, 9 - (int)fraction.size, &ns))
        return false;
    *time = MIN(*time + ns, MAX_TIME);
    take_while(&after, is_blank);
    *rest = after;
    return true;
}

static void take_place(struct text *rest, struct traced *traced)
{
    struct text after = *rest;
    int64_t pid = take_number(&after);
    if (pid > 0 && take_prefix(&after, TEXT(" "))) {
        traced->pid = pid;
        *rest = after;
    }
    const char *open = text_find(*rest, TEXT(" ["));
    const char *colon = open ? find_last(text_between(rest->data, open), ':') : NULL;
    if (!colon || !parse_integer(text_between(colon + 1, open), &traced->line))
        return;
    after = text_from(*rest, open + 2);
    traced->place = text_between(rest->data, open);
    traced->functions = take_until(&after, ']');
    *rest = after;
}

static bool parse_traced(struct text text, struct traced *traced)
{
    *traced = (struct traced){0};
    if (!take_while(&text, is_plus).size)
        return false;
    bool has_space = take_prefix(&text, TEXT(" "));
    traced->has_time = take_time(&text, &traced->time);
    if (traced->has_time)
        take_place(&text, traced);
    traced->command = text_trim(text);
    return (has_space || traced->has_time) && traced->command.size;
}

static bool recognise(struct text head)
{
    struct traced traced;
    int count = 0;
    for (int i = 0; i < LINES_JUDGED && head.size; i++) {
        struct text line = take_until(&head, '\n');
        if (text_starts(line, TEXT("@@ ")) || text_starts(line, TEXT("--- ")))
            return false; /* a diff */
        if (parse_traced(line, &traced) && (traced.has_time || ++count == 3 || (!i && !head.size)))
            return true;
    }
    return count == 2 && !head.size;
}

/* Whether a quoted word goes on past the end of this text. */
static bool ends_in_quotes(struct text text, bool in_quotes)
{
    bool has_escapes = false;
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '\\' && (!in_quotes || has_escapes)) {
            i++;
        } else if (text.data[i] == '\'') {
            has_escapes = !in_quotes && i && text.data[i - 1] == '$';
            in_quotes = !in_quotes;
        }
    }
    return in_quotes;
}

static struct text command_name(struct text command)
{
    struct text word = take_word(&command), rest = word;
    take_while(&rest, is_name_character);
    const char *equals = rest.size && strchr("=+[", rest.data[0]) && rest.size < word.size
                             ? text_find(rest, TEXT("="))
                             : NULL;
    if (equals)
        return text_between(word.data, equals + 1);
    if (word.size > 2 && take_prefix(&word, TEXT("'")))
        take_suffix(&word, TEXT("'"));
    return word;
}

static void read_stack(struct bash *bash, struct text functions)
{
    bash->stack.count = 0;
    for (struct text name; (name = take_word(&functions)).size;)
        /* bash calls the script itself main. */
        if (functions.size || !text_equal(name, TEXT("main")))
            *ARRAY_ADD(bash->stack) = trace_function(bash->trace, name, NO_TEXT, 0);
    frames_reverse(&bash->stack);
}

static void leave(struct bash *bash, struct shell *shell, uint32_t function, unsigned flags)
{
    trace_leave(bash->trace, shell->thread, shell->time, function,
                &(struct details){.flags = flags | (bash->has_times ? 0 : CALL_UNTIMED)});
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

static void read_traced(struct bash *bash, const struct traced *traced)
{
    if (!bash->shells.count) {
        bash->has_times = traced->has_time;
        trace_clock(bash->trace, traced->has_time ? CLOCK_KIND_EPOCH : CLOCK_KIND_ORDER, 0);
    }
    bash->now = bash->has_times ? traced->time : bash->now + ORDER_STEP;
    read_stack(bash, traced->functions);
    struct shell *shell = shell_of(bash, traced);
    shell->time = MAX(shell->time, bash->now);
    shell->line = traced->line;
    follow_stack(bash, shell);
    bash->arguments.size = 0;
    argument_add(&bash->arguments, TEXT("command"), traced->command);
    if (traced->place.size)
        argument_add(&bash->arguments, TEXT("at"), traced->place);
    struct text name = command_name(traced->command);
    shell->command = trace_function(
        bash->trace, text_equal(name, TEXT(".")) ? TEXT("source") : name, NO_TEXT, 0);
    trace_enter(bash->trace, shell->thread, shell->time, shell->command,
                &(struct details){.arguments = buffer_text(&bash->arguments)});
}

static void print(struct bash *bash, struct text text, bool ends_line)
{
    const struct shell *shell = &bash->shells.items[bash->current];
    buffer_set(&bash->arguments, text);
    buffer_add(&bash->arguments, ends_line ? TEXT("\n") : NO_TEXT);
    trace_write(bash->trace, shell->thread, shell->time,
                &(struct written){.stream = STREAM_STDERR, .bytes = buffer_text(&bash->arguments)});
}

/* Where a traced line starts, which is later if output with no line end came first. */
static const char *find_traced(const struct bash *bash, struct text line, struct traced *traced)
{
    for (struct text rest = line; rest.size;) {
        const char *at = rest.data;
        if (parse_traced(rest, traced) &&
            (traced->has_time || (at == line.data && !bash->has_times)))
            return at;
        take_while(&rest, is_plus);
        const char *plus = bash->has_times ? text_find(rest, TEXT("+")) : NULL;
        rest = plus ? text_from(rest, plus) : NO_TEXT;
    }
    return NULL;
}

static void read_line(struct bash *bash, struct input *input, struct text line)
{
    struct traced traced;
    const char *start = find_traced(bash, line, &traced);
    if (start != line.data && !bash->shells.count)
        notice_line(bash->trace, input, "lines before the first command skipped");
    else if (start != line.data)
        print(bash, start ? text_between(line.data, start) : line, !start && !input->line_is_cut);
    if (!start)
        return;
    buffer_set(&bash->line, text_from(line, start));
    bool in_quotes = ends_in_quotes(traced.command, false);
    while (in_quotes && bash->line.size < MAX_EVENT_SIZE && input_line(input, &line)) {
        /* Patterns are traced with no quoting, so a lone quote need not open anything. */
        if (parse_traced(line, &traced) && traced.has_time == bash->has_times) {
            input->at = line.data;
            input->line--;
            break;
        }
        buffer_add_char(&bash->line, '\n');
        buffer_add(&bash->line, line);
        in_quotes = ends_in_quotes(line, true);
    }
    parse_traced(buffer_text(&bash->line), &traced);
    read_traced(bash, &traced);
}

static void read_bash(struct input *input, struct trace *trace)
{
    struct bash bash = {.trace = trace, .first_unsettled = 1};
    for (struct text line; input_line(input, &line) && !trace_failed(trace);)
        read_line(&bash, input, line);
    for (size_t i = 0; i < bash.shells.count; i++) {
        bash.shells.items[i].time += bash.has_times ? 0 : ORDER_STEP;
        unwind(&bash, &bash.shells.items[i], 0, CALL_UNFINISHED);
        free(bash.shells.items[i].open.items);
    }
    free(bash.shells.items);
    free(bash.stack.items);
    map_free(&bash.shell_by_pid);
    buffer_free(&bash.line);
    buffer_free(&bash.arguments);
}

const struct format format_bash = {.name = "bash", .recognise = recognise, .read = read_bash};
