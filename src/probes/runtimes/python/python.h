/* CPython. A frame's key is its code object, or for a built-in its struct py_method. */
#pragma once

#include "probes/core/lines.h"
#include "probes/core/standby.h"
#include "probes/runtimes/python/api.h"
#include "probes/runtimes/shared/spellings.h"

enum {
    NAME_SIZE = 512
};

enum import_role {
    IMPORT_NONE,
    IMPORT_STEP, /* of importlib's, on the way to a load */
    IMPORT_LOAD,
};

enum environ_role {
    ENVIRON_NONE,
    ENVIRON_STEP, /* such as os.getenv, on the way to a read */
    ENVIRON_READ,
};

/* start.c */

/* False from the end of the main interpreter until the program of another begins. */
bool python_is_traced(void);
/* Follows an interpreter that is starting after an earlier one was finalized. */
void python_start_again(void);

/* standby.c */

bool python_is_asleep(void);
/* After an event in a pause: takes the hooks away, if that can be done. */
void python_rest(void);
void standby_audit(const char *event, py_object *arguments);
/* For a stale stack. `is_entering` says that the innermost frame is yet to be entered. */
void python_catch_up(struct probe_thread *thread, bool is_entering);
/* Before output: makes the stack right even with no hooks. If true, standby_disown must follow. */
bool python_see(void);

/* shelter.c */

/* Between these the collector, and so the program's finalizers, cannot run. The second clears any
 * exception and puts errno back. */
struct python_shelter {
    int saved_errno;
    bool was_collecting;
};

void shelter_start(void);
struct python_shelter python_shelter(void);
void python_unshelter(struct python_shelter shelter);

/* variables.c */

struct variable {
    const char *name;
    int slot; /* these two say where a frame has it, before 3.13 */
    bool is_cell;
};

/* The parameter with this index in `names`, which is co_varnames and holds the name's text. */
struct variable variable_find(py_object *code, py_object *names, int index);
/* Of the running function, as a new reference; or NULL. */
py_object *variable_value(const struct variable *variable);

/* In words from the start of a frame: the object before 3.11, and then the interpreter's own. */
int frame_slots_offset(void);

/* ownership.c */

void ownership_start(void);
/* `name` is what follows -m. */
void ownership_run_module(const char *name);
/* Before the main module's code runs. */
void ownership_read_script(py_object *code, const char *file);
bool module_is_main(const char *module);
bool module_runs_tests(const char *module);
/* What to call a module's file, which may be written in `room`. */
const char *ownership_file(const char *module, const char *file, char room[NAME_SIZE]);
bool code_is_own(const char *module, const char *file);
/* Whether a loaded module is the program's, or is included by name. */
bool module_is_own(const char *name);

/* functions.c */

/* What is known of a code object. It outlives the object, and is shared by equal ones. */
struct code {
    probe_function function;
    probe_function running, awaiting; /* 0 unless it is a coroutine with a span */
    int flags;
    enum import_role import_role;
    enum environ_role environ_role;
    bool resumes_with_arguments;
    uint64_t hash;
    struct code *next;
    const char *name, *file;        /* of a library's coroutine; else NULL */
    const struct file_lines *lines; /* NULL unless they are recorded */
    bool wants_variables;
    const struct layout *layout; /* NULL unless they are recorded */
    int declared_count;          /* of parameters, whether or not they are kept here */
    int parameter_count;
    struct variable parameters[];
};

extern __attribute__((visibility("hidden"))) struct probe_table codes;

bool functions_prepare(void);
/* For the code that is running. */
struct code *code_define(struct probe_thread *thread, py_object *object);
/* For code that began unheard, and may not be the innermost. */
struct code *code_define_open(struct probe_thread *thread, py_object *object,
                              py_object *open_globals);
/* The program's own functions go by their bare names, and a library's have their module too. */
probe_function python_define(struct function_facts facts);

/* NULL if it has not been seen. */
static inline struct code *code_of(py_object *object)
{
    return (struct code *)probe_table_get(&codes, (uintptr_t)object);
}

/* builtins.c */

