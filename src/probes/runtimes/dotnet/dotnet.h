/* The .NET probe is a CLR profiler. The JIT compiler asks which methods are to be hooked, and each
 * hook is then given that method's record. */
#pragma once

#include "probes/runtimes/dotnet/types.h"

#include <pthread.h>

/* host.c */

/* False for the SDK's own processes, and for pwsh unless a rule asks for its insides. */
bool host_is_traced(void);
/* The same answer, with no effect. */
bool host_is_wanted(void);

/* variables.c */

/* Puts back the program's own, once the runtime has read ours. */
void variables_restore(void);
/* Whether any rule has one of these kinds, leaving out those that only recognise requests. */
bool rules_have(unsigned kinds);

/* methods.c */

enum role {
    ROLE_PLAIN,
    ROLE_ITERATE,    /* the MoveNext of an iterator */
    ROLE_START,      /* an async method, which only starts its state machine */
    ROLE_STEP,       /* that machine's MoveNext */
    ROLE_SET_RESULT, /* of the framework's builders, which end an async call */
    ROLE_SET_EXCEPTION,
};

/* How code that several instances of a generic share is told which one it is. */
enum context {
    CONTEXT_NONE,
    CONTEXT_THIS,
    CONTEXT_CLASS, /* a hidden argument */
    CONTEXT_METHOD,
};

/* What a method of the framework has to do with the console. */
enum console_part {
    CONSOLE_NONE,
    CONSOLE_FOREGROUND,
    CONSOLE_BACKGROUND,
    CONSOLE_RESET,
    CONSOLE_LOG,
    CONSOLE_PRINT_LOGGED,
    CONSOLE_CAPTURE, /* a test runner is given what a test printed */
    CONSOLE_CAPTURE_LINE,
    CONSOLE_WRITE, /* from here on, of a StreamWriter */
    CONSOLE_WRITE_SPAN,
    CONSOLE_WRITE_ASYNC,
    CONSOLE_WRITE_LINE_ASYNC,
};

struct method {
    probe_function function;
    bool takes_only_words; /* so no argument is in a floating-point register */
    bool is_simple;        /* a call needs nothing but its enter and leave */
    bool is_hooked, has_this;
    bool carries_runs;         /* it is a step that is followed, even if it is not traced */
    bool may_return_in_memory; /* so that its arguments may be one register further on */
    function_id id;
    enum role role;
    enum console_part console_part;
    enum context context;
    struct method_facts facts;
    token type;
    token origin; /* the method in the source: for a MoveNext, another */
    class_id class;
    const char *name, *file;
    uint32_t line;
    probe_function running, awaiting, resumed;
    struct parameters *_Atomic parameters;
    struct compiled *_Atomic compiled; /* the lines of each version of its code */
    _Atomic uint32_t compilations;
    bool is_of_writer;    /* so its precompiled code may have a hooked method inlined */
    bool was_precompiled; /* but that code was refused */
};

/* What a hook is given: the argument registers, or else the runtime's handle on the call. */
struct site {
    const uintptr_t *registers;
    uintptr_t details;
    uintptr_t frame; /* at an enter, the frame pointer */
};

/* NULL for a method that has no metadata, such as one made by DynamicMethod. */
struct method *method_with(function_id id);
/* The same, but quickly NULL for most methods of libraries, which need nothing of the probe. */
struct method *method_if_concerned(function_id id);
/* Sets its class and type arguments. `frame` may be 0. */
bool method_identify(struct method *method, function_id id, uintptr_t frame);
/* Keeps and names a copy of shared code's record that has been given exact ones. */
struct method *method_instance(const struct method *draft);
void methods_forget(void);

/* instances.c */

/* The instance of shared code that is being entered, or `method` itself if that is not known. */
struct method *method_entered(struct method *method, const struct site *site);
void instances_add_class(class_id class);
void instances_forget(void);

/* hooks.c */

/* Gives the events that the hooks need, which must be set before they are installed. */
uint32_t hooks_choose(void);
bool hooks_install(void);

/* compiler.c */

/* Sets the runtime's events, and with them the hooks when they are needed. */
bool compiler_start(uint32_t events);
/* The compiler has asked whether to hook the method that it is working on. */
void compiler_has_asked(void);
hresult on_precompiled_search(struct com *self, function_id id, int32_t *may_use);
hresult on_inlining(struct com *self, function_id caller_id, function_id callee_id, int32_t *may);
hresult on_compilation_started(struct com *self, function_id id, int32_t may_block);
hresult on_compilation_finished(struct com *self, function_id id, hresult status,
                                int32_t may_block);

