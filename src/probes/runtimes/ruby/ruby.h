/* CRuby. Hooks run under the interpreter's lock, in the main Ractor, and never run the program's
 * code. A frame's key is the address of its VM frame, with an enum frame_kind in the low bits; its
 * place says whether its code is the program's own, and its code is its method's `file`. */
#pragma once

#include "probes/core/runs.h"
#include "probes/core/standby.h"
#include "probes/runtimes/ruby/api.h"
#include "probes/runtimes/shared/spellings.h"

enum frame_kind {
    KIND_METHOD,
    KIND_BLOCK,
    KIND_C,    /* keyed by its caller's VM frame */
    KIND_FILE, /* keyed just below the frame that loads it */
    KIND_MASK = 3
};

enum {
    NAME_SIZE = 400,
    PATH_SIZE = 4096,
    MOST_RAISED = 3,
    MOST_PARAMETERS = 64,
    CACHE_SIZE = 1 << 13,
};

/* start.c */

/* Hears calls from now on. Their cost is measured the first time, which runs Ruby code. */
void ruby_hear_calls(void);

/* standby.c */

extern __attribute__((visibility("hidden"))) atomic_bool ruby_is_asleep;
/* The running fiber, even with no hooks for calls; NULL unless the thread is the main Ractor's. */
extern PROBE_LOCAL const struct rb_context *ruby_heard_context;

/* In a pause: takes those hooks away. False if that cannot be done. */
bool ruby_rest(void);
/* For a stale stack. With no event, it is only cut. */
void ruby_catch_up(struct probe_thread *thread, const struct rb_event *event);
/* Before output: makes the stack right even with no hooks. If true, standby_disown must follow. */
bool ruby_see(void);

/* fibers.c */

enum counter {
    COUNT_OBJECTS,
    COUNT_GC_RUNS,
    COUNT_GC_TIME,
    COUNTERS
};

/* An exception on its way up the stack. */
struct raised {
    rb_value exception; /* only compared: it may have been collected */
    uintptr_t reached;  /* no frame below this address is left */
    uintptr_t raiser;   /* the key of the innermost call then, until that is left */
    uint32_t at;        /* and its position */
    struct value_text text;
};

struct fiber {
    const struct rb_context *context;
    uint32_t thread; /* the number of the one that it waits on */
    struct probe_thread *runner;
    bool is_root;
    bool is_name_known; /* or that it has none so far */
    bool has_name;
    bool has_failed; /* an exception has ended its thread */
    int raised_count;
    int64_t counters[COUNTERS];
    uint64_t gc_entered;
    uint64_t request; /* the number of its latest run of Rack's, whose body may be yet to come */
    struct probe_stack stack; /* while another fiber runs */
    struct fiber *next_spare;
    struct raised raised[MOST_RAISED];
};

/* NULL until the thread's first event. */
extern PROBE_LOCAL struct fiber *ruby_fiber;

void fibers_start(void);
/* Whether Ruby's threads take turns on the system's. */
bool fibers_are_shared(void);
/* Runs work that has events, and forgets the fiber that it had. */
void fibers_aside(void (*work)(void));
/* Makes the event's fiber the running one. False if there is no memory for it. */
bool fiber_switch(struct probe_thread *thread, const struct rb_event *event);
/* Says where the fiber with this context waits, as another takes over. */
void fiber_parked(const struct rb_context *context);
/* Gives the running fiber's lane the annotation of its task, as the Async gem has them. */
void fiber_find_name(struct probe_thread *thread);
void fibers_thread_begin(const struct rb_event *event);
void fibers_thread_end(void);

/* allocations.c */

void allocations_start(void);
void allocations_before_ractor(void);
void allocations_report(struct probe_thread *thread);

/* methods.c */

/* What is known of a method, block or file. It outlives the code, and is shared by equal code. */
struct method {
    probe_function function;
    uint64_t file; /* the hash of its path; 0 for a method in C */
    bool is_own;
    bool has_frame; /* if not, what it does falls to its caller */
    bool shows_self;
    bool annotates; /* the running fiber's task */
    bool is_setter;
    bool sets_secret; /* as `password=` does */
    int parameter_count;
    const char **names;
    int *offsets; /* from a frame's `ep` */
};

