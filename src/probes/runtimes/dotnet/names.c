/* Names types and methods as their C# source does, not as the compiler did. */
#include "probes/runtimes/dotnet/metadata.h"

#include <stdlib.h>

const struct primitive primitives[ELEMENT_OBJECT + 1] = {
    [ELEMENT_VOID] = {"System.Void", "void", 0},
    [ELEMENT_BOOL] = {"System.Boolean", "bool", 1},
    [ELEMENT_CHAR] = {"System.Char", "char", 2},
    [ELEMENT_I1] = {"System.SByte", "sbyte", 1},
    [ELEMENT_U1] = {"System.Byte", "byte", 1},
    [ELEMENT_I2] = {"System.Int16", "short", 2},
    [ELEMENT_U2] = {"System.UInt16", "ushort", 2},
    [ELEMENT_I4] = {"System.Int32", "int", 4},
    [ELEMENT_U4] = {"System.UInt32", "uint", 4},
    [ELEMENT_I8] = {"System.Int64", "long", 8},
    [ELEMENT_U8] = {"System.UInt64", "ulong", 8},
    [ELEMENT_R4] = {"System.Single", "float", 4},
    [ELEMENT_R8] = {"System.Double", "double", 8},
    [ELEMENT_STRING] = {"System.String", "string", 0},
    [ELEMENT_NATIVE_INT] = {"System.IntPtr", "nint", sizeof(void *)},
    [ELEMENT_NATIVE_UINT] = {"System.UIntPtr", "nuint", sizeof(void *)},
    [ELEMENT_OBJECT] = {"System.Object", "object", 0},
};

enum element primitive_named(const char *name)
{
    enum element element = ELEMENT_OBJECT;
    while (element && !(primitives[element].name && !strcmp(primitives[element].name, name)))
        element--;
    return element;
}

bool class_facts(class_id class, struct class_facts *facts)
{
    module_id module = 0;
    struct generics *generics = &facts->generics;
    if (!class || !COM(clr, INFO_GET_CLASS_ID_INFO2, class, &module, &facts->token, &facts->parent,
                       GENERICS_MOST, &generics->count, generics->items))
        return false;
    generics->count = generics->count < GENERICS_MOST ? generics->count : GENERICS_MOST;
    return (facts->module = module_with(module));
}

bool class_is_shared(class_id class)
{
    char name[NAME_SIZE];
    struct class_facts facts;
    if (!class_facts(class, &facts))
        return false;
    for (uint32_t i = 0; i < facts.generics.count; i++)
        if (class_is_shared(facts.generics.items[i]))
            return true;
    type_name(facts.module, facts.token, name);
    return !strcmp(name, "System.__Canon");
}

static void format_rank(struct value_text *text, uint32_t rank)
{
    format_text(text, "[");
    for (; rank > 1 && !text->is_full; rank--)
        format_text(text, ",");
    format_text(text, "]");
}

/* The name that a type or method gave its type parameter. */
static void format_variable(struct value_text *text, const struct module *module, token owner,
                            uint32_t index)
{
    token variables[GENERICS_MOST];
    char16_t units[NAME_SIZE];
    char name[NAME_SIZE];
    void *list = NULL;
    uint32_t count = 0;
    bool found = COM(module->metadata, META_ENUM_GENERIC_PARAMS, &list, owner, variables,
                     GENERICS_MOST, &count) &&
                 index < count &&
                 COM(module->metadata, META_GET_GENERIC_PARAM_PROPS, variables[index], NULL, NULL,
                     NULL, NULL, units, NAME_SIZE, &count);
    (void)COM(module->metadata, META_CLOSE_ENUM, list);
    name_of(name, found ? units : u"T");
    format_text(text, name);
}

static void format_generics(struct value_text *text, const struct module *module, token owner,
                            const struct generics *generics, uint32_t first, uint32_t count)
{
    for (uint32_t i = first; i < first + count && !text->is_full; i++) {
        format_text(text, i == first ? "<" : ", ");
        if (i < generics->count && generics->items[i] && !class_is_shared(generics->items[i]))
            format_class(text, generics->items[i]);
        else
            format_variable(text, module, owner, i);
    }
    format_text(text, count ? ">" : "");
}

/* Gives how many type parameters it has, with those of the types around it. */
static uint32_t format_nested(struct value_text *text, const struct module *module, token type,
                              const struct generics *generics, bool with_namespace)
{
    char name[NAME_SIZE];
    token outer = type_outside(module, type);
    uint32_t first = outer ? format_nested(text, module, outer, generics, with_namespace) : 0;
    type_name(module, type, name);
    uint32_t count = cut_arity(name);
    /* Closures and state machines are the compiler's affair. */
    if (outer && *name == '<')
        return first + count;
    format_text(text, outer ? "." : "");
    format_text(text, restore_type_name(name, with_namespace));
    if (generics)
        format_generics(text, module, type, generics, first, count);
    return first + count;
}

void format_definition(struct value_text *text, const struct module *module, token type,
                       const struct generics *generics, bool with_namespace)
{
    char name[NAME_SIZE];
    type_name(module, type, name);
    enum element element = primitive_named(name);
    if (!with_namespace && element)
        format_text(text, primitives[element].keyword);
    else if (!with_namespace && !strcmp(name, "System.Decimal"))
        format_text(text, "decimal");
    else
        format_nested(text, module, type, generics, with_namespace);
}

