/* What an assembly says of a method's parameters. */
#include "probes/runtimes/dotnet/metadata.h"

bool signature_of(const struct module *module, token method, struct signature *signature)
{
    char16_t units[NAME_SIZE];
    uint32_t count, size;
    struct blob *blob = &signature->types;
    if (!(method & TOKEN_ROW) ||
        !COM(module->metadata, META_GET_METHOD_PROPS, method, &signature->type, units, NAME_SIZE,
             &count, NULL, &blob->at, &size, NULL, NULL))
        return false;
    name_of(signature->name, units);
    blob->end = blob->at + size;
    uint8_t convention = blob_byte(blob);
    signature->has_this = convention & SIGNATURE_HAS_THIS;
    signature->generic_count = convention & SIGNATURE_IS_GENERIC ? blob_number(blob) : 0;
    signature->parameter_count = blob_number(blob);
    return true;
}

uint32_t parameter_name(const struct module *module, token method, uint32_t index,
                        char name[NAME_SIZE])
{
    char16_t units[NAME_SIZE];
    uint32_t count, flags = 0;
    token parameter;
    bool found =
        COM(module->metadata, META_GET_PARAM_FOR_METHOD_INDEX, method, index + 1, &parameter) &&
        COM(module->metadata, META_GET_PARAM_PROPS, parameter, NULL, NULL, units, NAME_SIZE, &count,
            &flags, NULL, NULL, NULL);
    name_of(name, found ? units : u"");
    if (!*name) {
        struct value_text position;
        value_text_start(&position);
        format_text(&position, "arg");
        format_unsigned(&position, index + 1);
        stpcpy(name, spelled(&position));
    }
    return flags;
}
