#include "query/values.h"

#include "base/unicode.h"
#include "query/internal.h"
#include "schema/layout.h"

static void add_referred(struct db *db, struct text reference, struct buffer *out)
{
    enum {
        LONGEST = 4 * MAX_EVENT_SIZE
    };
    int64_t id = 0;
    struct record record;
    if (reference.size < 2 ||
        !parse_integer((struct text){reference.data + 1, reference.size - 2}, &id) || id < 1 ||
        id > db->last_value || out->size > LONGEST)
        db_damaged(db, "a value is out of range");
    else if (btree_row(db, &db->value_rows, id, &record))
        buffer_add(out, record_bytes(&record));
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
