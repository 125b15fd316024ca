#include "formats/protobuf.h"

#include "base/varint.h"
#include "formats/scan.h"
#include "trace/model.h"

static inline bool take_value(struct text *rest, enum wire_type type, uint64_t *value)
{
    const unsigned char *at = (const unsigned char *)rest->data;
    size_t size = type == WIRE_FIXED64 ? 8 : 4;
    if (!rest->size)
        return false;
    if (type == WIRE_VARINT || type == WIRE_BYTES) {
        if (!varint_get(&at, at + rest->size, value))
            return false;
        size = (size_t)((const char *)at - rest->data);
    } else if ((type == WIRE_FIXED64 || type == WIRE_FIXED32) && rest->size >= size) {
        *value = 0;
        for (size_t i = size; i--;)
            *value = *value << 8 | at[i];
    } else {
        return false;
    }
    take_bytes(rest, size);
    return true;
}

/* All but its bytes. */
static bool field_take_head(struct text *message, struct field *field)
{
    uint64_t tag;
    if (!take_value(message, WIRE_VARINT, &tag))
        return false;
    *field = (struct field){.number = tag >> 3, .type = tag & 7};
    return field->number && take_value(message, field->type, &field->value);
}

bool field_take(struct text *message, struct field *field)
{
    struct text rest = *message;
    if (!field_take_head(&rest, field) || (field->type == WIRE_BYTES && field->value > rest.size))
        return false;
    if (field->type == WIRE_BYTES)
        field->bytes = take_bytes(&rest, field->value);
    *message = rest;
    return true;
}

bool field_take_partly(struct text *message, struct field *field)
{
    if (!field_take_head(message, field))
        return false;
    if (field->type == WIRE_BYTES)
        field->bytes = take_bytes(message, field->value);
    return true;
}

bool field_is_too_long(const struct field *field)
{
    return field->type == WIRE_BYTES && field->value >= MAX_EVENT_SIZE;
}

bool field_read(struct input *input, struct field *field)
{
    input_need(input, 2 * (size_t)VARINT_MAX);
    struct text rest = input_window(input);
    if (!field_take_head(&rest, field))
        return false;
    size_t head = (size_t)(rest.data - input->at);
    uint64_t size = field->type == WIRE_BYTES ? field->value : 0;
    if (field_is_too_long(field) || !input_need(input, head + size))
        return false;
    field->bytes = (struct text){input->at + head, size};
    input->at += head + size;
    return true;
}

bool message_is_whole(struct text message)
{
    for (struct field field; field_take(&message, &field);)
        continue;
    return !message.size;
}

bool message_fields(struct text message, struct field *fields, size_t count)
{
    memset(fields, 0, count * sizeof *fields);
    for (struct field field; field_take(&message, &field);)
        if (field.number < count)
            fields[field.number] = field;
    return !message.size;
}

bool repeated_take(struct repeated *repeated, uint64_t *value)
{
    struct field field;
    while (!take_value(&repeated->packed, repeated->type, value)) {
        do {
            if (!field_take(&repeated->message, &field))
                return false;
        } while (field.number != repeated->number);
        repeated->packed = field.bytes;
        *value = field.value;
        if (field.type != WIRE_BYTES)
            break;
    }
    return true;
}
