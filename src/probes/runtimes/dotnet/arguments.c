/* Finds a call's arguments and result, and records them. */
#include "probes/runtimes/dotnet/dotnet.h"

enum {
    REGISTER_COUNT = 6,
    RANGES_MOST = 128
};

struct parameter {
    struct blob declared; /* without its `ref` */
    const struct type *_Atomic type;
    bool is_by_ref, is_out, is_read_only;
};

struct parameters {
    uint32_t count;
    bool shows_this;
    const char *secret_value; /* for a setter: its property, which `value` is judged by */
    const char *names[ARGUMENTS_MOST];
    struct parameter result, items[];
};

static void take_parameter(struct parameter *parameter, struct blob *blob, uint32_t flags)
{
    struct blob referred = *blob;
    parameter->is_by_ref = blob_element(&referred) == ELEMENT_BY_REF;
    parameter->declared = parameter->is_by_ref ? referred : *blob;
    flags &= parameter->is_by_ref ? PARAMETER_IS_IN | PARAMETER_IS_OUT : 0;
    parameter->is_out = flags == PARAMETER_IS_OUT;
    parameter->is_read_only = flags == PARAMETER_IS_IN;
    blob_skip_type(blob);
}

/* A MoveNext gets the names of its method's parameters, which are fields of its machine. */
static struct parameters *parameters_of(struct method *method)
{
    static struct parameters none;
    const struct module *module = method->facts.module;
    struct signature own, origin;
    char name[NAME_SIZE];
    if (method->parameters)
        return method->parameters;
    if (!signature_of(module, method->facts.token, &own) ||
        !signature_of(module, method->origin, &origin))
        return &none;
    uint32_t count =
        origin.parameter_count < ARGUMENTS_MOST ? origin.parameter_count : ARGUMENTS_MOST;
    struct parameters *parameters =
        probe_keep(sizeof *parameters + count * sizeof *parameters->items);
    if (!parameters)
        return &none;
    type_name(module, origin.type, name);
    parameters->count = count;
    parameters->shows_this =
        origin.has_this && !starts_with(name, "<>c") && strcmp(origin.name, ".ctor");
    if (starts_with(origin.name, "set_") &&
        probe_is_secret(origin.name + 4, strlen(origin.name + 4)))
        parameters->secret_value = keep_text(origin.name + 4);
    take_parameter(&parameters->result, &own.types, 0);
    for (uint32_t i = 0; i < count; i++) {
        take_parameter(&parameters->items[i], &own.types,
                       parameter_name(module, method->origin, i, name));
        /* A local function is passed the variables that it uses, with no name. */
        bool is_closure =
            parameters->items[i].is_by_ref && *origin.name == '<' && glob_matches("arg?", name);
        parameters->items[i].is_read_only |= is_closure;
        parameters->names[i] = is_closure && i + 1 == count ? "captured" : keep_text(name);
    }
    method->parameters = parameters;
    return parameters;
}

/* A struct that is passed by reference may be loaded only after the first call. */
static const struct type *type_of_parameter(const struct method *method,
                                            struct parameter *parameter)
{
    struct blob blob = parameter->declared;
    if (!parameter->type)
        parameter->type = type_declared(&blob, method->facts.module, &method->facts.of_class,
                                        &method->facts.of_method);
    return parameter->type;
}

bool site_frame(const struct method *method, const struct site *site, uintptr_t *frame,
                struct argument_range ranges[1 + ARGUMENTS_MOST])
{
    struct {
        uint32_t count, total_size;
        struct argument_range ranges[RANGES_MOST];
    } found;
    uint32_t size = sizeof found;
    if (!COM(clr, INFO_GET_FUNCTION_ENTER3_INFO, method->id, site->details, frame, &size, &found))
        return false;
    for (uint32_t i = 0; ranges && i < found.count && i + !method->has_this <= ARGUMENTS_MOST; i++)
        ranges[i + !method->has_this] = found.ranges[i];
    return true;
}

/* As far as each argument takes one integer register. */
static void find_in_registers(struct method *method, const uintptr_t *registers,
                              struct argument_range *ranges)
{
    struct parameters *parameters = parameters_of(method);
    uint32_t next = method->has_this + (method->context >= CONTEXT_CLASS);
    if (method->has_this)
        ranges[0] = (struct argument_range){(const void *)registers, sizeof *registers};
    for (uint32_t i = 0;
         !method->may_return_in_memory && i < parameters->count && next < REGISTER_COUNT; i++) {
        const struct type *type = type_of_parameter(method, &parameters->items[i]);
        if (!type || type->kind == KIND_STRUCT || type->element == ELEMENT_R4 ||
            type->element == ELEMENT_R8)
            break;
        ranges[1 + i] =
            (struct argument_range){(const void *)&registers[next++], sizeof *registers};
    }
}

/* A reference to a value, as `this` is in a struct. It need not lead anywhere. */
static bool is_by_ref(const struct method *method, uint32_t index)
{
    const struct type *type = index ? NULL : type_with(method->class);
    return index ? method->parameters->items[index - 1].is_by_ref
                 : !type || type->kind < KIND_CLASS;
}

