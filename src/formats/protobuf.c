#include "formats/protobuf.h"

#include "base/varint.h"
#include "base/word.h"
#include "formats/scan.h"
#include "trace/model.h"

/* These two give where the value ends, or NULL. */
static inline const char *past_varint(const char *at, const char *end, uint64_t *value)
{
    if (at < end && !(*at & 0x80)) {
        *value = (uint64_t)*at;
        return at + 1;
    }
    if (end - at > 1 && !(at[1] & 0x80)) {
        *value = (uint64_t)(*at & 0x7f) | (uint64_t)at[1] << 7;
        return at + 2;
    }
    const unsigned char *next = (const unsigned char *)at;
    return varint_get(&next, (const unsigned char *)end, value) ? (const char *)next : NULL;
}

static inline const char *past_value(const char *at, const char *end, enum wire_type type,
                                     uint64_t *value)
{
    if (type == WIRE_VARINT || type == WIRE_BYTES)
        return past_varint(at, end, value);
    if (type == WIRE_FIXED64 && end - at >= 8) {
        *value = word_at(at);
        return at + 8;
    }
    if (type != WIRE_FIXED32 || end - at < 4)
        return NULL;
    uint32_t half;
    memcpy(&half, at, sizeof half);
    *value = le32toh(half);
    return at + 4;
}

/* All but its bytes. */
__attribute__((always_inline)) static inline const char *past_head(const char *at, const char *end,
                                                                   struct field *field)
{
    uint64_t tag;
    if (!(at = past_varint(at, end, &tag)))
        return NULL;
    *field = (struct field){.number = tag >> 3, .type = tag & 7};
    return field->number ? past_value(at, end, field->type, &field->value) : NULL;
}

__attribute__((always_inline)) static inline const char *past_field(const char *at, const char *end,
                                                                    struct field *field)
{
    at = past_head(at, end, field);
    if (!at || field->type != WIRE_BYTES)
        return at;
    if (field->value > (uint64_t)(end - at))
        return NULL;
    field->bytes = (struct text){at, field->value};
    return at + field->value;
}

static inline const char *end_of(struct text text)
{
    return text.data + text.size;
}

static inline bool move_to(struct text *rest, const char *next)
{
    if (next)
        *rest = text_from(*rest, next);
    return next;
}

static bool field_take_head(struct text *message, struct field *field)
{
    return message->size && move_to(message, past_head(message->data, end_of(*message), field));
}

bool field_take(struct text *message, struct field *field)
{
    return message->size && move_to(message, past_field(message->data, end_of(*message), field));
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
    const char *next = past_field(input->at, input->end, field);
    if (next && !field_is_too_long(field)) {
        input->at = next;
        return true;
    }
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

bool field_table_fill(struct field_table *table, struct text message)
{
    for (uint64_t left = table->present; left; left &= left - 1)
        table->at[__builtin_ctzll(left)] = (struct field){0};
    uint64_t present = 0, repeated = 0, with_bytes = 0;
    const char *at = message.size ? message.data : "", *end = at + message.size;
    table->has_higher = false;
    for (const char *next; at < end; at = next) {
        struct field field;
        if (!(next = past_field(at, end, &field)))
            break;
        if (field.number >= TABLE_FIELDS) {
            table->has_higher |= field.type == WIRE_BYTES || field.number == table->watched;
            continue;
        }
        uint64_t bit = FIELD_BIT(field.number);
        table->at[field.number] = field;
        repeated |= present & bit;
        present |= bit;
        with_bytes |= field.type == WIRE_BYTES ? bit : 0;
    }
    table->present = present;
    table->repeated = repeated;
    table->with_bytes = with_bytes;
    table->message = message;
    return at == end;
}

bool repeated_take(struct repeated *repeated, uint64_t *value)
{
    struct field field;
    if (repeated->only) {
        *value = repeated->only->value;
        repeated->only = NULL;
        return true;
    }
    while (!repeated->packed.size ||
           !move_to(&repeated->packed, past_value(repeated->packed.data, end_of(repeated->packed),
                                                  repeated->type, value))) {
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