/* positions.c. Each position is 0 if it is not known. */

/* After an enter. The frame's code is then its method, and its site is its frame pointer. */
static inline void position_begin(struct probe_frame *frame, const struct method *method,
                                  uintptr_t frame_pointer)
{
    frame->code = (uintptr_t)method;
    frame->site = frame_pointer;
}

/* After the method has been compiled. */
void positions_learn(struct method *method);
/* Of the innermost call, as another is entered. */
uint32_t position_calling(const struct probe_thread *thread, const struct site *site);
uint32_t position_sampled(struct method *method, uintptr_t instruction);

/* tail_calls.c */

/* Whether it has calls that may be made tail calls, and its stack cannot depend on that. */
bool has_needless_tail_calls(const struct method *method);

/* calls.c */

enum {
    ARGUMENTS_MOST = 32
};

struct run {
    uint64_t key; /* 0 outside any */
    probe_function resumed;
};

/* A call of a method that is not simple. */
struct activation {
    struct activation *outer;
    size_t depth;
    struct method *method;
    struct run run;
    struct task *task;
    struct task *started; /* the last that this step called, if that had to wait */
    uint32_t from;        /* the position of its caller */
    uint32_t step;        /* of the task */
    uint32_t collections; /* when `references` were read */
    bool has_references;
    bool opens_run;                         /* as a root that no rule gave a key */
    const void *references[ARGUMENTS_MOST]; /* its ref and out arguments */
};

void call_enter(struct probe_thread *thread, struct method *method, const struct site *site);

static inline void activation_enter(struct probe_thread *thread,
                                    const struct activation *activation, probe_function function)
{
    probe_enter_from(thread, function, activation->method->id, 0, activation->from);
}

/* With no `site`, the call ends in a tail call. */
void call_leave(struct probe_thread *thread, const struct method *method, const struct site *site);
/* Ends the innermost call by an exception. */
void call_unwind(struct probe_thread *thread, const struct value_text *exception);

/* arguments.c */

/* Asks the runtime about a call that is being entered. `ranges` may be NULL. */
bool site_frame(const struct method *method, const struct site *site, uintptr_t *frame,
                struct argument_range ranges[1 + ARGUMENTS_MOST]);
/* In `values`, the receiver is first and each argument follows. Those not known have no type. */
void arguments_find(struct method *method, const struct site *site,
                    struct value values[1 + ARGUMENTS_MOST]);
void arguments_record(struct probe_thread *thread, struct activation *activation,
                      const struct value *values);
const char *const *parameter_names(struct method *method, int *count);
void result_record(struct probe_thread *thread, const struct activation *activation,
                   const struct site *site);

/* runs.c */

/* For a call of a method with FUNCTION_RUNS. Gives the function to enter. */
probe_function run_begin(struct probe_thread *thread, struct activation *activation,
                         const struct value *values);

/* object_map.c */

struct object_entry;
/* Its object was collected, and it has been removed. This also tells one kind of entry from
 * another.
 */
typedef void loss_handler(struct object_entry *object_entry);

struct object_entry {
    struct object_entry *next;
    object address; /* NULL unless it has been added */
    void *handle;
    bool is_lost;
    loss_handler *on_lost;
};

/* Held for the next three, and while `on_lost` runs. */
extern __attribute__((visibility("hidden"))) pthread_mutex_t object_map_lock;
void object_entry_add(struct object_entry *object_entry, object address, loss_handler *on_lost);
void object_entry_remove(struct object_entry *object_entry);
struct object_entry *object_entry_find(object address, loss_handler *on_lost);

void object_map_before_collection(void);
void object_map_after_collection(void);

/* tasks.c: async calls */

/* For a span or run: one that no other process of the recording has. */
uint64_t dotnet_new_key(void);
/* Enters the call. `values` are as arguments_find gives them, or NULL. */
void task_start(struct probe_thread *thread, struct activation *activation, probe_function function,
                const struct value *values);
/* Whether the innermost call is one that task_start entered for this step to carry on. */
static inline bool task_awaits_step(const struct probe_thread *thread,
                                    const struct activation *start)
{
    return start && start->method->role == ROLE_START &&
           thread->stack.top->key == start->method->id + 1;
}