static bool is_nullable(const struct module *module, token type)
{
    char name[NAME_SIZE];
    type_name(module, type, name);
    return !strcmp(name, "System.Nullable`1");
}

void format_class(struct value_text *text, class_id class)
{
    struct class_facts facts;
    class_id element = 0;
    uint32_t rank = 0;
    if (text->is_full)
        return;
    if (COM(clr, INFO_IS_ARRAY_CLASS, class, NULL, &element, &rank) && rank) {
        format_class(text, element);
        format_rank(text, rank);
    } else if (!class_facts(class, &facts)) {
        format_text(text, "?");
    } else if (is_nullable(facts.module, facts.token)) {
        format_class(text, *facts.generics.items);
        format_text(text, "?");
    } else {
        format_definition(text, facts.module, facts.token, &facts.generics, false);
    }
}

struct scope {
    const struct module *module;
    token type, method;
};

static void format_declared(struct value_text *text, const struct scope *scope, struct blob *blob);

static void format_instance(struct value_text *text, const struct scope *scope, struct blob *blob)
{
    blob_element(blob);
    token type = blob_type(blob);
    bool is_optional = is_nullable(scope->module, type);
    if (!is_optional)
        format_definition(text, scope->module, type, NULL, false);
    for (uint32_t i = 0, count = blob_number(blob); i < count && !text->is_full; i++) {
        format_text(text, is_optional ? "" : i ? ", " : "<");
        format_declared(text, scope, blob);
    }
    format_text(text, is_optional ? "?" : ">");
}

static void format_declared(struct value_text *text, const struct scope *scope, struct blob *blob)
{
    struct blob inner = *blob;
    enum element element = blob_element(&inner);
    if (!blob_skip_type(blob)) {
        format_text(text, "?");
    } else if (element == ELEMENT_BY_REF) {
        format_text(text, "ref ");
        format_declared(text, scope, &inner);
    } else if (element == ELEMENT_POINTER) {
        format_declared(text, scope, &inner);
        format_text(text, "*");
    } else if (element == ELEMENT_VECTOR || element == ELEMENT_ARRAY) {
        format_declared(text, scope, &inner);
        format_rank(text, element == ELEMENT_ARRAY ? blob_number(&inner) : 1);
    } else if (element == ELEMENT_VALUE_TYPE || element == ELEMENT_CLASS) {
        format_definition(text, scope->module, blob_type(&inner), NULL, false);
    } else if (element == ELEMENT_CLASS_VARIABLE || element == ELEMENT_METHOD_VARIABLE) {
        token owner = element == ELEMENT_CLASS_VARIABLE ? scope->type : scope->method;
        format_variable(text, scope->module, owner, blob_number(&inner));
    } else if (element == ELEMENT_GENERIC) {
        format_instance(text, scope, &inner);
    } else if (element <= ELEMENT_OBJECT && primitives[element].keyword) {
        format_text(text, primitives[element].keyword);
    } else {
        format_text(text, element == ELEMENT_TYPED_REF ? "TypedReference" : "delegate*");
    }
}

static bool is_overloaded(const struct module *module, const struct signature *signature)
{
    char16_t units[NAME_SIZE];
    token namesakes[2];
    void *list = NULL;
    uint32_t count = 0;
    utf16_of(units, signature->name);
    bool found = COM(module->metadata, META_ENUM_METHODS_WITH_NAME, &list, signature->type, units,
                     namesakes, 2, &count);
    (void)COM(module->metadata, META_CLOSE_ENUM, list);
    return found && count > 1;
}

static void format_parameters(struct value_text *text, const struct scope *scope,
                              const struct signature *signature)
{
    struct blob blob = signature->types, result = blob;
    blob_skip_type(&blob);
    format_text(text, "(");
    for (uint32_t i = 0; i < signature->parameter_count && !text->is_full; i++) {
        char name[NAME_SIZE];
        struct blob referred = blob;
        format_text(text, i ? ", " : "");
        if (blob_element(&referred) == ELEMENT_BY_REF &&
            parameter_name(scope->module, scope->method, i, name) & PARAMETER_IS_OUT) {
            format_text(text, "out ");
            blob = referred;
        }
        format_declared(text, scope, &blob);
    }
    format_text(text, ")");
    /* Conversions may differ in their results alone. */
    if (glob_matches("op_??plicit", signature->name)) {
        format_text(text, " to ");
        format_declared(text, scope, &result);
    }
}

void format_method(struct value_text *text, const struct method_facts *method, bool is_plain)
{
    const struct module *module = method->module;
    struct signature signature;
    char name[NAME_SIZE];
    if (!signature_of(module, method->token, &signature))
        return;
    format_definition(text, module, signature.type, is_plain ? NULL : &method->of_class, true);
    format_text(text, ".");
    if (!strcmp(signature.name, ".ctor") || !strcmp(signature.name, ".cctor")) {
        type_name(module, signature.type, name);
        cut_arity(name);
        format_text(text, restore_type_name(name, false));
        format_text(text, signature.has_this || is_plain ? "" : " (static)");
    } else {
        stpcpy(name, signature.name);
        format_text(text, restore_method_name(name));
    }
    if (is_plain)
        return;
    format_generics(text, module, method->token, &method->of_method, 0, signature.generic_count);
    if (is_overloaded(module, &signature))
        format_parameters(text, &(struct scope){module, signature.type, method->token}, &signature);
}
