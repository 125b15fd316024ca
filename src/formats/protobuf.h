/* The wire format of protocol buffers. Every length is checked against the bytes at hand. */
#pragma once

#include "formats/input.h"

enum wire_type {
    WIRE_VARINT = 0,
    WIRE_FIXED64 = 1,
    WIRE_BYTES = 2,
    WIRE_FIXED32 = 5
};

struct field {
    uint64_t number;
    enum wire_type type;
    uint64_t value;    /* for WIRE_BYTES, their length */
    struct text bytes; /* empty for any other type */
};

/* False at the end of the message, or at a fault, which leaves `message` not empty. */
bool field_take(struct text *message, struct field *field);
/* The same, but bytes that are cut short are given as far as they go. */
bool field_take_partly(struct text *message, struct field *field);
bool message_is_whole(struct text message);
/* The same for a message that is a whole file; a fault leaves the window not empty, and at the
 * field. The bytes last until the next read. */
bool field_read(struct input *input, struct field *field);
/* Whether field_read stopped at this one because of MAX_EVENT_SIZE. */
bool field_is_too_long(const struct field *field);

/* Puts each field numbered below `count` at its number; the last one wins. Those absent are all
 * zero. False if the message is damaged. */
bool message_fields(struct text message, struct field *fields, size_t count);

enum {
    TABLE_FIELDS = 64
};

#define FIELD_BIT(number) (UINT64_C(1) << (number))

/* The same for messages that come by the million and have few of many fields. Filling it clears
 * only what the last one had. All zero is an empty one. */
struct field_table {
    struct text message;
    uint64_t present, repeated, with_bytes; /* a FIELD_BIT for each */
    /* Whether a field that it has no room for holds bytes, or has the number `watched`. */
    bool has_higher;
    uint64_t watched;
    struct field at[TABLE_FIELDS];
};

bool field_table_fill(struct field_table *table, struct text message);

/* The values of a repeated field of numbers, packed or not. */
struct repeated {
    struct text message;
    uint64_t number;
    enum wire_type type;
    struct text packed;
    const struct field *only; /* if it is known to have one value */
};

static inline struct repeated repeated_in(struct text message, uint64_t number, enum wire_type type)
{
    return (struct repeated){message, number, type, NO_TEXT, NULL};
}

/* Spares the walk where the field came once or never. */
static inline struct repeated repeated_of(const struct field_table *table, uint64_t number,
                                          enum wire_type type)
{
    const struct field *field = &table->at[number];
    if (table->repeated & FIELD_BIT(number))
        return repeated_in(table->message, number, type);
    return (struct repeated){NO_TEXT, number, type, field->bytes,
                             field->number && field->type != WIRE_BYTES ? field : NULL};
}

bool repeated_take(struct repeated *repeated, uint64_t *value);

static inline double as_double(uint64_t bits)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}