/* Gives the function to enter, or 0 if the step has taken over the innermost call. */
probe_function task_step(struct probe_thread *thread, struct activation *activation,
                         struct value machine);
/* A builder's SetResult or SetException was called from `activation`. */
void task_complete(struct probe_thread *thread, struct activation *activation,
                   struct method *builder, const struct site *site);
/* Before its call is left, unless that is by an exception. */
void task_leave(struct probe_thread *thread, struct activation *activation);

/* awaits.c */

/* The line of the await at which a machine has this state, or 0. */
uint32_t await_line(const struct method *step, int64_t state);
/* The task, or source of a ValueTask, that a suspended machine waits for. It may have no type. */
struct value await_target(struct value machine);
/* What that is called, or 0. */
probe_function await_function(struct value task);

/* console.c */

#define LOGGER_MODULE "Microsoft.Extensions.Logging.Console"
enum console_part console_part_of(const char *type, const char *method);
/* Called outside probe_begin and probe_end. */
void console_entered(struct method *method, const struct site *site);
void console_left(struct probe_thread *thread, const struct method *method);

/* writers.c */

#define WRITER_TYPE "System.IO.StreamWriter"
void writer_entered(const struct method *method, const struct site *site,
                    const struct value *values);

/* assemblies.c */

hresult on_assembly_loading(struct com *self, uintptr_t assembly);
hresult on_assembly_loaded(struct com *self, uintptr_t assembly, hresult status);
/* An assembly that is not found gets no callback of its own, but its exception says so. */
void assemblies_note_exception(struct probe_thread *thread, struct value exception);

/* exceptions.c */

/* What was caught last was caught only to be put in an async method's task. */
void exceptions_note_fault(struct probe_thread *thread, const struct method *step);
/* Where the innermost call threw that, or 0 if it came from a callee. */
uint32_t exceptions_thrown_at(const struct probe_thread *thread);
hresult on_exception_thrown(struct com *self, object exception);
hresult on_search_function(struct com *self, function_id id);
hresult on_filter_enter(struct com *self, function_id id);
hresult on_finally_enter(struct com *self, function_id id);
hresult on_clause_leave(struct com *self);
hresult on_unwind_enter(struct com *self, function_id id);
hresult on_unwind_leave(struct com *self);
hresult on_catcher_enter(struct com *self, function_id id, object exception);

/* memory.c */

/* Changes whenever objects may have moved. */
extern __attribute__((visibility("hidden"))) _Atomic uint32_t collection_edges;
void memory_start(void);
/* Brings the thread's counters up to date, for --allocations. */
void memory_count(struct probe_thread *thread);
hresult on_object_allocated(struct com *self, object allocated, class_id class);
hresult on_collection_started(struct com *self, int count, const int32_t *collected, int reason);
hresult on_collection_finished(struct com *self);

/* threads.c */

struct managed_thread {
    struct managed_thread *next;
    thread_id id;
    int32_t tid;     /* 0 until it runs */
    uint32_t number; /* the probe's */
    int64_t sampled; /* the CPU time that samples have accounted for */
    char name[128];
};

/* Calls `visit` for each thread that has started, with the list locked. */
void threads_visit(void (*visit)(struct managed_thread *thread, void *context), void *context);
hresult on_thread_assigned(struct com *self, thread_id id, uint32_t tid);
hresult on_thread_named(struct com *self, thread_id id, uint32_t count, const char16_t *name);
hresult on_thread_destroyed(struct com *self, thread_id id);

/* sampler.c */

bool sampler_start(void);
/* Drops the stacks that are being named, since their code is to go. */
void sampler_drain(bool for_good);

/* Before the arguments of an instant or span. False if it would not be recorded. */
static inline bool event_begin(struct probe_thread *thread)
{
    return probe_wants_arguments_slowly(thread, FUNCTION_TRACED);
}

static inline void argument_number(struct probe_thread *thread, const char *name, uint64_t number)
{
    struct value_text value;
    value_text_start(&value);
    format_unsigned(&value, number);
    probe_argument(thread, name, &value);
}

static inline int64_t nanoseconds_in(uint64_t ticks)
{
    return (int64_t)((unsigned __int128)ticks * probe.control->scale >> 32);
}

static inline void argument_text(struct probe_thread *thread, const char *name, const char *text)
{
    struct value_text value;
    value_text_start(&value);
    format_text(&value, text);
    probe_argument(thread, name, &value);
}