extern __attribute__((visibility("hidden"))) struct probe_table builtins;

probe_function builtin_define(struct probe_thread *thread, py_object *callable);
/* 0 unless a rule names it and asks for its values. It has a class, or else a module. */
probe_function builtin_define_wrapped(const struct py_method *method, py_object *class,
                                      const char *its_module);

/* imports.c */

void imports_start(void);
enum import_role import_role_of(const struct function_facts *facts);
/* The function to enter, for IMPORT_LOAD. */
probe_function python_import(struct probe_thread *thread, const struct code *code);

/* environ.c */

enum environ_role environ_role_of(const struct function_facts *facts);
/* Before code of ENVIRON_READ is entered. */
void python_read_environ(struct probe_thread *thread, const struct code *code);

/* greenlets.c */

/* Does nothing unless the module is greenlet's. */
void greenlets_follow(py_object *module_dict);
/* Starts a stack for a new one. */
void greenlet_begin(struct probe_thread *thread);

/* lines.c */

/* Announces the file, if the code is all of it. NULL if its lines are not recorded. */
const struct file_lines *python_lines(py_object *code, const struct function_facts *facts);
void python_hit(py_object *object, long line);

/* changes.c */

enum frame_event {
    FRAME_STARTS,
    FRAME_RESUMES,
    FRAME_AT_LINE,
    FRAME_CALLS, /* these two are of code that has a layout, and are the caller's events */
    FRAME_HAS_CALLED,
    FRAME_RAISES,
    FRAME_UNWINDS,
};

/* Adds what tells one layout from another. */
uint64_t changes_hash(uint64_t hash, py_object *object);
/* Once its lines are known. */
void changes_define(struct code *code, py_object *object, const struct function_facts *facts);
/* Of the innermost call, if it runs that code. */
void changes_at(struct probe_thread *thread, enum frame_event event, const py_object *object,
                long line);
/* The same, outside probe_begin. */
void changes_elsewhere(enum frame_event event, py_object *object, long line);
/* Before the innermost call returns or yields. Gives whether its variables are recorded. */
bool changes_leave(struct probe_thread *thread, py_object *result);

/* positions.c */

/* Goes up whenever code that has run is freed. */
extern __attribute__((visibility("hidden"))) _Atomic uint64_t python_code_age;

uint32_t python_position_of(py_object *code, bool has_callee);
/* The innermost of the interpreter's frames that runs the code; or NULL. */
const void *python_frame_of(py_object *code, bool has_callee);

/* That of the innermost call, if it is shown and is Python code; or NULL. */
static inline py_object *running_code(const struct probe_thread *thread)
{
    const struct probe_frame *top = thread->stack.top;
    return top->state && top->code == top->key && !top->place ? (py_object *)top->key : NULL;
}

/* Where that stands, or 0. With `has_callee`, the interpreter has begun a call of more code. */
static inline uint32_t python_position(const struct probe_thread *thread, bool has_callee)
{
    py_object *code = running_code(thread);
    return code ? python_position_of(code, has_callee) : 0;
}

/* allocations.c */

void python_allocations_start(void);
void python_count(struct probe_thread *thread);
/* For an argument of an event, which the interpreter may have had to make. */
void python_discount(const py_object *made_for_event);

/* runs.c */

/* Gives `list`, as function_facts.parameters has it. */
char *python_parameter_list(py_object *names, int count, char *list, size_t room);
/* The function to enter, for code with FUNCTION_RUNS. */
probe_function python_root(struct probe_thread *thread, const struct code *code, bool starts);

/* After that function is entered, if it is a root. */
void python_root_entered(struct probe_thread *thread, const struct code *code, bool starts);
/* Before the innermost call, a root, returns and does not merely await. */
void python_root_ends(struct probe_thread *thread);
void python_root_raises(struct probe_thread *thread, bool is_closing);
/* The number of the async run that the thread is working on, or 0. */
uint64_t python_open_run(const struct probe_thread *thread);

/* wsgi.c */

