/* Signatures, as in ECMA-335, II.23.2. */
#include "probes/dotnet/metadata.h"

uint8_t blob_byte(struct blob *blob)
{
    return blob->at < blob->end ? *blob->at++ : 0;
}

uint32_t blob_number(struct blob *blob)
{
    uint32_t number = blob_byte(blob);
    int more = number < 0x80 ? 0 : number < 0xc0 ? 1 : 3;
    for (number &= more ? 0x3f : 0x7f; more--;)
        number = number << 8 | blob_byte(blob);
    return number;
}

token blob_type(struct blob *blob)
{
    static const token tables[4] = {TOKEN_TYPE_DEF, TOKEN_TYPE_REF};
    uint32_t coded = blob_number(blob);
    return tables[coded & 3] | coded >> 2;
}

enum element blob_element(struct blob *blob)
{
    enum element element;
    while ((element = blob_byte(blob)) == ELEMENT_REQUIRED_MODIFIER ||
           element == ELEMENT_OPTIONAL_MODIFIER)
        blob_number(blob);
    return element;
}

static void skip_list(struct blob *blob, uint32_t count, bool of_types)
{
    for (; count && blob->at < blob->end; count--) {
        if (of_types)
            blob_skip_type(blob);
        else
            blob_number(blob);
    }
}

void blob_skip_type(struct blob *blob)
{
    switch (blob_element(blob)) {
    case ELEMENT_POINTER:
    case ELEMENT_BY_REF:
    case ELEMENT_VECTOR:
        blob_skip_type(blob);
        break;
    case ELEMENT_VALUE_TYPE:
    case ELEMENT_CLASS:
    case ELEMENT_CLASS_VARIABLE:
    case ELEMENT_METHOD_VARIABLE:
        blob_number(blob);
        break;
    case ELEMENT_GENERIC:
        blob_skip_type(blob);
        skip_list(blob, blob_number(blob), true);
        break;
    case ELEMENT_ARRAY: /* its element, rank, sizes and lower bounds */
        blob_skip_type(blob);
        blob_number(blob);
        skip_list(blob, blob_number(blob), false);
        skip_list(blob, blob_number(blob), false);
        break;
    case ELEMENT_FUNCTION_POINTER:
        blob_byte(blob);
        skip_list(blob, blob_number(blob) + 1, true);
        break;
    default:
        break;
    }
}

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
        struct spelling position;
        spelling_start(&position);
        spell(&position, "arg");
        spell_unsigned(&position, index + 1);
        stpcpy(name, spelled(&position));
    }
    return flags;
}
