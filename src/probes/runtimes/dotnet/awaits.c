/* Where a suspended async method stands and what it waits for, as its state machine tells. */
#include "probes/runtimes/dotnet/dotnet.h"

enum {
    IL_LOAD_0 = 0x16,
    IL_LOAD_8 = 0x1e,
    IL_LOAD_BYTE = 0x1f,
    IL_DUPLICATE = 0x25,
    IL_STORE_FIELD = 0x7d,
    IL_TINY_HEADER = 2,
    IL_FAT_HEADER_SIZE = 12,
};

/* Each await has a state of its own, and saves it so: ldarg.0, the number, dup, stloc, stfld. */
static bool saves_state(const uint8_t *at, int64_t state)
{
    bool is_short = state <= IL_LOAD_8 - IL_LOAD_0;
    const uint8_t *next = at + (is_short ? 1 : 2);
    return (is_short ? *at == IL_LOAD_0 + state : *at == IL_LOAD_BYTE && at[1] == state) &&
           *next == IL_DUPLICATE && next[2] == IL_STORE_FIELD;
}

static uint32_t find_await(const struct method *step, int64_t state)
{
    const uint8_t *body = NULL;
    uint32_t size = 0;
    if (!COM(clr, INFO_GET_IL_FUNCTION_BODY, step->facts.module->id, step->facts.token, &body,
             &size) ||
        !body)
        return 0;
    uint32_t header = (*body & 3) == IL_TINY_HEADER ? 1 : IL_FAT_HEADER_SIZE;
    for (uint32_t at = header; at + 5 <= size; at++)
        if (saves_state(body + at, state))
            return find_line(step->facts.module, step->facts.token, at - header, step->file);
    return 0;
}

uint32_t await_line(const struct method *step, int64_t state)
{
    static struct probe_table lines; /* each is one too many */
    if (!step->file || state < 0 || state > INT8_MAX)
        return 0;
    uintptr_t key = (uintptr_t)step + ((uintptr_t)state << 56), line = probe_table_get(&lines, key);
    if (!line)
        probe_table_put(&lines, key, line = find_await(step, state) + 1);
    return (uint32_t)line - 1;
}

/* A machine has a field for each type of awaiter, and clears it as the wait ends. */
struct value await_target(struct value machine)
{
    for (uint32_t i = 0; i < machine.type->field_count; i++) {
        const struct field *field = &machine.type->fields[i];
        if (!starts_with(field->name, "<>u__") && !starts_with(field->name, "$A"))
            continue;
        struct value awaiter = {field->type, machine.at + field->offset, false};
        struct value task = value_field(awaiter, "m_task");
        task =
            value_followed(task.type ? task : value_field(value_field(awaiter, "_value"), "_obj"));
        if (task.type && task.type->kind == KIND_CLASS)
            return task;
    }
    return (struct value){0};
}

/* The task of an async method is a box, whose last type argument is that of its machine. */
static bool format_async_method(struct value_text *name, struct value task)
{
    struct value machine = value_followed(value_field(task, "StateMachine"));
    struct class_facts class;
    if (!machine.type || !class_facts((class_id)object_at(task.at), &class) ||
        !class.generics.count ||
        !class_facts(machine.type->kind == KIND_CLASS
                         ? (class_id)object_at(machine.at)
                         : class.generics.items[class.generics.count - 1],
                     &class))
        return false;
    struct method_facts method = {.module = class.module};
    if (!machine_origin(class.module, class.token, &method.token))
        return false;
    format_method(name, &method, true);
    return true;
}

/* The method that gives out such a task, or else its type. */
static const char *source_of(const struct type *type)
{
    static const char *const sources[][2] = {
        {"System.Threading.Tasks.Task.DelayPromise*", "System.Threading.Tasks.Task.Delay"},
        {"System.Threading.Tasks.Task.WhenAllPromise", "System.Threading.Tasks.Task.WhenAll"},
        {"System.Threading.Tasks.*WhenAnyPromise", "System.Threading.Tasks.Task.WhenAny"},
        {"System.Threading.Tasks.*CompleteOnInvokePromise", "System.Threading.Tasks.Task.WhenAny"},
        {"System.Threading.SemaphoreSlim.TaskNode", "System.Threading.SemaphoreSlim.WaitAsync"},
    };
    for (size_t i = 0; i < sizeof sources / sizeof *sources; i++)
        if (glob_matches(sources[i][0], type->full_name))
            return sources[i][1];
    return type->full_name;
}

probe_function await_function(struct value task)
{
    static struct probe_table functions;
    if (!task.type)
        return 0;
    const struct type *machine = value_followed(value_field(task, "StateMachine")).type;
    uintptr_t key = (uintptr_t)(machine ? machine : task.type);
    probe_function function = probe_table_get(&functions, key);
    if (function)
        return function;
    struct value_text name;
    value_text_start(&name);
    if (!format_async_method(&name, task))
        format_text(&name, source_of(task.type));
    format_text(&name, " (suspended)");
    function = probe_define_like(FUNCTION_KNOWN, &(struct function_facts){.name = spelled(&name)});
    probe_table_put(&functions, key, function);
    return function;
}
