#include "query/values.h"

#include "base/unicode.h"
#include "query/internal.h"
#include "schema/layout.h"

/* The first values are those most used, so they are kept at hand. */
static struct text value_of(struct db *db, int64_t id)
{
    enum {
        KEPT_VALUES = 1 << 14,
        KEPT_SIZE = 512
    };
    if (!db->kept_values)
        db->kept_values = db_own(db, xcalloc(KEPT_VALUES, sizeof *db->kept_values));
    if (id < KEPT_VALUES && db->kept_values[id].data)
        return db->kept_values[id];
    struct record record;
    struct text json =
        btree_row(db, &db->value_rows, id, &record) ? record_bytes(&record) : NO_TEXT;
    if (id < KEPT_VALUES && json.size && json.size <= KEPT_SIZE)
        db->kept_values[id] =
            (struct text){memcpy(db_own(db, xmalloc(json.size)), json.data, json.size), json.size};
    return json;
}

static void add_referred(struct db *db, struct text reference, struct buffer *out)
{
    enum {
        LONGEST = 4 * MAX_EVENT_SIZE
    };
    int64_t id = 0;
    for (size_t i = 1; i < reference.size && is_digit(reference.data[i]) && id < MOST_ROWS; i++)
        id = id * 10 + reference.data[i] - '0';
    if (id < 1 || id > db->last_value || out->size > LONGEST)
        db_damaged(db, "a value is out of range");
    else
        buffer_add(out, value_of(db, id));
}

/* store/values.c has the encoding. */
struct text json_in_full(struct db *db, struct text stored, struct buffer *memory)
{
    if (!json_is(stored, REFERENCE_MARK))
        return stored;
    stored = text_after(stored, 1);
    memory->size = 0;
    if (!json_is(stored, '{')) {
        add_referred(db, stored, memory);
        return buffer_text(memory);
    }
    struct json json = json_over(stored);
    const char *copied = stored.data;
    json_open(&json, '{');
    for (struct text key; json_next_key(&json, &key);) {
        struct text value = json_take(&json);
        if (json_is(value, '[')) {
            buffer_add(memory, text_between(copied, value.data));
            add_referred(db, value, memory);
            copied = value.data + value.size;
        }
    }
    buffer_add(memory, text_between(copied, stored.data + stored.size));
    return buffer_text(memory);
}

void query_values(struct db *db, int64_t call, struct values *values)
{
    values->arguments.size = values->result.size = values->exception.size = 0;
    sqlite3_stmt *row =
        DB_QUERY(db, "SELECT arguments, result, exception FROM call_value WHERE call = ?", call);
    if (!db_step(db, row))
        return;
    column_json(db, row, 0, &values->arguments);
    column_json(db, row, 1, &values->result);
    utf8_add_valid(&values->exception, column_bytes(row, 2));
}

void values_free(struct values *values)
{
    buffer_free(&values->arguments);
    buffer_free(&values->result);
    buffer_free(&values->exception);
}

void add_signature(struct buffer *out, struct db *db, const struct call *call, size_t value_cells)
{
    struct values values = {0};
    query_values(db, call->id, &values);
    add_printable(out, text_of(db_function(db, call->function)->name));
    add_call_values(out, buffer_text(&values.arguments), buffer_text(&values.result),
                    buffer_text(&values.exception), value_cells);
    values_free(&values);
}
