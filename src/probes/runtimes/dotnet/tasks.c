/* An async method as one call. Its steps are calls on the threads that ran them, and the whole is a
 * span, with one inside it for each await that had to wait; see also chains.c.
 *
 * A step finds its task by the object that the state machine lives in: the machine itself if it is
 * a class, or else the box that it is copied to at its first such await. */
#include "probes/core/runs.h"
#include "probes/runtimes/dotnet/task.h"

#include <stdlib.h>

enum {
    STATE_NEW = -1,
    STATE_DONE = -2,
};

static struct task *unmapped;

uint64_t dotnet_new_key(void)
{
    static _Atomic uint64_t last;
    return (uint64_t)probe.number << 44 | ++last << 1;
}

static void drop(struct task *task)
{
    for (struct task *awaiter; task && !task->is_listed && !task->users; task = awaiter) {
        if ((awaiter = task->awaiter))
            awaiter->users--;
        free(task);
    }
}

/* Ends the use that began with a task's call, after which it gets no awaiter. */
static void release(struct task *task)
{
    if (!task)
        return;
    if (!task->awaiter)
        chain_settle(task);
    task->users--;
    drop(task);
}

static void unlist(struct task *task)
{
    struct task **link = &unmapped;
    if (task->object_entry.address) {
        object_entry_remove(&task->object_entry);
    } else if (task->is_listed) {
        while (*link != task)
            link = &(*link)->next;
        *link = task->next;
    }
    task->is_listed = false;
}

/* Nothing can complete it any more, so its span stays unfinished. */
static void forsake(struct object_entry *object_entry)
{
    struct task *task = (struct task *)object_entry;
    task->is_listed = false;
    drop(task);
}

static bool house(struct task *task, object object_entry)
{
    unlist(task);
    if (object_entry)
        object_entry_add(&task->object_entry, object_entry, forsake);
    return task->is_listed = object_entry;
}

/* The second name of each is Visual Basic's. */
static struct value either_field(struct value value, const char *name, const char *other)
{
    struct value field = value_field(value, name);
    return field.type ? field : value_field(value, other);
}

static int64_t state_of(struct value machine)
{
    return value_integer(either_field(machine, "<>1__state", "$State"));
}

static object object_entry_of(struct value machine)
{
    if (machine.type->kind == KIND_CLASS)
        return machine.at;
    struct value builder = either_field(machine, "<>t__builder", "$Builder");
    struct value inner = value_field(builder, "_builder"); /* of an async void method */
    struct value box = value_field(inner.type ? inner : builder, "m_task");
    return box.type && box.type->kind == KIND_REFERENCE ? object_at(box.at) : NULL;
}

static struct value machine_in(const struct task *task)
{
    struct value machine = task->machine;
    if (task->object_entry.address)
        machine.at = task->object_entry.address + task->offset;
    return machine;
}

/* A step can begin before the first has returned on its own thread, and housed the task. */
static struct task *find(object object_entry)
{
    struct task *task = (struct task *)object_entry_find(object_entry, forsake);
    if (task || !object_entry)
        return task;
    for (task = unmapped; task && object_entry_of(task->machine) != object_entry;)
        task = task->next;
    return task && house(task, object_entry) ? task : NULL;
}

/* Whether spans can be recorded now. */
static bool is_on(struct probe_thread *thread, const struct task *task)
{
    return task->is_recorded && timeline_is_on(thread);
}

/* The span starts at the very time of its first step, which is how a query tells whose it is. */
static void open_span(struct probe_thread *thread, struct activation *activation,
                      probe_function function, const struct value *values)
{
    struct task *task = activation->task;
    if (values)
        arguments_record(thread, activation, values);
    task->is_secret = function & FUNCTION_SECRET || thread->secret_argument;
    thread->secret_argument = thread->awaits_enter = false;
    chain_open(thread, task, function);
}

static struct task *new_task(const struct activation *activation)
{
    struct task *task = malloc(sizeof *task);
    if (task)
        *task = (struct task){
            .method = activation->method, .key = dotnet_new_key(), .run = activation->run};
    return task;
}

/* The method itself only starts the machine. So it is a hidden call, and the call that is shown for
 * it is carried on by the first step, which has the lines. */
