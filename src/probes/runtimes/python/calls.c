/* What happens at a call, whichever way the interpreter reported it. */
#include "probes/runtimes/python/python.h"

#include <pthread.h>

PROBE_LOCAL unsigned python_raising;
PROBE_LOCAL uint32_t python_raised_at;
PROBE_LOCAL bool python_has_parked, python_may_be_closed;
uint64_t python_hidden_cost;
static PROBE_LOCAL py_object *passed_up; /* by a call that was recorded; never followed */

static void describe(struct value_text *text, py_object *exception)
{
    struct python_shelter shelter = python_shelter();
    format_exception(text, exception, 0);
    python_unshelter(shelter);
}

static void leave_by(struct probe_thread *thread, py_object *exception)
{
    /* That is how a generator is closed, and no fault. */
    bool is_closing = exception ? !strcmp(type_body(type_of(exception))->name, "GeneratorExit")
                                : python_may_be_closed;
    python_may_be_closed = false;
    if (thread->stack.top->function & FUNCTION_RUNS)
        python_root_raises(thread, is_closing);
    bool is_told = !is_closing && probe_is_kept(thread);
    struct value_text text;
    value_text_start(&text);
    if (is_told) {
        probe_charge(thread);
        if (exception)
            describe(&text, exception);
    }
    if (thread->stack.top->state & FRAME_IN_SPAN)
        coroutine_raise(thread, is_told ? &text : NULL);
    if (is_told) {
        probe_stand(thread, python_raised_at);
        probe_threw(thread, text.text, text.size);
        passed_up = exception;
    }
    python_raised_at = 0;
    probe_leave(thread);
}

void python_unwind(struct probe_thread *thread, py_object *exception)
{
    unsigned count = python_raising ? python_raising : 1;
    for (python_raising = 0; count-- && probe_depth(thread);)
        leave_by(thread, exception);
}

void python_abandon_all(void)
{
    struct probe_thread *thread = python_begin();
    if (!thread)
        return;
    while (probe_depth(thread))
        probe_abandon(thread);
    probe_end(thread);
}

void python_throw(py_object *code, py_object *exception)
{
    struct probe_thread *thread = python_begin();
    if (!thread)
        return;
    const struct probe_frame *top = thread->stack.top;
    if (top->key == (uintptr_t)code && top->state & FRAME_SHOWN) {
        /* These are how loops and generators end. */
        const char *type = type_body(type_of(exception))->name;
        if (exception != passed_up && top->function & FUNCTION_TRACED &&
            !glob_matches("Stop*Iteration", type) && strcmp(type, "GeneratorExit")) {
            struct value_text text;
            value_text_start(&text);
            describe(&text, exception);
            probe_throw(thread, &text);
        }
        passed_up = NULL;
    }
    probe_end(thread);
}

void python_name_thread(struct probe_thread *thread)
{
    static PROBE_LOCAL int tries;
    probe_charge(thread);
    struct python_shelter shelter = python_shelter();
    py_object *active = module_item("threading", "_active");
    py_object *id = py.PyLong_FromUnsignedLong((unsigned long)pthread_self());
    py_object *object = held_value(active, id);
    py_object *str = object ? stored_field(object, "_name") : NULL;
    const char *name = text_of_str(str);
    /* A thread makes a few calls before the threading module lists it. */
    thread->is_named = name || thread->tid == probe.pid || ++tries > 50;
    if (name && strcmp(name, "MainThread"))
        probe_name_thread(thread, name);
    py.Py_DecRef(str);
    py.Py_DecRef(object);
    py.Py_DecRef(id);
    py.Py_DecRef(active);
    python_unshelter(shelter);
}

bool python_argument(struct probe_thread *thread, const char *name, py_object *value)
{
    return name && value && script_argument(&python_language, thread, name, (script_value)value);
}

void python_arguments(struct probe_thread *thread, const struct code *code)
{
    if (!code->parameter_count)
        return;
    struct python_shelter shelter = python_shelter();
    bool has_environment = false;
    for (int i = 0; i < code->parameter_count; i++) {
        py_object *value = variable_value(&code->parameters[i]);
        has_environment |= python_argument(thread, code->parameters[i].name, value);
        py.Py_DecRef(value);
        py.PyErr_Clear();
    }
    thread->withholds_result = has_environment;
    python_unshelter(shelter);
}