/* A guess that holds for as long as no code has been compiled, collected or moved. */
struct cached {
    const struct rb_iseq *iseq;
    rb_value owner, receiver; /* the second is 0 unless the receiver's class matters */
    rb_id id;
    size_t age;
    const void *found;
};

extern __attribute__((visibility("hidden"))) size_t ruby_compilations;
extern __attribute__((visibility("hidden"))) const struct method *ruby_rehearsed;

static inline size_t ruby_age(void)
{
    return ruby.rb_gc_count() + ruby_compilations;
}

const struct method *method_of_event(struct probe_thread *thread, struct rb_event *event,
                                     enum frame_kind kind);
const struct method *method_of_file(const struct rb_iseq *iseq);
/* Gives `name`. */
char *module_name(rb_value module, char name[NAME_SIZE]);

/* positions.c */

/* Where the innermost call stands, or 0. `frame` is the first of the VM's that may be its own. */
uint32_t ruby_position(const struct probe_thread *thread, const struct rb_frame *frame);

/* files.c */

/* Gives `path`, which is absolute if the code came from a file. */
char *path_of(const struct rb_iseq *iseq, char path[PATH_SIZE]);
bool file_is_own(const char *path);
/* Whether its classes show their variables: it is the program's, or its gem is included by name. */
bool file_is_open(const char *path);
void files_note_main(const char *path);
void files_note_loaded(const char *path);
/* Goes up with each of these. */
extern __attribute__((visibility("hidden"))) size_t ruby_own_classes;
void class_note_own(rb_value module);
bool class_is_own(rb_value class);

/* listed.c: rules that name one method, as `User#save` does. */

/* Whether any rule picks out methods, which may then be written in C. */
bool listed_any(void);
bool listed_has_method(const char *method);
/* The name by which a rule knows a method that the receiver inherits, or NULL. */
const char *listed_name(rb_value receiver, rb_value owner, const char *method);
/* A method that exists, though it was never called, is not one to warn of. */
void listed_mark_defined(void);

/* calls.c */

extern __attribute__((visibility("hidden"))) uint64_t ruby_hidden_cost;
/* Set once the program is over, after which the VM may free its stacks. */
extern __attribute__((visibility("hidden"))) bool ruby_has_ended;

void calls_start(void);
/* Adds or removes the hooks that slow the program. */
void calls_hear(bool on);
uintptr_t file_key(const struct rb_iseq *iseq, const struct rb_frame *loader);
/* Leaves the calls below this address, for which Ruby gave no event. */
void calls_leave_below(struct probe_thread *thread, uintptr_t address,
                       const struct value_text *cause);
/* For a replaced method; NULL if its thread is not traced. */
struct probe_thread *calls_resume(void);

/* exceptions.c */

void exceptions_start(void);
void exception_raised(const struct probe_thread *thread, const struct rb_event *event);
/* Before the innermost call is left by the latest of them: says where that call stood. */
void exception_stand(struct probe_thread *thread, const struct rb_frame *frame);
void exception_rescued(struct probe_thread *thread, rb_value exception);
/* At a call, and at a return, while some exception is thought to be on its way. The second gives
 * the one that ends the call, or NULL. */
void exceptions_check(void);
const struct value_text *exception_ending(const struct rb_event *event, bool is_unwinding);
void format_ruby_exception(struct value_text *out, rb_value exception);

/* arguments.c */

/* Finds where a frame keeps its variables, given methods that have these numbers of them. */
void arguments_start(const struct rb_iseq *const examples[2], const uint32_t counts[2]);
uint32_t locals_of(const struct rb_iseq *iseq);
/* Where a frame with so many variables has this one, from its `ep`. */
int local_offset(int index, int count);
/* Fills in the method's parameters, and lists their names as a rule sees them. */
void parameters_find(struct method *method, const struct rb_iseq *iseq, char list[NAME_SIZE]);
void ruby_arguments(struct probe_thread *thread, const struct method *method,
                    const struct rb_event *event);
void ruby_result(struct probe_thread *thread, const struct rb_event *event);

/* fields.c */

/* A hash's key, a struct's member, an object's variable, or an array's item counted from 1; nil if
 * there is none. */
