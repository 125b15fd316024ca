/* Finds the class of a struct that a signature names. Asking the runtime could load types and
 * collect garbage in the middle of a hook, so each struct is noted as it loads.
 *
 * Instances of a generic that differ only in reference types are laid out alike, and have one key.
 */
#include "probes/runtimes/dotnet/types.h"

enum {
    ANY_REFERENCE = 1
};

struct definition {
    const struct module *module;
    token token;
    bool is_ambiguous; /* two assemblies have a struct of this name */
};

static struct probe_table definitions, shapes;

bool class_is_value(class_id class)
{
    char name[NAME_SIZE];
    struct class_facts facts, parent;
    if (!class_facts(class, &facts) || !class_facts(facts.parent, &parent))
        return false;
    type_name(parent.module, parent.token, name);
    if (strcmp(name, "System.ValueType"))
        return !strcmp(name, "System.Enum");
    type_name(facts.module, facts.token, name);
    return strcmp(name, "System.Enum");
}

static uintptr_t key_of_text(const char *text)
{
    uintptr_t key = 1;
    while (*text)
        key = key_mix(key, (unsigned char)*text++);
    return key;
}

static uintptr_t name_key(const struct module *module, token type)
{
    char name[NAME_SIZE];
    token outer = type_outside(module, type);
    type_name(module, type, name);
    return outer ? key_mix(name_key(module, outer), key_of_text(name)) : key_of_text(name);
}

static uintptr_t named_definition(uintptr_t name)
{
    const struct definition *found = table_pointer(&definitions, name);
    if (!found || found->is_ambiguous || found->module->is_gone)
        return 0;
    return key_mix((uintptr_t)found->module, found->token);
}

static void add_definition(const struct module *module, token type)
{
    uintptr_t name = name_key(module, type);
    struct probe_shelter shelter;
    probe_lock(&shelter);
    struct definition *known = table_pointer(&definitions, name);
    if (known && (known->is_ambiguous || !known->module->is_gone)) {
        known->is_ambiguous |= known->module != module || known->token != type;
    } else if ((known = probe_keep(sizeof *known))) {
        *known = (struct definition){module, type, false};
        probe_table_put(&definitions, name, (uintptr_t)known);
    }
    probe_unlock(&shelter);
}

/* Only the instance that is shared outlives every assembly that is not part of its key. */
static uintptr_t class_key(class_id class, bool only_shared)
{
    struct class_facts facts;
    if (!class_is_value(class)) {
        bool is_stand_in = !only_shared || (class_facts(class, &facts) && !facts.generics.count &&
                                            class_is_shared(class));
        return class && is_stand_in ? ANY_REFERENCE : 0;
    }
    if (!class_facts(class, &facts))
        return 0;
    uintptr_t key = key_mix((uintptr_t)facts.module, facts.token);
    for (uint32_t i = 0; key && i < facts.generics.count; i++) {
        uintptr_t argument = class_key(facts.generics.items[i], only_shared);
        key = argument ? key_mix(key, argument) : 0;
    }
    return key;
}

void shapes_add(class_id class)
{
    struct class_facts facts;
    uintptr_t key = class_is_value(class) ? class_key(class, true) : 0;
    if (!key || !class_facts(class, &facts))
        return;
    add_definition(facts.module, facts.token);
    probe_table_put(&shapes, key, class);
}

static uintptr_t declared_key(struct blob *blob, const struct module *module,
                              const struct generics *of_class, const struct generics *of_method)
{
    struct blob inner = *blob;
    enum element element = blob_element(&inner);
    if (!blob_skip_type(blob))
        return 0;
    if (element == ELEMENT_CLASS_VARIABLE || element == ELEMENT_METHOD_VARIABLE) {
        const struct generics *generics = element == ELEMENT_CLASS_VARIABLE ? of_class : of_method;
        uint32_t index = blob_number(&inner);
        return generics && index < generics->count ? class_key(generics->items[index], false) : 0;
    }
    if (element <= ELEMENT_OBJECT && primitives[element].size)
        return named_definition(key_of_text(primitives[element].name));
    if ((element == ELEMENT_GENERIC ? blob_element(&inner) : element) != ELEMENT_VALUE_TYPE)
        return ANY_REFERENCE;
    token type = blob_type(&inner);
    uintptr_t key = (type & TOKEN_TABLE) == TOKEN_TYPE_DEF
                        ? key_mix((uintptr_t)module, type)
                        : named_definition(name_key(module, type));
    for (uint32_t left = element == ELEMENT_GENERIC ? blob_number(&inner) : 0; key && left;
         left--) {
        if (inner.at == inner.end)
            return 0;
        uintptr_t argument = declared_key(&inner, module, of_class, of_method);
        key = argument ? key_mix(key, argument) : 0;
    }
    return key;
}

class_id shape_declared(struct blob *blob, const struct module *module,
                        const struct generics *of_class, const struct generics *of_method)
{
    return (class_id)table_pointer(&shapes, declared_key(blob, module, of_class, of_method));
}