void python_result(struct probe_thread *thread, py_object *value)
{
    struct python_shelter shelter = python_shelter();
    script_result(&python_language, thread, (script_value)value);
    python_unshelter(shelter);
}

py_object *python_yielded(const struct code *code, py_object *value)
{
    if (!code || !(code->flags & (CO_COROUTINE | CO_ASYNC_GENERATOR)))
        return value;
    bool is_item = is_of_c_type(value, "async_generator_wrapped_value");
    return is_item ? *(py_object **)body_of(value) : NULL;
}

/* The rehearsal has two copies of one loop, of which one is traced. */

static py_object *traced_loop, *plain_loop;
static void (*toggle_tracing)(bool on);

static void run_plain(int calls)
{
    py.Py_DecRef(py.PyObject_CallFunction(plain_loop, "i", calls));
}

static void run_traced(int calls)
{
    if (toggle_tracing)
        toggle_tracing(true);
    py.Py_DecRef(py.PyObject_CallFunction(traced_loop, "i", calls));
    if (toggle_tracing)
        toggle_tracing(false);
}

static py_object *compile_loop(void)
{
    enum {
        FILE_INPUT = 257
    };
    py_object *globals = py.PyDict_New();
    py.PyDict_SetItemString(globals, "__builtins__", py.PyEval_GetBuiltins());
    py.Py_DecRef(py.PyRun_StringFlags("def empty(x): pass\n"
                                      "def loop(calls):\n"
                                      "    for i in range(calls):\n"
                                      "        empty(i)\n",
                                      FILE_INPUT, globals, globals, NULL));
    return globals;
}

static void disguise(py_object *function, struct code *as, void (*prepare)(py_object *code))
{
    py_object *code = py.PyFunction_GetCode(function);
    probe_table_put(&codes, (uintptr_t)code, (uintptr_t)as);
    if (prepare)
        prepare(code);
}

/* The interpreter makes and frees a frame object for the sake of the arguments. */
static void calibrate_values(struct code *empty)
{
    empty->function = FUNCTION_REHEARSED | FUNCTION_ARGUMENTS | FUNCTION_RESULT;
    empty->parameters[0] = (struct variable){.name = "x"};
    empty->parameter_count = 1;
    probe_calibrate_charges(run_traced, run_plain, 2);
}

void python_calibrate(void (*prepare)(py_object *code), void (*toggle)(bool on))
{
    static bool can_run[] = {true, true, true, true};
    static const struct file_lines lines = {1, sizeof can_run, can_run};
    static struct code loop = {.function = FUNCTION_REHEARSED};
    struct code *empty = probe_keep(sizeof *empty + sizeof *empty->parameters);
    py_object *traced = compile_loop(), *plain = compile_loop();
    toggle_tracing = toggle;
    if (empty && (traced_loop = item(traced, "loop")) && (plain_loop = item(plain, "loop"))) {
        disguise(traced_loop, &loop, prepare);
        disguise(item(traced, "empty"), empty, prepare);
        empty->function = FUNCTION_REHEARSED;
        probe_calibrate(run_traced, run_plain);
        empty->function = FUNCTION_KNOWN | FUNCTION_LIBRARY;
        python_hidden_cost = probe_measure(run_traced, run_plain) / 256;
        if (filter_has_kind(probe.control, RULE_ARGUMENTS | RULE_RESULT))
            calibrate_values(empty);
        if (probe.options & RAW_OPTION_LINES) {
            empty->function = FUNCTION_REHEARSED;
            loop.lines = empty->lines = &lines;
            disguise(traced_loop, &loop, prepare);
            disguise(item(traced, "empty"), empty, prepare);
            probe_calibrate_hits(run_traced, run_plain, 3);
        }
    }
    py.PyDict_Clear(traced);
    py.PyDict_Clear(plain);
    py.Py_DecRef(traced);
    py.Py_DecRef(plain);
}