extern bool wsgi_has_served;
/* As a request's root is about to be entered. False if it is no WSGI application. */
bool wsgi_begins(const struct code *code, bool has_receiver);
void wsgi_expect_body(const struct probe_thread *thread, uint64_t key);
/* The function to enter for a generator: a root, if it makes the body of the last answer. */
probe_function wsgi_generator(struct probe_thread *thread, const struct code *code,
                              py_object *object, bool starts);
/* Before the innermost call, a root, is left by an exception. */
void wsgi_raises(struct probe_thread *thread);

/* pools.c */

/* From when that is first needed, makes work that a run hands to a pool of threads part of it. Call
 * it again as modules are loaded. */
void pools_follow(bool is_needed);
/* The number of the run that handed this over, or 0. */
uint64_t pools_run_of(const py_object *work);

/* coroutines.c */

void coroutine_define(struct code *code, const struct function_facts *facts);
/* Enters a step of code that has `running`. */
void coroutine_enter(struct probe_thread *thread, const struct code *code, py_object *object,
                     probe_function function, bool starts);
/* Before any other coroutine's frame is left, to await. */
void coroutine_pass(struct probe_thread *thread);
/* Before a frame with FRAME_IN_SPAN is left. With no result it awaits, and with no exception it
 * was closed. */
void coroutine_leave(struct probe_thread *thread, py_object *result);
void coroutine_raise(struct probe_thread *thread, const struct value_text *exception);

/* calls.c: what both ways of tracing do with an event. */

/* How many of the innermost calls have raised an exception that is not to be had until later. */
extern PROBE_LOCAL unsigned python_raising;
/* Where the innermost call stood as an exception left it, until that is recorded. */
extern PROBE_LOCAL uint32_t python_raised_at;
/* Set when the thread's stack is that of a greenlet that has just switched away. */
extern PROBE_LOCAL bool python_has_parked;
/* Set with python_raising, if the innermost call is a generator that may only have been closed. */
extern PROBE_LOCAL bool python_may_be_closed;
/* Ticks that a call costs even when it is not shown. */
extern __attribute__((visibility("hidden"))) uint64_t python_hidden_cost;

/* Leaves those calls, or else the innermost, by `exception` if that is known. */
void python_unwind(struct probe_thread *thread, py_object *exception);
/* For RAW_OPTION_THROWS: an exception has turned up in this code. */
void python_throw(py_object *code, py_object *exception);
/* Leaves all the thread's calls as unfinished, since their ends will not be heard of. */
void python_abandon_all(void);
void python_name_thread(struct probe_thread *thread);
/* Gives whether it is the environment, so that what the call gets from it is masked. */
bool python_argument(struct probe_thread *thread, const char *name, py_object *value);
void python_arguments(struct probe_thread *thread, const struct code *code);
void python_result(struct probe_thread *thread, py_object *value);
/* What code that is suspended gives the program: NULL if it awaits. */
py_object *python_yielded(const struct code *code, py_object *value);
/* Measures the cost of calls. `prepare` is given the code objects that are to be traced, and
 * `toggle` is called around each run of them. Either may be NULL. */
void python_calibrate(void (*prepare)(py_object *code), void (*toggle)(bool on));

static inline __attribute__((always_inline)) struct probe_thread *python_begin_at(bool is_entering)
{
    struct probe_thread *thread = probe_begin();
    if (UNLIKELY(probe.options & RAW_OPTION_ALLOCATIONS) && thread)
        python_count(thread);
    if (UNLIKELY(python_raising) && thread)
        python_unwind(thread, NULL);
    if (UNLIKELY(python_has_parked) && thread)
        greenlet_begin(thread);
    if (thread && UNLIKELY(standby_is_stale(thread)))
        python_catch_up(thread, is_entering);
    return thread;
}

static inline __attribute__((always_inline)) struct probe_thread *python_begin(void)
{
    return python_begin_at(false);
}

/* probe_end, for an event at which a pause is looked for. */
static inline void python_end(struct probe_thread *thread)
{
    bool is_paused = probe_state(thread);
    probe_end(thread);
    if (UNLIKELY(is_paused))
        python_rest();
}

