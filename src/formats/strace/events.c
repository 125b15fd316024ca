/* What each kind of line means. */
#include "formats/strace/reader.h"

#include "values/stored.h"

static void advance_clock(struct strace *strace, const struct strace_line *line)
{
    static const enum clock_kind kinds[] = {[STAMP_NONE] = CLOCK_KIND_ORDER,
                                            [STAMP_EPOCH] = CLOCK_KIND_EPOCH,
                                            [STAMP_TIME_OF_DAY] = CLOCK_KIND_TIME_OF_DAY,
                                            [STAMP_RELATIVE] = CLOCK_KIND_OWN};
    if (!strace->has_stamp)
        trace_clock(strace->trace, kinds[line->stamp], 0);
    strace->has_stamp = true;
    strace->stamp = line->stamp;
    if (line->stamp == STAMP_EPOCH)
        strace->now = line->time;
    else if (line->stamp == STAMP_TIME_OF_DAY)
        strace->now = time_of_day_after(strace->now, line->time);
    else
        strace->now = MIN(strace->now + (line->stamp ? line->time : ORDER_STEP), MAX_TIME);
}

/* Makes the task's unfinished call the ended one. */
static struct ended_call *end_call(struct strace *strace, struct task *task)
{
    struct ended_call *ended = &strace->ended;
    struct call_text spare = ended->call;
    ended->call = task->unfinished;
    ended->task = task;
    ended->end_time = strace->now;
    task->unfinished = spare;
    task->unfinished.text.size = 0;
    return ended;
}

void strace_abandon_call(struct strace *strace, struct task *task)
{
    if (!task->unfinished.text.size)
        return;
    struct ended_call *ended = end_call(strace, task);
    ended->ending = (struct ending){call_rest(&ended->call), NO_TEXT, UNKNOWN};
    strace_flush_call(strace);
}

static void read_call(struct strace *strace, struct task *task, const struct whole_line *whole)
{
    const struct strace_line *line = &whole->line;
    struct call_text *call = &task->unfinished;
    if (line->kind == LINE_CALL || !call->text.size || !text_equal(call_name(call), line->name)) {
        strace_abandon_call(strace, task);
        buffer_set(&call->text, line->name);
        *call = (struct call_text){call->text, line->name.size, strace->now,
                                   line->kind == LINE_RESUMED};
        if (call->lacks_start)
            notice_line(strace->trace, strace->input, "calls whose start is not in the log");
    }
    struct text rest = line->rest;
    bool is_unfinished = strace_take_unfinished(&rest);
    buffer_add(&call->text, rest);
    if (is_unfinished) {
        strace->last_cloner = is_clone(line->name) ? task : strace->last_cloner;
    } else if (strace_parse_ending(call_rest(call), &strace->ended.ending)) {
        buffer_set(&end_call(strace, task)->dump, buffer_text(&whole->echo));
    } else {
        notice_line(strace->trace, strace->input, "calls cut short");
        strace_abandon_call(strace, task);
    }
}

static void add_instant(struct strace *strace, struct task *task, struct text name)
{
    task->busy_until = MAX(task->busy_until, strace->now);
    trace_instant(strace->trace, task_thread(strace, task), task->busy_until, name,
                  buffer_text(&strace->arguments));
}

/* SIGCHLD {si_signo=SIGCHLD, si_pid=7} */
static void read_signal(struct strace *strace, struct task *task, struct text rest)
{
    struct text name = text_trim(take_until(&rest, '{'));
    take_suffix(&rest, TEXT("}"));
    strace->arguments.size = 0;
    for (struct text left = rest; left.size;) {
        struct text value = strace_take_argument(&left), key = take_until(&value, '=');
        argument_add(&strace->arguments, key, value);
    }
    add_instant(strace, task, name);
    strace_system_signal(strace, task, name, rest);
}

/* A thread that calls execve goes on under the id of the process. */
static void take_over_exec(struct strace *strace, struct task *leader, int64_t id)
{
    struct task *thread = task_find(strace, id);
    leader->is_exiting = false;
    strace->first_running = MIN(strace->first_running, strace->first_alive);
    if (!thread || thread == leader)
        return;
    struct call_text spare = leader->unfinished;
    leader->unfinished = thread->unfinished;
    thread->unfinished = spare;
    task_end(thread);
}

static void read_exit(struct strace *strace, struct task *task, struct text rest)
{
    strace_abandon_call(strace, task);
    strace->arguments.size = 0;
    add_instant(strace, task, rest);
    strace_system_end(strace, task, rest);
    if (take_prefix(&rest, TEXT("superseded by execve in pid "))) {
        take_over_exec(strace, task, take_number(&rest));
        return;
    }
    if (task == strace->tasks.items[0] &&
        (take_prefix(&rest, TEXT("exited with ")) || take_prefix(&rest, TEXT("killed by "))))
        trace_property(strace->trace, "exit", take_word(&rest));
    task_end(task);
}

void strace_read_event(struct strace *strace, const struct whole_line *whole)
{
    const struct strace_line *line = &whole->line;
    advance_clock(strace, line);
    struct task *task = task_of_line(strace, line);
    if (line->command.size)
        task_name(strace, task, line->command);
    if (line->kind == LINE_SIGNAL)
        read_signal(strace, task, line->rest);
    else if (line->kind == LINE_EXIT)
        read_exit(strace, task, line->rest);
    else
        read_call(strace, task, whole);
}

/* " | 00010  68 69 0a    hi. |", from -e write=. */
static void read_dump(struct strace *strace, struct text rest)
{
    enum {
        HEX_COLUMNS = 50
    };
    take_word(&rest);
    struct text hex = take_bytes(&rest, HEX_COLUMNS), pair;
    while ((pair = take_word(&hex)).size)
        buffer_add_char(&strace->ended.dump, (char)take_hex(&pair));
    input_allows(strace->input, strace->ended.dump.size);
}

/* " > /bin/ls(main+0x44) [0x12a6]", from -k. */
static void read_frame(struct strace *strace, struct text rest)
{
    const char *address = find_last(rest, '[');
    if (!address)
        return;
    struct text symbol = text_between(rest.data, address), module = take_until(&symbol, '(');
    const char *plus = find_last(symbol, '+');
    struct text name = plus && plus > symbol.data ? text_between(symbol.data, plus) : NO_TEXT;
    if (!name.size) {
        strace->spelling.size = 0;
        buffer_printf(&strace->spelling, "%.*s %.*s", TEXT_ARGS(base_name(module)),
                      TEXT_ARGS(text_from(rest, address)));
        name = buffer_text(&strace->spelling);
    }
    frames_add(&strace->ended.frames, trace_function(strace->trace, name, NO_TEXT, 0),
               strace->input);
}

bool strace_read_addition(struct strace *strace, struct text text)
{
    if (take_prefix(&text, TEXT(" | "))) {
        if (strace->ended.task)
            read_dump(strace, text);
    } else if (take_prefix(&text, TEXT(" > "))) {
        if (strace->ended.task)
            read_frame(strace, text);
    } else {
        return text_starts(text, TEXT(" * ")) && text_find(text, TEXT(" in "));
    }
    return true;
}
