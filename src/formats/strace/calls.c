/* A system call as a call of the trace, and what it does to its thread. */
#include "formats/strace/reader.h"

#include "base/hash.h"
#include "values/stored.h"

#include <stdio.h>

enum {
    LONGEST_REMEMBERED = 512
};

/* In hex or octal. A string with a NUL stays as it is anyway. */
static bool has_coded_byte(struct text value)
{
    for (take_until(&value, '\\'); value.size; take_until(&value, '\\')) {
        char c = *take_bytes(&value, 1).data;
        if (c == '0' ? is_digit(first_character(value))
                     : c != 'n' && c != 't' && c != '"' && c != '\\')
            return true;
    }
    return false;
}

static struct text readable(struct strace *strace, struct text value)
{
    if (!has_coded_byte(value))
        return value;
    strace->spelling.size = 0;
    strace_add_readable(&strace->spelling, value, &strace->bytes);
    return buffer_text(&strace->spelling);
}

static void name_arguments(struct strace *strace, struct buffer *json, struct text names,
                           struct text rest)
{
    json->size = 0;
    for (int number = 1; rest.size; number++) {
        char numbered[16];
        struct text value = strace_take_argument(&rest), name = take_word(&names);
        struct text own_name = strace_take_name(&value);
        if (own_name.size)
            name = own_name;
        else if (!name.size)
            name = (struct text){numbered, snprintf(numbered, sizeof numbered, "arg%d", number)};
        if (value.size)
            argument_add(json, name, readable(strace, value));
    }
}

static struct text arguments_of(struct strace *strace, const struct call_kind *kind)
{
    struct text spelled = strace->ended.ending.arguments;
    struct buffer *json = &strace->arguments;
    json->size = 0;
    if (strace->ended.call.lacks_start) {
        if (spelled.size)
            argument_add(json, TEXT("last_arguments"), readable(strace, spelled));
    } else if (spelled.size > LONGEST_REMEMBERED) {
        name_arguments(strace, json, kind->argument_names, spelled);
    } else {
        uint64_t hash = name_hash(spelled.data, spelled.size) + kind->function;
        struct recent_call *recent = &strace->recent[hash % RECENT_CALLS];
        json = &recent->arguments;
        if (recent->hash != hash)
            name_arguments(strace, json, kind->argument_names, spelled);
        recent->hash = hash;
    }
    return mask_json(strace->masks, buffer_text(json));
}

static const struct call_kind *kind_of(struct strace *strace, struct text name)
{
    uint32_t id = intern_add(&strace->call_names, name);
    if (id > strace->call_kinds.count)
        *ARRAY_ADD(strace->call_kinds) = (struct call_kind){
            trace_function(strace->trace, name, NO_TEXT, 0), text_of(strace_argument_names(name)),
            strace_writer(name), strace_request(name)};
    return &strace->call_kinds.items[id - 1];
}

static struct text string_at(struct strace *strace, struct text arguments, int index)
{
    struct text quoted = strace_argument(arguments, index);
    strace->bytes.size = 0;
    strace_take_string(&quoted, &strace->bytes);
    return buffer_text(&strace->bytes);
}

static void set_command(struct strace *strace, struct text argv)
{
    strace->spelling.size = 0;
    strace_add_command(strace, &strace->spelling, argv);
    if (!strace->spelling.size)
        return;
    trace_property(strace->trace, "command", buffer_text(&strace->spelling));
    strace->has_command = true;
}

static void follow_exec(struct strace *strace, struct task *task, struct text arguments, int index)
{
    struct text program = base_name(string_at(strace, arguments, index));
    if (program.size)
        task_name(strace, task, program);
    if (!strace->has_command && task == strace->tasks.items[0])
        set_command(strace, strace_argument(arguments, index + 1));
}

