/* Naming a run from a call's arguments. Each resumption of a generator is a stretch of its run. */
#include "probes/core/runs.h"

#include "probes/runtimes/python/python.h"

#include <stdio.h>

enum {
    MOST_PARAMETERS = 32
};

static struct probe_table keys; /* of the generators that are roots, by frame */
/* A coroutine's run is open until it returns. Middleware may hand a request to another task, which
 * joins the run because its first argument is the same object. */
static struct probe_table open_runs; /* by that argument */
static struct probe_table subjects;  /* that argument, by the frame that opened the run */
static struct probe_table numbers;   /* what `open_runs` has, by any frame that is a root of it */

static bool is_receiver(const char *name)
{
    return name && (!strcmp(name, "self") || !strcmp(name, "cls"));
}

char *python_parameter_list(py_object *names, int count, char *list, size_t room)
{
    size_t size = 0;
    *list = '\0';
    for (int i = 0; i < count && size < room; i++) {
        const char *name = text_of_str(py.PyTuple_GetItem(names, i));
        if (name && (i || !is_receiver(name)))
            size += (size_t)snprintf(list + size, room - size, size ? ", %s" : "%s", name);
    }
    return list;
}

struct call {
    const struct code *code;
    int first; /* 1 if there is a receiver */
    const char *names[MOST_PARAMETERS];
};

/* What a message to an ASGI server says of its request: the status, or that it is answered. */
static void format_asgi_outcome(struct value_text *text, py_object *message)
{
    py_object *type = stored_field(message, "type"), *status = stored_field(message, "status");
    py_object *more = stored_field(message, "more_body");
    const char *name = text_of_str(type);
    if (status)
        format_object(text, status, 1);
    else if (name && !strcmp(name, "http.response.body") && more != py._Py_TrueStruct)
        format_text(text, "answered");
    py.Py_DecRef(type);
    py.Py_DecRef(status);
    py.Py_DecRef(more);
}

/* Fields that no object stores. */
static bool format_special(struct value_text *text, py_object *holder, const char *field)
{
    bool wants_run = !strcmp(field, "__run__");
    uint64_t run = wants_run ? probe_table_get(&open_runs, (uintptr_t)holder) : 0;
    if (wants_run && !run)
        run = pools_run_of(holder);
    if (run)
        format_unsigned(text, run);
    else if (!strcmp(field, "__class__"))
        format_text(text, short_type_name(type_of(holder)));
    else if (!strcmp(field, "__asgi__"))
        format_asgi_outcome(text, holder);
    return text->size;
}

/* WSGI gives each byte of a path as a character. */
static py_object *encode_wsgi(py_object *str, char **bytes, ssize_t *size)
{
    py_object *encoded = py.PyUnicode_AsEncodedString(str, "latin-1", NULL);
    if (encoded)
        py.PyBytes_AsStringAndSize(encoded, bytes, size);
    py.PyErr_Clear();
    return encoded;
}

static bool look(void *context, int argument, char *const *fields, int field_count,
                 struct value_text *text)
{
    const struct call *call = context;
    argument += call->first;
    py_object *value = argument < 0 ? NULL : variable_value(&call->code->parameters[argument]);
    for (int i = 0; value && i < field_count; i++) {
        py_object *holder = value;
        if (i == field_count - 1 && format_special(text, holder, fields[i])) {
            py.Py_DecRef(holder);
            return true;
        }
        value = stored_field(holder, fields[i]);
        py.Py_DecRef(holder);
    }
    char *bytes = NULL;
    ssize_t size = 0;
    bool is_str = has_flag(value, TYPE_IS_STR);
    py_object *encoded = is_str && field_count && !strcmp(fields[field_count - 1], "PATH_INFO")
                             ? encode_wsgi(value, &bytes, &size)
                             : NULL;
    if (is_str && !encoded)
        encoded = encode_start(value, VALUE_TEXT_MOST, &bytes, &size);
    bool is_there = value && value != py._Py_NoneStruct;
    if (encoded)
        format_bytes(text, bytes, (size_t)size);
    else if (is_there)
        format_object(text, value, 1);
    py.Py_DecRef(encoded);
    py.Py_DecRef(value);
    py.PyErr_Clear();
    return is_there;
}

static struct run_arguments arguments_of(const struct code *code, struct call *call)
{
    int count = code->parameter_count < MOST_PARAMETERS ? code->parameter_count : MOST_PARAMETERS;
    for (int i = 0; i < count; i++)
        call->names[i] = code->parameters[i].name;
    call->code = code;
    call->first = count && is_receiver(call->names[0]);
    return (struct run_arguments){.context = call,
                                  .count = count - call->first,
                                  .names = call->names + call->first,
                                  .look = look};
}

