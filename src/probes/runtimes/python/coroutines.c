/* A coroutine of the program's as one call. Its resumptions are calls on the thread that ran them,
 * and the whole is a span, inside that of the coroutine which awaits it. Each wait is a span inside
 * the innermost, and holds one for each asynchronous generator, and each of a library's coroutines,
 * that it goes through. */
#include "probes/runtimes/python/python.h"

#include <errno.h>
#include <stdio.h>

enum {
    CHAIN_MOST = 6,
    TASK_NAME_SIZE = 64,
};

/* Of a library's coroutines that are suspended, innermost first. */
struct chain {
    probe_function functions[CHAIN_MOST];
    int count;
};

/* One serves every coroutine whose frame comes to have the same address. */
struct span {
    uintptr_t unannounced_call;
    uint64_t key; /* 0 unless its start was recorded, and its end is to come */
    const struct code *code;
    uint32_t process;
    bool is_awaiting;
    struct chain chain;
};

static struct probe_table spans; /* by frame */
/* What has been suspended since a step last began: a wait unwinds from the innermost coroutine. */
static PROBE_LOCAL struct chain suspended;
static PROBE_LOCAL uint64_t suspended_key;

static probe_function define_variant(const struct code *code, struct function_facts facts,
                                     const char *suffix)
{
    char name[2 * NAME_SIZE];
    snprintf(name, sizeof name, "%s (%s)", facts.name, suffix);
    facts.name = name;
    return probe_define_like(code->function, &facts);
}

static const char *kept(const char *first, const char *second)
{
    size_t size = strlen(first) + strlen(second) + 2;
    char *text = probe_keep(size);
    if (text)
        snprintf(text, size, "%s%s%s", first, *second ? "." : "", second);
    return text;
}

