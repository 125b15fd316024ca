/* An async method as one call. Its steps are calls on the threads that ran them, and the whole is a
 * span, with one inside it for each await that had to wait.
 *
 * A step finds its task by the object that the state machine lives in: the machine itself if it is
 * a class, or else the box that it is copied to at its first such await. */
#include "probes/runtimes/dotnet/dotnet.h"

#include <stdlib.h>

enum {
    STATE_NEW = -1,
    STATE_DONE = -2,
};

struct task {
    struct object_entry object_entry;
    struct task *next; /* among the homeless */
    const struct method *method;
    uint64_t key;
    struct run run;
    struct value machine; /* on the first step's stack, until an object holds it */
    size_t offset;        /* of the machine in that object */
    uint32_t step, users;
    bool is_listed; /* in the object map, or among the unmapped */
    bool is_recorded, is_awaiting, is_secret;
};

static struct task *unmapped; /* guarded, as all tasks are, by object_map_lock */

uint64_t dotnet_new_key(void)
{
    static _Atomic uint64_t last;
    return (uint64_t)probe.number << 44 | ++last << 1;
}

static void drop(struct task *task)
{
    if (!task->is_listed && !task->users)
        free(task);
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

static bool is_done(const struct task *task)
{
    struct value machine = task->machine;
    if (task->object_entry.address)
        machine.at = task->object_entry.address + task->offset;
    return state_of(machine) == STATE_DONE;
}

/* A step can begin before the first has returned on its own thread, and housed the task. */
static struct task *find(object object_entry)
{
    struct task *task = (struct task *)object_entry_find(object_entry);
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
    probe_record(thread, RAW_OUTLINE, NULL, 0);
    probe_record(thread, RAW_ASYNC_ENTER,
                 &(struct raw_async){task->key, function >> FUNCTION_SHIFT},
                 sizeof(struct raw_async));
}

void task_start(struct probe_thread *thread, struct activation *activation, probe_function function,
                const struct value *values)
{
    const struct method *method = activation->method;
    probe_function flags = function & FUNCTION_FLAGS & ~(probe_function)FUNCTION_RESULT;
    if (values)
        arguments_record(thread, activation, values);
    activation_enter(thread, activation,
                     (method->running & ~(probe_function)FUNCTION_FLAGS) | flags);
    struct task *task =
        function & FUNCTION_TRACED || activation->run.key ? calloc(1, sizeof *task) : NULL;
    if (!(activation->task = task))
        return;
    *task = (struct task){
        .method = method, .key = dotnet_new_key(), .run = activation->run, .users = 1};
    task->is_recorded = probe_wants_arguments_slowly(thread, function);
    if (task->is_recorded)
        open_span(thread, activation, function, values);
}

static struct task *take_first_step(const struct activation *activation, struct value machine)
{
    const struct activation *start = activation->outer;
    struct task *task = start && start->depth + 1 == activation->depth ? start->task : NULL;
    if (!task || task->step || task->method->origin != activation->method->origin)
        return NULL;
    task->machine = machine;
    if (machine.type->kind == KIND_CLASS) {
        house(task, machine.at);
    } else {
        task->next = unmapped;
        unmapped = task;
        task->is_listed = true;
    }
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
    task->offset = (size_t)(machine.at - object_entry);
    if (task->is_awaiting)
        probe_async_leave(thread, task->key, task->method->awaiting);
    task->is_awaiting = false;
    return task;
}

/* The first step is not shown, since the call that started it stands for it. */
probe_function task_step(struct probe_thread *thread, struct activation *activation,
                         struct value machine)
{
    if (!machine.type)
        return FUNCTION_KNOWN;
    bool is_first = state_of(machine) == STATE_NEW;
    pthread_mutex_lock(&object_map_lock);
    struct task *task =
        is_first ? take_first_step(activation, machine) : resume(thread, activation, machine);
    if ((activation->task = task)) {
        task->users++;
        activation->step = ++task->step;
    }
    pthread_mutex_unlock(&object_map_lock);
    probe_function running = activation->method->running & ~(probe_function)FUNCTION_RESULT;
    return is_first || !(running & FUNCTION_TRACED) ? FUNCTION_KNOWN : running;
}

static void record_outcome(struct probe_thread *thread, const struct task *task,
                           struct method *builder, const struct site *site)
{
    struct value values[1 + ARGUMENTS_MOST] = {0};
    struct value_text text;
    value_text_start(&text);
    if (builder->role == ROLE_SET_EXCEPTION) {
        arguments_find(builder, site, values);
        format_thrown(&text, value_followed(values[1]));
        probe_record(thread, RAW_THREW, text.text, text.size);
    } else if (task->method->function & FUNCTION_RESULT) {
        texts_begin(thread, task->method->function);
        arguments_find(method_entered(builder, site), site, values);
        if (values[1].at) {
            format_unless_secret(&text, task->is_secret ? NULL : "", values[1], 0);
            probe_result(thread, &text);
        }
    }
}

/* Whatever awaits the task may now run inside this step, so the step is ended here. */
void task_complete(struct probe_thread *thread, struct activation *activation,
                   struct method *builder, const struct site *site)
{
    struct task *task = activation->task;
    pthread_mutex_lock(&object_map_lock);
    bool is_ours = task->is_listed && task->step == activation->step && is_done(task);
    if (is_ours)
        unlist(task);
    pthread_mutex_unlock(&object_map_lock);
    if (!is_ours)
        return;
    if (builder->role == ROLE_SET_EXCEPTION)
        exceptions_note_fault(thread, activation->method);
    if (activation->step > 1) {
        probe_leave(thread);
        probe_enter(thread, FUNCTION_KNOWN, activation->method->id);
        activation->run = activation->outer ? activation->outer->run : (struct run){0};
    }
    if (is_on(thread, task)) {
        record_outcome(thread, task, builder, site);
        probe_async_leave(thread, task->key, task->method->function);
    }
}

/* A builder that is not the framework's is not seen to end a task, and may hide its object. */
static void suspend(struct probe_thread *thread, struct task *task)
{
    bool has_ended = is_done(task);
    if (!has_ended && (task->object_entry.address || house(task, object_entry_of(task->machine)))) {
        if ((task->is_awaiting = is_on(thread, task)))
            probe_async_enter(thread, task->key, task->method->awaiting);
        return;
    }
    unlist(task);
    if (is_on(thread, task)) {
        if (!has_ended)
            probe_record(thread, RAW_ABANDONED, NULL, 0);
        probe_async_leave(thread, task->key, task->method->function);
    }
}

void task_leave(struct probe_thread *thread, struct activation *activation)
{
    struct task *task = activation->task;
    pthread_mutex_lock(&object_map_lock);
    if (task->is_listed && task->step == activation->step)
        suspend(thread, task);
    else if (!task->step && is_on(thread, task))
        probe_async_leave(thread, task->key, task->method->function);
    task->users--;
    drop(task);
    pthread_mutex_unlock(&object_map_lock);
}
