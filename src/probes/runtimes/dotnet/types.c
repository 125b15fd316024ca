/* Describes each class once: its kind, its fields, and which of those are shown. */
#include "probes/runtimes/dotnet/types.h"

#include <stdlib.h>

const struct type reference_type = {.kind = KIND_REFERENCE, .size = sizeof(object)};
static const struct type pointer_type = {.kind = KIND_POINTER, .size = sizeof(void *)};
static struct type *numbers[ELEMENT_OBJECT + 1];
static struct probe_table types;

static const struct type *primitive_type(enum element element)
{
    return element <= ELEMENT_OBJECT ? numbers[element] : NULL;
}

void types_start(void)
{
    for (enum element element = 0; element <= ELEMENT_OBJECT; element++)
        if (primitives[element].size && (numbers[element] = probe_keep(sizeof(struct type))))
            *numbers[element] = (struct type){
                .kind = KIND_PRIMITIVE, .element = element, .size = primitives[element].size};
}

/* Of a place that is declared to hold the class. */
static const struct type *type_of_place(class_id class)
{
    struct class_facts facts;
    uint32_t rank = 0;
    if (class_is_value(class))
        return type_with(class);
    if (class_facts(class, &facts) ||
        (class && COM(clr, INFO_IS_ARRAY_CLASS, class, NULL, NULL, &rank) && rank))
        return &reference_type;
    return NULL;
}

const struct type *type_declared(struct blob *blob, const struct module *module,
                                 const struct generics *of_class, const struct generics *of_method)
{
    struct blob whole = *blob, inner = *blob;
    enum element element = blob_element(&inner);
    blob_skip_type(blob);
    switch (element == ELEMENT_GENERIC ? blob_element(&inner) : element) {
    case ELEMENT_VALUE_TYPE:
        return type_with(shape_declared(&whole, module, of_class, of_method));
    case ELEMENT_CLASS_VARIABLE:
    case ELEMENT_METHOD_VARIABLE: {
        const struct generics *generics = element == ELEMENT_CLASS_VARIABLE ? of_class : of_method;
        uint32_t index = blob_number(&inner);
        return generics && index < generics->count ? type_of_place(generics->items[index]) : NULL;
    }
    case ELEMENT_STRING:
    case ELEMENT_CLASS:
    case ELEMENT_OBJECT:
    case ELEMENT_VECTOR:
    case ELEMENT_ARRAY:
        return &reference_type;
    case ELEMENT_POINTER:
    case ELEMENT_BY_REF:
    case ELEMENT_FUNCTION_POINTER:
        return &pointer_type;
    default:
        return primitive_type(element);
    }
}

const struct field *field_named(const struct type *type, const char *name)
{
    for (uint32_t i = type ? type->field_count : 0; i--;)
        if (!strcmp(type->fields[i].name, name))
            return &type->fields[i];
    return NULL;
}

struct field_facts {
    char name[NAME_SIZE];
    uint32_t flags;
    struct blob type;
    const void *constant;
};

static bool field_facts(const struct module *module, token field, struct field_facts *facts)
{
    char16_t units[NAME_SIZE];
    uint32_t count, size, constant_kind, constant_size;
    if (!COM(module->metadata, META_GET_FIELD_PROPS, field, NULL, units, NAME_SIZE, &count,
             &facts->flags, &facts->type.at, &size, &constant_kind, &facts->constant,
             &constant_size))
        return false;
    name_of(facts->name, units);
    facts->type.end = facts->type.at + size;
    blob_byte(&facts->type);
    return true;
}

/* A library keeps its insides to itself, but for the public fields of a struct. */
static void add_field(struct type *type, const struct class_facts *class, struct field_offset place)
{
    struct field_facts facts;
    if (!field_facts(class->module, place.field, &facts))
        return;
    char *name = facts.name, *close = strchr(name, '>');
    if (*name == '<' && close > name + 1) {
        *close = '\0';
        name++;
    }
    bool is_public = (facts.flags & FIELD_ACCESS) == FIELD_IS_PUBLIC;
    type->fields[type->field_count++] = (struct field){
        .name = keep_text(name),
        .type = type_declared(&facts.type, class->module, &class->generics, NULL),
        .offset = place.offset,
        .is_shown = *name != '<' &&
                    (class->module->shows_fields || (is_public && type->kind != KIND_CLASS)),
    };
}

