/* One body of code serves Box<string> and Box<Order>. This tells a call of one from the other's. */
#include "probes/runtimes/dotnet/dotnet.h"

static struct probe_table instances, generic_classes;

void instances_add_class(class_id class)
{
    struct class_facts facts;
    if (class_facts(class, &facts) && facts.generics.count)
        probe_table_put(&generic_classes, class, true);
}

/* The class, or the one among its ancestors, that the method is a member of. */
static class_id declaring_class(const struct method *method, class_id class)
{
    struct class_facts facts;
    while (class_facts(class, &facts)) {
        if (facts.module == method->facts.module && facts.token == method->type)
            return class;
        class = facts.parent;
    }
    return 0;
}

static struct method *instance_in_frame(struct method *method, const struct site *site)
{
    struct method draft = *method, *instance;
    uintptr_t frame = 0;
    if (!site_frame(method, site, &frame, NULL) || !method_identify(&draft, method->id, frame) ||
        !draft.class)
        return method;
    uintptr_t key = key_mix((uintptr_t)method, draft.class);
    for (uint32_t i = 0; i < draft.facts.of_method.count; i++)
        key = key_mix(key, draft.facts.of_method.items[i]);
    if (!(instance = table_pointer(&instances, key)) && (instance = method_instance(&draft)))
        probe_table_put(&instances, key, (uintptr_t)instance);
    return instance ? instance : method;
}

/* The hidden argument follows the receiver, and the place for the result if there is one. That
 * place is nearly always on the stack, and is never a class. 0 if it cannot be told for sure. */
static uintptr_t find_context(const struct method *method, const uintptr_t *registers)
{
    const uintptr_t *next = registers + method->has_this;
    if (method->context == CONTEXT_THIS)
        return *registers ? (uintptr_t)object_at((const void *)*registers) : 0;
    if (!method->may_return_in_memory)
        return *next;
    if (method->context == CONTEXT_CLASS && table_pointer(&generic_classes, *next))
        return *next;
    return is_on_stack((const void *)*next) ? next[1] : 0;
}

static struct method *instance_in_registers(struct method *method, const uintptr_t *registers)
{
    uintptr_t context = find_context(method, registers);
    uintptr_t key = key_mix((uintptr_t)method, context);
    struct method *instance = context ? table_pointer(&instances, key) : method;
    if (instance)
        return instance;
    struct method draft = *method;
    if (method->context != CONTEXT_METHOD)
        draft.class = declaring_class(method, context);
    else if (!method_identify(&draft, context, 0))
        draft.class = 0;
    instance = draft.class ? method_instance(&draft) : NULL;
    probe_table_put(&instances, key, (uintptr_t)(instance ? instance : method));
    return instance ? instance : method;
}

struct method *method_entered(struct method *method, const struct site *site)
{
    if (!method->context)
        return method;
    return site->registers ? instance_in_registers(method, site->registers)
                           : instance_in_frame(method, site);
}

void instances_forget(void)
{
    probe_table_forget(&instances, 0, UINTPTR_MAX);
    probe_table_forget(&generic_classes, 0, UINTPTR_MAX);
}