static inline __attribute__((always_inline)) void
python_enter(struct probe_thread *thread, probe_function function, const void *key, bool is_code)
{
    if (UNLIKELY(!thread->is_named) && function & FUNCTION_TRACED)
        python_name_thread(thread);
    struct probe_frame *frame =
        probe_enter_from(thread, function, (uintptr_t)key, 0, python_position(thread, is_code));
    frame->code = is_code ? (uintptr_t)key : 0;
    frame->site = 0;
    if (!frame->state)
        probe_spent(thread, python_hidden_cost);
}

/* `starts` is false for a resumption. */
static inline __attribute__((always_inline)) void python_enter_code(struct probe_thread *thread,
                                                                    const struct code *code,
                                                                    py_object *object, bool starts)
{
    probe_function function = code->function;
    if (UNLIKELY(code->layout))
        changes_at(thread, FRAME_CALLS, NULL, 0);
    if (UNLIKELY(code->environ_role == ENVIRON_READ))
        python_read_environ(thread, code);
    if (UNLIKELY(code->import_role == IMPORT_LOAD))
        function = python_import(thread, code);
    else if (UNLIKELY(function & FUNCTION_RUNS))
        function = python_root(thread, code, starts);
    else if (UNLIKELY(wsgi_has_served) && code->flags & CO_GENERATOR)
        function = wsgi_generator(thread, code, object, starts);
    if (UNLIKELY(code->running)) {
        coroutine_enter(thread, code, object, function, starts);
    } else {
        if ((starts || code->resumes_with_arguments) && probe_wants_arguments(thread, function))
            python_arguments(thread, code);
        python_enter(thread, function, object, true);
    }
    if (UNLIKELY(function & FUNCTION_RUNS))
        python_root_entered(thread, code, starts);
    if (UNLIKELY(code->layout))
        changes_at(thread, starts ? FRAME_STARTS : FRAME_RESUMES, object, 0);
}

static inline void python_enter_builtin(struct probe_thread *thread, py_object *callable,
                                        const struct py_method *method)
{
    probe_function function = probe_table_get(&builtins, (uintptr_t)method);
    python_enter(thread, LIKELY(function) ? function : builtin_define(thread, callable), method,
                 false);
}

/* `value` may be NULL. */
static inline __attribute__((always_inline)) void python_leave(struct probe_thread *thread,
                                                               const void *key, py_object *value)
{
    if (!probe_unwind(thread, (uintptr_t)key))
        return;
    bool has_changes =
        UNLIKELY(probe.options & RAW_OPTION_VARIABLES) && changes_leave(thread, value);
    if (UNLIKELY(thread->stack.top->function & FUNCTION_RUNS) && value)
        python_root_ends(thread);
    if (UNLIKELY(thread->stack.top->state & FRAME_IN_SPAN))
        coroutine_leave(thread, value);
    else if (UNLIKELY(!value) && thread->stack.top->code)
        coroutine_pass(thread);
    else if (value && probe_wants_result(thread))
        python_result(thread, value);
    probe_leave(thread);
    if (has_changes)
        changes_at(thread, FRAME_HAS_CALLED, NULL, 0);
}

/* unannounced.c */

/* The interpreter reports the end of a call of C code if anyone heard of its start. The program's
 * profilers are spared the ends that they would hear of only because the probe listens. */
static inline uintptr_t *unannounced_call_of(struct probe_frame *frame)
{
    /* A span begins with such a word. */
    return frame->state & FRAME_IN_SPAN ? (uintptr_t *)frame->site : &frame->site;
}

/* Before the callable's frame, if it is to have one. */
static inline void note_call(struct probe_thread *thread, const void *key, bool is_announced)
{
    if (LIKELY(!thread->stack.top->place))
        *unannounced_call_of(thread->stack.top) = is_announced ? 0 : (uintptr_t)key;
}

bool call_is_unannounced(py_object *callable);
/* A new reference to a sys.monitoring callback that passes on only the announced calls. */
py_object *callback_guarded(py_object *callback);
/* Takes a reference to any callback, and gives one to what the program registered. */
py_object *callback_unguarded(py_object *callback);

