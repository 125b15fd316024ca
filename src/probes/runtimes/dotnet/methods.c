/* Describes each method once: its name, whether it is hooked, and what its hooks must do. */
#include "probes/runtimes/dotnet/dotnet.h"

#include <errno.h>

static struct probe_table methods;

/* The facts of the method as the source has it. A machine's type has the type parameters of the
 * method's class, and then the method's. */
static struct method_facts origin_facts(const struct method *method)
{
    struct method_facts facts = method->facts;
    struct signature signature;
    if (method->origin == facts.token || !signature_of(facts.module, method->origin, &signature))
        return facts;
    facts.token = method->origin;
    if (signature.generic_count <= facts.of_class.count) {
        facts.of_class.count -= facts.of_method.count = signature.generic_count;
        memcpy(facts.of_method.items, facts.of_class.items + facts.of_class.count,
               signature.generic_count * sizeof(class_id));
    }
    return facts;
}

static const char *format_name(struct value_text *text, const struct method *method, bool is_plain)
{
    struct method_facts facts = origin_facts(method);
    value_text_start(text);
    format_method(text, &facts, is_plain);
    format_text(text, method->role == ROLE_ITERATE && !is_plain ? " (iterator)" : "");
    return spelled(text);
}

static const char *format_parameter_names(struct value_text *text, const struct method *method,
                                          uint32_t count)
{
    char name[NAME_SIZE];
    value_text_start(text);
    for (uint32_t i = 0; i < count && !text->is_full; i++) {
        parameter_name(method->facts.module, method->facts.token, i, name);
        format_text(text, i ? ", " : "");
        format_text(text, name);
    }
    return spelled(text);
}

static probe_function define_variant(const struct method *method, const char *suffix)
{
    struct value_text name;
    value_text_start(&name);
    format_text(&name, method->name);
    format_text(&name, suffix);
    return probe_define_like(method->function, &(struct function_facts){.name = spelled(&name),
                                                                        .file = method->file,
                                                                        .line = method->line});
}

/* With no timeline there is no span for the whole of an async call, so its start stands for it. */
static void define_variants(struct method *method)
{
    bool has_timeline = !(probe.options & RAW_OPTION_NO_TIMELINE);
    method->running = method->function;
    if (probe.control->sample_hz || !(method->function >> FUNCTION_SHIFT))
        return;
    if (method->role == ROLE_STEP || (method->role == ROLE_START && has_timeline))
        method->running = define_variant(method, has_timeline ? " (running)" : " (resumed)");
    if (method->role == ROLE_START && has_timeline)
        method->awaiting = define_variant(method, " (awaiting)");
    if (method->function & FUNCTION_RUNS)
        method->resumed = define_variant(method, " (resumed)") & ~(probe_function)FUNCTION_FLAGS;
}

/* As an anonymous type is, or that of a collection expression. */
static bool is_in_generated_type(const struct method *method)
{
    char name[NAME_SIZE];
    token outer = type_outside(method->facts.module, method->type);
    type_name(method->facts.module, outer ? outer : method->type, name);
    return starts_with(name, "<PrivateImplementationDetails>") || starts_with(name, "<>f__") ||
           starts_with(name, "<>y__") || starts_with(name, "<>z__");
}

/* Calls that no programmer wrote, and the runtime's own, which do not return as methods do. */
static bool is_plumbing(const struct method *method, const char *name, const char *type)
{
    if (is_in_generated_type(method) || !strcmp(name, "<Main>"))
        return true;
    if (*type == '<' && type_outside(method->facts.module, method->type))
        return method->origin == method->facts.token && (*name != '<' || name[1] == '>');
    return glob_matches("System.Runtime.CompilerServices.*Async*MethodBuilder*", type) ||
           !strcmp(type, "System.Runtime.EH") ||
           !strcmp(type, "System.Runtime.StackFrameIterator") ||
           !strcmp(type, "System.Runtime.ExceptionServices.InternalCalls");
}

static enum role builder_role(const struct signature *signature, const char *type)
{
    if (!signature->has_this ||
        !glob_matches("System.Runtime.CompilerServices.*Async*MethodBuilder*", type))
        return ROLE_PLAIN;
    return !strcmp(signature->name, "SetResult")      ? ROLE_SET_RESULT
           : !strcmp(signature->name, "SetException") ? ROLE_SET_EXCEPTION
                                                      : ROLE_PLAIN;
}