uint64_t python_open_run(const struct probe_thread *thread)
{
    for (const struct probe_frame *frame = thread->stack.top; frame > thread->stack.frames; frame--)
        if (frame->function & FUNCTION_RUNS && frame->room)
            return probe_table_get(&numbers, frame->room);
    return 0;
}

static void open_run(struct probe_thread *thread, const struct code *code, uintptr_t frame,
                     uint64_t fresh)
{
    int first = code->parameter_count && is_receiver(code->parameters->name);
    py_object *subject = thread->next_run.is_request && first < code->parameter_count
                             ? variable_value(&code->parameters[first])
                             : NULL;
    uint64_t joined = subject ? probe_table_get(&open_runs, (uintptr_t)subject) : 0;
    thread->next_run.key = probe_run_key(joined ? joined : fresh);
    probe_table_put(&numbers, frame, joined ? joined : fresh);
    pools_follow(true);
    probe_table_put(&subjects, frame, joined ? 0 : subject ? (uintptr_t)subject : frame);
    if (subject && !joined)
        probe_table_put(&open_runs, (uintptr_t)subject, fresh);
    py.Py_DecRef(subject);
}

/* 0 unless the innermost call is a coroutine that opened a run. */
static uintptr_t opening_frame(const struct probe_thread *thread)
{
    const struct code *code = code_of((py_object *)thread->stack.top->code);
    uintptr_t frame = code && code->flags & CO_COROUTINE ? thread->stack.top->room : 0;
    return frame && probe_table_get(&subjects, frame) ? frame : 0;
}

static void close_run(struct probe_thread *thread, const char *outcome)
{
    uintptr_t frame = opening_frame(thread);
    if (!frame)
        return;
    probe_outcome(thread, 0, outcome);
    probe_table_put(&open_runs, probe_table_get(&subjects, frame), 0);
    probe_table_put(&subjects, frame, 0);
}

void python_root_entered(struct probe_thread *thread, const struct code *code, bool starts)
{
    thread->stack.top->room = code->flags & CO_COROUTINE ? (uintptr_t)py.PyEval_GetFrame() : 0;
    if (starts && opening_frame(thread))
        probe_outcome(thread, 0, "unfinished");
    /* A frame is out of reach by the time that it has returned. */
    if (starts && code->function & FUNCTION_RUNS) {
        struct python_shelter shelter = python_shelter();
        struct run_arguments arguments = arguments_of(code, &(struct call){0});
        probe_end_run(thread, &arguments);
        python_unshelter(shelter);
    }
}

void python_root_ends(struct probe_thread *thread)
{
    close_run(thread, "ok");
}

void python_root_raises(struct probe_thread *thread, bool is_closing)
{
    if (!is_closing)
        wsgi_raises(thread);
    close_run(thread, "failed");
}

probe_function python_root(struct probe_thread *thread, const struct code *code, bool starts)
{
    struct python_shelter shelter = python_shelter();
    uintptr_t frame = code->flags & CO_RESUMABLE ? (uintptr_t)py.PyEval_GetFrame() : 0;
    probe_function function = code->function & ~(probe_function)FUNCTION_RUNS;
    uint64_t *key = &thread->next_run.key;
    if (starts) {
        struct run_arguments arguments = arguments_of(code, &(struct call){0});
        function = probe_name_run(thread, code->function, &arguments);
        if (function & FUNCTION_RUNS && thread->next_run.is_request && !*key &&
            wsgi_begins(code, code->parameter_count && is_receiver(code->parameters->name)) &&
            !frame)
            wsgi_expect_body(thread, *key = probe_run_number());
        if (frame && probe_table_get(&subjects, frame))
            probe_table_put(&subjects, frame, 0);
        if (frame && probe_table_get(&numbers, frame))
            probe_table_put(&numbers, frame, 0);
        if (frame && function & FUNCTION_RUNS && !*key) {
            *key = probe_run_number();
            if (code->flags & CO_COROUTINE)
                open_run(thread, code, frame, *key);
        }
        if (frame && (*key || probe_table_get(&keys, frame)))
            probe_table_put(&keys, frame, *key);
    } else if (frame && (*key = probe_table_get(&keys, frame))) {
        function = code->function | FUNCTION_TRACED;
    }
    python_unshelter(shelter);
    return function;
}