/* An enum's members take the place of its one field. */
static void add_members(struct type *type, const struct class_facts *class, const token *members,
                        uint32_t count)
{
    const struct type *number = type->field_count ? type->fields->type : NULL;
    const void *attribute = NULL;
    uint32_t size = 0;
    if (!number || number->kind != KIND_PRIMITIVE)
        return;
    type->kind = KIND_ENUM;
    type->element = number->element;
    type->size = number->size;
    type->field_count = 0;
    type->is_flags = COM(class->module->metadata, META_GET_CUSTOM_ATTRIBUTE_BY_NAME, class->token,
                         u"System.FlagsAttribute", &attribute, &size) &&
                     size;
    struct field_facts facts;
    for (uint32_t i = 0; i < count; i++)
        if (field_facts(class->module, members[i], &facts) && facts.flags & FIELD_IS_LITERAL &&
            facts.constant)
            type->fields[type->field_count++] = (struct field){
                .name = keep_text(facts.name),
                .offset = (uint64_t)value_integer((struct value){number, facts.constant, false})};
}

/* The caller frees them. */
static token *list_members(const struct class_facts *class, uint32_t *count)
{
    struct com *metadata = class->module->metadata;
    void *list = NULL;
    token first, *members = NULL;
    if (!COM(metadata, META_ENUM_FIELDS, &list, class->token, &first, 1, count) ||
        !COM(metadata, META_COUNT_ENUM, list, count) || !COM(metadata, META_RESET_ENUM, list, 0) ||
        !(members = calloc(*count + 1, sizeof *members)) ||
        !COM(metadata, META_ENUM_FIELDS, &list, class->token, members, *count, count))
        *count = 0;
    (void)COM(metadata, META_CLOSE_ENUM, list);
    return members;
}

static struct type *lay_out(class_id id, const struct class_facts *class, const struct type *parent)
{
    bool is_value = class_is_value(id);
    bool is_enum = is_value && parent && !strcmp(parent->full_name, "System.Enum");
    uint32_t count = 0, size = 0, member_count = 0, inherited = parent ? parent->field_count : 0;
    if (!COM(clr, INFO_GET_CLASS_LAYOUT, id, NULL, 0, &count, &size))
        return NULL;
    token *members = is_enum ? list_members(class, &member_count) : NULL;
    struct field_offset *places = calloc(count + 1, sizeof *places);
    struct type *type =
        probe_keep(sizeof *type + (inherited + count + member_count) * sizeof *type->fields);
    if (type && places) {
        type->kind = is_value ? KIND_STRUCT : KIND_CLASS;
        type->size = size;
        for (; type->field_count < inherited; type->field_count++)
            type->fields[type->field_count] = parent->fields[type->field_count];
        bool has_fields =
            count && COM(clr, INFO_GET_CLASS_LAYOUT, id, places, count, &count, &size);
        for (uint32_t i = 0; has_fields && i < count; i++)
            add_field(type, class, places[i]);
        if (is_enum)
            add_members(type, class, members, member_count);
    }
    free(members);
    free(places);
    return type;
}

static const struct known_type *known_among(const struct known_type *known, const char *name)
{
    size_t size = strcspn(name, "`");
    while (known->name && !(strlen(known->name) == size && !strncmp(known->name, name, size)))
        known++;
    return known->name ? known : NULL;
}

static const char *const *keep_paths(const struct type *type)
{
    const char *paths[ITEMS_MOST + 1] = {0}, *texts = (const char *)probe.control;
    struct function_facts names = {.name = type->name, .alias = type->full_name};
    size_t count = 0;
    for (uint32_t i = 0; i < probe.control->rule_count; i++) {
        struct raw_rule *rule = &raw_rules(probe.control)[i];
        if (rule->kinds != RULE_FIELDS || !filter_rule_takes(probe.control, rule, &names))
            continue;
        for (const char *at = texts + rule->fields; *at && count < ITEMS_MOST; at += strlen(at) + 1)
            if (strchr(at, '.'))
                paths[count++] = at;
    }
    const char **kept = count ? probe_keep(sizeof paths) : NULL;
    return kept ? memcpy(kept, paths, sizeof paths) : NULL;
}