static bool is_of_writer(const struct signature *signature, const char *type)
{
    return !strcmp(type, WRITER_TYPE) && starts_with(signature->name, "Write");
}

/* By its own name or its class's. A namespace or a parameter's type, as in
 * Read(CancellationToken), makes no secret of a result. */
static bool is_named_like_secret(const char *name)
{
    const char *end = name + strlen(name), *start = end;
    for (int parts = 0; parts < 2 && start > name; parts++) {
        const char *dot = memrchr(name, '.', (size_t)(start - 1 - name));
        start = dot ? dot + 1 : name;
        if (probe_is_secret(start, (size_t)(end - start)))
            return true;
    }
    return false;
}

static void judge(struct method *method, const struct signature *signature)
{
    struct module *module = method->facts.module;
    struct value_text name, plain, parameters;
    token body = method->facts.token;
    if (!method->role && machine_of(module, method->facts.token, &body) == MACHINE_ASYNC)
        method->role = ROLE_START;
    struct function_facts facts = {
        .name = format_name(&name, method, false),
        .alias = format_name(&plain, method, true),
        .module = module->name,
        .own = module->is_own,
        .parameters = format_parameter_names(&parameters, method, signature->parameter_count),
        .needs_rule = !module->is_own && !probe.control->sample_hz,
    };
    find_source(module, body, &facts);
    method->function = probe_define(&facts) & ~(probe_function)FUNCTION_SECRET;
    if (is_named_like_secret(facts.alias))
        method->function |= FUNCTION_SECRET;
    method->carries_runs = method->role == ROLE_STEP && method->function & FUNCTION_RUNS;
    if (method->origin != method->facts.token)
        method->function &= ~(probe_function)FUNCTION_RUNS;
    method->name = keep_text(facts.name);
    method->file = facts.file;
    method->line = facts.line;
    define_variants(method);
}

static bool any_shared(const struct generics *generics)
{
    for (uint32_t i = 0; i < generics->count; i++)
        if (class_is_shared(generics->items[i]))
            return true;
    return false;
}

static enum context context_of(const struct method *method)
{
    const struct module *module = method->facts.module;
    uint32_t flags = 0;
    if (method->class && !class_is_shared(method->class) && !any_shared(&method->facts.of_method))
        return CONTEXT_NONE;
    if (method->facts.of_method.count)
        return CONTEXT_METHOD;
    bool has_object =
        method->has_this && !type_extends(module, method->type, "System.ValueType") &&
        COM(module->metadata, META_GET_TYPE_DEF_PROPS, method->type, NULL, 0, NULL, &flags, NULL) &&
        !(flags & TYPE_IS_INTERFACE);
    return has_object ? CONTEXT_THIS : CONTEXT_CLASS;
}

static bool may_return_in_memory(const struct method *method, struct blob result)
{
    struct blob copy = result;
    if (blob_element(&copy) == ELEMENT_VOID)
        return false;
    const struct type *type = type_declared(&result, method->facts.module, &method->facts.of_class,
                                            &method->facts.of_method);
    return !type || type->kind == KIND_STRUCT;
}

static bool takes_only_words(const struct signature *signature)
{
    struct blob blob = signature->types;
    for (uint32_t i = 0; blob_skip_type(&blob), i < signature->parameter_count; i++) {
        struct blob copy = blob;
        enum element element = blob_element(&copy);
        element = element == ELEMENT_GENERIC ? blob_element(&copy) : element;
        if (element == ELEMENT_R4 || element == ELEMENT_R8 || element == ELEMENT_VALUE_TYPE ||
            element == ELEMENT_CLASS_VARIABLE || element == ELEMENT_METHOD_VARIABLE)
            return false;
    }
    return true;
}

/* The async methods of these frameworks carry a request or a test between threads. */
static bool carries_runs(const char *module)
{
    return !(probe.options & RAW_OPTION_NO_TIMELINE) &&
           ((starts_with(module, "Microsoft.AspNetCore.") &&
             !starts_with(module, "Microsoft.AspNetCore.Server.")) ||
            starts_with(module, "xunit.execution.") || !strcmp(module, "xunit.core"));
}

