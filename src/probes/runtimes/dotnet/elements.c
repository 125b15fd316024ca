#include "probes/runtimes/dotnet/elements.h"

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

static void skip_numbers(struct blob *blob)
{
    for (uint32_t count = blob_number(blob); count && blob->at < blob->end; count--)
        blob_number(blob);
}

static bool skip_type(struct blob *blob, int depth);

static bool skip_types(struct blob *blob, uint32_t count, int depth)
{
    for (; count && blob->at < blob->end; count--)
        if (!skip_type(blob, depth))
            return false;
    return true;
}

static bool skip_type(struct blob *blob, int depth)
{
    if (++depth > TYPE_NESTING_MOST) {
        blob->at = blob->end;
        return false;
    }
    switch (blob_element(blob)) {
    case ELEMENT_POINTER:
    case ELEMENT_BY_REF:
    case ELEMENT_VECTOR:
        return skip_type(blob, depth);
    case ELEMENT_VALUE_TYPE:
    case ELEMENT_CLASS:
    case ELEMENT_CLASS_VARIABLE:
    case ELEMENT_METHOD_VARIABLE:
        blob_number(blob);
        return true;
    case ELEMENT_GENERIC:
        return skip_type(blob, depth) && skip_types(blob, blob_number(blob), depth);
    case ELEMENT_ARRAY: /* its element, rank, sizes and lower bounds */
        if (!skip_type(blob, depth))
            return false;
        blob_number(blob);
        skip_numbers(blob);
        skip_numbers(blob);
        return true;
    case ELEMENT_FUNCTION_POINTER:
        blob_byte(blob);
        return skip_types(blob, blob_number(blob) + 1, depth);
    default:
        return true;
    }
}

bool blob_skip_type(struct blob *blob)
{
    return skip_type(blob, 0);
}

/* The value is as in "Outer+<Run>d__1", where a backslash escapes the next character. */
void blob_attribute_type(struct blob value, char name[NAME_SIZE])
{
    size_t size = 0;
    value = blob_part(value, 2, UINT32_MAX);
    for (uint32_t left = blob_number(&value); left && value.at < value.end && size + 1 < NAME_SIZE;
         left--) {
        char character = (char)blob_byte(&value);
        if (character == '+') {
            size = 0;
            continue;
        }
        if (character == '\\' && left > 1) {
            character = (char)blob_byte(&value);
            left--;
        }
        name[size++] = character;
    }
    name[size] = '\0';
}