/* `name` is as the assembly has it. */
static void choose_fields(struct type *type, const char *name)
{
    bool by_rule = filter_has_fields(probe.control, type->name, type->full_name);
    for (uint32_t i = 0; type->kind != KIND_ENUM && i < type->field_count; i++) {
        struct field *field = &type->fields[i];
        if (by_rule)
            field->is_shown = filter_field(probe.control, type->name, type->full_name, field->name);
        type->hides_fields |= !by_rule && !field->is_shown;
    }
    if (by_rule)
        type->paths = keep_paths(type);
    else if (!(type->known = known_among(known_scalars, name)))
        type->known = known_among(known_collections, name);
}

static const char *keep_name(const struct class_facts *class, bool with_namespace)
{
    struct value_text text;
    value_text_start(&text);
    format_definition(&text, class->module, class->token, NULL, with_namespace);
    const char *name = spelled(&text), *dot = strrchr(name, '.');
    return keep_text(dot && !with_namespace ? dot + 1 : name);
}

/* The compiler's own types are closures, whose fields are variables, and state machines, whose
 * fields are not set until they run. The framework has many kinds of Task of its own. */
static void name_type(struct type *type, const struct class_facts *class, const char *name,
                      const struct type *parent)
{
    bool is_generated = *name == '<' && type_outside(class->module, class->token);
    bool is_machine = is_generated && name[1] != '>';
    bool is_task = !class->module->is_own && parent && !strcmp(parent->name, "Task");
    type->name = is_machine     ? "iterator"
                 : is_generated ? ""
                 : is_task      ? "Task"
                                : keep_name(class, false);
    type->full_name = keep_name(class, true);
    for (uint32_t i = 0; is_machine && i < type->field_count; i++)
        type->fields[i].is_shown = false;
}

/* The rank does not say whether bounds precede the elements, but the size of an empty array does.
 */
static const struct type *describe_array(class_id id, class_id element, uint32_t rank)
{
    uint32_t base_size;
    memcpy(&base_size, (const char *)id + CLASS_BASE_SIZE, sizeof base_size);
    struct type *type = probe_keep(sizeof *type);
    if (type)
        *type = (struct type){.kind = KIND_ARRAY,
                              .rank = rank,
                              .size = base_size - sizeof(void *),
                              .name = "Array",
                              .full_name = "System.Array",
                              .item = type_of_place(element)};
    return type;
}

static const struct type *describe(class_id id)
{
    static const struct type string = {
        .kind = KIND_STRING, .name = "string", .full_name = "System.String"};
    struct class_facts class;
    char name[NAME_SIZE];
    class_id element = 0;
    uint32_t rank = 0;
    if (COM(clr, INFO_IS_ARRAY_CLASS, id, NULL, &element, &rank) && rank)
        return describe_array(id, element, rank);
    if (!class_facts(id, &class))
        return NULL;
    type_name(class.module, class.token, name);
    enum element primitive = primitive_named(name);
    if (primitive == ELEMENT_STRING || primitive_type(primitive))
        return primitive == ELEMENT_STRING ? &string : primitive_type(primitive);
    const struct type *parent = type_with(class.parent);
    struct type *type = lay_out(id, &class, parent);
    if (!type)
        return NULL;
    name_type(type, &class, name, parent);
    type->is_exception = !strcmp(name, "System.Exception") || (parent && parent->is_exception);
    if (glob_matches("System.*Span`1", name))
        type->item = type_of_place(*class.generics.items);
    choose_fields(type, name);
    return type;
}

const struct type *type_with(class_id class)
{
    const struct type *type = table_pointer(&types, class);
    if (!type && class && (type = describe(class)))
        probe_table_put(&types, class, (uintptr_t)type);
    return type;
}

void types_forget(void)
{
    probe_table_forget(&types, 0, UINTPTR_MAX);
}