void task_start(struct probe_thread *thread, struct activation *activation, probe_function function,
                const struct value *values)
{
    const struct method *method = activation->method;
    probe_function flags = function & FUNCTION_FLAGS & ~(probe_function)FUNCTION_RESULT;
    activation_enter(thread, activation, FUNCTION_KNOWN);
    if (!(function & (FUNCTION_TRACED | FUNCTION_STARTS)))
        return;
    if (values)
        arguments_record(thread, activation, values);
    probe_enter(thread, (method->running & ~(probe_function)FUNCTION_FLAGS) | flags,
                method->id + 1);
    struct task *task = activation->task = new_task(activation);
    if (!task)
        return;
    task->users = 1;
    task->is_recorded = probe_wants_arguments_slowly(thread, function);
    if (!task->is_recorded)
        return;
    open_span(thread, activation, function, values);
    if ((task->is_root = activation->opens_run))
        probe_outcome(thread, task->run.key, "unfinished");
}

static void list_new(struct task *task, struct value machine)
{
    task->machine = machine;
    if (machine.type->kind == KIND_CLASS) {
        house(task, machine.at);
    } else {
        task->next = unmapped;
        unmapped = task;
        task->is_listed = true;
    }
}

/* A method that is not traced needs a task only to carry its run along. */
static struct task *take_first_step(struct probe_thread *thread, struct activation *activation,
                                    struct value machine)
{
    struct activation *start = activation->outer;
    struct task *task = NULL;
    if (task_awaits_step(thread, start) && start->task &&
        start->method->origin == activation->method->origin) {
        thread->stack.top->key = activation->method->id;
        activation->depth--;
        task = start->task;
        start->task = NULL;
    } else if (activation->run.key && (task = new_task(activation))) {
        task->users = 1;
    }
    if (task)
        list_new(task, machine);
    return task;
}

static struct task *resume(struct probe_thread *thread, struct activation *activation,
                           struct value machine)
{
    object object_entry = object_entry_of(machine);
    struct task *task = find(object_entry);
    activation->run = task ? task->run : (struct run){0};
    if (!task)
        return NULL;
    task->users++;
    task->offset = (size_t)(machine.at - object_entry);
    for (int i = 2; i--; task->waits[i] = 0)
        chain_edge(thread, task, task->waits[i], false);
    return task;
}

probe_function task_step(struct probe_thread *thread, struct activation *activation,
                         struct value machine)
{
    if (!machine.type)
        return FUNCTION_KNOWN;
    bool is_first = state_of(machine) == STATE_NEW;
    pthread_mutex_lock(&object_map_lock);
    struct task *task = activation->task = is_first ? take_first_step(thread, activation, machine)
                                                    : resume(thread, activation, machine);
    if (task)
        activation->step = ++task->step;
    pthread_mutex_unlock(&object_map_lock);
    if (activation->depth == probe_depth(thread))
        return 0;
    probe_function running = activation->method->running & ~(probe_function)FUNCTION_RESULT;
    return is_first || !(running & FUNCTION_TRACED) ? FUNCTION_KNOWN : running;
}

static void record_result(struct probe_thread *thread, const struct task *task,
                          struct method *builder, const struct site *site)
{
    struct value values[1 + ARGUMENTS_MOST] = {0};
    struct value_text text;
    value_text_start(&text);
    texts_begin(thread, task->method->function);
    arguments_find(method_entered(builder, site), site, values);
    if (values[1].at) {
        format_unless_secret(&text, task->is_secret ? SECRECY_FULL : SECRECY_NONE, values[1], 0);
        probe_result(thread, &text);
    }
}

/* The step catches its exception only to hand it over, so it is shown to end by that. */
static void fail_step(struct probe_thread *thread, const struct activation *activation,
                      struct method *builder, const struct site *site, struct value_text *exception)
{
    struct value values[1 + ARGUMENTS_MOST] = {0};
    exceptions_note_fault(thread, activation->method);
    arguments_find(builder, site, values);
    format_thrown(exception, value_followed(values[1]));
    if (probe_is_kept(thread))
        probe_stand(thread, exceptions_thrown_at(thread));
    if (activation->method->function & FUNCTION_TRACED)
        probe_threw(thread, exception->text, exception->size);
}

