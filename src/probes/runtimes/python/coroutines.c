/* A coroutine of the program's as one call. Its resumptions are calls on the thread that ran them,
 * and the whole is a span, with one inside it for each wait. */
#include "probes/runtimes/python/python.h"

#include <errno.h>
#include <stdio.h>

/* One serves every coroutine whose frame comes to have the same address. */
struct span {
    uintptr_t unannounced_call;
    uint64_t key; /* 0 unless its start was recorded, and its end is to come */
    const struct code *code;
    uint32_t process;
    bool is_awaiting;
};

static struct probe_table spans; /* by frame */

static probe_function define_variant(const struct code *code, struct function_facts facts,
                                     const char *suffix)
{
    char name[2 * NAME_SIZE];
    snprintf(name, sizeof name, "%s (%s)", facts.name, suffix);
    facts.name = name;
    return probe_define_like(code->function, &facts);
}

void coroutine_define(struct code *code, const struct function_facts *facts)
{
    if (!(code->flags & CO_COROUTINE) || !facts->own || !(code->function & FUNCTION_TRACED) ||
        probe.options & RAW_OPTION_NO_TIMELINE)
        return;
    code->running = define_variant(code, *facts, "running");
    code->awaiting = define_variant(code, *facts, "awaiting");
}

static struct span *span_of_running_frame(void)
{
    int saved = errno;
    uintptr_t frame = (uintptr_t)py.PyEval_GetFrame();
    struct span *span = frame ? (struct span *)probe_table_get(&spans, frame) : NULL;
    if (frame && !span && (span = probe_keep(sizeof *span)))
        probe_table_put(&spans, frame, (uintptr_t)span);
    errno = saved;
    return span;
}

/* The span starts at the very time of its first step, which is how a query tells whose it is. */
static void open_span(struct probe_thread *thread, struct span *span, const struct code *code)
{
    static _Atomic uint64_t last;
    *span = (struct span){.code = code, .process = probe.number};
    if (!probe_wants_arguments_slowly(thread, code->function))
        return;
    span->key = (uint64_t)probe.number << 44 | ++last << 1;
    if (code->function & FUNCTION_ARGUMENTS)
        python_arguments(thread, code);
    thread->secret_argument = thread->withholds_result = thread->awaits_enter = false;
    struct raw_async async = {span->key, code->function >> FUNCTION_SHIFT};
    probe_record(thread, RAW_OUTLINE, NULL, 0);
    probe_record(thread, RAW_ASYNC_ENTER, &async, sizeof async);
}

void coroutine_enter(struct probe_thread *thread, const struct code *code, py_object *object,
                     probe_function function, bool starts)
{
    probe_charge(thread);
    struct span *span = span_of_running_frame();
    bool resumes = !starts && span && span->code == code && span->process == probe.number;
    if (resumes && span->key && span->is_awaiting)
        probe_async_leave(thread, span->key, code->awaiting);
    if ((starts || code->resumes_with_arguments) && probe_wants_arguments(thread, function))
        python_arguments(thread, code);
    if (function & FUNCTION_RUNS)
        thread->next_run.named_after = code->function;
    python_enter(thread,
                 (code->running & ~(probe_function)FUNCTION_FLAGS) | (function & FUNCTION_FLAGS),
                 object, true);
    if (starts && span)
        open_span(thread, span, code);
    struct probe_frame *frame = thread->stack.top;
    if (span && (starts || resumes) && span->key && frame->state) {
        frame->state |= FRAME_IN_SPAN;
        frame->site = (uintptr_t)span;
    }
}

/* NULL if the span is the parent process's. */
static struct span *innermost_span(struct probe_thread *thread)
{
    struct span *span = (struct span *)thread->stack.top->site;
    probe_charge(thread);
    return span->process == probe.number ? span : NULL;
}

void coroutine_leave(struct probe_thread *thread, py_object *result)
{
    struct span *span = innermost_span(thread);
    if (span && !result) {
        if ((span->is_awaiting = timeline_is_on(thread))) {
            probe_stand(thread, python_position(thread, false));
            probe_async_enter(thread, span->key, span->code->awaiting);
        }
    } else if (span) {
        if (timeline_is_on(thread) && probe_wants_result(thread))
            python_result(thread, result);
        probe_async_leave(thread, span->key, span->code->function);
        span->key = 0;
    }
}

void coroutine_raise(struct probe_thread *thread, const struct value_text *exception)
{
    struct span *span = innermost_span(thread);
    if (!span)
        return;
    if (exception && timeline_is_on(thread))
        probe_record(thread, RAW_THREW, exception->text, exception->size);
    probe_async_leave(thread, span->key, span->code->function);
    span->key = 0;
}