void coroutine_define(struct code *code, const struct function_facts *facts)
{
    if (code->flags & (facts->own ? CO_ASYNC_GENERATOR : CO_COROUTINE | CO_ASYNC_GENERATOR) &&
        facts->module && facts->file) {
        code->name = facts->own ? kept(facts->name, "") : kept(facts->module, facts->name);
        code->file = kept(facts->file, "");
    }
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

/* The step that awaits the innermost one, with only coroutines and generators between them; or
 * NULL. */
static const struct probe_frame *awaiter_of(const struct probe_thread *thread)
{
    for (const struct probe_frame *frame = thread->stack.top - 1; frame > thread->stack.frames;
         frame--) {
        const struct code *code = code_of((py_object *)frame->code);
        if (frame->state & FRAME_IN_SPAN)
            return ((struct span *)frame->site)->process == probe.number ? frame : NULL;
        if (!code || !(code->flags & CO_RESUMABLE))
            break;
    }
    return NULL;
}

/* All that this calls is in C. Gives a new reference, or NULL. */
static py_object *current_task(void)
{
    py_object *function =
        module_item("_asyncio", py.minor_version < 12 ? "_get_running_loop" : "current_task");
    py_object *found =
        function && method_of(function) ? py.PyObject_CallFunction(function, NULL) : NULL;
    py.PyErr_Clear();
    py.Py_DecRef(function);
    if (py.minor_version >= 12 || !found)
        return found;
    py_object *tasks = module_item("_asyncio", "_current_tasks"), *task = NULL;
    struct dict_cursor cursor = {0};
    while (!task && next_item(tasks, &cursor))
        task = cursor.key == found ? new_reference(cursor.value) : NULL;
    next_stop(&cursor);
    py.Py_DecRef(tasks);
    py.Py_DecRef(found);
    return task;
}

/* Gives the size, which is 0 unless the program has named the task. */
static size_t name_task(char name[TASK_NAME_SIZE])
{
    struct python_shelter shelter = python_shelter();
    py_object *task = current_task();
    py_object *str = task && !strcmp(type_body(type_of(task))->name, "_asyncio.Task")
                         ? py.PyObject_CallMethod(task, "get_name", NULL)
                         : NULL;
    const char *text = text_of_str(str);
    bool is_named = text && strncmp(text, "Task-", 5) && !probe_masks_string(text, strlen(text));
    size_t size = is_named ? strnlen(text, TASK_NAME_SIZE) : 0;
    memcpy(name, is_named ? text : "", size);
    py.Py_DecRef(str);
    py.Py_DecRef(task);
    python_unshelter(shelter);
    return size;
}

/* The span starts at the very time of its first step, which is how a query tells whose it is. */
static void open_span(struct probe_thread *thread, struct span *span, const struct code *code)
{
    static _Atomic uint64_t last;
    *span = (struct span){.code = code, .process = probe.number};
    if (!probe_wants_arguments_slowly(thread, code->function))
        return;
    const struct probe_frame *awaiter = awaiter_of(thread);
    struct {
        uint32_t caller, line;
        char task[TASK_NAME_SIZE];
    } outline = {awaiter ? awaiter->function >> FUNCTION_SHIFT : 0, awaiter ? awaiter[1].from : 0,
                 ""};
    size_t size = sizeof outline - TASK_NAME_SIZE + (awaiter ? 0 : name_task(outline.task));
    span->key =
        awaiter ? ((struct span *)awaiter->site)->key : (uint64_t)probe.number << 44 | ++last << 1;
    if (code->function & FUNCTION_ARGUMENTS && probe_keeps_details(thread))
        python_arguments(thread, code);
    thread->secret_argument = thread->withholds_result = thread->awaits_enter = false;
    struct raw_async async = {span->key, code->function >> FUNCTION_SHIFT};
    probe_record(thread, RAW_OUTLINE, &outline, size);
    probe_record(thread, RAW_ASYNC_ENTER, &async, sizeof async);
}

void coroutine_enter(struct probe_thread *thread, const struct code *code, py_object *object,
                     probe_function function, bool starts)
{
    probe_charge(thread);
    struct span *span = span_of_running_frame();
    bool resumes = !starts && span && span->code == code && span->process == probe.number;
    if (resumes && span->key && span->is_awaiting) {
        for (int i = 0; i < span->chain.count; i++)
            probe_async_leave(thread, span->key, span->chain.functions[i]);
        probe_async_leave(thread, span->key, code->awaiting);
    }
    suspended.count = 0;
    suspended_key = 0;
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

/* Each await of a library's is a function, whose line is that of the await. */
void coroutine_pass(struct probe_thread *thread)
{
    static struct probe_table awaits;
    py_object *object = (py_object *)thread->stack.top->code;
    const struct code *code = code_of(object);
    if (!code || !code->name || !code->file || suspended_key || suspended.count == CHAIN_MOST ||
        !awaiter_of(thread))
        return;
    uint32_t line = python_position_of(object, false);
    uintptr_t key = (uintptr_t)code + ((uintptr_t)line << 48);
    probe_function function = probe_table_get(&awaits, key);
    if (!function) {
        char name[2 * NAME_SIZE];
        snprintf(name, sizeof name, "%s (suspended)", code->name);
        function = probe_define_like(
            FUNCTION_KNOWN,
            &(struct function_facts){.name = name, .file = code->file, .line = line});
        probe_table_put(&awaits, key, function);
    }
    suspended.functions[suspended.count++] = function;
}

void coroutine_leave(struct probe_thread *thread, py_object *result)
{
    struct span *span = innermost_span(thread);
    if (span && !result) {
        if ((span->is_awaiting = timeline_is_on(thread) && suspended_key != span->key)) {
            probe_stand(thread, python_position(thread, false));
            probe_async_enter(thread, span->key, span->code->awaiting);
            span->chain = suspended;
            for (int i = suspended.count; i--;)
                probe_async_enter(thread, span->key, suspended.functions[i]);
        }
        suspended_key = span->key;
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