/* hooks.c: each thread's profile and trace functions, which the probe shares with the program. */

enum hook {
    HOOK_PROFILE,
    HOOK_TRACE,
    HOOKS
};

enum trace_event {
    TRACE_CALL,
    TRACE_EXCEPTION,
    TRACE_LINE,
    TRACE_RETURN,
    TRACE_C_CALL,
    TRACE_C_EXCEPTION,
    TRACE_C_RETURN
};

/* What a hook of the probe's is given first if the program has heard the event too. */
#define HOOK_IS_SHARED ((py_object *)1)

/* From 3.12 both are NULL: the probe only stands before the program's profile function. */
void hooks_start(py_trace_function *profile, py_trace_function *trace);
/* 3.9 runs every instruction more slowly while it does. */
void hooks_expect_tracer(bool expects);
void hook_take(void *thread_state, enum hook hook);
void hook_release_in(void *thread_state, enum hook hook);
/* These are of the calling thread. */
void hook_release(enum hook hook);
bool hook_is_held(enum hook hook);
bool thread_has_profiler(void);

/* threads.c */

/* Calls `greet` on each new thread, with its state, before it runs any Python code. */
bool threads_follow(void (*greet)(void *thread_state));

/* tool.c: the probe's sys.monitoring id in the running interpreter. */

struct listener {
    struct py_method method; /* named for its event */
    int event;
};

enum {
    LISTENERS = 12
};

/* Takes an id, if the interpreter has none yet, and fills in each `event`. */
bool tool_start(struct listener listeners[LISTENERS]);
bool tool_is_started(void);
/* When the main interpreter has ended. */
void tools_forget(void);
/* Off, the probe keeps its id and hears nothing. */
void tool_switch(bool on);
void tool_watch_all(int events);
void tool_watch(py_object *code, int events);
void tool_forget(py_object *code);
/* Whether a profiler or tool of the program's hears of the calls that this code makes. */
bool program_hears_calls(py_object *code);

/* monitoring.c from 3.12, and profile.c before. Each is prepared while the interpreter starts. */

bool monitoring_prepare(void);
void monitoring_start(void);
/* Asks for the events that code needs, once it is defined. */
void monitoring_watch(py_object *object, const struct code *code);
bool monitoring_ignores(const struct code *code);
void profile_prepare(void);
/* Whether the generator that is being entered has not run before. */
bool profile_is_starting(const struct code *code, py_object *object, py_object *frame);
void profile_start(void);
/* In every thread. */
void profile_switch(bool on);
void profile_audit(const char *event, py_object *arguments);

/* repr.c */

extern __attribute__((visibility("hidden"))) const struct language python_language;

void format_object(struct value_text *out, py_object *value, int depth);
/* From a position, as PyDict_Next has them. */
void visit_dict_from(py_object *dict, ssize_t at, item_visitor *visitor, void *context);

static inline void visit_dict(py_object *dict, item_visitor *visitor, void *context)
{
    visit_dict_from(dict, 0, visitor, context);
}

void format_octets(struct value_text *out, const char *bytes, size_t size);
/* Only for a type whose repr is C code that calls no other repr or str, which would run the
 * handlers of signals. */
void format_by_repr(struct value_text *out, py_object *value, py_object *type);

/* attributes.c */

/* A new reference to the object's __dict__ or to a copy of it; or NULL. */
py_object *attributes_dict(py_object *object);
/* If so, looking up a str calls no comparison of the program's. False if that is not known. */
bool has_only_str_keys(py_object *dict);
void visit_attributes(py_object *object, item_visitor *visitor, void *context);
/* Its size, its keys and which objects its values are. */
void guard_dict(py_object *dict);

/* guards.c */

static inline bool is_set(const py_object *value)
{
    return type_of(value) == py.PySet_Type || type_of(value) == py.PyFrozenSet_Type;
}

void guard_type(py_object *value);
/* Its type, and its text if it is a str or bytes. */
void guard_text(py_object *value);
/* All but its items and fields, which are guarded as they are visited. One that is past the cut
 * is not shown, and matters only for the secrets in it. */