/* Whatever awaits the task may now run inside this step, so the step is ended here. */
void task_complete(struct probe_thread *thread, struct activation *activation,
                   struct method *builder, const struct site *site)
{
    struct task *task = activation->task;
    struct value_text exception;
    bool fails = builder->role == ROLE_SET_EXCEPTION;
    pthread_mutex_lock(&object_map_lock);
    bool is_ours = task->is_listed && task->step == activation->step &&
                   state_of(machine_in(task)) == STATE_DONE;
    if (is_ours)
        unlist(task);
    pthread_mutex_unlock(&object_map_lock);
    if (!is_ours)
        return;
    value_text_start(&exception);
    if (task->is_root)
        probe_outcome(thread, task->run.key, fails ? "failed" : "ok");
    if (fails)
        fail_step(thread, activation, builder, site, &exception);
    bool wants_result = task->method->function & FUNCTION_RESULT && probe_keeps_details(thread);
    probe_leave(thread);
    probe_enter_from(thread, FUNCTION_KNOWN, activation->method->id, 0, activation->from);
    activation->run = activation->outer ? activation->outer->run : (struct run){0};
    if (!is_on(thread, task))
        return;
    if (fails)
        probe_record(thread, RAW_THREW, exception.text, exception.size);
    else if (wants_result)
        record_result(thread, task, builder, site);
    pthread_mutex_lock(&object_map_lock);
    chain_edge(thread, task, task->method->function, false);
    pthread_mutex_unlock(&object_map_lock);
}

/* The task of a machine that is a class holds that, and is not itself in the map. */
static bool is_awaited(const struct task *task, struct value target)
{
    object home = task->object_entry.address;
    return home &&
           (home == target.at || home == value_followed(value_field(target, "StateMachine")).at);
}

static void begin_wait(struct probe_thread *thread, struct activation *activation,
                       struct value machine)
{
    struct task *task = activation->task;
    struct value target = await_target(machine);
    uint32_t line = await_line(activation->method, state_of(machine));
    bool is_joined = activation->started && is_awaited(activation->started, target) &&
                     chain_join(task, activation->started, activation->method->running, line);
    if (is_joined || !timeline_is_on(thread) || !(task->waits[0] = chain_awaiting(task)))
        return;
    if (task->is_recorded && probe_depth(thread) == activation->depth)
        probe_stand(thread, raw_at_line(line));
    chain_edge(thread, task, task->waits[0], true);
    chain_edge(thread, task, task->waits[1] = await_function(target), true);
}

/* A builder that is not the framework's is not seen to end a task, and may hide its object. */
static void suspend(struct probe_thread *thread, struct activation *activation)
{
    struct task *task = activation->task;
    struct value machine = machine_in(task);
    bool has_ended = state_of(machine) == STATE_DONE;
    if (!has_ended && (task->object_entry.address || house(task, object_entry_of(machine)))) {
        begin_wait(thread, activation, machine);
        return;
    }
    unlist(task);
    if (is_on(thread, task)) {
        if (!has_ended)
            probe_record(thread, RAW_ABANDONED, NULL, 0);
        chain_edge(thread, task, task->method->function, false);
    }
}

/* The step that may go on to await the task whose first step this is; or NULL. */
static struct activation *starter_of(const struct activation *activation)
{
    struct activation *outer =
        activation->step == 1 && activation->task->is_listed ? activation->outer : NULL;
    while (outer && outer->method->role != ROLE_STEP)
        outer = outer->outer;
    return outer && outer->task ? outer : NULL;
}

void task_leave(struct probe_thread *thread, struct activation *activation)
{
    struct task *task = activation->task;
    pthread_mutex_lock(&object_map_lock);
    if (task->is_listed && task->step == activation->step)
        suspend(thread, activation);
    else if (!task->step && is_on(thread, task))
        chain_edge(thread, task, task->method->function, false);
    release(activation->started);
    struct activation *starter = starter_of(activation);
    if (starter) {
        release(starter->started);
        starter->started = task;
    } else if (activation->step <= 1) {
        release(task);
    } else {
        task->users--;
        drop(task);
    }
    activation->task = activation->started = NULL;
    pthread_mutex_unlock(&object_map_lock);
}
