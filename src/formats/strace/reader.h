/* What the parts of the strace reader share. */
#pragma once

#include "base/intern.h"
#include "base/map.h"
#include "base/memory.h"
#include "formats/masks.h"
#include "formats/reading.h"
#include "formats/samples.h"
#include "formats/scan.h"
#include "formats/strace/descriptors.h"
#include "formats/strace/syntax.h"

enum {
    /* So much of the file is always in the window, past the line being read. */
    LOOKAHEAD = 128 << 10,
    RECENT_CALLS = 1 << 10,
    ORDER_STEP = 1000 /* the length of a line in a log with no times */
};

/* A call's text so far: its name, then what followed the bracket. */
struct call_text {
    struct buffer text;
    size_t name_size;
    int64_t time;
    bool lacks_start;
};

/* A thread, which is what strace calls a process. */
struct task {
    int64_t id, process_id; /* 0 until known */
    uint32_t thread;        /* 0 until it has an event */
    struct descriptors *descriptors;
    struct buffer name;
    struct call_text unfinished;
    int64_t busy_until;
    bool spoke_early; /* before the call that made it returned */
    bool is_exiting, is_dead;

    /* In the first thread of a process. */
    struct buffer directory, command;
    ARRAY(struct open_file) files; /* by descriptor */
    bool has_ended;
};

/* What the tables say about a system call, looked up once. */
struct call_kind {
    uint32_t function;
    struct text argument_names;
    const struct writer *writer;   /* or NULL */
    const struct request *request; /* or NULL */
};

/* The arguments of a recent call as JSON, before masking. Programs repeat their calls. */
struct recent_call {
    uint64_t hash;
    struct buffer arguments;
};

/* A call that has ended, and waits for the dump and the stack that may follow its line. */
struct ended_call {
    struct task *task; /* NULL if there is none */
    struct call_text call;
    struct ending ending; /* points into `call` */
    int64_t end_time;
    struct buffer dump;
    frame_list frames; /* innermost first */
};

struct strace {
    struct trace *trace;
    struct masks *masks;
    struct input *input;
    ARRAY(struct task *) tasks;
    struct map task_by_id;  /* index + 1 */
    struct map announced;   /* ids from "Process N attached" */
    struct task *file_task; /* whose file is being read, with -ff */
    struct task *last_cloner, *last_child;
    size_t first_alive, first_running;
    bool has_stamp, has_calls, has_command, has_file_per_task, is_on_terminal[3];
    enum stamp stamp;
    int64_t now;
    struct ended_call ended;
    struct intern call_names;
    ARRAY(struct call_kind) call_kinds; /* of those */
    struct recent_call recent[RECENT_CALLS];
    struct buffer arguments, result, spelling, bytes, target, detail;
};

static inline struct text call_name(const struct call_text *call)
{
    return (struct text){buffer_text(&call->text).data, call->name_size};
}

static inline struct text call_rest(const struct call_text *call)
{
    return text_after(buffer_text(&call->text), call->name_size);
}

/* lines.c: the next line of strace's own, put together again where other text broke into it. What
 * is not an event has `is_event` false. Both last until the next read. */
struct whole_line {
    struct text text;
    bool is_event;
    struct strace_line line;
    struct buffer joined, echo; /* `echo` is what a write itself put into the log */
};

bool strace_read_line(struct strace *strace, struct whole_line *whole);

/* tasks.c */
struct task *task_new(struct strace *strace, int64_t id);
struct task *task_find(const struct strace *strace, int64_t id);
struct task *task_of_line(struct strace *strace, const struct strace_line *line);
uint32_t task_thread(struct strace *strace, struct task *task);
void task_identify(struct strace *strace, struct task *task, int64_t id);
void task_name(struct strace *strace, struct task *task, struct text name);
bool is_clone(struct text call);
void task_cloned(struct strace *strace, struct task *parent, struct text arguments, int64_t id);
void task_end(struct task *task);

/* events.c */
void strace_read_event(struct strace *strace, const struct whole_line *whole);
/* Whether a line is part of the dump or the stack of the call before it. */
bool strace_read_addition(struct strace *strace, struct text text);
/* Ends the task's unfinished call, if it has one, with no result. */
void strace_abandon_call(struct strace *strace, struct task *task);

/* calls.c: hands `ended` to the trace, if there is one. */
void strace_flush_call(struct strace *strace);

/* summary.c: the table of -c, whose columns -U chooses. Each is an index of a row's words, or -1.
 */
struct summary_columns {
    int name, calls, seconds, errors, count;
};

/* Whether the line is the table's heading. */
bool strace_is_summary(struct text line, struct summary_columns *columns);
void strace_read_summary_row(struct trace *trace, const struct summary_columns *columns,
                             struct text row);

/* output.c: what `ended`, which gave `result`, wrote to the console. */
const struct writer *strace_writer(struct text call);
void strace_output(struct strace *strace, const struct writer *writer, int64_t time,
                   int64_t result);

/* system.c: the system event of `ended`, of a signal, and of a line that says how a task ended. */
const struct request *strace_request(struct text call);
void strace_system_call(struct strace *strace, const struct call_kind *kind, int64_t time);
void strace_system_signal(struct strace *strace, struct task *task, struct text name,
                          struct text information);
void strace_system_end(struct strace *strace, struct task *task, struct text how);
/* Adds the words of an argv, masked. */
void strace_add_command(struct strace *strace, struct buffer *command, struct text argv);
void strace_inherit_process(struct strace *strace, struct task *child, struct task *parent);
void strace_forget_process(struct task *process);
