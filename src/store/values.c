/* Programs pass the same few values again and again, so a value gets a row of its own and is
 * referred to as [ID]. Numbers and short values, which would gain little, stay in place.
 * Where very many values are distinct, as ids are, remembering them all costs more than it saves.
 * So past a first allowance, a short value stays in place until its hash has been seen before.
 *
 * Text with references starts with REFERENCE_MARK, which no JSON does: #[7] for a whole value, and
 * #{"order":[7],"count":2} for arguments. There, every array is a reference. Putting each row's
 * text in place of its reference gives back the very bytes that came. Text without the mark is
 * plain JSON, as all of it is in format version 1. */

#include "store/values.h"

#include "base/json.h"
#include "schema/layout.h"

#include <assert.h>

enum {
    LONGEST_IN_PLACE = 24,
    LONGEST_PUT_OFF = 80,
    ALLOWANCE = 1 << 14,
    SEEN_HASHES = 1 << 18,
    /* Past this the known values are forgotten, and any that come again get a second row. */
    KNOWN_MEMORY = 16 << 20,
    MEMORY_A_VALUE = 32
};

static int64_t add_row(struct value_table *values, struct text json)
{
    if (values->known.bytes.size + values->known.ends.count * MEMORY_A_VALUE > KNOWN_MEMORY)
        value_table_forget(values);
    int64_t id = values->forgotten + intern_add(&values->known, json);
    assert(id <= values->table.last_key + 1);
    if (id > values->table.last_key)
        bulk_add(&values->table, id, NULL, 0, &json, 1, 0);
    return id;
}

static bool was_seen(struct value_table *values, struct text json)
{
    if (!values->seen)
        values->seen = xcalloc(SEEN_HASHES, sizeof *values->seen);
    uint64_t hash = text_hash(json);
    uint32_t *slot = &values->seen[hash % SEEN_HASHES], before = *slot;
    *slot = (uint32_t)(hash >> 32);
    return *slot == before;
}

bool value_stays_in_place(struct text json)
{
    return json.size <= LONGEST_IN_PLACE || is_digit(*json.data) || *json.data == '-';
}

/* 0 if the value is to stay in place. */
static int64_t row_for(struct value_table *values, struct text json)
{
    if (value_stays_in_place(json))
        return 0;
    if (values->table.last_key < ALLOWANCE || json.size > LONGEST_PUT_OFF || was_seen(values, json))
        return add_row(values, json);
    uint32_t known = intern_find(&values->known, json);
    values->put_off += !known;
    return known ? values->forgotten + known : 0;
}

static void add_reference(struct buffer *stored, int64_t id)
{
    buffer_add_char(stored, '[');
    add_decimal(stored, id, 0);
    buffer_add_char(stored, ']');
}

struct text store_value(struct value_table *values, struct text json, struct buffer *stored)
{
    int64_t id = row_for(values, json);
    if (!id)
        return json;
    stored->size = 0;
    buffer_add_char(stored, REFERENCE_MARK);
    add_reference(stored, id);
    return buffer_text(stored);
}

struct text store_arguments(struct value_table *values, struct text object, struct buffer *stored)
{
    if (object.size < LONGEST_IN_PLACE + sizeof "{\"a\":}")
        return object;
    struct json json = json_over(object);
    const char *copied = object.data;
    stored->size = 0;
    buffer_add_char(stored, REFERENCE_MARK);
    json_open(&json, '{');
    for (struct text key; json_next_key(&json, &key);) {
        struct text value = json_take(&json);
        int64_t id = json_is(value, '[') ? add_row(values, value) : row_for(values, value);
        if (id) {
            buffer_add(stored, text_between(copied, value.data));
            add_reference(stored, id);
            copied = value.data + value.size;
        }
    }
    if (copied == object.data || json.status)
        return object;
    buffer_add(stored, text_between(copied, object.data + object.size));
    return buffer_text(stored);
}

void value_table_forget(struct value_table *values)
{
    intern_free(&values->known);
    free(values->seen);
    values->seen = NULL;
    values->forgotten = values->table.last_key;
}