static void follow_exit(struct strace *strace, struct task *task, struct text name,
                        struct text status)
{
    task->is_exiting = true;
    /* With -qq no later line says it. */
    int64_t code = strace_number(status);
    if (code >= 0 && text_equal(name, TEXT("exit_group")) &&
        task->process_id == strace->tasks.items[0]->process_id)
        trace_property(strace->trace, "exit", text_of(id_label(code % 256).text));
}

static void follow(struct strace *strace, struct task *task, struct text name,
                   struct text arguments, int64_t result)
{
    if (!descriptors_follow(&task->descriptors, name, arguments, result))
        notice_line(strace->trace, strace->input, "copies of console descriptors not followed");
    if (result > 0 && is_clone(name))
        task_cloned(strace, task, arguments, result);
    else if (!result && text_starts(name, TEXT("execve")))
        follow_exec(strace, task, arguments, text_equal(name, TEXT("execveat")));
    else if (text_starts(name, TEXT("exit")))
        follow_exit(strace, task, name, strace_argument(arguments, 0));
    else if (!task->id && text_equal(name, TEXT("set_tid_address")))
        task_identify(strace, task, result);
    else if (!result && text_equal(name, TEXT("prctl")) &&
             text_starts(strace_argument(arguments, 0), TEXT("PR_SET_NAME")))
        task_name(strace, task, string_at(strace, arguments, 1));
}

static struct details outcome(struct strace *strace, const struct ended_call *ended)
{
    struct details details = {.flags = ended->ending.duration == UNKNOWN ? CALL_UNTIMED : 0};
    struct text result = ended->ending.result;
    if (result.size && !text_equal(result, TEXT("?"))) {
        strace->result.size = 0;
        value_add(&strace->result, result);
        details.result = mask_json(strace->masks, buffer_text(&strace->result));
    } else if (!text_starts(call_name(&ended->call), TEXT("exit"))) {
        details.flags |= CALL_UNFINISHED;
    }
    return details;
}

/* A thread's calls follow each other, even where the log's times are too coarse to show it. */
static void place(struct strace *strace, const struct ended_call *ended, int64_t *start,
                  int64_t *end)
{
    int64_t duration = ended->ending.duration;
    *start = ended->call.time;
    if (ended->call.lacks_start && duration != UNKNOWN && strace->stamp)
        *start -= duration;
    *start = MAX(*start, ended->task->thread ? ended->task->busy_until : -MAX_TIME);
    *end = duration != UNKNOWN ? *start + duration
                               : MAX(*start, ended->end_time + (strace->stamp ? 0 : ORDER_STEP));
    ended->task->busy_until = *end = MIN(*end, MAX_TIME);
    if (!strace->stamp)
        strace->now = MAX(strace->now, *end - ORDER_STEP);
}

void strace_flush_call(struct strace *strace)
{
    static const struct details frame = {.flags = CALL_UNCOUNTED};
    struct ended_call *ended = &strace->ended;
    if (!ended->task)
        return;
    struct trace *trace = strace->trace;
    struct text name = call_name(&ended->call);
    int64_t start, end, result = strace_number(ended->ending.result);
    place(strace, ended, &start, &end);
    uint32_t thread = task_thread(strace, ended->task);
    const struct call_kind *kind = kind_of(strace, name);
    struct details after = outcome(strace, ended);
    struct details before = {.arguments = arguments_of(strace, kind)};
    for (size_t i = ended->frames.count; i--;)
        trace_enter(trace, thread, start, ended->frames.items[i], &frame);
    trace_enter(trace, thread, start, kind->function, &before);
    if (kind->writer && result > 0 && !ended->call.lacks_start)
        strace_output(strace, kind->writer, start, result);
    strace_system_call(strace, kind, start);
    trace_leave(trace, thread, end, kind->function, &after);
    for (size_t i = 0; i < ended->frames.count; i++)
        trace_leave(trace, thread, end, ended->frames.items[i], NULL);
    follow(strace, ended->task, name, ended->call.lacks_start ? TEXT("") : ended->ending.arguments,
           result);
    strace->has_calls = true;
    ended->task = NULL;
    ended->dump.size = ended->frames.count = 0;
}