void guard_object(py_object *value, unsigned facts, bool is_shown);
/* The size of a list or tuple. Gives its items, which are for the caller to guard. */
py_object *const *guard_sequence(py_object *sequence);

/* numbers.c */

void format_int(struct value_text *out, py_object *value);
bool format_decimal(struct value_text *out, py_object *value);
bool format_range(struct value_text *out, py_object *value);

/* times.c */

/* A datetime or a time. */
bool format_time(struct value_text *out, py_object *value);
bool format_time_span(struct value_text *out, py_object *value);
bool format_timezone(struct value_text *out, py_object *value);
bool format_zone_info(struct value_text *out, py_object *value);

/* strings.c */

enum {
    UTF8_CHARACTERS = 2 * STRING_MOST,
    UTF8_ROOM = 6 * UTF8_CHARACTERS, /* a surrogate is escaped */
};

/* Where a str that is not ASCII has its characters, or if it is not compact a pointer to them. */
const void *str_units(const py_object *str);
/* A string's start as UTF-8, in a new bytes object; NULL with no error set on failure. */
py_object *encode_start(py_object *str, ssize_t most, char **bytes, ssize_t *size);
/* The same for at most UTF8_CHARACTERS, with no object to let go of. It may lie in `room`. */
const char *utf8_start(py_object *str, size_t most, char room[UTF8_ROOM], size_t *size);

/* classes.c */

enum class_fact {
    CLASS_STANDARD = 31,    /* its python_standard_number */
    CLASS_IS_OPEN = 1 << 5, /* its fields are shown: it is the program's own, or a mere record */
    CLASS_HAS_RULE = 1 << 6,
    CLASS_HAS_SLOTS = 1 << 7,
    CLASS_IS_ENUM = 1 << 8,
    CLASS_IS_FLOAT = 1 << 9,
    CLASS_IS_DEQUE = 1 << 10,
    CLASS_IS_PATH = 1 << 11,
    CLASS_FACTS = (1 << 12) - 1,
};

enum {
    DOTTED_SIZE = 256
};

unsigned python_class(py_object *type);
/* Its version tag, or 0 if it has none now. */
unsigned version_of(const struct py_type *type);
/* Puts its module before its name. Gives whether that module is the program's own. */
bool class_name(py_object *type, char dotted[DOTTED_SIZE]);

/* objects.c */

void format_instance(struct value_text *out, py_object *value, unsigned facts, int depth);
/* A named tuple or a member of an enumeration. False for any other value. */
bool format_by_class(struct value_text *out, py_object *value, unsigned facts, int depth);
void format_exception(struct value_text *out, py_object *exception, int depth);
/* A dictionary's item or an object's field, as a new reference; or NULL. */
py_object *stored_field(py_object *value, const char *name);
/* A new reference, or NULL. */
py_object *read_member(py_object *value, struct py_member *member);
const char *short_type_name(const py_object *type);
/* The type itself or one of its bases; or NULL. */
py_object *base_named(py_object *type, const char *name);

/* standard.c and buffers.c. Each gives false, and formats nothing, for a value of another kind. */

/* Of an enumeration. */
bool format_member(struct value_text *out, py_object *value);
bool format_standard(struct value_text *out, py_object *value, unsigned facts);
/* Whether the guards that spelling such a one makes are all that it needs. */
bool standard_is_guarded(unsigned facts, bool is_shown);
/* From 1 for a type that it knows by name; otherwise 0. */
unsigned python_standard_number(py_object *type, const char *dotted);
bool format_buffer(struct value_text *out, py_object *value, int depth);

/* summaries.c: the same. */

bool format_summary(struct value_text *out, py_object *value, int depth);

/* wrapped.c */

void wrap_builtins_of(py_object *module_dict);
/* Leaves the call of a replaced built-in, which has raised if there is no result. */
void wrapper_leave(const void *key, py_object *result);

/* streams.c */

void streams_start(void);
/* From now on, what a test runner captures is recorded too. */
void streams_expect_tests(void);