rb_value field_of(rb_value value, const char *name);

/* runs.c */

probe_function ruby_name_run(struct probe_thread *thread, const struct method *method,
                             const struct rb_event *event);
/* As a root returns. */
void ruby_end_run(struct probe_thread *thread, struct rb_event *event, enum frame_kind kind);

/* inspect.c */

extern __attribute__((visibility("hidden"))) const struct language ruby_language;
extern __attribute__((visibility("hidden"))) rb_value ruby_main; /* `self` in a script */

void values_start(void);
void format_value(struct value_text *out, rb_value value, int depth);

/* guards.c. An object's header comes before anything else of it. */

void guard_header(rb_value value);
/* Its header, and the three words that every object has after that. */
void guard_slot(rb_value value);
/* Its header; and of a string or symbol, its size and so many bytes. Takes any value. */
void guard_start(rb_value value, size_t most);
/* Its size. */
void guard_array(rb_value array);
void guard_item(rb_value array, long index, rb_value item);
void guard_member(rb_value value, long index, rb_value member);
/* Its size, and which objects its keys and values are. */
void guard_hash(rb_value hash);

/* Follows rb_ivar_foreach through an object's memory. */
struct variable_places {
    const rb_value *at;  /* NULL if there is nothing to guard */
    const rb_value *end; /* NULL where the object's shape says how many there are */
    bool is_empty;
};

struct variable_places guard_variables(rb_value value);
void guard_variable(struct variable_places *places, rb_value value);
void guard_no_more_variables(struct variable_places *places);

/* records.c */

/* False if it has none yet. */
bool add_columns(struct fields *fields, rb_value record);

/* standard.c */

/* From 1 for a class that is known by this name; otherwise 0. */
unsigned standard_number(const char *class);
/* False, with nothing spelled, if the value is not as that class has them. */
bool format_standard_class(struct value_text *out, rb_value value, unsigned number, int depth);

/* names.c: each answer holds until the next question of its kind. */

struct class_facts {
    unsigned standard; /* its standard_number */
    bool has_rule, is_own, is_exception;
    bool is_record; /* a model of ActiveRecord's */
    bool is_named_for_good;
    size_t name_size;
    char name[NAME_SIZE];
};

struct symbol_facts {
    uint8_t size;
    bool is_bare;
    char text[54];
};

const struct class_facts *ruby_class(rb_value class);
/* NULL for one that is long, or was made as the program ran. */
const struct symbol_facts *symbol_facts(rb_value symbol);
/* With a NUL after it, unless it has no name. */
struct bytes id_text(rb_id id);
/* Whether it is written with no quotes. */
bool symbol_is_bare(rb_value symbol);

/* lines.c */

void lines_announce(const struct rb_iseq *iseq);
/* The statement that a line event is for, or 0. */
uint32_t statement_of(struct rb_event *event);

/* layouts.c */

/* Given a method, and the name of its first variable. */
void layouts_start(const struct rb_iseq *example, const char *first_name);
/* The variables of this code, and of the blocks in it, are to be recorded. */
void layouts_choose(const struct rb_iseq *iseq);

/* changes.c: `is_call` is false for a frame that has no call of its own. */

void changes_start(void);
void changes_before_ractor(void);
void changes_at_line(struct probe_thread *thread, struct rb_event *event);
/* A setter that is written in Ruby may store something else, or nothing. */
void changes_before_setter(struct probe_thread *thread, const struct rb_frame *frame);
/* Before a frame's call is entered. If this gives true, changes_enter follows that. */
bool changes_before_call(struct probe_thread *thread, const struct rb_frame *frame);
void changes_enter(struct probe_thread *thread, const struct rb_frame *frame, bool is_call);
/* The same around leaving it. */
bool changes_at_end(struct probe_thread *thread, const struct rb_event *event, bool unwinds,
                    bool is_call);
void changes_after_call(struct probe_thread *thread, const struct rb_frame *frame);
/* Before the call of a file that has run to its end is left. */
void changes_after_file(struct probe_thread *thread, const struct rb_frame *loader);

/* environ.c */

void environ_start(void);

/* output.c */

void output_start(void);
/* If tests are run, follows what they write to a StringIO, once that class is loaded. */
void output_expect_capture(void);