static void choose_hooks(struct method *method, const struct signature *signature)
{
    method->carries_runs |= method->role == ROLE_STEP && carries_runs(method->facts.module->name);
    method->is_hooked = method->function & (FUNCTION_TRACED | FUNCTION_STARTS | FUNCTION_RUNS) ||
                        method->role >= ROLE_SET_RESULT || method->console_part ||
                        method->carries_runs;
    if (!method->is_hooked || probe.control->sample_hz)
        return;
    method->context = context_of(method);
    method->takes_only_words = takes_only_words(signature);
    method->may_return_in_memory = may_return_in_memory(method, signature->types);
    method->is_simple =
        method->role <= ROLE_ITERATE && !method->context && !method->console_part &&
        !(method->function & (FUNCTION_ARGUMENTS | FUNCTION_RESULT | FUNCTION_RUNS)) &&
        !(probe.options & RAW_OPTION_ALLOCATIONS);
}

bool method_identify(struct method *method, function_id id, uintptr_t frame)
{
    module_id module = 0;
    struct generics *generics = &method->facts.of_method;
    if (!COM(clr, INFO_GET_FUNCTION_INFO2, id, frame, &method->class, &module, &method->facts.token,
             GENERICS_MOST, &generics->count, generics->items))
        return false;
    generics->count = generics->count < GENERICS_MOST ? generics->count : GENERICS_MOST;
    return (method->facts.module = module_with(module));
}

static struct method *keep(const struct method *draft)
{
    struct class_facts class;
    struct method *method = probe_keep(sizeof *method);
    if (method) {
        *method = *draft;
        if (class_facts(method->class, &class))
            method->facts.of_class = class.generics;
    }
    return method;
}

static struct method *describe(function_id id)
{
    struct method draft = {.function = FUNCTION_KNOWN, .id = id}, *method;
    struct signature signature;
    struct value_text name;
    char type[NAME_SIZE];
    if (!method_identify(&draft, id, 0) ||
        !signature_of(draft.facts.module, draft.facts.token, &signature) ||
        !(method = keep(&draft)))
        return NULL;
    method->type = signature.type;
    method->has_this = signature.has_this;
    type_name(method->facts.module, method->type, type);
    enum machine_kind machine =
        strcmp(signature.name, "MoveNext")
            ? MACHINE_NONE
            : machine_origin(method->facts.module, method->type, &method->origin);
    method->origin = machine ? method->origin : method->facts.token;
    method->role = machine == MACHINE_ASYNC ? ROLE_STEP
                   : machine                ? ROLE_ITERATE
                                            : builder_role(&signature, type);
    method->console_part = console_part_of(type, signature.name);
    method->is_of_writer = is_of_writer(&signature, type);
    if (is_plumbing(method, signature.name, type))
        method->name = keep_text(format_name(&name, method, false));
    else
        judge(method, &signature);
    choose_hooks(method, &signature);
    return method;
}

struct method *method_with(function_id id)
{
    struct method *method = table_pointer(&methods, id);
    if (method || !id)
        return method;
    int saved = errno;
    if ((method = describe(id)))
        probe_table_put(&methods, id, (uintptr_t)method);
    errno = saved;
    return method;
}

/* Of a library that no rule asks for, only these are hooked. */
static bool has_fixed_part(const struct module *module, token method)
{
    struct signature signature;
    char type[NAME_SIZE];
    if (!signature_of(module, method, &signature))
        return false;
    type_name(module, signature.type, type);
    return builder_role(&signature, type) || console_part_of(type, signature.name) ||
           is_of_writer(&signature, type) || !strcmp(module->name, LOGGER_MODULE) ||
           (!strcmp(signature.name, "MoveNext") && carries_runs(module->name));
}

struct method *method_if_concerned(function_id id)
{
    struct method *method = table_pointer(&methods, id);
    module_id home = 0;
    token definition = 0;
    if (method || !id || !COM(clr, INFO_GET_FUNCTION_INFO, id, NULL, &home, &definition))
        return method;
    int saved = errno;
    const struct module *module = module_with(home);
    bool is_concerned = module && (module->interest || has_fixed_part(module, definition));
    errno = saved;
    return is_concerned ? method_with(id) : NULL;
}

struct method *method_instance(const struct method *draft)
{
    struct value_text name;
    struct method *instance = keep(draft);
    if (!instance)
        return NULL;
    instance->parameters = NULL;
    if (instance->function >> FUNCTION_SHIFT) {
        instance->name = keep_text(format_name(&name, instance, false));
        instance->function = define_variant(instance, "");
        define_variants(instance);
    }
    return instance;
}

void methods_forget(void)
{
    probe_table_forget(&methods, 0, UINTPTR_MAX);
}
