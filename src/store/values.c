/* Programs pass the same few values again and again, so a value gets a row of its own and is
 * referred to as [ID]. Numbers and short values, which are no longer than that, stay in place.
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
    LONGEST_IN_PLACE = 12,
    /* Past this the known values are forgotten, and any that come again get a second row. */
    KNOWN_MEMORY = 16 << 20,
    MEMORY_A_VALUE = 32
};

static void add_reference(struct value_table *values, struct text json, struct buffer *stored)
{
    if (values->known.bytes.size + values->known.ends.count * MEMORY_A_VALUE > KNOWN_MEMORY) {
        intern_free(&values->known);
        values->forgotten = values->table.last_key;
    }
    int64_t id = values->forgotten + intern_add(&values->known, json);
    assert(id <= values->table.last_key + 1);
    if (id > values->table.last_key)
        bulk_add(&values->table, id, NULL, 0, &json, 1, 0);
    buffer_add_char(stored, '[');
    add_decimal(stored, id, 0);
    buffer_add_char(stored, ']');
}

static bool is_worth_a_row(struct text json)
{
    return json.size > LONGEST_IN_PLACE && !is_digit(*json.data) && *json.data != '-';
}

struct text store_value(struct value_table *values, struct text json, struct buffer *stored)
{
    if (!is_worth_a_row(json))
        return json;
    stored->size = 0;
    buffer_add_char(stored, REFERENCE_MARK);
    add_reference(values, json, stored);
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
        if (is_worth_a_row(value) || json_is(value, '[')) {
            buffer_add(stored, text_between(copied, value.data));
            add_reference(values, value, stored);
            copied = value.data + value.size;
        }
    }
    if (copied == object.data || json.status)
        return object;
    buffer_add(stored, text_between(copied, object.data + object.size));
    return buffer_text(stored);
}
