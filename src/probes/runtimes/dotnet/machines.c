/* The compiler moves the body of an async method or iterator to the MoveNext of a nested type, and
 * names that type in an attribute of the method. */
#include "probes/runtimes/dotnet/metadata.h"

#define ATTRIBUTE(name) u"System.Runtime.CompilerServices." name "StateMachineAttribute"

static enum machine_kind machine_name(const struct module *module, token method,
                                      char name[NAME_SIZE])
{
    static const char16_t *const attributes[] = {ATTRIBUTE("Async"), ATTRIBUTE("Iterator"),
                                                 ATTRIBUTE("AsyncIterator")};
    for (size_t i = 0; i < sizeof attributes / sizeof *attributes; i++) {
        const uint8_t *value = NULL;
        uint32_t size = 0;
        if (COM(module->metadata, META_GET_CUSTOM_ATTRIBUTE_BY_NAME, method, attributes[i], &value,
                &size) &&
            size > 2) {
            blob_attribute_type((struct blob){value, value + size}, name);
            return i ? MACHINE_ITERATOR : MACHINE_ASYNC;
        }
    }
    return MACHINE_NONE;
}

enum machine_kind machine_of(const struct module *module, token method, token *body)
{
    char name[NAME_SIZE];
    char16_t units[NAME_SIZE];
    struct signature signature;
    enum machine_kind kind = machine_name(module, method, name);
    if (!kind || !signature_of(module, method, &signature))
        return MACHINE_NONE;
    utf16_of(units, name);
    token type;
    void *list = NULL;
    uint32_t count = 0;
    bool found = COM(module->metadata, META_FIND_TYPE_DEF_BY_NAME, units, signature.type, &type) &&
                 COM(module->metadata, META_ENUM_METHODS_WITH_NAME, &list, type, u"MoveNext", body,
                     1, &count);
    (void)COM(module->metadata, META_CLOSE_ENUM, list);
    return found && count ? kind : MACHINE_NONE;
}

enum machine_kind machine_origin(const struct module *module, token type, token *method)
{
    char wanted[NAME_SIZE], name[NAME_SIZE];
    token outer = type_outside(module, type);
    type_name(module, type, wanted);
    if (!outer || !strpbrk(wanted, "<$"))
        return MACHINE_NONE;
    enum machine_kind kind = MACHINE_NONE;
    void *list = NULL;
    for (uint32_t count = 0; !kind &&
                             COM(module->metadata, META_ENUM_METHODS_WITH_NAME, &list, outer, NULL,
                                 method, 1, &count) &&
                             count;)
        if ((kind = machine_name(module, *method, name)) && strcmp(name, wanted))
            kind = MACHINE_NONE;
    (void)COM(module->metadata, META_CLOSE_ENUM, list);
    return kind;
}