static void find_in_machine(struct method *method, object machine, struct value *values)
{
    const struct parameters *parameters = parameters_of(method);
    values[0] = (struct value){type_with(method->class), machine, false};
    for (uint32_t i = 0; i < parameters->count; i++)
        values[1 + i] = method->function & FUNCTION_ARGUMENTS
                            ? value_field(values[0], parameters->names[i])
                            : (struct value){0};
}

void arguments_find(struct method *method, const struct site *site,
                    struct value values[1 + ARGUMENTS_MOST])
{
    struct parameters *parameters = parameters_of(method);
    struct argument_range ranges[1 + ARGUMENTS_MOST];
    uintptr_t frame;
    memset(ranges, 0, (1 + parameters->count) * sizeof *ranges);
    if (site->registers)
        find_in_registers(method, site->registers, ranges);
    else
        site_frame(method, site, &frame, ranges);
    if (method->origin != method->facts.token && ranges[0].start) {
        find_in_machine(method, object_at(ranges[0].start), values);
        return;
    }
    for (uint32_t i = 0; i <= parameters->count; i++) {
        const unsigned char *at = ranges[i].start;
        const struct type *type = !at ? NULL
                                  : i ? type_of_parameter(method, &parameters->items[i - 1])
                                      : type_with(method->class);
        if (at && is_by_ref(method, i))
            values[i] = (struct value){type, object_at(at), true};
        else if (!i)
            values[i] = (struct value){at ? &reference_type : NULL, at, false};
        else
            values[i] =
                (struct value){type && type->size <= ranges[i].size ? type : NULL, at, false};
    }
}

static void record(struct probe_thread *thread, const char *name, const char *judged_name,
                   struct value value)
{
    struct value_text text;
    value_text_start(&text);
    enum secrecy secrecy = thread->secret_argument ? SECRECY_FULL : secrecy_of(judged_name);
    if (value.is_doubtful)
        format_referred(&text, secrecy, value.type, value.at);
    else
        format_unless_secret(&text, secrecy, value, 0);
    probe_argument(thread, name, &text);
}

void arguments_record(struct probe_thread *thread, struct activation *activation,
                      const struct value *values)
{
    struct method *method = activation->method;
    const struct parameters *parameters = parameters_of(method);
    bool is_machine = method->origin != method->facts.token;
    struct value receiver = is_machine ? value_field(*values, "<>4__this") : *values;
    if (parameters->shows_this && receiver.type)
        record(thread, "this", "this", receiver);
    activation->collections = collection_edges;
    activation->has_references = !is_machine;
    for (uint32_t i = 0; i < parameters->count; i++) {
        const char *name = parameters->names[i];
        bool is_value = parameters->secret_value && i + 1 == parameters->count;
        activation->references[i] = values[1 + i].at;
        if (parameters->items[i].is_out)
            argument_text(thread, name, "out");
        else if (!is_machine || values[1 + i].type)
            record(thread, name, is_value ? parameters->secret_value : name, values[1 + i]);
    }
}

/* As in "true, count = 3". What is on the heap cannot be found again once it may have moved. */
static void format_references(struct value_text *text, const struct activation *activation,
                              enum secrecy of_result)
{
    struct parameters *parameters = parameters_of(activation->method);
    for (uint32_t i = 0; activation->has_references && i < parameters->count; i++) {
        struct parameter *parameter = &parameters->items[i];
        const void *address = activation->references[i];
        if (!parameter->is_by_ref || parameter->is_read_only)
            continue;
        bool is_there = activation->collections == collection_edges || is_on_stack(address);
        format_text(text, text->size ? ", " : "");
        format_text(text, parameters->names[i]);
        format_text(text, " = ");
        enum secrecy own = secrecy_of(parameters->names[i]);
        format_referred(text, own > of_result ? own : of_result,
                        is_there ? type_of_parameter(activation->method, parameter) : NULL,
                        address);
    }
}

static void format_result(struct value_text *text, struct method *method, const struct site *site,
                          enum secrecy secrecy)
{
    struct parameter *result = &parameters_of(method)->result;
    struct blob declared = result->declared;
    struct argument_range range = {0};
    uintptr_t frame;
    if (blob_element(&declared) == ELEMENT_VOID)
        return;
    const struct type *type = type_of_parameter(method, result);
    bool is_there =
        type &&
        COM(clr, INFO_GET_FUNCTION_LEAVE3_INFO, method->id, site->details, &frame, &range) &&
        range.start;
    if (is_there && result->is_by_ref)
        format_referred(text, secrecy, type, object_at(range.start));
    else
        format_unless_secret(text, secrecy,
                             (struct value){is_there ? type : NULL, range.start, false}, 0);
}

void result_record(struct probe_thread *thread, const struct activation *activation,
                   const struct site *site)
{
    struct value_text text;
    value_text_start(&text);
    if (site) {
        enum secrecy secrecy = thread->stack.top->state & (FRAME_SECRET | FRAME_WITHHELD)
                                   ? SECRECY_FULL
                               : probe_result_is_secret(thread) ? SECRECY_OF_TOKEN
                                                                : SECRECY_NONE;
        format_result(&text, activation->method, site, secrecy);
        format_references(&text, activation, secrecy);
    } else {
        format_text(&text, "<tail call>");
    }
    if (text.size)
        probe_result(thread, &text);
}

const char *const *parameter_names(struct method *method, int *count)
{
    const struct parameters *parameters = parameters_of(method);
    *count = (int)parameters->count;
    return parameters->names;
}
